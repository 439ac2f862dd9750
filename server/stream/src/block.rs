//! The format of an extent: records, each cut into checksummed blocks.
//!
//! ```text
//! block = checksum: u32, version: u4, 0: u3, last: u1, length: u24, payload
//! ```
//!
//! Both words are little-endian. Every block of a record but its last is full, so the place of any
//! byte follows from where the record starts. The checksum also covers the extent's id and the
//! block's offset, which are not stored, so a good block in the wrong place fails too.

use bytes::{BufMut, Bytes};
use wasctl_proto::ExtentId;

/// A page, so that reading one page of a file costs the disk and the checksum little more than that.
pub(crate) const PAYLOAD_BYTES: usize = 4 << 10;
const HEADER_BYTES: usize = 8;
pub(crate) const BLOCK_BYTES: usize = HEADER_BYTES + PAYLOAD_BYTES;

const VERSION: u32 = 1 << 28;
const LAST: u32 = 1 << 24;
const LENGTH_MASK: u32 = LAST - 1;

/// That of a replica or, by its own id, a fragment.
pub(crate) fn file_name(extent: ExtentId) -> String {
    format!("{:012}.extent", extent.0)
}

pub(crate) fn extent_of(file_name: &str) -> Option<ExtentId> {
    file_name.strip_suffix(".extent")?.parse().ok()
}

fn checksum(extent: ExtentId, offset: u64, word: u32, payload: &[u8]) -> u32 {
    let mut place = [0; 20];
    let mut rest = &mut place[..];
    rest.put_u64_le(extent.0);
    rest.put_u64_le(offset);
    rest.put_u32_le(word);
    crc32c::crc32c_append(crc32c::crc32c(&place), payload)
}

/// The bytes that a record of `length` takes in an extent.
pub(crate) fn framed_length(length: usize) -> usize {
    length + length.div_ceil(PAYLOAD_BYTES) * HEADER_BYTES
}

/// The blocks of a record that is to start at `offset`.
pub(crate) fn frame(extent: ExtentId, offset: u64, record: &[u8]) -> Bytes {
    let length = framed_length(record.len());
    let mut framed = Vec::with_capacity(length);
    for payload in record.chunks(PAYLOAD_BYTES) {
        let last = framed.len() + HEADER_BYTES + payload.len() == length;
        put_block(&mut framed, extent, offset, payload, last);
    }
    framed.into()
}

/// `bytes` as records of one block each, so that any block can be made again without its neighbours.
pub(crate) fn frame_singly(extent: ExtentId, offset: u64, bytes: &[u8]) -> Bytes {
    let mut framed = Vec::with_capacity(framed_length(bytes.len()));
    bytes.chunks(PAYLOAD_BYTES).for_each(|payload| put_block(&mut framed, extent, offset, payload, true));
    framed.into()
}

/// Adds a block to `framed`, which starts at `offset`.
fn put_block(framed: &mut Vec<u8>, extent: ExtentId, offset: u64, payload: &[u8], last: bool) {
    let word = VERSION | if last { LAST } else { 0 } | payload.len() as u32;
    framed.put_u32_le(checksum(extent, offset + framed.len() as u64, word, payload));
    framed.put_u32_le(word);
    framed.extend_from_slice(payload);
}

pub(crate) struct Block<'a> {
    pub(crate) payload: &'a [u8],
    /// Whether it ends its record.
    pub(crate) last: bool,
    /// Where it ends, within the bytes being read.
    pub(crate) end: usize,
}

/// The blocks of `bytes`, which lie at `offset`, up to the first that is cut short or fails its checksum.
pub(crate) fn blocks(extent: ExtentId, offset: u64, bytes: &[u8]) -> impl Iterator<Item = Block<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (sum, rest) = bytes[start..].split_first_chunk()?;
        let (word, rest) = rest.split_first_chunk()?;
        let word = u32::from_le_bytes(*word);
        let payload = rest.get(..(word & LENGTH_MASK) as usize)?;
        let known = word & !(LAST | LENGTH_MASK) == VERSION && payload.len() <= PAYLOAD_BYTES;
        if !known || checksum(extent, offset + start as u64, word, payload) != u32::from_le_bytes(*sum) {
            return None;
        }
        start += HEADER_BYTES + payload.len();
        Some(Block { payload, last: word & LAST != 0, end: start })
    })
}

/// How many of the first bytes are whole, good blocks.
pub(crate) fn good_length(extent: ExtentId, offset: u64, bytes: &[u8]) -> usize {
    blocks(extent, offset, bytes).last().map_or(0, |block| block.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXTENT: ExtentId = ExtentId(7);

    #[test]
    fn a_record_comes_back_from_its_blocks() {
        for length in [1, PAYLOAD_BYTES - 1, PAYLOAD_BYTES, PAYLOAD_BYTES + 1, 3 * PAYLOAD_BYTES] {
            let record: Vec<u8> = (0..length).map(|n| n as u8).collect();
            let framed = frame(EXTENT, 99, &record);
            assert_eq!(framed.len(), framed_length(length));
            let blocks: Vec<_> = blocks(EXTENT, 99, &framed).collect();
            assert_eq!(blocks.iter().flat_map(|block| block.payload).copied().collect::<Vec<_>>(), record);
            assert_eq!(blocks.iter().position(|block| block.last), Some(blocks.len() - 1));
        }
    }

    #[test]
    fn any_flipped_bit_or_cut_fails() {
        let framed = frame(EXTENT, 0, b"a small record");
        for bit in 0..framed.len() * 8 {
            let mut bytes = framed.to_vec();
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(good_length(EXTENT, 0, &bytes), 0, "bit {bit}");
            assert_eq!(good_length(EXTENT, 0, &framed[..bit / 8]), 0);
        }
    }

    #[test]
    fn a_good_block_in_the_wrong_place_fails() {
        let framed = frame(EXTENT, 512, b"record");
        assert_eq!(good_length(EXTENT, 512, &framed), framed.len());
        assert_eq!(good_length(EXTENT, 0, &framed), 0);
        assert_eq!(good_length(EXTENT.next(), 512, &framed), 0);
        assert_eq!(good_length(EXTENT, 0, &[0; 64]), 0);
    }

    #[test]
    fn fuzzed_blocks_yield_nothing_but_a_start_of_what_was_written() {
        let (first, second) = (vec![1; PAYLOAD_BYTES + 50], b"a second record");
        let mut whole = frame(EXTENT, 0, &first).to_vec();
        let span = crate::Span::of_record(EXTENT, 0, first.len()).slice(7..PAYLOAD_BYTES as u32 + 9);
        whole.extend(frame(EXTENT, whole.len() as u64, second));
        for input in wasctl_fuzz::mutants(5000, &[&whole[..], &whole[..200], &whole[BLOCK_BYTES..]]) {
            assert!(whole.starts_with(&input[..good_length(EXTENT, 0, &input)]));
            assert!(span.extract(&input.to_vec().into()).is_none_or(|bytes| bytes == first[7..PAYLOAD_BYTES + 9]));
        }
    }
}
