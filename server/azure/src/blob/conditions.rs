//! The conditional headers.

use http::HeaderName;
use uuid::Uuid;
use wasctl_frontend::rest;
use wasctl_objects::blobs::{Blobs, Conditions, LeaseId};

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
    let date = |name: &HeaderName| call.header_with(name.as_str(), time::parse_http_timestamp);
    let mut conditions = rest::conditions(&call.headers, prefix, date)?;
    // The SDKs download in ranges, each on condition of the first one's tag, which a proxy may have made weak.
    for tag in &mut conditions.if_match {
        *tag = tag.trim_start_matches("W/\"").into();
    }
    Ok(conditions)
}

impl Job<'_> {
    pub(super) fn conditions(self) -> Outcome<Conditions> {
        let number = |name| self.call.header_with(name, parsed);
        let version = of_version(self.call, "")?;
        // A read has to meet a tag and a time alike.
        let version = if self.call.method.is_safe() { version } else { version.preferring_tags() };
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
