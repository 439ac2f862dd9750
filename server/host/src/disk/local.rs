//! Real disks. Their work runs on tokio's blocking threads.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use rustix::buffer::spare_capacity;

use crate::disk::{Device, Job};
use crate::{Directory, Disk, File, Space};

/// A directory of this machine.
pub struct LocalDisk {
    path: PathBuf,
    handle: fs::File,
}

impl LocalDisk {
    /// Opens `path`, creating it durably, for its owner alone, if its parent exists.
    pub fn open(path: &Path) -> io::Result<Disk> {
        if !path.try_exists()? {
            DirBuilder::new().mode(0o700).create(path)?;
        }
        let path = path.canonicalize()?;
        if let Some(parent) = path.parent() {
            fs::File::open(parent)?.sync_all()?;
        }
        let handle = fs::File::open(&path)?;
        Ok(Disk(Arc::new(Arc::new(Self { path, handle }))))
    }

    fn file(&self, name: &str, create: bool) -> io::Result<Arc<dyn File>> {
        let mut options = OpenOptions::new();
        Ok(Arc::new(options.read(true).write(true).create(create).mode(0o600).open(self.path.join(name))?))
    }
}

#[async_trait]
impl Device for Arc<LocalDisk> {
    fn path(&self) -> &Path {
        &self.path
    }

    async fn submit(&self, job: Job) {
        let disk = self.clone();
        tokio::task::spawn_blocking(move || job(&*disk));
    }
}

impl Directory for LocalDisk {
    fn open(&self, name: &str) -> io::Result<Arc<dyn File>> {
        self.file(name, false)
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        self.file(name, true)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn list(&self) -> io::Result<Vec<(String, u64)>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            match entry.metadata() {
                Ok(metadata) if metadata.is_file() => {
                    files.push((entry.file_name().to_string_lossy().into_owned(), metadata.len()));
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(files)
    }

    fn sync(&self) -> io::Result<()> {
        self.handle.sync_all()
    }

    fn space(&self) -> io::Result<Space> {
        let stat = rustix::fs::fstatvfs(&self.handle)?;
        let device = self.handle.metadata()?.dev() ^ stat.f_fsid;
        Ok(Space { device, total: stat.f_blocks * stat.f_frsize, free: stat.f_bavail * stat.f_frsize })
    }
}

impl File for fs::File {
    fn read_at(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length);
        while bytes.len() < length {
            let at = offset + bytes.len() as u64;
            if rustix::io::retry_on_intr(|| rustix::io::pread(self, spare_capacity(&mut bytes), at))? == 0 {
                break;
            }
        }
        bytes.truncate(length);
        Ok(bytes)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn length(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn set_length(&self, length: u64) -> io::Result<()> {
        self.set_len(length)
    }

    fn forget_cached(&self) -> io::Result<()> {
        Ok(rustix::fs::fadvise(self, 0, None, rustix::fs::Advice::DontNeed)?)
    }

    /// Where the file system has no direct I/O, the same writes go through the cache.
    fn bypass_cache(&self) {
        rustix::fs::fcntl_setfl(self, rustix::fs::OFlags::DIRECT).ok();
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
