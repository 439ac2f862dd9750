//! The calls from a shipper to a secondary, and between the nodes of a primary, and what answers each.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_host::Role;
use wasctl_objects::AccountId;
use wasctl_partition::{Change, Moment, PartitionName};
use wasctl_proto::{Address, Epoch, ErrorKind, Message, Result, Timestamp, decode};
use wasctl_stream::Span;

use crate::Geo;
use crate::ledger::{Copy, Origin};
use crate::walk::Progress;

/// Stamps are upgraded one by one, so each request starts with this.
const VERSION: u8 = 1;

/// Every request is safe to repeat, however late. Beside each is its reply.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// `Greeting`
    Hello(Epoch),
    /// `()`. The primary has not changed since the cut with this id.
    Confirm { epoch: Epoch, cut: u64, as_of: Timestamp },
    /// `Option<Copy>`: none while the step is still being made
    Step(Step),
    /// `(Span, bool)`: where the message's data is now, and whether the stamp has the policy
    Store { epoch: Epoch, policy: String },
    /// `Vec<Vec<Span>>`: the blobs of these rows at one of the secondary's moments
    Locate { at: Timestamp, rows: Vec<(PartitionName, Bytes)> },
    /// `Vec<Option<u128>>`: the hashes of those that can be read
    Digest(Vec<Span>),
    /// `()`. The containers are those whose bytes may have to be converted.
    Apply { fence: u64, changes: Vec<Change>, containers: Vec<u64> },
    /// `()`
    Note { fence: u64, progress: Progress },
    /// `Vec<Moment>`
    Snapshots,
    /// `Vec<String>`: the names of those among them that are whole
    Whole(Vec<Moment>),
    /// `Vec<Shipment>`, from the node that ships the account
    Report,
    /// `Timestamp`, from that node too
    Flush { stamp: String, limit: Duration },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Greeting {
    pub(crate) fence: u64,
    pub(crate) copy: Copy,
    pub(crate) nodes: Vec<Address>,
}

/// Replaces the fence `after` with `fence`, so that nothing which was sent before it can land later.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) epoch: Epoch,
    pub(crate) after: u64,
    pub(crate) fence: u64,
    pub(crate) action: Action,
}

/// Each `sum` is that of the changes which were sent.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Action {
    /// From the cut with this id, or from nothing.
    Begin {
        from: Option<u64>,
        to: Origin,
    },
    /// All rows have arrived, and snapshots follow.
    Seal {
        sum: u64,
    },
    /// The container's rows, which were as at `base`, are now those of the snapshot.
    Snapshot {
        snapshot: Box<Moment>,
        base: Timestamp,
        sum: u64,
    },
    Show {
        sum: u64,
    },
}

impl Request {
    pub(crate) fn pack(&self, account: AccountId) -> Result<Message> {
        Message::pack(&(VERSION, account, self))
    }

    fn unpack(message: &Message) -> Result<(AccountId, Self)> {
        match message.head.split_first() {
            Some((&VERSION, rest)) => decode(rest),
            _ => Err(ErrorKind::Unsupported.because("the stamps run different versions of wasctl; upgrade the older")),
        }
    }
}

#[async_trait]
impl Role for Geo {
    async fn answer(&self, message: Message) -> Result<Message> {
        let (account, request) = Request::unpack(&message)?;
        match request {
            Request::Hello(epoch) => Message::pack(&self.greet(account, epoch).await?),
            Request::Confirm { epoch, cut, as_of } => Message::pack(&self.confirm(account, epoch, cut, as_of).await?),
            Request::Step(step) => Message::pack(&self.follow_step(account, step).await?),
            Request::Store { epoch, policy } => {
                Message::pack(&self.store(account, epoch, &policy, message.data).await?)
            }
            Request::Locate { at, rows } => Message::pack(&self.locate(&rows, at).await?),
            Request::Digest(spans) => Message::pack(&self.digests(&spans).await),
            Request::Apply { fence, changes, containers } => {
                Message::pack(&self.apply(account, fence, changes, containers).await?)
            }
            Request::Note { fence, progress } => Message::pack(&self.note_progress(account, fence, progress).await?),
            Request::Snapshots => Message::pack(&self.snapshots(account).await?),
            Request::Whole(moments) => Message::pack(&self.whole(&moments).await?),
            Request::Report => Message::pack(&self.report(account).await?),
            Request::Flush { stamp, limit } => Message::pack(&self.flush_here(account, stamp, limit).await?),
        }
    }
}
