//! Structured bodies, in which content travels in segments that each have a CRC-64. Numbers are little-endian.
//!
//! ```text
//! version: u8   length of it all: u64   flags: u16   segments: u16
//! for each segment:   its number, from 1: u16   length: u64   content   CRC-64
//! CRC-64 of all the content
//! ```

use bytes::{BufMut, Bytes, BytesMut};
use crc_fast::Digest;
use futures::stream::{self, BoxStream};
use futures::{Stream, TryStreamExt};
use wasctl_http::{RequestBody, streamed};
use wasctl_proto::{ErrorKind, Result};

use super::upload::crc64;
use crate::call::Call;
use crate::fault::{Code, Fault, Outcome};
use crate::reply::Reply;

pub(super) const HEADER: &str = "x-ms-structured-body";
pub(super) const CONTENT_LENGTH: &str = "x-ms-structured-content-length";
pub(super) const FORMAT: &str = "XSM/1.0; properties=crc64";
const VERSION: u8 = 1;
const HAS_CRC64: u16 = 1;
const BYTES_AROUND_ALL: u64 = 13 + 8;
const BYTES_AROUND_A_SEGMENT: u64 = 10 + 8;
const SEGMENT_BYTES: u64 = 4 << 20;

pub(super) fn is_asked(call: &Call) -> Outcome<bool> {
    Ok(call.header_with(HEADER, |format| format.eq_ignore_ascii_case(FORMAT).then_some(()))?.is_some())
}

/// Where either direction has got to.
struct Progress<S> {
    source: S,
    /// Taken from `source`, and not yet passed on.
    held: Bytes,
    segments: u16,
    /// That of the segment at hand, or zero before the first.
    number: u16,
    left_in_segment: u64,
    of_segment: Digest,
    of_all: Digest,
}

impl<S: Stream<Item = Result<Bytes>> + Unpin> Progress<S> {
    fn new(source: S, segments: u16) -> Self {
        Self {
            source,
            held: Bytes::new(),
            segments,
            number: 0,
            left_in_segment: 0,
            of_segment: crc64(),
            of_all: crc64(),
        }
    }

    /// Empty at the end of the source.
    async fn up_to(&mut self, most: u64) -> Result<Bytes> {
        while self.held.is_empty() {
            let Some(next) = self.source.try_next().await? else { break };
            self.held = next;
        }
        Ok(self.held.split_to(most.min(self.held.len() as u64) as usize))
    }

    async fn some(&mut self, most: u64) -> Result<Bytes> {
        let bytes = Some(self.up_to(most).await?).filter(|bytes| !bytes.is_empty());
        bytes.ok_or_else(|| ErrorKind::Invalid.because("the structured body ends early"))
    }

    async fn content(&mut self) -> Result<Bytes> {
        let content = self.some(self.left_in_segment).await?;
        self.left_in_segment -= content.len() as u64;
        self.of_segment.update(&content);
        self.of_all.update(&content);
        Ok(content)
    }

    async fn number(&mut self, width: usize) -> Result<u64> {
        let (mut bytes, mut filled) = ([0; 8], 0);
        while filled < width {
            let piece = self.some((width - filled) as u64).await?;
            bytes[filled..filled + piece.len()].copy_from_slice(&piece);
            filled += piece.len();
        }
        Ok(u64::from_le_bytes(bytes))
    }

    /// Reads what stands between two runs of content, and says whether there is another.
    async fn read_frame(&mut self) -> Outcome<bool> {
        let malformed = || Code::InvalidInput.because("the structured body is malformed");
        let matches =
            |sent: u64, own: u64| if sent == own { Ok(()) } else { Err(super::upload::mismatch(Code::Crc64Mismatch)) };
        if self.number == 0 {
            let (version, _, flags) = (self.number(1).await?, self.number(8).await?, self.number(2).await?);
            self.segments = self.number(2).await? as u16;
            if (version, flags) != (VERSION.into(), HAS_CRC64.into()) {
                return Err(malformed());
            }
        } else {
            matches(self.number(8).await?, self.of_segment.finalize_reset())?;
        }
        if self.number == self.segments {
            matches(self.number(8).await?, self.of_all.finalize())?;
            return if self.up_to(1).await?.is_empty() { Ok(false) } else { Err(malformed()) };
        }
        self.number += 1;
        if self.number(2).await? != u64::from(self.number) {
            return Err(malformed());
        }
        self.left_in_segment = self.number(8).await?;
        Ok(true)
    }
}

/// The content. It ends without an error only if every checksum was right.
pub(super) fn decode(body: RequestBody) -> impl Stream<Item = Outcome<Bytes>> + Send {
    stream::try_unfold(Progress::new(body, 0), async |mut progress| {
        while progress.left_in_segment == 0 {
            if !progress.read_frame().await? {
                return Ok(None);
            }
        }
        Ok::<_, Fault>(Some((progress.content().await?, progress)))
    })
}

pub(super) fn reply(reply: Reply, length: u64, content: BoxStream<'static, Result<Bytes>>) -> Reply {
    let size = SEGMENT_BYTES.max(length.div_ceil(u16::MAX.into()));
    let segments = length.div_ceil(size).max(1);
    let total = length + BYTES_AROUND_ALL + segments * BYTES_AROUND_A_SEGMENT;
    let next = move |progress: Option<Progress<BoxStream<'static, Result<Bytes>>>>| async move {
        let Some(mut progress) = progress else { return Ok(None) };
        if progress.left_in_segment > 0 {
            return Ok(Some((progress.content().await?, Some(progress))));
        }
        let mut frame = BytesMut::new();
        if progress.number == 0 {
            frame.put_u8(VERSION);
            frame.put_u64_le(total);
            frame.put_u16_le(HAS_CRC64);
            frame.put_u16_le(progress.segments);
        } else {
            frame.put_u64_le(progress.of_segment.finalize_reset());
        }
        if progress.number == progress.segments {
            frame.put_u64_le(progress.of_all.finalize());
            return Ok(Some((frame.freeze(), None)));
        }
        progress.left_in_segment = size.min(length - size * u64::from(progress.number));
        progress.number += 1;
        frame.put_u16_le(progress.number);
        frame.put_u64_le(progress.left_in_segment);
        Ok(Some((frame.freeze(), Some(progress))))
    };
    let body = stream::try_unfold(Some(Progress::new(content, segments as u16)), next);
    reply.with(HEADER, FORMAT).with(CONTENT_LENGTH, length).with("content-length", total).stream(streamed(body))
}
