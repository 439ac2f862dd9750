//! The content of local files.

use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

use rustix::fs::{OFlags, SeekFrom, seek};
use rustix::io::Errno;
use wasctl_proto::Result;

use super::status::inode_of;
use crate::tree::{Item, Pieces, changed_meanwhile};

pub(super) struct Reader<'a> {
    file: File,
    item: &'a Item,
}

impl<'a> Reader<'a> {
    /// Whatever has taken the file's name since it was listed is neither followed nor waited for.
    pub(super) fn open(item: &'a Item) -> Result<Self> {
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
        Ok(Self { file: OpenOptions::new().read(true).custom_flags(flags).open(&item.path)?, item })
    }

    fn check_unchanged(&self) -> Result<()> {
        let (now, listed) = (inode_of(&self.file.metadata()?)?, &self.item.inode);
        if (now.id, now.size, now.modified) == (listed.id, listed.size, listed.modified) {
            Ok(())
        } else {
            Err(changed_meanwhile())
        }
    }

    pub(super) fn ranges(&self) -> Result<Vec<Range<u64>>> {
        let (size, mut ranges, mut at) = (self.item.inode.size, Vec::new(), 0);
        if self.item.inode.stored >= size {
            return Ok(std::iter::once(0..size).collect());
        }
        while at < size {
            let start = match seek(&self.file, SeekFrom::Data(at)) {
                Ok(start) if start < size => start,
                Ok(_) | Err(Errno::NXIO) => break,
                Err(errno) => return Err(io::Error::from(errno).into()),
            };
            at = seek(&self.file, SeekFrom::Hole(start)).map_err(io::Error::from)?.clamp(start + 1, size);
            ranges.push(start..at);
        }
        self.check_unchanged().map(|()| ranges)
    }

    pub(super) fn read(&self, ranges: Vec<Range<u64>>) -> Result<Pieces> {
        let read = |range: Range<u64>| {
            let mut data = vec![0; (range.end - range.start) as usize];
            self.file.read_exact_at(&mut data, range.start).map(|()| (range.start, data.into()))
        };
        let pieces: io::Result<Pieces> = ranges.into_iter().map(read).collect();
        self.check_unchanged().and(pieces.map_err(Into::into))
    }
}
