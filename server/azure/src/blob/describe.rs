//! The properties of a blob, which a reply gives as headers and a listing as XML.

use std::fmt::Display;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use wasctl_objects::blobs::{Attributes, BlobInfo, Kind, LeaseState, Summary};
use wasctl_proto::Timestamp;

use crate::reply::Reply;
use crate::time;
use crate::xml::Xml;

const DEFAULT_CONTENT_TYPE: &str = "application/octet-stream";

/// A property, with its name in each of the two places.
pub(super) struct Fact {
    header: &'static str,
    element: &'static str,
    value: Option<String>,
}

impl Fact {
    pub(super) fn new(header: &'static str, element: &'static str, value: Option<impl Display>) -> Self {
        Self { header, element, value: value.map(|value| value.to_string()) }
    }

    pub(super) fn in_reply(reply: Reply, fact: Self) -> Reply {
        fact.value.into_iter().fold(reply, |reply, value| reply.with_text(fact.header, value))
    }

    pub(super) fn in_xml(xml: Xml, fact: Self) -> Xml {
        xml.some(fact.element, fact.value)
    }
}

pub(super) fn version(status: u16, etag: &str, modified: Timestamp) -> Reply {
    Reply::new(status).with("etag", format_args!("\"{etag}\"")).with("last-modified", time::http_of(modified))
}

/// The reply to a change that left the blob so.
pub(super) fn changed(status: u16, summary: &Summary) -> Reply {
    let reply = version(status, &summary.etag, summary.modified).with_some("x-ms-version-id", version_id(summary));
    kind_facts(summary.kind).into_iter().fold(reply, Fact::in_reply)
}

fn version_id(summary: &Summary) -> Option<String> {
    summary.version.map(|version| time::iso(version.time))
}

pub(super) fn version_facts(blob: &BlobInfo) -> [Fact; 2] {
    let is_current = blob.is_latest && blob.summary.version.is_some();
    [
        Fact::new("x-ms-version-id", "VersionId", version_id(&blob.summary)),
        Fact::new("x-ms-is-current-version", "IsCurrentVersion", is_current.then_some(true)),
    ]
}

fn kind_facts(kind: Kind) -> [Fact; 3] {
    let (sequence, appended) = match kind {
        Kind::Block => (None, None),
        Kind::Page { sequence } => (Some(sequence), None),
        Kind::Append { blocks, sealed } => (None, Some((blocks, sealed))),
    };
    [
        Fact::new("x-ms-blob-sequence-number", "x-ms-blob-sequence-number", sequence),
        Fact::new("x-ms-blob-committed-block-count", "CommittedBlockCount", appended.map(|(blocks, _)| blocks)),
        Fact::new("x-ms-blob-sealed", "Sealed", appended.map(|(_, sealed)| sealed)),
    ]
}

pub(super) fn lease_facts(lease: LeaseState) -> [Fact; 3] {
    let (state, duration) = match lease {
        LeaseState::Available => ("available", None),
        LeaseState::Leased { infinite } => ("leased", Some(if infinite { "infinite" } else { "fixed" })),
        LeaseState::Expired => ("expired", None),
        LeaseState::Breaking => ("breaking", None),
        LeaseState::Broken => ("broken", None),
    };
    [
        Fact::new("x-ms-lease-status", "LeaseStatus", Some(if lease.is_locked() { "locked" } else { "unlocked" })),
        Fact::new("x-ms-lease-state", "LeaseState", Some(state)),
        Fact::new("x-ms-lease-duration", "LeaseDuration", duration),
    ]
}

/// All but the ETag, the time, the size, the version, the lock and the copy.
pub(super) fn facts(blob: &BlobInfo) -> impl Iterator<Item = Fact> {
    let (Attributes { properties, tags, .. }, kind) = (&blob.attributes, blob.summary.kind);
    let kind_name = match kind {
        Kind::Block => "BlockBlob",
        Kind::Append { .. } => "AppendBlob",
        Kind::Page { .. } => "PageBlob",
    };
    let own = [
        Fact::new("x-ms-creation-time", "Creation-Time", Some(time::http_of(blob.created))),
        Fact::new("content-type", "Content-Type", properties.content_type.as_deref().or(Some(DEFAULT_CONTENT_TYPE))),
        Fact::new("content-encoding", "Content-Encoding", properties.content_encoding.as_ref()),
        Fact::new("content-language", "Content-Language", properties.content_language.as_ref()),
        Fact::new("content-md5", "Content-MD5", properties.content_md5.map(|md5| STANDARD.encode(md5))),
        Fact::new("content-disposition", "Content-Disposition", properties.content_disposition.as_ref()),
        Fact::new("cache-control", "Cache-Control", properties.cache_control.as_ref()),
        Fact::new("x-ms-blob-type", "BlobType", Some(kind_name)),
        Fact::new("x-ms-access-tier", "AccessTier", (kind == Kind::Block).then_some("Hot")),
        Fact::new("x-ms-access-tier-inferred", "AccessTierInferred", (kind == Kind::Block).then_some(true)),
        Fact::new("x-ms-server-encrypted", "ServerEncrypted", Some(false)),
        Fact::new("x-ms-tag-count", "TagCount", Some(tags.len()).filter(|&count| count > 0)),
    ];
    own.into_iter().chain(kind_facts(kind)).chain(lease_facts(blob.lease))
}

pub(super) fn copy_facts(blob: &BlobInfo) -> impl Iterator<Item = Fact> {
    let size = blob.summary.size;
    blob.attributes.copy.iter().flat_map(move |copy| {
        [
            Fact::new("x-ms-copy-id", "CopyId", Some(&copy.id)),
            Fact::new("x-ms-copy-status", "CopyStatus", Some("success")),
            Fact::new("x-ms-copy-source", "CopySource", Some(&copy.source)),
            Fact::new("x-ms-copy-progress", "CopyProgress", Some(format!("{size}/{size}"))),
            Fact::new("x-ms-copy-completion-time", "CopyCompletionTime", Some(time::http_of(copy.completed))),
        ]
    })
}
