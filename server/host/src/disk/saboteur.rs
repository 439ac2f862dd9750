//! Makes a working disk slow, or fail, on demand.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rustix::io::Errno;

use crate::disk::{Device, Job};
use crate::{Directory, Disk, File, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ailment {
    /// Everything ends in `EIO`, on files that are open too.
    Failed,
    /// Each piece of work starts this much later.
    Slow(Duration),
}

/// Stands between a disk and its user. It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Saboteur {
    disk: Disk,
    ailment: Arc<Mutex<Option<Ailment>>>,
}

impl Saboteur {
    pub fn of(disk: Disk) -> Self {
        Self { disk, ailment: Arc::default() }
    }

    /// The disk as its user is to have it.
    pub fn disk(&self) -> Disk {
        Disk(Arc::new(self.clone()))
    }

    pub fn ailment(&self) -> Option<Ailment> {
        *self.ailment.lock()
    }

    pub fn inflict(&self, ailment: Option<Ailment>) {
        *self.ailment.lock() = ailment;
    }
}

#[async_trait]
impl Device for Saboteur {
    fn path(&self) -> &Path {
        self.disk.path()
    }

    async fn submit(&self, job: Job) {
        if let Some(Ailment::Slow(delay)) = self.ailment() {
            tokio::time::sleep(delay).await;
        }
        let saboteur = self.clone();
        self.disk.0.submit(Box::new(move |real| job(&Guarded { real, saboteur }))).await;
    }
}

struct Guarded<T> {
    real: T,
    saboteur: Saboteur,
}

impl<T> Guarded<T> {
    fn reach(&self) -> io::Result<&T> {
        if self.saboteur.ailment() == Some(Ailment::Failed) { Err(Errno::IO.into()) } else { Ok(&self.real) }
    }

    fn guard(&self, real: Arc<dyn File>) -> Arc<dyn File> {
        Arc::new(Guarded { real, saboteur: self.saboteur.clone() })
    }
}

impl Directory for Guarded<&dyn Directory> {
    fn open(&self, name: &str) -> io::Result<Arc<dyn File>> {
        Ok(self.guard(self.reach()?.open(name)?))
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        Ok(self.guard(self.reach()?.create(name)?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.reach()?.rename(from, to)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.reach()?.remove(name)
    }

    fn list(&self) -> io::Result<Vec<(String, u64)>> {
        self.reach()?.list()
    }

    fn sync(&self) -> io::Result<()> {
        self.reach()?.sync()
    }

    fn space(&self) -> io::Result<Space> {
        self.reach()?.space()
    }
}

impl File for Guarded<Arc<dyn File>> {
    fn read_at(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        self.reach()?.read_at(offset, length)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.reach()?.write_at(offset, bytes)
    }

    fn length(&self) -> io::Result<u64> {
        self.reach()?.length()
    }

    fn set_length(&self, length: u64) -> io::Result<()> {
        self.reach()?.set_length(length)
    }

    fn forget_cached(&self) -> io::Result<()> {
        self.reach()?.forget_cached()
    }

    fn bypass_cache(&self) {
        self.real.bypass_cache();
    }

    fn sync(&self) -> io::Result<()> {
        self.reach()?.sync()
    }
}
