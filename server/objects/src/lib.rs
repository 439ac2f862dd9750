//! The object layer: accounts, blobs, tables and queues as rows.
//!
//! Each table has a procedure, which runs on the server of a partition, and methods on [`Objects`]
//! that call it from a front end.

mod accounts;
pub mod blobs;
mod collections;
mod encoding;
mod files;
mod queues;
mod recalls;
mod sessions;
mod tables;

use std::sync::Arc;

pub use accounts::{AccountId, AccountRecord};
pub use collections::{AccessPolicy, CollectionSetting, CollectionSettings, sweep};
pub use files::{Checked, Container, Damage, Payload, PolicyRead, reap};
use rand::RngExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use tables::EntityRefusal;
use wasctl_host::Host;
use wasctl_partition::{PartitionName, Partitions, Procedure, Table};
use wasctl_proto::{Message, RequestId, Result, Service};
use wasctl_stream::Streams;

/// What a partition server runs.
pub fn procedures(host: &Host) -> Vec<(Table, Arc<dyn Procedure>)> {
    vec![
        (accounts::TABLE, Arc::new(accounts::AccountProcedure)),
        (files::TABLE, Arc::new(files::FileProcedure::new(host))),
        (tables::TABLE, Arc::new(tables::EntityProcedure)),
        (queues::TABLE, Arc::new(queues::MessageProcedure)),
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
    partitions: Partitions,
    numbers: accounts::Numbers,
    mailboxes: recalls::Mailboxes,
    blobs: blobs::Shared,
}

impl Objects {
    /// Also starts this node's share of the background work.
    pub fn start(host: &Host, streams: Streams, partitions: Partitions) -> Self {
        let mailboxes = recalls::Mailboxes::new(host.random(|rng| rng.random()));
        host.serve(Service::Recall, mailboxes.clone());
        host.spawn(files::keep_reaping(partitions.clone()));
        host.spawn(collections::keep_sweeping(partitions.clone()));
        Self {
            host: host.clone(),
            streams,
            partitions,
            numbers: accounts::Numbers::default(),
            blobs: blobs::Shared::default(),
            mailboxes,
        }
    }
}

/// Runs the procedure of `name`'s table.
async fn ask<T: DeserializeOwned>(
    partitions: &Partitions,
    name: &PartitionName,
    id: Option<RequestId>,
    request: &(impl Serialize + Sync),
) -> Result<T> {
    partitions.call(name, id, Message::pack(request)?).await?.unpack()
}
