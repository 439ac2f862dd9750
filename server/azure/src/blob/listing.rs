//! List Blobs.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use wasctl_objects::blobs::{Access, Attributes, BlobInfo, Listed, Marker, Query};

use super::describe::{Fact, copy_facts, facts, version_facts};
use super::immutability::{hold_fact, policy_facts};
use super::{Job, tags};
use crate::auth::{self, Level, Need};
use crate::fault::Outcome;
use crate::reply::Reply;
use crate::xml::{self, Xml};
use crate::{metadata, service, time};

const MAX_PAGE: u32 = 5000;
/// A page is fetched in steps, and ends early with the one that takes it past this size.
const FULL_PAGE_BYTES: usize = 6 << 20;
const BLOBS_A_STEP: usize = 250;
/// No blob has either of the last two, so a listing with them is the same as one without.
const EXTRAS: [&str; 10] = [
    "snapshots",
    "uncommittedblobs",
    "metadata",
    "copy",
    "tags",
    "immutabilitypolicy",
    "legalhold",
    "versions",
    "deleted",
    "deletedwithversions",
];

fn name(xml: Xml, name: &str) -> Xml {
    if name.chars().all(xml::can_hold) {
        return xml.text("Name", name);
    }
    xml.tagged("Name", &[("Encoded", "true")], |xml| {
        xml.content(&utf8_percent_encode(name, NON_ALPHANUMERIC).to_string())
    })
}

/// Python's SDK asks for the next page with the prefix that the reply repeats. So one that XML cannot hold
/// travels in the marker.
fn token(next: &Marker, prefix: &str) -> String {
    match prefix.chars().all(xml::can_hold) {
        true => next.token(),
        false => format!("{}.{}", next.token(), URL_SAFE_NO_PAD.encode(prefix)),
    }
}

fn parse_token(token: &str) -> Option<(Marker, Option<String>)> {
    let Some((marker, prefix)) = token.split_once('.') else { return Some((Marker::from_token(token)?, None)) };
    Some((Marker::from_token(marker)?, Some(String::from_utf8(URL_SAFE_NO_PAD.decode(prefix).ok()?).ok()?)))
}

impl Job<'_> {
    pub(super) async fn list_blobs(self) -> Outcome<Reply> {
        let (call, blobs) = (self.call, self.blobs(Need::any(Level::Container, "l").or_public())?);
        let [snapshots, staged, with_metadata, with_copy, with_tags, with_policy, with_hold, versions, ..] =
            call.includes(EXTRAS)?;
        if with_tags {
            self.grant.require(Need::any(Level::Container, "t"))?;
        }
        if versions && self.is_anonymous() {
            return Err(auth::hidden());
        }
        let (marker, carried) = call.parameter_with("marker", parse_token)?.unzip();
        let prefix = carried.flatten().unwrap_or_else(|| call.parameter("prefix").unwrap_or_default().into());
        let mut left = call.number_within("maxresults", 1..=u32::MAX)?.unwrap_or(MAX_PAGE).min(MAX_PAGE) as usize;
        let mut next = Some(marker.or(call.parameter("startfrom").map(Marker::at)).unwrap_or_default());
        let query = |from, limit| Query {
            prefix: prefix.clone(),
            delimiter: call.parameter("delimiter").unwrap_or_default().into(),
            from,
            limit,
            snapshots,
            staged,
            versions,
        };
        let properties = |xml: Xml, blob: &BlobInfo| {
            xml.text("Last-Modified", time::http_of(blob.summary.modified))
                .text("Etag", &blob.summary.etag)
                .text("Content-Length", blob.summary.size)
                .each(facts(blob).chain(copy_facts(blob).filter(|_| with_copy)), Fact::in_xml)
                .each(policy_facts(blob.attributes.lock).into_iter().filter(|_| with_policy), Fact::in_xml)
                .each(with_hold.then(|| hold_fact(blob.attributes.lock)), Fact::in_xml)
        };
        let entry = |xml: Xml, item: Listed<BlobInfo>| match item {
            Listed::Prefix(prefix) => xml.nest("BlobPrefix", |xml| name(xml, &prefix)),
            Listed::Item(mut blob) => xml.nest("Blob", |xml| {
                // What was said of an object with S3's ACL `private` is as private as its bytes.
                if blob.attributes.access == Access::Private && self.is_anonymous() {
                    blob.attributes = Attributes::default();
                }
                let own_tags = Some(&blob.attributes.tags[..]).filter(|own| with_tags && !own.is_empty());
                name(xml, &blob.key)
                    .some("Snapshot", blob.snapshot.map(time::iso))
                    .each(version_facts(&blob), Fact::in_xml)
                    .nest("Properties", |xml| properties(xml, &blob))
                    .each(with_metadata.then_some(&blob.attributes.metadata[..]), metadata::write)
                    .each(own_tags, |xml, own| xml.nest(tags::ROOT, |xml| tags::write(xml, own)))
            }),
        };
        let mut entries = Xml::default();
        while let Some(from) = next.take_if(|_| left > 0 && entries.bytes() < FULL_PAGE_BYTES) {
            let step = blobs.list(&query(from, left.min(BLOBS_A_STEP))).await?;
            (left, next) = (left.saturating_sub(step.items.len()), step.next);
            entries = entries.each(step.items, entry);
        }
        Ok(service::enumeration(call, next.map(|next| token(&next, &prefix)), |xml| {
            xml.nest("Blobs", |xml| xml.append(&entries))
        }))
    }
}
