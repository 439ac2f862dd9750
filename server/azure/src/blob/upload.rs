//! Takes in the bytes of a write, from the request or from another blob, and checks them before they are used.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crc_fast::{CrcAlgorithm, Digest};
use futures::{StreamExt, TryStreamExt};
use md5::{Digest as _, Md5};
use wasctl_http::RequestBody;
use wasctl_objects::blobs::{Attributes, BlobError, Blobs, Body, Portion, Refusal};

use super::{Job, read, structured};
use crate::call::{missing_header, parsed};
use crate::fault::{Code, Fault, Outcome};
use crate::reply::Reply;
use crate::xml::Element;

pub(super) const MD5: &str = "content-md5";
pub(super) const CRC64: &str = "x-ms-content-crc64";

pub(super) fn crc64() -> Digest {
    Digest::new(CrcAlgorithm::Crc64Nvme)
}

pub(super) fn crc64_of(bytes: &[u8]) -> [u8; 8] {
    crc_fast::checksum(CrcAlgorithm::Crc64Nvme, bytes).to_le_bytes()
}

pub(super) fn md5_of(bytes: &[u8]) -> [u8; 16] {
    Md5::digest(bytes).into()
}

pub(super) fn checksum<const N: usize>(text: &str) -> Option<[u8; N]> {
    STANDARD.decode(text).ok()?.try_into().ok()
}

pub(super) fn mismatch(code: Code) -> Fault {
    code.because("the bytes that came do not have the checksum that the request gives, so nothing was stored")
}

pub(super) fn verify<T: PartialEq>(claimed: Option<T>, found: impl FnOnce() -> T, code: Code) -> Outcome<()> {
    if claimed.is_none_or(|claimed| claimed == found()) { Ok(()) } else { Err(mismatch(code)) }
}

/// The MD5 and the CRC-64 that a request gives for its bytes.
type Claims = (Option<[u8; 16]>, Option<[u8; 8]>);

/// What a reply says of the bytes that were taken.
pub(super) struct Receipt {
    pub(super) length: u64,
    pub(super) md5: [u8; 16],
    crc64: Option<[u8; 8]>,
    is_structured: bool,
    /// Of the blob that they came from.
    pub(super) source: Option<Attributes>,
}

impl Receipt {
    pub(super) fn add_to(&self, reply: Reply) -> Reply {
        reply
            .with(MD5, STANDARD.encode(self.md5))
            .with_some(CRC64, self.crc64.map(|crc64| STANDARD.encode(crc64)))
            .with_some(structured::HEADER, self.is_structured.then_some(structured::FORMAT))
            .with("x-ms-request-server-encrypted", false)
    }
}

impl Job<'_> {
    fn claims(self, md5: &str, crc64: &str) -> Outcome<Claims> {
        let md5 = self.call.header_with(md5, checksum).map_err(|fault| Code::InvalidMd5.because(fault.message))?;
        Ok((md5, self.call.header_with(crc64, checksum)?))
    }

    pub(super) async fn checked_xml(self, body: RequestBody, root: &str, limit: usize) -> Outcome<Element> {
        let ((md5, crc64), bytes) = (self.claims(MD5, CRC64)?, body.whole(limit).await?);
        verify(md5, || md5_of(&bytes), Code::Md5Mismatch)?;
        verify(crc64, || crc64_of(&bytes), Code::Crc64Mismatch)?;
        Element::named(&bytes, root)
    }

    /// For an operation that takes no bytes, and must not lose any that were sent.
    pub(super) async fn refuse_body(self, body: RequestBody) -> Outcome<()> {
        let refusal = |_| Code::InvalidHeaderValue.because("this request has no body, so its Content-Length is 0");
        body.whole(0).await.map(drop).map_err(refusal)
    }

    pub(super) async fn receive(self, blobs: &Blobs, body: RequestBody, most: u64) -> Outcome<(Body, Receipt)> {
        let (call, is_structured) = (self.call, structured::is_asked(self.call)?);
        let (content, length, (md5, claimed_crc64), source) = if call.header("x-ms-copy-source").is_some() {
            self.refuse_body(body).await?;
            let portion = call.header_with("x-ms-source-range", read::portion)?.unwrap_or(Portion::All);
            let reading = Box::pin(async { self.source().await?.read(portion).await }).await?;
            let claims = self.claims("x-ms-source-content-md5", "x-ms-source-content-crc64")?;
            let length = reading.range.end - reading.range.start;
            (reading.content.err_into().boxed(), Some(length), claims, Some(reading.info.attributes))
        } else if is_structured {
            let length = call.header_with(structured::CONTENT_LENGTH, parsed)?;
            let length = length.ok_or_else(|| missing_header(structured::CONTENT_LENGTH))?;
            (structured::decode(body).boxed(), Some(length), self.claims(MD5, CRC64)?, None)
        } else {
            (body.err_into().boxed(), call.header_with("content-length", parsed)?, self.claims(MD5, CRC64)?, None)
        };
        if length.is_some_and(|length| length > most) {
            return Err(BlobError::from(Refusal::BodyTooLarge(most)).into());
        }
        let mut digest = claimed_crc64.map(|_| crc64());
        let content = content.inspect_ok(|chunk| digest.iter_mut().for_each(|digest| digest.update(chunk)));
        let body = blobs.receive::<Fault>(content, most).await?;
        if length.is_some_and(|length| length != body.length) {
            return Err(Code::InvalidHeaderValue.because("the body is not as long as the request says"));
        }
        let crc64 = digest.map(|digest| digest.finalize().to_le_bytes());
        verify(md5, || body.md5, Code::Md5Mismatch)?;
        verify(Some(claimed_crc64), || crc64, Code::Crc64Mismatch)?;
        let receipt = Receipt { length: body.length, md5: body.md5, crc64, is_structured, source };
        Ok((body, receipt))
    }
}
