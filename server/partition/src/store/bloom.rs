//! The Bloom filter of a segment. Its hash and its probes are part of the stored format.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::name::Key;

/// Together these let about one absent key in a hundred pass.
const BITS_A_KEY: usize = 10;
const PROBES: u64 = 7;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Bloom(Bytes);

pub(super) fn hash(key: &Key) -> u64 {
    xxh3_64_with_seed(&key.row, xxh3_64_with_seed(&key.name, key.space as u64))
}

fn probes(hash: u64, bytes: usize) -> impl Iterator<Item = (usize, u8)> {
    let bits = (bytes as u64 * 8).max(1);
    (0..PROBES).map(move |probe| {
        let bit = hash.wrapping_add(probe.wrapping_mul(hash.rotate_left(32) | 1)) % bits;
        ((bit / 8) as usize, 1 << (bit % 8))
    })
}

impl Bloom {
    pub(super) fn of(hashes: &[u64]) -> Self {
        let mut bits = vec![0; (hashes.len() * BITS_A_KEY).div_ceil(8)];
        for &hash in hashes {
            probes(hash, bits.len()).for_each(|(byte, mask)| bits[byte] |= mask);
        }
        Self(bits.into())
    }

    pub(super) fn may_hold(&self, key: &Key) -> bool {
        probes(hash(key), self.0.len()).all(|(byte, mask)| self.0.get(byte).is_some_and(|bits| bits & mask != 0))
    }

    pub(super) fn size(&self) -> usize {
        self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::name::Space;

    #[test]
    fn holds_every_key_and_few_others() {
        let key = |n: u32| Key::new(Space::Rows, &Bytes::from("name"), n.to_be_bytes().to_vec());
        let bloom = Bloom::of(&(0..5000).map(|n| hash(&key(n))).collect::<Vec<_>>());
        assert!((0..5000).all(|n| bloom.may_hold(&key(n))));
        assert!((5000..15_000).filter(|&n| bloom.may_hold(&key(n))).count() < 200);
    }
}
