//! The conditional headers.

use uuid::Uuid;
use wasctl_objects::blobs::{Blobs, Conditions, LeaseId};
use wasctl_proto::Timestamp;

use super::Job;
use crate::auth::Need;
use crate::call::{Call, parsed};
use crate::fault::{Code, Fault, Outcome};
use crate::time;

pub(super) fn lease_id(text: &str) -> Option<LeaseId> {
    Uuid::try_parse(text).ok().map(|id| id.as_u128())
}

/// The tags and times of the headers whose names start with `prefix`.
pub(super) fn of_version(call: &Call, prefix: &str) -> Outcome<Conditions> {
    let tags = |name: &str| {
        let lists = call.headers.get_all(format!("{prefix}{name}")).into_iter().filter(|list| !list.is_empty());
        let tag =
            |tag: &[u8]| String::from_utf8_lossy(tag.trim_ascii()).trim_start_matches("W/").trim_matches('"').into();
        lists.flat_map(|list| list.as_bytes().split(|&byte| byte == b',')).map(tag).collect()
    };
    let read = |text: &str| {
        Some(Timestamp(time::parse_http(text)?.max(0).cast_unsigned().saturating_mul(time::NANOS_A_SECOND)))
    };
    Ok(Conditions {
        if_match: tags("if-match"),
        if_none_match: tags("if-none-match"),
        if_modified_since: call.header_with(&format!("{prefix}if-modified-since"), read)?,
        if_unmodified_since: call.header_with(&format!("{prefix}if-unmodified-since"), read)?,
        ..Conditions::default()
    })
}

impl Job<'_> {
    pub(super) fn conditions(self) -> Outcome<Conditions> {
        let number = |name| self.call.header_with(name, parsed);
        let mut version = of_version(self.call, "")?;
        // On a write, a tag takes the place of the time that goes with it.
        if !self.call.method.is_safe() {
            version.if_modified_since.take_if(|_| !version.if_none_match.is_empty());
            version.if_unmodified_since.take_if(|_| !version.if_match.is_empty());
        }
        Ok(Conditions {
            lease: self.call.header_with("x-ms-lease-id", lease_id)?,
            anonymous: self.is_anonymous(),
            version: self.version()?,
            append_position: number("x-ms-blob-condition-appendpos")?,
            max_size: number("x-ms-blob-condition-maxsize")?,
            sequence_at_most: number("x-ms-if-sequence-number-le")?,
            sequence_below: number("x-ms-if-sequence-number-lt")?,
            sequence_equal: number("x-ms-if-sequence-number-eq")?,
            ..version
        })
    }

    /// For an operation that makes a blob. A SAS that may create and not write must find none to replace.
    pub(super) fn creation(self) -> Outcome<(Blobs, Conditions)> {
        let (blobs, conditions) = (self.blobs(Need::object("cw"))?, self.conditions()?);
        Ok(match self.grant.require(Need::object("w")) {
            Ok(_) => (blobs, conditions),
            Err(_) => (blobs, Conditions { if_none_match: vec!["*".into()], if_modified_since: None, ..conditions }),
        })
    }

    /// What it means that a [`Job::creation`] was refused.
    pub(super) fn not_created(self, error: impl Into<Fault>) -> Fault {
        match (error.into(), self.grant.require(Need::object("w"))) {
            (fault, _) if fault.code != Code::NotModified => fault,
            _ if self.call.header("if-none-match") == Some("*") => {
                Code::BlobAlreadyExists.because("the blob exists already")
            }
            (_, Err(denial)) => denial,
            (fault, _) => fault,
        }
    }
}
