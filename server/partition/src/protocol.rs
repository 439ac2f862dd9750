//! The calls between the partition layer's clients, its manager and its servers.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{Epoch, ExtentId, NodeId, PartitionId, RequestId, Timestamp};
use wasctl_stream::Member;

use crate::engine::{NoteChange, ReadSet, TransactionId, Verdict};
use crate::manager::{Command, Placement};
use crate::name::{Key, KeyRange};
use crate::row::Write;
use crate::throttle::{Claim, Company};
use crate::transaction::Cancel;
use crate::{Change, Guard, Kind, Moment, NameRange, PartitionName, PartitionStats, Side, Table};

/// Every request is safe to repeat. Beside each is its reply.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ManagerRequest {
    /// `(Vec<Placement>, Outlook)`: the server's partitions, and with them its lease
    Heartbeat(Heartbeat),
    /// `Vec<Route>`, in key order
    Map,
    /// `Vec<PartitionId>`: the partitions that an operator's command has made or moved
    Change(Command),
    /// `Balancing`
    Balancing,
    /// `Vec<Step>`
    Plan,
    /// `Option<NodeId>`: where a partition that has to leave this server should go
    Refuge(NodeId),
    /// `()`, once the streams of partitions that were split or merged are deleted
    Sweep,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    pub(crate) member: Member,
    pub(crate) tables: Vec<Table>,
    pub(crate) serving: Vec<Serving>,
    /// Partitions that are to move, and that this server has closed.
    pub(crate) released: Vec<(PartitionId, Epoch)>,
    pub(crate) company: Company,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Serving {
    pub(crate) id: PartitionId,
    pub(crate) stats: PartitionStats,
    /// Whether a split would share out its recent requests.
    pub(crate) divisible: bool,
    /// How many of its requests have been delayed or refused.
    pub(crate) throttled: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Route {
    pub(crate) placement: Placement,
    pub(crate) server: Member,
}

/// The head of a call to a server. The head of its reply is the server's clock, then the real head.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ServerRequest {
    /// For whichever partition has the name.
    Name(PartitionName, Timestamp, Work),
    Partition(PartitionId, Chore),
    /// The map has changed, or who is at work: send a heartbeat now.
    Nudge,
    /// Answered by `Busiest`.
    Busiest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Work {
    /// From the layer above, for the table's procedure. Its data is that of the message.
    Call { id: Option<RequestId>, resent: bool, pinned: Option<Timestamp>, claim: Option<Claim>, head: Bytes },
    /// From this layer itself.
    Own(Request),
}

/// Every request is safe to repeat. Beside each is its reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// `(View, Option<Row>)`
    Get(When, Key),
    /// `(View, Scanned)`
    Scan(When, KeyRange, usize),
    /// `(View, Note)`
    Note(When),
    /// `()`
    LendTurn(TransactionId),
    /// `()`
    Validate(Validate),
    /// `()`. The clock that comes with it is past the time of the intent.
    Prepare(Prepare),
    /// `()`
    Resolve(TransactionId, Verdict),
    /// `Verdict`
    Verdict(TransactionId),
    /// The survey's answer for the names from this one up to that, and the end of the partition: `(T, Option<Bytes>)`
    Survey(Option<Bytes>, Survey),
    /// `Option<Timestamp>`
    TimeOf(String),
    /// `Portion<Difference>`
    Changes(KeyRange, Side, Side),
    /// `usize`: how many were written
    Apply(Vec<Change>, Option<Box<Guard>>),
    /// `()`. A repeat leaves the tally as it is, too.
    Cancel(Cancel),
    /// `Vec<Option<Row>>`, for the first of these names and keys
    Rows(Vec<(Bytes, Bytes)>, Option<Timestamp>),
}

/// What is asked of every partition of some names. Beside each is its answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Survey {
    /// `Timestamp`
    Promise(String),
    /// `()`
    Keep(Box<Moment>),
    /// `()`
    Release(Which),
    /// `Vec<Moment>`, of those whose names start so
    Moments(String),
    /// `bool`
    Changed(Vec<Kind>, Timestamp),
    /// `Timestamp`: the time that was pinned
    Pin(Duration),
    /// `Vec<(Bytes, Share)>`, each with its name. The end that comes with it can lie within the partition.
    Tallies,
    /// `Weight`, of the names that are in these ranges too
    Total(Vec<NameRange>),
    /// `(NameRange, (Timestamp, Vec<Share>))`
    PinTallies(Duration),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Which {
    /// The moment of this name and time.
    One(String, Timestamp),
    /// Those whose names start so, from before this time.
    Before(String, Timestamp),
}

/// Work on a whole partition, which takes as long as it takes. Beside each is its reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Chore {
    /// `PartitionStats`
    Stats,
    /// `()`
    Checkpoint,
    /// `()`
    Compact,
    /// `Option<Bytes>`
    FindMiddle,
    /// `Usage`
    Tidy,
    /// `Usage`
    Weigh(NameRange),
    /// `(u64, Option<Key>)`: the bytes that were copied, and where to go on if it stopped at `most_bytes`
    Evacuate(Box<Evacuate>),
    /// `Vec<Problem>`
    Audit,
}

/// Copies the bytes that `rows` point to out of `victims`, into new extents of `policy`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Evacuate {
    pub(crate) victims: BTreeSet<ExtentId>,
    pub(crate) policy: String,
    pub(crate) rows: KeyRange,
    pub(crate) most_bytes: u64,
    /// Whether the rest of the victims is garbage. The copies then make room, so they may use the disks' reserve.
    pub(crate) frees: bool,
}

/// The snapshot at which a transaction reads a name in another partition.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct View {
    pub(crate) run: u64,
    pub(crate) at: Timestamp,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum When {
    Now,
    Again(View),
    Pinned(Timestamp),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Validate {
    pub(crate) owner: TransactionId,
    /// None if nothing was read.
    pub(crate) view: Option<View>,
    pub(crate) reads: ReadSet,
    pub(crate) notes: Vec<NoteChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Prepare {
    pub(crate) validate: Validate,
    pub(crate) home: PartitionName,
    pub(crate) writes: Vec<Write>,
}
