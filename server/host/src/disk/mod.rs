//! A disk is a flat directory of files, with no more promises than a power cut leaves.
//!
//! A [`Disk`] hands each piece of work to its `Device`: a [`LocalDisk`], a simulated one, or a [`Saboteur`] around either.

mod local;
mod saboteur;

use std::io;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
pub use local::LocalDisk;
pub use saboteur::{Ailment, Saboteur};
use tokio::sync::oneshot;
use wasctl_proto::{ErrorKind, Result};

/// One flat directory of files. Its methods block, so they are reached through [`Disk::run`].
///
/// A crash may undo, in whole or part, whatever was not synced: bytes and lengths by [`File::sync`],
/// names by [`Directory::sync`].
pub trait Directory: Send + Sync {
    fn open(&self, name: &str) -> io::Result<Arc<dyn File>>;
    /// Opens the file, making an empty one if there is none.
    fn create(&self, name: &str) -> io::Result<Arc<dyn File>>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Every file's name and length.
    fn list(&self) -> io::Result<Vec<(String, u64)>>;
    fn sync(&self) -> io::Result<()>;
    fn space(&self) -> io::Result<Space>;
}

pub trait File: Send + Sync {
    /// Returns fewer than `length` bytes only at the end of the file.
    fn read_at(&self, offset: u64, length: usize) -> io::Result<Vec<u8>>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn length(&self) -> io::Result<u64>;
    fn set_length(&self, length: u64) -> io::Result<()>;
    /// Drops the file's clean pages from memory, so that the next read shows what is on the disk.
    fn forget_cached(&self) -> io::Result<()>;
    /// Asks that writes go straight to the device, which makes their sync cheaper. From then on the
    /// file is for nothing but writes of whole [`Pages`], at whole pages' offsets.
    fn bypass_cache(&self);
    /// After an error, the bytes written since the last sync may be lost though reads still show them.
    fn sync(&self) -> io::Result<()>;
}

pub const PAGE_BYTES: usize = 4096;

/// Whole pages of zeros to fill in, which also start at a page in memory.
pub struct Pages {
    buffer: Vec<u8>,
    start: usize,
}

impl Pages {
    pub fn to_hold(bytes: usize) -> Self {
        let length = bytes.next_multiple_of(PAGE_BYTES);
        let mut buffer = vec![0; length + PAGE_BYTES];
        let start = buffer.as_ptr().align_offset(PAGE_BYTES);
        buffer.truncate(start + length);
        Self { buffer, start }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.buffer[self.start..]
    }
}

/// The file system that holds a directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Space {
    /// Equal for directories that share a file system, and so its space and its fate.
    pub device: u64,
    pub total: u64,
    pub free: u64,
}

pub(crate) type Job = Box<dyn FnOnce(&dyn Directory) + Send>;

#[async_trait]
pub(crate) trait Device: Send + Sync {
    fn path(&self) -> &Path;
    async fn submit(&self, job: Job);
}

#[derive(Clone)]
pub struct Disk(pub(crate) Arc<dyn Device>);

impl Disk {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Runs blocking file work where it holds up no other task. Work that has begun runs to its end
    /// even if the caller stops waiting.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Directory) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = oneshot::channel();
        self.0.submit(Box::new(move |directory| drop(sender.send(work(directory))))).await;
        result.await.unwrap_or_else(|_| Err(ErrorKind::Unavailable.because("the node is stopping")))
    }
}
