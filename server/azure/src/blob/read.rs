//! Get Blob, Get Blob Properties and Get Blob Metadata.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use futures::TryStreamExt;
use wasctl_frontend::rest::{content_range, read_range};
use wasctl_http::streamed;
use wasctl_objects::blobs::{BlobInfo, Portion, Reading};

use super::describe::{Fact, copy_facts, facts, version, version_facts};
use super::immutability::{hold_fact, policy_facts};
use super::upload::{CRC64, MD5, crc64_of, md5_of};
use super::{Job, structured};
use crate::auth::{Need, Scope};
use crate::call::{parsed, truth};
use crate::fault::{Code, Outcome};
use crate::reply::Reply;

pub(super) const READ: Need = Need::object("r").or_public();
const MAX_CHECKSUMMED_BYTES: u64 = 4 << 20;
/// The fields of a service SAS that replace headers of the reply.
const OVERRIDES: [(&str, &str); 5] = [
    ("rscc", "cache-control"),
    ("rscd", "content-disposition"),
    ("rsce", "content-encoding"),
    ("rscl", "content-language"),
    ("rsct", "content-type"),
];

pub(super) fn portion(text: &str) -> Option<Portion> {
    match text.strip_prefix("bytes=")?.split_once('-')? {
        ("", count) => parsed(count).map(Portion::Last),
        (first, "") => Some(Portion::Between { first: parsed(first)?, last: None }),
        (first, last) => {
            let (first, last) = (parsed(first)?, parsed(last)?);
            (first <= last).then_some(Portion::Between { first, last: Some(last) })
        }
    }
}

impl Job<'_> {
    /// As HTTP has it, a `Range` that cannot be read asks for everything.
    pub(super) fn portion(self) -> Outcome<Portion> {
        let own = self.call.header_with("x-ms-range", portion)?;
        Ok(own.or_else(|| portion(self.call.header("range")?)).unwrap_or(Portion::All))
    }

    fn described(self, status: u16, blob: &BlobInfo) -> Reply {
        let reply = version(status, &blob.summary.etag, blob.summary.modified).with("accept-ranges", "bytes");
        let lock = blob.attributes.lock;
        let of_version = version_facts(blob).into_iter().chain(policy_facts(lock)).chain([hold_fact(lock)]);
        let reply = facts(blob)
            .chain(copy_facts(blob))
            .chain(of_version)
            .fold(reply, Fact::in_reply)
            .with_metadata(&blob.attributes.metadata);
        let signed = OVERRIDES.into_iter().filter(|_| matches!(self.grant.scope, Scope::Resource { .. }));
        signed.fold(reply, |reply, (field, header)| reply.with_some(header, self.call.parameter(field)))
    }

    pub(super) async fn get_properties(self) -> Outcome<Reply> {
        let blob = self.blobs(READ)?.info(&self.call.rest, self.snapshot()?, self.conditions()?).await?;
        let summary = &blob.summary;
        Ok(match self.call.parameter("comp") {
            Some(_) => version(200, &summary.etag, summary.modified).with_metadata(&blob.attributes.metadata),
            None => self.described(200, &blob).with("content-length", summary.size),
        })
    }

    pub(super) async fn get(self) -> Outcome<Reply> {
        let (call, blobs, portion) = (self.call, self.blobs(READ)?, self.portion()?);
        let read =
            read_range(&blobs, &call.rest, self.snapshot()?, self.conditions()?, portion, call.header("if-range"));
        let (Reading { info, range, content }, portion) = read.await?;
        let (length, mut reply) =
            (range.end - range.start, self.described(if portion == Portion::All { 200 } else { 206 }, &info));
        if portion != Portion::All {
            reply.headers.remove(MD5).and_then(|md5| reply.headers.insert("x-ms-blob-content-md5", md5));
            reply = reply.with_text("content-range", content_range(range, info.summary.size));
        }
        let asks = |name| call.header_with(name, truth).map(|asks| asks == Some(true));
        match (asks("x-ms-range-get-content-md5")?, asks("x-ms-range-get-content-crc64")?, structured::is_asked(call)?)
        {
            (false, false, false) => Ok(reply.with("content-length", length).stream(streamed(content))),
            (false, false, true) => Ok(structured::reply(reply, length, content)),
            (md5, crc64, false) if md5 != crc64 && portion != Portion::All && length <= MAX_CHECKSUMMED_BYTES => {
                let body = Bytes::from(content.try_collect::<Vec<_>>().await?.concat());
                let (name, sum) =
                    if md5 { (MD5, STANDARD.encode(md5_of(&body))) } else { (CRC64, STANDARD.encode(crc64_of(&body))) };
                reply.body = body;
                Ok(reply.with(name, sum))
            }
            _ => Err(Code::OutOfRangeInput.because("ask for one checksum, of a range of up to 4 MiB")),
        }
    }
}
