//! How the layers above use streams.

mod operator;
mod pace;
mod pipeline;
mod reader;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use hashlink::LruCache;
use parking_lot::Mutex;
pub use reader::Scan;
use serde::de::DeserializeOwned;
use wasctl_consensus::Leader;
use wasctl_host::Host;
use wasctl_proto::{Epoch, ExtentId, Message, Result, Service};
pub use writer::{MAX_EXTENT_BYTES, MAX_RECORD_BYTES, Writer};

use crate::allowance::Allowance;
use crate::metrics::Activity;
use crate::protocol::{Location, ManagerRequest, Purpose};
use crate::suspects::Suspects;

const LOCATED_EXTENTS: usize = 1 << 16;
/// How long one voter is given. A seal that has to copy takes longer, and goes on meanwhile.
const MANAGER_TRY: Duration = Duration::from_secs(2);
/// How long the manager is sought.
const WORK_LIMIT: Duration = Duration::from_secs(30);

/// A node's way into the stream layer. It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Streams(Arc<Shared>);

struct Shared {
    host: Host,
    leader: Leader,
    locations: Mutex<LruCache<ExtentId, Arc<Location>>>,
    suspects: Suspects,
    activity: Activity,
}

impl Streams {
    pub fn new(host: Host, leader: Leader) -> Self {
        let locations = Mutex::new(LruCache::new(LOCATED_EXTENTS));
        Self(Arc::new(Shared {
            activity: Activity::of_streams(&host),
            host,
            leader,
            locations,
            suspects: Suspects::default(),
        }))
    }

    /// Takes a stream over, creating it if there is none. By the time this returns, no earlier writer
    /// can add to the stream, and every extent that was made for it is sealed.
    ///
    /// Fails with `Fenced` if the stream has been opened in a higher epoch. The writer starts a new
    /// extent where a record would take one past `extent_bytes`. New extents follow the stamp's policy,
    /// and may use the disks' reserve.
    pub async fn open(&self, name: &str, epoch: Epoch, extent_bytes: u64) -> Result<Writer> {
        Writer::open(self.clone(), name, epoch, extent_bytes, Purpose::Working, Allowance::Upkeep).await
    }

    /// As [`Streams::open`], for users' bytes. New extents follow `policy` and leave the disks' reserve
    /// alone, and any extent that the stream lists can be erasure-coded.
    pub async fn open_blobs(&self, name: &str, epoch: Epoch, extent_bytes: u64, policy: &str) -> Result<Writer> {
        let purpose = Purpose::Blobs { policy: policy.into() };
        Writer::open(self.clone(), name, epoch, extent_bytes, purpose, Allowance::Users).await
    }

    /// As [`Streams::open_blobs`], for copies that are made to free more than they take. These may use most of
    /// the reserve.
    pub async fn open_collected(&self, name: &str, epoch: Epoch, extent_bytes: u64, policy: &str) -> Result<Writer> {
        let purpose = Purpose::Blobs { policy: policy.into() };
        Writer::open(self.clone(), name, epoch, extent_bytes, purpose, Allowance::Collection).await
    }

    /// Deletes a stream, and those of its extents that no other stream lists.
    pub async fn delete(&self, name: &str, epoch: Epoch) -> Result<()> {
        self.open(name, epoch, MAX_EXTENT_BYTES).await?.delete().await
    }

    async fn ask<T: DeserializeOwned>(&self, request: ManagerRequest, limit: Duration) -> Result<T> {
        self.0.leader.call(Service::StreamManager, Message::pack(&request)?, MANAGER_TRY, limit).await?.unpack()
    }
}
