//! How an extent is cut into fragments: into equal runs, the last padded with zeros. Each run, and each parity, is
//! stored in blocks of its own under an id of its own. So an extent node keeps, checks and copies a fragment just as
//! it does a replica.

use serde::{Deserialize, Serialize};
use wasctl_proto::ExtentId;

use super::Code;
use crate::block;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stripe {
    pub(crate) code: Code,
    /// The id of the first fragment. The others follow it.
    pub(crate) first: ExtentId,
    /// That of the extent.
    pub(crate) length: u64,
}

impl Stripe {
    pub(crate) fn file(&self, index: usize) -> ExtentId {
        ExtentId(self.first.0 + index as u64)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = ExtentId> + use<> {
        (self.first.0..self.first.0 + self.code.fragments() as u64).map(ExtentId)
    }

    pub(crate) fn index(&self, file: ExtentId) -> Option<usize> {
        file.0.checked_sub(self.first.0).map(|index| index as usize).filter(|&index| index < self.code.fragments())
    }

    /// The bytes that each fragment holds.
    pub(crate) fn run(&self) -> u64 {
        self.length.div_ceil(self.code.data_fragments() as u64)
    }

    pub(crate) fn file_length(&self) -> u64 {
        block::framed_length(self.run() as usize) as u64
    }
}
