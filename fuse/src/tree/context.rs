//! What all trees of a mount share: the clock, the bounds on memory, and the way back to the kernel.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::Semaphore;
use wasctl_host::Clock;
use wasctl_proto::api::FileTime;

use super::{Caller, Ino};

const BUFFERED_WRITE_BYTES: usize = 32 << 20;
const READ_AHEAD_BYTES: usize = 64 << 20;

/// Past this many inodes of one tree, the kernel is asked to forget some; it would otherwise wait until memory is short.
#[derive(Clone, Copy, Debug)]
pub struct InodeBounds {
    pub blobs: usize,
    pub rows: usize,
}

impl Default for InodeBounds {
    fn default() -> Self {
        Self { blobs: 250_000, rows: 1 << 15 }
    }
}

pub struct Context {
    pub clock: Arc<dyn Clock>,
    pub kernel: Arc<dyn Kernel>,
    /// The user and group of whatever has none of its own.
    pub owner: (u32, u32),
    pub(crate) bounds: InodeBounds,
    pub(crate) write_budget: Arc<Semaphore>,
    pub(crate) read_budget: Arc<Semaphore>,
}

impl Context {
    pub fn new(clock: Arc<dyn Clock>, kernel: Arc<dyn Kernel>, owner: (u32, u32), bounds: InodeBounds) -> Arc<Self> {
        let budget = |bytes| Arc::new(Semaphore::new(bytes));
        let (write_budget, read_budget) = (budget(BUFFERED_WRITE_BYTES), budget(READ_AHEAD_BYTES));
        Arc::new(Self { clock, kernel, owner, bounds, write_budget, read_budget })
    }

    pub fn now(&self) -> FileTime {
        self.clock.wall_time().into()
    }
}

/// A name that the kernel should forget, and its inode with it.
#[derive(Clone, Debug)]
pub struct Surplus {
    pub parent: Ino,
    pub name: Bytes,
    pub ino: Ino,
    pub is_directory: bool,
}

/// The kernel's caches, and what it knows of callers.
#[async_trait]
pub trait Kernel: Send + Sync {
    /// Never waits.
    fn drop_attributes(&self, ino: Ino);

    /// Drops the attributes too. Waits for reads and writes of the file's pages, so none of those may await it.
    async fn drop_pages(&self, ino: Ino);

    /// Spares the directories that would be missed. Waits for calls in the parents, so no call may await it.
    async fn drop_names(&self, names: Vec<Surplus>);

    /// The names have to be looked up again, and stay in use meanwhile. No call may await this either.
    async fn expire_names(&self, names: Vec<(Ino, Bytes)>);

    fn is_in_group(&self, caller: Caller, gid: u32) -> bool;
}
