//! The limits of messages, and their form as lines of a file.
//!
//! A message that is one line of text is that line. Any other is [`ESCAPED`] and then its bytes, with
//! `%XX` for each percent sign, line break, zero and byte that is not UTF-8.

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use percent_encoding::{percent_decode, percent_encode_byte};
use wasctl_proto::api::{MessageClaim, QueueMessage};
use wasctl_proto::{ErrorKind, Result};

use crate::invalid;

pub const MAX_BODY_BYTES: usize = 64 << 10;
/// With every byte escaped, and CRLF at the end.
pub const MAX_LINE_BYTES: usize = ESCAPED.len() + 3 * MAX_BODY_BYTES + 2;
pub const MAX_SENT_MESSAGES: usize = 2048;
pub const MAX_SENT_BYTES: usize = 2 << 20;
pub const MAX_RECEIVED_MESSAGES: u32 = 32;
pub const MAX_HIDING: Duration = Duration::from_hours(7 * 24);

const ESCAPED: &str = "%escaped:";
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What allows an update or an acknowledgement of a message that was received.
pub fn claim_of(message: &QueueMessage) -> MessageClaim {
    MessageClaim { id: message.id, receipt: message.receipt }
}

pub fn check_body(body: &[u8]) -> Result<()> {
    if body.len() <= MAX_BODY_BYTES {
        return Ok(());
    }
    Err(too_long())
}

fn too_long() -> wasctl_proto::Error {
    ErrorKind::TooLarge.because("a message holds at most 64 KiB; store a larger one as a blob, and send its name")
}

/// With no line feed at the end.
pub fn to_line(body: &[u8]) -> Cow<'_, str> {
    const BREAKS: [char; 3] = ['\n', '\r', '\0'];
    if let Ok(text) = str::from_utf8(body)
        && !(text.contains(BREAKS) || text.starts_with(ESCAPED) || text.starts_with(BYTE_ORDER_MARK))
    {
        return text.into();
    }
    escaped(body, |character| BREAKS.contains(&character)).into()
}

/// The escaped form, with none of the characters that are `unfit` where it is to be shown.
pub fn escaped(body: &[u8], unfit: impl Fn(char) -> bool) -> String {
    let mut line = String::from(ESCAPED);
    for chunk in body.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character == '%' || unfit(character) {
                true => line.extend(character.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte)),
                false => line.push(character),
            }
        }
        line.extend(chunk.invalid().iter().map(|&byte| percent_encode_byte(byte)));
    }
    line
}

/// What the message adds to the size of its queue's file.
pub fn line_bytes(body: &[u8]) -> u64 {
    to_line(body).len() as u64 + 1
}

/// The message of a line, which may still have its ending. What Windows adds to text is left out.
pub fn from_line(line: &[u8]) -> Result<Bytes> {
    if line.starts_with(b"\xff\xfe") || line.starts_with(b"\xfe\xff") {
        return Err(invalid("the lines are in UTF-16; save them as UTF-8"));
    }
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let line = line.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(line);
    let body = match line.strip_prefix(ESCAPED.as_bytes()) {
        Some(escaped) => percent_decode(escaped).collect(),
        None => Bytes::copy_from_slice(line),
    };
    check_body(&body).map(|()| body)
}

/// Cuts bytes that come in pieces into messages.
#[derive(Default)]
pub struct Lines {
    unended: Vec<u8>,
}

impl Lines {
    /// The messages of the lines that `piece` ends. Fails as soon as a line is sure to be too long.
    pub fn push(&mut self, piece: &[u8]) -> Result<Vec<Bytes>> {
        let mut bodies = Vec::new();
        for part in piece.split_inclusive(|&byte| byte == b'\n') {
            self.unended.extend_from_slice(part);
            if part.ends_with(b"\n") {
                bodies.extend(self.finish()?);
            }
        }
        let text = self.unended.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(&self.unended);
        let most = if text.starts_with(ESCAPED.as_bytes()) { MAX_LINE_BYTES } else { MAX_BODY_BYTES + "\r".len() };
        if text.len() > most { Err(too_long()) } else { Ok(bodies) }
    }

    /// The message of a last line that has no ending.
    pub fn finish(&mut self) -> Result<Option<Bytes>> {
        let body = (!self.unended.is_empty()).then(|| from_line(&self.unended));
        self.unended.clear();
        body.transpose()
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_line_of_text_is_itself_and_anything_else_is_escaped() {
        for text in ["", "100% \\n é\t", "%0A", " {\"a\": 1} "] {
            assert_eq!(to_line(text.as_bytes()), text);
        }
        assert_eq!(to_line(b"1%\r\n\xc3\xa9\xff\0"), "%escaped:1%25%0D%0Aé%FF%00");
        assert_eq!(to_line(b"%escaped:a"), "%escaped:%25escaped:a");
    }

    #[test]
    fn every_message_comes_back_from_its_line_however_the_file_is_cut() {
        let parts: [&[u8]; 10] =
            [b"a", b"\n", b"\r", b"%", b"0A", b"\xff", b"\xfe", b"\xef\xbb\xbf", b"%escaped:", b"\0"];
        let mut random = StdRng::seed_from_u64(1);
        let mut body =
            || (0..random.random_range(0..5)).flat_map(|_| parts.choose(&mut random).unwrap().to_vec()).collect();
        let bodies: Vec<Bytes> = (0..2000).map(|_| body()).chain([vec![0; MAX_BODY_BYTES].into()]).collect();
        let file: String = bodies.iter().map(|body| format!("{}\n", to_line(body))).collect();
        assert_eq!(file.len() as u64, bodies.iter().map(|body| line_bytes(body)).sum::<u64>());
        for size in [1, 7, 4096] {
            let mut lines = Lines::default();
            let read: Vec<_> = file.as_bytes().chunks(size).flat_map(|piece| lines.push(piece).unwrap()).collect();
            assert!(read == bodies && lines.finish().unwrap().is_none());
        }
    }

    #[test]
    fn lines_from_windows_are_the_same_messages_or_are_refused() {
        assert_eq!(Lines::default().push(b"\xef\xbb\xbfone\r\ntwo\r\n").unwrap(), ["one", "two"]);
        assert!(Lines::default().push(b"\xff\xfea\0\n\0").unwrap_err().message.contains("UTF-16"));
    }

    #[test]
    fn a_line_is_refused_before_its_end_once_it_is_too_long() {
        let mut lines = Lines::default();
        assert!(lines.push(&[b'x'; MAX_BODY_BYTES]).unwrap().is_empty());
        assert_eq!(lines.push(b"xx").unwrap_err().kind, ErrorKind::TooLarge);
    }
}
