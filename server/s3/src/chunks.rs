//! Keeps the chunks of an `aws-chunked` body small, since `s3s` holds each in memory until it is whole.
//! Some SDKs send a whole object as one chunk, though only without a signature, so those can be cut up.

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use wasctl_http::RequestBody;
use wasctl_proto::{ErrorKind, Result};

const MAX_SIGNED_CHUNK_BYTES: u64 = 16 << 20;
const MAX_LINE_BYTES: usize = 1024;
const LINE_END: &[u8] = b"\r\n";

pub(crate) fn is_chunked(headers: &HeaderMap) -> bool {
    headers.get("x-amz-content-sha256").is_some_and(|value| value.as_bytes().starts_with(b"STREAMING-"))
}

pub(crate) fn bounded(headers: &HeaderMap, body: RequestBody) -> impl Stream<Item = Result<Bytes>> + use<> {
    if !is_chunked(headers) {
        return body.left_stream();
    }
    let mut cutter = Cutter::default();
    body.map(move |data| cutter.cut(data?).map(|pieces| stream::iter(pieces).map(Ok))).try_flatten().right_stream()
}

#[derive(Default)]
struct Cutter {
    /// The start of a chunk's first line.
    line: Vec<u8>,
    /// So many bytes are still to be made chunks of their own, and after them so many pass as they are.
    to_cut: u64,
    to_pass: u64,
}

impl Cutter {
    fn cut(&mut self, mut data: Bytes) -> Result<Vec<Bytes>> {
        let mut pieces = Vec::new();
        while !data.is_empty() {
            let mut take = |left: &mut u64| {
                let piece = data.split_to((*left).min(data.len() as u64) as usize);
                *left -= piece.len() as u64;
                piece
            };
            if self.to_cut > 0 {
                let piece = take(&mut self.to_cut);
                pieces.extend([format!("{:x}\r\n", piece.len()).into(), piece]);
                pieces.extend((self.to_cut > 0).then_some(LINE_END.into()));
            } else if self.to_pass > 0 {
                pieces.push(take(&mut self.to_pass));
            } else {
                let end = data.iter().position(|&byte| byte == b'\n').map_or(data.len(), |end| end + 1);
                self.line.extend_from_slice(&data.split_to(end));
                if self.line.ends_with(b"\n") || self.line.len() > MAX_LINE_BYTES {
                    pieces.extend(self.begin_chunk()?);
                }
            }
        }
        Ok(pieces)
    }

    /// Gives the line back, unless the chunk is to be cut.
    fn begin_chunk(&mut self) -> Result<Option<Bytes>> {
        let line = std::mem::take(&mut self.line);
        let text = str::from_utf8(&line).ok().and_then(|line| line.strip_suffix("\r\n")).unwrap_or_default();
        let (size, is_signed) = text.split_once(';').map_or((text, false), |(size, _)| (size, true));
        // `s3s` reads only eight digits, and would take the rest of a longer size's chunk for more chunks.
        let size = u64::from_str_radix(size, 16).ok().filter(|_| size.len() <= 8 || !is_signed);
        let size = size.ok_or_else(|| ErrorKind::Invalid.because("a chunk starts with no size"))?;
        (self.to_cut, self.to_pass) = match size {
            0 => (0, u64::MAX),
            _ if !is_signed => (size, LINE_END.len() as u64),
            1..=MAX_SIGNED_CHUNK_BYTES => (0, size + LINE_END.len() as u64),
            _ => {
                return Err(ErrorKind::TooLarge
                    .because(format_args!("a signed chunk holds {MAX_SIGNED_CHUNK_BYTES} bytes at most")));
            }
        };
        Ok((self.to_cut == 0).then(|| line.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(body: &str, frame: usize) -> Result<String> {
        let mut cutter = Cutter::default();
        let frames = body.as_bytes().chunks(frame).map(|frame| cutter.cut(Bytes::copy_from_slice(frame)));
        Ok(String::from_utf8(frames.collect::<Result<Vec<_>>>()?.concat().concat()).unwrap())
    }

    #[test]
    fn only_unsigned_chunks_are_cut_and_only_where_they_arrive_apart() {
        let (unsigned, signed) =
            ("5\r\nab\ncd\r\n0\r\nsum:1\r\n\r\n", "5;signature=1\r\nab\ncd\r\n0;signature=2\r\n\r\n");
        assert_eq!(cut(unsigned, 99).unwrap(), unsigned);
        assert_eq!(cut(unsigned, 5).unwrap(), "2\r\nab\r\n3\r\n\ncd\r\n0\r\nsum:1\r\n\r\n");
        (1..50).for_each(|frame| assert_eq!(cut(signed, frame).unwrap(), signed));
        assert_eq!(cut("1000001;signature=1\r\n", 3).unwrap_err().kind, ErrorKind::TooLarge);
        assert_eq!(cut("000000100;signature=1\r\n", 3).unwrap_err().kind, ErrorKind::Invalid);
        assert_eq!(cut(&"1".repeat(2000), 3).unwrap_err().kind, ErrorKind::Invalid);
    }
}
