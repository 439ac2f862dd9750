//! A request, or the reply to the request with the same call number.
//!
//! ```text
//! frame  = header, header's checksum: u32, head, data                                  little-endian
//! header = call: u64, trace: u128, failure: u32, head length: u32, data length: u32, checksum: u32
//! ```
//!
//! `trace` names the client's request that a call is made for, or is zero. `failure` is zero, or one more than an
//! error's kind. The head is then the error's message.

use bytes::{Buf, BufMut, Bytes};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::net::{checksum, damaged, unreachable};
use crate::transport::check_size;
use crate::{Error, ErrorKind, Message, Result, Service, TraceId};

const HEADER_BYTES: usize = 40;
const CHECKSUM_BYTES: usize = 4;

/// The frame in two parts, so that its data is not copied.
pub(super) fn encode(call: u64, trace: Option<TraceId>, service: Service, content: Result<Message>) -> [Bytes; 2] {
    let (failure, message) = match content {
        Ok(message) => (0, message),
        Err(error) => (i32::from(error.kind) + 1, Message { head: error.message.into(), data: Bytes::new() }),
    };
    let mut start = Vec::with_capacity(HEADER_BYTES + CHECKSUM_BYTES + message.head.len());
    start.put_u64_le(call);
    start.put_u128_le(TraceId::to_bits(trace));
    start.put_i32_le(failure);
    start.put_u32_le(message.head.len() as u32);
    start.put_u32_le(message.data.len() as u32);
    start.put_u32_le(checksum(service, &message));
    start.put_u32_le(crc32c::crc32c(&start));
    start.put_slice(&message.head);
    [start.into(), message.data]
}

pub(super) struct Header {
    pub(super) call: u64,
    pub(super) trace: Option<TraceId>,
    failure: i32,
    lengths: [usize; 2],
    checksum: u32,
}

impl Header {
    /// After any error, the link is of no more use.
    pub(super) async fn read(reader: &mut (impl AsyncRead + Unpin)) -> Result<Self> {
        let mut bytes = [0; HEADER_BYTES + CHECKSUM_BYTES];
        reader.read_exact(&mut bytes).await.map_err(broken)?;
        let (mut fields, mut sum) = bytes.split_at(HEADER_BYTES);
        if crc32c::crc32c(fields) != sum.get_u32_le() {
            return Err(damaged());
        }
        let (call, trace, failure) =
            (fields.get_u64_le(), TraceId::from_bits(fields.get_u128_le()), fields.get_i32_le());
        let lengths = [fields.get_u32_le() as usize, fields.get_u32_le() as usize];
        let header = Self { call, trace, failure, lengths, checksum: fields.get_u32_le() };
        check_size(header.size()).map(|()| header)
    }

    pub(super) fn size(&self) -> usize {
        self.lengths[0].saturating_add(self.lengths[1])
    }

    /// Reads past the content, and keeps none of it.
    pub(super) async fn skip_content(self, reader: &mut (impl AsyncRead + Unpin)) -> Result<()> {
        tokio::io::copy(&mut reader.take(self.size() as u64), &mut tokio::io::sink()).await.map(drop).map_err(broken)
    }

    /// The inner error is the call's own, and leaves the link whole.
    pub(super) async fn read_content(
        self,
        reader: &mut (impl AsyncRead + Unpin),
        service: Service,
    ) -> Result<Result<Message>> {
        let head = read_bytes(reader, self.lengths[0]).await?;
        let message = Message { head, data: read_bytes(reader, self.lengths[1]).await? };
        Ok(match self.failure {
            _ if checksum(service, &message) != self.checksum => Err(damaged()),
            0 => Ok(message),
            kind => {
                let kind = ErrorKind::try_from(kind.wrapping_sub(1)).unwrap_or_default();
                Err(kind.because(String::from_utf8_lossy(&message.head)))
            }
        })
    }
}

async fn read_bytes(reader: &mut (impl AsyncRead + Unpin), length: usize) -> Result<Bytes> {
    let mut bytes = Vec::with_capacity(length).limit(length);
    while bytes.has_remaining_mut() {
        if reader.read_buf(&mut bytes).await.map_err(broken)? == 0 {
            return Err(closed());
        }
    }
    Ok(bytes.into_inner().into())
}

pub(super) fn broken(error: std::io::Error) -> Error {
    if error.kind() == std::io::ErrorKind::UnexpectedEof { closed() } else { unreachable(&error) }
}

pub(super) fn closed() -> Error {
    ErrorKind::Unavailable.because("the connection closed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_fuzzed_frame_is_refused_or_is_the_one_that_was_sent() {
        let message = Message { head: "head".into(), data: "some data".into() };
        let frames = [Ok(message), Err(ErrorKind::Busy.because("why"))]
            .map(|sent| encode(5, Some(TraceId::new(1, 2)), Service::Admin, sent).concat());
        for input in wasctl_fuzz::mutants(5000, &frames) {
            let mut reader = &*input;
            let Ok(header) = Header::read(&mut reader).await else { continue };
            let (call, trace) = (header.call, header.trace);
            match header.read_content(&mut reader, Service::Admin).await {
                Ok(content) if content.as_ref().err() != Some(&damaged()) => {
                    assert!(frames.contains(&encode(call, trace, Service::Admin, content).concat()));
                }
                _ => {}
            }
        }
    }
}
