//! The file that makes a directory a disk of the stream layer.
//!
//! ```text
//! label = "wasdisk\0", version: u32, id: u64, node: u64, salt: u32, checksum: u32      little-endian
//! ```

use std::io;

use bytes::{Buf, BufMut};
use wasctl_host::Directory;
use wasctl_proto::{ErrorKind, NodeId, Result};

use crate::DiskId;
use crate::block::extent_of;

const NAME: &str = "label";
const DRAFT_NAME: &str = "label.new";
const MAGIC: &[u8; 8] = b"wasdisk\0";
/// Covers the label, the journal and the names of replicas.
const VERSION: u32 = 1;
/// Every version starts with this many bytes, and ends them with their checksum.
const LENGTH: usize = 36;

#[derive(Clone, Copy)]
pub(super) struct Label {
    pub(super) id: DiskId,
    pub(super) node: NodeId,
    /// Seeds the journal's checksums, so that no user's bytes can pass for a batch.
    pub(super) salt: u32,
}

impl Label {
    /// The directory's label, if it has one. It has to be `node`'s.
    pub(super) fn read(directory: &dyn Directory, node: NodeId) -> Result<Option<Self>> {
        let label = match directory.open(NAME) {
            Ok(file) => Self::decode(&file.read_at(0, LENGTH)?)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        if label.node != node {
            return Err(ErrorKind::Conflict
                .because("it is a disk of another node; put it back, or empty it and add it as a new disk"));
        }
        Ok(Some(label))
    }

    /// Whether the directory has been removed, emptied, unmounted or swapped since it was the disk `id`.
    pub(super) fn is_gone(directory: &dyn Directory, id: DiskId) -> bool {
        match directory.open(NAME).and_then(|file| file.read_at(0, LENGTH)) {
            Ok(bytes) => Self::decode(&bytes).is_ok_and(|label| label.id != id),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let damaged =
            || ErrorKind::Damaged.because("its label is damaged; empty the directory and add it as a new disk");
        let mut rest = bytes.strip_prefix(MAGIC).filter(|_| bytes.len() == LENGTH).ok_or_else(damaged)?;
        let version = rest.get_u32_le();
        let (id, node, salt) = (DiskId(rest.get_u64_le()), NodeId(rest.get_u64_le()), rest.get_u32_le());
        if rest.get_u32_le() != crc32c::crc32c(&bytes[..LENGTH - 4]) {
            return Err(damaged());
        }
        if version > VERSION {
            return Err(ErrorKind::Unsupported.because("a newer version of wasctl wrote it; run that version"));
        }
        Ok(Self { id, node, salt })
    }

    fn encode(self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.put_u32_le(VERSION);
        bytes.put_u64_le(self.id.0);
        bytes.put_u64_le(self.node.0);
        bytes.put_u32_le(self.salt);
        bytes.put_u32_le(crc32c::crc32c(&bytes));
        bytes
    }

    pub(super) fn write(self, directory: &dyn Directory) -> Result<()> {
        // The manager would know nothing of these replicas under a new id, and have them deleted.
        if directory.list()?.iter().any(|(name, _)| extent_of(name).is_some()) {
            return Err(ErrorKind::Damaged.because(
                "it holds extents but no label; restore the label, or empty the directory and add it as a new disk",
            ));
        }
        let file = directory.create(DRAFT_NAME)?;
        file.write_at(0, &self.encode())?;
        file.sync()?;
        directory.rename(DRAFT_NAME, NAME)?;
        Ok(directory.sync()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Any other error would keep the whole node from starting.
    #[test]
    fn a_fuzzed_label_is_damaged() {
        let label = Label { id: DiskId(5), node: NodeId(6), salt: 7 }.encode();
        for input in wasctl_fuzz::mutants(2000, &[&label]) {
            let expected = if *input == *label { Ok(label.clone()) } else { Err(ErrorKind::Damaged) };
            assert_eq!(Label::decode(&input).map(Label::encode).map_err(|error| error.kind), expected);
        }
    }
}
