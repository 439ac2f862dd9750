//! Copies. A source is a URL, which is only ever looked up in this stamp: a node fetches nothing.

use std::sync::atomic::{AtomicBool, Ordering};

use wasctl_frontend::{Class, Resource};
use wasctl_objects::blobs::{
    Attributes, BlobError, BlobInfo, Blobs, Conditions, CopyRecord, CopySource, Kind, Portion, Reading, Update,
    VersionId,
};
use wasctl_proto::{Address, Door, Timestamp};

use super::Job;
use super::conditions::{lease_id, of_version};
use super::describe::changed;
use super::read::READ;
use crate::auth::{self, Need, Scope};
use crate::call::{Call, missing_header, truth};
use crate::fault::{Code, Fault, Outcome, not_implemented};
use crate::reply::Reply;
use crate::{metadata, service, time};

const SOURCE: &str = "x-ms-copy-source";

/// A blob that the request may read.
pub(super) struct Source {
    blobs: Blobs,
    call: Call,
    snapshot: Option<Timestamp>,
    conditions: Conditions,
}

impl Source {
    pub(super) async fn read(self, portion: Portion) -> Outcome<Reading> {
        let reading = self.blobs.read(&self.call.rest, self.snapshot, self.conditions, portion).await;
        Ok(reading.map_err(BlobError::of_source)?)
    }

    /// Without its SAS, which readers of the copy are not to get.
    fn url(&self) -> String {
        let which = match (self.snapshot, self.conditions.version) {
            (Some(time), _) => format!("?snapshot={}", time::iso(time)),
            (_, Some(VersionId::At(time))) => format!("?versionid={}", time::iso(time)),
            _ => String::new(),
        };
        format!(
            "{}://{}{}{which}",
            self.call.uri.scheme_str().unwrap_or_default(),
            self.call.host(),
            self.call.uri.path()
        )
    }
}

fn unverified(fault: Fault) -> Fault {
    match fault.status {
        403 | 404 => Fault {
            status: fault.status,
            ..Code::CannotVerifyCopySource.because(format_args!("the source: {}", fault.message))
        },
        _ => fault,
    }
}

impl Job<'_> {
    /// It is at the address that this request came to, or at that of another node.
    async fn is_ours(self, source: &Call) -> Outcome<bool> {
        let shared = |call: &Call| {
            call.host()
                .split_once('.')
                .filter(|_| call.is_host_style)
                .map_or(call.host(), |(_, rest)| rest)
                .to_ascii_lowercase()
        };
        if shared(source) == shared(self.call) {
            return Ok(true);
        }
        let is_at = |node: &String| {
            Door::Blob.url(&Address::new(node)).is_ok_and(|url| url.rsplit('/').next() == Some(source.host()))
        };
        Ok(self.front_end.front_ends().await?.addresses.iter().any(is_at))
    }

    /// Its own SAS opens a source, and so does a key on this request that reaches it. Otherwise it has to be public.
    pub(super) async fn source(self) -> Outcome<Source> {
        let as_call = |url: &str| {
            let (mut head, ()) = http::Request::get(url).body(()).ok()?.into_parts();
            head.extensions.insert(*self.call.peer()?);
            Call::new(Door::Blob, head).ok().filter(|call| call.door == Door::Blob && !call.rest.is_empty())
        };
        let call = self
            .call
            .header_with(SOURCE, as_call)
            .map_err(|_| Code::InvalidHeaderValue.because("x-ms-copy-source is not the URL of a blob"))?;
        let call = call.ok_or_else(|| missing_header(SOURCE))?;
        let container = Resource::Container(call.collection.clone());
        let has_key = matches!(self.grant.scope, Scope::Everything)
            && self.grant.holder.reaches(&container)
            && call.account == self.call.account
            && call.parameter("sig").is_none();
        // That is how `az` names a blob of the same account, whatever endpoint it was given.
        let means_own_account = has_key && call.host() == format!("{}.blob.core.windows.net", call.account);
        if !means_own_account && !self.is_ours(&call).await? {
            return Err(Fault {
                status: 400,
                ..Code::CannotVerifyCopySource.because("the source has to be a blob of this stamp")
            });
        }
        service::refuse_unimplemented(&call)?;
        let own =
            if has_key { None } else { Some(auth::authenticate(self.front_end, &call).await.map_err(unverified)?) };
        if call.account != self.call.account && !self.front_end.account(&call.account).await?.standing.holds_latest() {
            let refusal =
                Code::CannotVerifyCopySource.because("the source's account is on another stamp than this one");
            return Err(Fault { status: 400, ..refusal });
        }
        let source = Job { call: &call, grant: own.as_ref().unwrap_or(self.grant), ..self };
        source.grant.holder.permit(Class::Read, &container).map_err(|refusal| unverified(refusal.into()))?;
        if self.copies_tags()? {
            source.grant.require(Need::object("t")).map_err(unverified)?;
        }
        let conditions = Conditions {
            lease: self.call.header_with("x-ms-source-lease-id", lease_id)?,
            anonymous: source.is_anonymous(),
            version: source.version()?,
            ..of_version(self.call, "x-ms-source-")?
        };
        Ok(Source { blobs: source.blobs(READ).map_err(unverified)?, snapshot: source.snapshot()?, conditions, call })
    }

    pub(super) fn copies_tags(self) -> Outcome<bool> {
        let named = |option: &str| ["REPLACE", "COPY"].into_iter().position(|known| option.eq_ignore_ascii_case(known));
        let copies = self.call.header_with("x-ms-copy-source-tag-option", named)? == Some(1);
        if copies { self.grant.require(Need::object("t")).map(|_| true) } else { Ok(false) }
    }

    /// It is complete when it is answered.
    pub(super) async fn copy(self) -> Outcome<Reply> {
        let (call, (blobs, conditions), source) = (self.call, self.creation()?, self.source().await?);
        if call.header("x-ms-source-content-md5").is_some() {
            return Err(not_implemented("a checksum on Copy Blob; use Put Blob From URL"));
        }
        let (metadata, tags) =
            (metadata::of(call).await?, Some(self.tags()?).filter(|_| self.copies_tags().is_ok_and(|copies| !copies)));
        let record = CopyRecord {
            id: crate::fresh_id(self.front_end).to_string(),
            source: source.url(),
            completed: self.front_end.now(),
        };
        let (seal, was_sealed) = (call.header_with("x-ms-seal-blob", truth)?, AtomicBool::new(false));
        let lock = self.lock().await?;
        let edit = |original: &BlobInfo, attributes: &mut Attributes| {
            was_sealed.store(matches!(original.summary.kind, Kind::Append { sealed: true, .. }), Ordering::Relaxed);
            if !metadata.is_empty() {
                attributes.metadata.clone_from(&metadata);
            }
            attributes.tags = tags.as_ref().unwrap_or(&attributes.tags).clone();
            (attributes.copy, attributes.lock) = (Some(record.clone()), lock);
        };
        let from = CopySource {
            blobs: &source.blobs,
            key: &source.call.rest,
            snapshot: source.snapshot,
            conditions: source.conditions.clone(),
        };
        let (lease, conditions) = (conditions.lease, Conditions { same_kind: true, ..conditions });
        let mut summary =
            blobs.copy(&call.rest, from, conditions, edit).await.map_err(|error| self.not_created(error))?;
        if matches!(summary.kind, Kind::Append { .. }) && seal.unwrap_or(was_sealed.load(Ordering::Relaxed)) {
            let unchanged = Conditions { lease, if_match: vec![summary.etag], ..Conditions::default() };
            let sealing = Update { seal: true, copy: Some(record.clone()), ..Update::default() };
            summary = blobs.update(&call.rest, sealing, unchanged).await?;
        }
        Ok(changed(202, &summary).with("x-ms-copy-id", record.id).with("x-ms-copy-status", "success"))
    }

    pub(super) async fn abort_copy(self) -> Outcome<Reply> {
        self.blobs(Need::object("w"))?.info(&self.call.rest, None, self.conditions()?).await?;
        Err(Code::NoPendingCopyOperation.because("a copy is complete by the time that it is answered"))
    }
}
