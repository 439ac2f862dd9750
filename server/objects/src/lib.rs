//! The object layer: accounts, blobs, tables and queues as rows.
//!
//! There are four tables: `accounts`, `files`, `tables` and `queues`, of which the last two share `collections`. Each
//! has a procedure, which runs on the server of a partition, and methods on [`Objects`] that call it from a front end.
//! [`blobs`] is the view of files by key that the doors use.
//!
//! | Module | Is |
//! |---|---|
//! | `roles`, [`replica`] | what this stamp is for an account; [`Gated`] checks that around each call |
//! | [`terms`] | an account's limits, groups and plan |
//! | `tally`, `quotas`, `rates` | what accounts store, and the limits on that and on their traffic |
//! | [`usage`] | ledgers and bills |
//! | `fence` | the wrapper around each procedure, which applies roles and quotas where a change commits |

mod accounts;
pub mod blobs;
mod collections;
mod encoding;
mod fence;
mod files;
mod queues;
mod quotas;
mod rates;
pub mod replica;
mod roles;
mod tables;
mod tally;
pub mod terms;
mod titles;
pub mod usage;

use std::sync::Arc;

pub use accounts::{
    AccountId, AccountRecord, KeyChange, NamedKey, TABLE as ACCOUNT_TABLE, check_name as check_account_name,
};
pub use collections::{AccessPolicy, CollectionSetting, CollectionSettings, sweep};
use fence::Fence;
pub use files::snapshots::{SNAPSHOT_MOMENTS, snapshot_anchors};
pub use files::{Checked, Container, Damage, Payload, PolicyRead, reap};
use rand::RngExt;
pub use rates::{Debt, Flow, Spender, Spending};
pub use roles::{Gated, Locator, Pass, Place, Role, Standing};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use tables::EntityRefusal;
pub use tally::{Holder, Level, Recount, Stored, stored};
use wasctl_host::Host;
use wasctl_partition::{PartitionName, Procedure, Table};
use wasctl_proto::{Message, RequestId, Result, Service};
use wasctl_stream::Streams;

/// What a partition server runs.
pub fn procedures(host: &Host, partitions: &Gated) -> Vec<(Table, Arc<dyn Procedure>)> {
    vec![
        (accounts::TABLE, Fence::around(accounts::AccountProcedure, partitions)),
        (files::TABLE, Fence::around(files::FileProcedure::new(host), partitions)),
        (tables::TABLE, Fence::around(tables::EntityProcedure, partitions)),
        (queues::TABLE, Fence::around(queues::MessageProcedure, partitions)),
    ]
}

/// On whose behalf a call is made. The front end has checked the account's key.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub account: AccountId,
    pub client: u64,
}

/// A front end's way into the object layer.
pub struct Objects {
    host: Host,
    streams: Streams,
    partitions: Gated,
    numbers: accounts::Numbers,
    mailboxes: files::Mailboxes,
    unsampled: usage::Unsampled,
    blobs: blobs::Shared,
}

impl Objects {
    /// Also starts this node's share of the background work.
    pub fn start(host: &Host, streams: Streams, partitions: Gated) -> Self {
        let mailboxes = files::Mailboxes::new(host.random(|rng| rng.random()));
        host.serve(Service::Recall, mailboxes.clone());
        host.spawn(files::keep_reaping(partitions.clone()));
        host.spawn(files::snapshots::keep_scheduling(host.clone(), partitions.clone()));
        host.spawn(files::snapshots::keep_measuring(partitions.clone()));
        host.spawn(collections::keep_sweeping(partitions.clone()));
        Self {
            host: host.clone(),
            streams,
            partitions,
            numbers: accounts::Numbers::default(),
            blobs: blobs::Shared::default(),
            unsampled: usage::Unsampled::default(),
            mailboxes,
        }
    }
}

/// Runs the procedure of `name`'s table.
async fn ask<T: DeserializeOwned>(
    partitions: &Gated,
    name: &PartitionName,
    id: Option<RequestId>,
    request: &(impl Serialize + Sync),
) -> Result<T> {
    partitions.call(name, id, Message::pack(request)?).await?.unpack()
}
