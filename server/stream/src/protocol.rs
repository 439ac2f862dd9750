//! The calls between the stream layer's clients, its manager and its extent nodes.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasctl_host::Host;
use wasctl_proto::{Address, Epoch, Error, ErrorKind, ExtentId, Message, Result, Service};

use crate::allowance::Allowance;
use crate::coding::Stripe;
use crate::topology::{Incarnation, Place};
use crate::{Chore, DiskFault, DiskId, Listed, Member, Policy, Settings, Span, Target, Task};

/// The most that one `Fetch` returns.
pub(crate) const FETCH_BYTES: usize = 1 << 20;

/// One opening of a stream. A later one fences it, even within an epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub(crate) stream: String,
    pub(crate) epoch: Epoch,
    pub(crate) token: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Working,
    Blobs { policy: String },
}

/// Where to read an extent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Location {
    /// Best first.
    Replicas(Vec<Place>),
    /// The places of each fragment.
    Fragments(Stripe, Vec<Vec<Place>>),
}

/// A change to a stream's list. `sequence` rises with each one, so that a late repeat undoes nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub(crate) sequence: u64,
    pub(crate) link: Vec<ExtentId>,
    pub(crate) unlink: Vec<ExtentId>,
}

/// The writer's word that it has acknowledged `length` bytes of `extent`, and will acknowledge no more.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub(crate) extent: ExtentId,
    pub(crate) length: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Extension {
    pub(crate) owner: Owner,
    /// The last extent that the writer knows was made for this stream. If there is a later one, this
    /// request is a repeat and gets that one.
    pub(crate) after: ExtentId,
    pub(crate) finished: Option<Finished>,
    pub(crate) writer: Address,
    /// Nodes that the writer has just failed to reach.
    pub(crate) avoid: Vec<Address>,
    /// A disk that has kept the writer waiting, time after time.
    pub(crate) slow: Option<DiskId>,
    pub(crate) allowance: Allowance,
}

/// Every request is safe to repeat. Beside each is its reply.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ManagerRequest {
    /// `Opened`
    Open(Owner, Purpose),
    /// `Allocated`
    Extend(Extension),
    /// `()`
    Finish(Owner, Finished),
    /// `()`
    Edit(Owner, Edit),
    /// `()`
    Delete(Owner),
    /// `(u64, Location)`: the number changes whenever the location does
    Locate(ExtentId),
    /// `()`
    Seal(ExtentId),
    /// `Vec<(DiskId, Briefing)>`, for the disks that the manager accepts
    Heartbeat(Heartbeat),
    /// `Vec<ListedPiece>`, a page
    Inventory { disk: DiskId, after: ExtentId },
    /// `Vec<Member>`
    Members,
    /// `StreamReport`
    Stream(String),
    /// `Vec<StreamSummary>`, a page
    Streams { after: String },
    /// `Vec<ExtentReport>`
    Extents { from: ExtentId, most: usize },
    /// `Survey`
    Survey,
    /// `Capacity`
    Capacity,
    /// `BTreeMap<String, Policy>`
    Policies,
    /// `Settings`
    Settings,
    /// `()`
    Order(Order),
    /// `Result<()>`
    Sweep,
    /// `Result<Plan>`, from this extent on
    Plan(Chore, ExtentId),
    /// `Result<u64>`
    Perform(Task),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Order {
    SetPolicy(String, Policy),
    DeletePolicy(String),
    SetSettings(Settings),
    Drain(Target, bool),
    Remove(Target),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Opened {
    pub(crate) newest: ExtentId,
    pub(crate) extents: Vec<Listed>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Allocated {
    pub(crate) extent: ExtentId,
    /// Empty if the extent has been sealed already.
    pub(crate) replicas: Vec<(Place, Incarnation)>,
    /// How long the extent may grow on those disks.
    pub(crate) most_bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    pub(crate) member: Member,
    /// The disks that work.
    pub(crate) disks: Vec<DiskBeat>,
    pub(crate) faults: Vec<DiskFault>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DiskBeat {
    pub(crate) id: DiskId,
    pub(crate) incarnation: Incarnation,
    pub(crate) path: PathBuf,
    pub(crate) device: u64,
    pub(crate) total_bytes: u64,
    pub(crate) free_bytes: u64,
    /// It had pieces when it was opened, so a manager that does not know it is the wrong manager.
    pub(crate) used_before: bool,
    /// A write has failed lately.
    pub(crate) ailing: bool,
    /// Some of the pieces found damaged or missing and not yet mended.
    pub(crate) damaged: Vec<ExtentId>,
}

/// What a disk needs to know to look after itself.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Briefing {
    /// Every extent with a lower id is sealed or gone.
    pub(crate) oldest_open: ExtentId,
    /// How many pieces the disk has ever been relieved of. A change calls for an audit.
    pub(crate) drops: u64,
    pub(crate) scrub_period: Duration,
    /// The least time between two audits.
    pub(crate) audit_gap: Duration,
}

/// A piece that a disk should have.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ListedPiece {
    pub(crate) file: ExtentId,
    /// The exact length of the file, once that is settled.
    pub(crate) length: Option<u64>,
}

/// Every request is safe to repeat. Beside each is its reply.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum NodeRequest {
    /// `Duration`: how long the disk took, once the blocks in the request's data are synced
    Append(Append),
    /// The span's blocks, as data
    Read(Span, Urgency),
    /// Good blocks from `offset`, as data: at least one
    Fetch { extent: ExtentId, offset: u64, urgency: Urgency },
    /// Unchecked bytes, as data
    Raw { extent: ExtentId, offset: u64, length: usize },
    /// `Option<u64>`: the replica's vote for the sealed length, unless it may have lost bytes
    Freeze { extent: ExtentId, incarnation: Incarnation },
    /// `u64`: the length of the whole, good records at the start of the replica
    Measure(ExtentId),
    /// `()`
    Mend(Mend),
    /// `bool`: whether the disk has all of this length, in good blocks
    Check(ExtentId, u64),
    /// `()`, if these fragments agree with each other and make up the extent
    Prove(ExtentId, Stripe, Vec<Vec<Place>>),
    /// `()`, once the files that the manager no longer lists are deleted
    Audit,
    /// `u64`: the length of the replica's file
    Length(ExtentId),
    /// `u64`: the length of all replicas' files
    StoredBytes,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Append {
    pub(crate) extent: ExtentId,
    pub(crate) incarnation: Incarnation,
    pub(crate) offset: u64,
    /// Every replica has the bytes before this.
    pub(crate) acknowledged: u64,
    pub(crate) allowance: Allowance,
    /// Whether a large append is worth its place in the page cache.
    pub(crate) keep_cached: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Urgency {
    /// A user waits, and would rather ask elsewhere than wait longer than this.
    Within(Duration),
    Foreground,
    Background,
}

/// Make the first `length` bytes of a piece good and synced, taking what it lacks from `source`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Mend {
    pub(crate) extent: ExtentId,
    pub(crate) length: u64,
    /// The length is committed, so what lies past it is cut off. Before that nothing may be, since
    /// another manager may yet commit a greater one.
    pub(crate) sealed: bool,
    pub(crate) source: Location,
    /// Set if the piece is this fragment of the extent, and not a replica.
    pub(crate) fragment: Option<(Stripe, usize)>,
}

impl Mend {
    pub(crate) fn file(&self) -> ExtentId {
        self.fragment.map_or(self.extent, |(stripe, index)| stripe.file(index))
    }
}

pub(crate) fn no_extent(id: ExtentId) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no extent {id}"))
}

impl NodeRequest {
    /// Sends the request to a disk.
    pub(crate) async fn send(&self, host: &Host, to: &Place, data: Bytes, limit: Duration) -> Result<Message> {
        let service = match self {
            Self::Append(_) | Self::Read(..) | Self::Fetch { .. } => Service::ExtentNode,
            _ => Service::ExtentControl,
        };
        host.call(&to.address, service, Message::pack(&(to.disk, self))?.with_data(data), limit).await
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, host: &Host, to: &Place, limit: Duration) -> Result<T> {
        self.send(host, to, Bytes::new(), limit).await?.unpack()
    }
}
