//! Making, changing and deleting a blob as a whole.

use wasctl_http::RequestBody;
use wasctl_objects::blobs::{Attributes, Deletion, Kind, Properties, Sequence, Update};

use super::describe::changed;
use super::upload::{checksum, verify};
use super::{Job, pages};
use crate::auth::Need;
use crate::call::{missing_header, parsed, truth};
use crate::fault::{Code, Outcome, not_implemented};
use crate::reply::Reply;
use crate::{metadata, time};

const MAX_PUT_BYTES: u64 = 5000 << 20;
const SIZE: &str = "x-ms-blob-content-length";
const SEQUENCE: &str = "x-ms-blob-sequence-number";

impl Job<'_> {
    /// Put Blob also takes some of them from the plain headers that describe its body.
    fn properties(self, is_of_body: bool) -> Outcome<Properties> {
        let own = |name: &str| self.call.header(&format!("x-ms-blob-{name}")).map(String::from);
        let either = |name: &str| own(name).or(self.call.header(name).filter(|_| is_of_body).map(String::from));
        Ok(Properties {
            content_type: either("content-type"),
            content_encoding: either("content-encoding"),
            content_language: either("content-language"),
            content_disposition: own("content-disposition"),
            cache_control: either("cache-control"),
            content_md5: self.call.header_with("x-ms-blob-content-md5", checksum)?,
            expires: None,
        })
    }

    /// Those that a new blob is to have.
    pub(super) async fn attributes(self, is_of_body: bool) -> Outcome<Attributes> {
        let (properties, tags) = (self.properties(is_of_body)?, self.tags()?);
        let (metadata, lock) = (metadata::of(self.call).await?, self.lock().await?);
        Ok(Attributes { properties, tags, metadata, lock, ..Attributes::default() })
    }

    fn sequence_number(self) -> Outcome<Option<u64>> {
        self.call.header_with(SEQUENCE, |text| parsed::<i64>(text)?.try_into().ok())
    }

    pub(super) async fn put(self, body: RequestBody) -> Outcome<Reply> {
        let (call, (blobs, conditions)) = (self.call, self.creation()?);
        let is_from_url = call.header("x-ms-copy-source").is_some();
        let mut attributes = self.attributes(!is_from_url).await?;
        let (kind, size) = match (call.header("x-ms-blob-type"), call.header_with(SIZE, pages::size)?) {
            (None, _) => return Err(missing_header("x-ms-blob-type")),
            (Some("BlockBlob"), _) => {
                let (body, mut receipt) = self.receive(&blobs, body, MAX_PUT_BYTES).await?;
                verify(attributes.properties.content_md5, || body.md5, Code::Md5Mismatch)?;
                if let Some(source) = receipt.source.take() {
                    attributes = self.inherit(attributes, source)?;
                }
                attributes.properties.content_md5 = Some(body.md5);
                let summary = blobs.put(&call.rest, body, attributes, conditions).await;
                return Ok(receipt.add_to(changed(201, &summary.map_err(|error| self.not_created(error))?)));
            }
            _ if is_from_url => return Err(Code::InvalidHeaderValue.because("only a BlockBlob can be put from a URL")),
            (Some("AppendBlob"), _) => (Kind::Append { blocks: 0, sealed: false }, 0),
            (Some("PageBlob"), None) => return Err(missing_header(SIZE)),
            (Some("PageBlob"), Some(size)) => (Kind::Page { sequence: self.sequence_number()?.unwrap_or(0) }, size),
            _ => return Err(Code::InvalidHeaderValue.because("x-ms-blob-type is BlockBlob, AppendBlob or PageBlob")),
        };
        self.refuse_body(body).await?;
        let summary = blobs.put_empty(&call.rest, kind, size, attributes, conditions).await;
        Ok(changed(201, &summary.map_err(|error| self.not_created(error))?))
    }

    /// For Put Blob From URL: the source gives what the request does not.
    fn inherit(self, own: Attributes, source: Attributes) -> Outcome<Attributes> {
        let tags = if self.copies_tags()? { source.tags } else { own.tags };
        if self.call.header_with("x-ms-copy-source-blob-properties", truth)? == Some(false) {
            return Ok(Attributes { tags, ..own });
        }
        let (given, old) = (own.properties, source.properties);
        let properties = Properties {
            content_type: given.content_type.or(old.content_type),
            content_encoding: given.content_encoding.or(old.content_encoding),
            content_language: given.content_language.or(old.content_language),
            content_disposition: given.content_disposition.or(old.content_disposition),
            cache_control: given.cache_control.or(old.cache_control),
            ..old
        };
        let metadata = if own.metadata.is_empty() { source.metadata } else { own.metadata };
        Ok(Attributes { properties, metadata, tags, ..own })
    }

    async fn update(self, update: Update) -> Outcome<Reply> {
        let blobs = self.blobs(Need::object("w"))?;
        Ok(changed(200, &blobs.update(&self.call.rest, update, self.conditions()?).await?))
    }

    /// The properties are replaced all together, unless the request is only about a page blob's size or number.
    pub(super) async fn set_properties(self) -> Outcome<Reply> {
        let sequence = match (self.call.header("x-ms-sequence-number-action"), self.sequence_number()?) {
            (None, None) => None,
            (Some("update"), Some(number)) => Some(Sequence::Set(number)),
            (Some("max"), Some(number)) => Some(Sequence::AtLeast(number)),
            (Some("increment"), None) => Some(Sequence::Increment),
            _ => {
                return Err(Code::InvalidHeaderValue
                    .because("a sequence number goes with the action update or max, and none with increment"));
            }
        };
        let size = self.call.header_with(SIZE, pages::size)?;
        let is_meant = |given: &Properties| *given != Properties::default() || size.is_none() && sequence.is_none();
        let properties = Some(self.properties(false)?).filter(is_meant);
        self.update(Update { properties, sequence, size, ..Update::default() }).await
    }

    pub(super) async fn set_metadata(self) -> Outcome<Reply> {
        self.update(Update { metadata: Some(metadata::of(self.call).await?), ..Update::default() }).await
    }

    pub(super) async fn seal(self) -> Outcome<Reply> {
        self.update(Update { seal: true, ..Update::default() }).await
    }

    /// Every tier but Hot has been refused by now, and every blob is in that.
    pub(super) async fn set_tier(self) -> Outcome<Reply> {
        let blobs = self.blobs(Need::object("w"))?;
        self.call.header("x-ms-access-tier").ok_or_else(|| missing_header("x-ms-access-tier"))?;
        match blobs.info(&self.call.rest, self.snapshot()?, self.conditions()?).await?.summary.kind {
            Kind::Block => Ok(Reply::new(200)),
            Kind::Append { .. } | Kind::Page { .. } => Err(not_implemented("tiers of append and page blobs")),
        }
    }

    pub(super) async fn take_snapshot(self) -> Outcome<Reply> {
        let blobs = self.blobs(Need::object("cw"))?;
        let metadata = Some(metadata::of(self.call).await?).filter(|metadata| !metadata.is_empty());
        let (taken, summary) = blobs.snapshot(&self.call.rest, metadata, self.conditions()?).await?;
        Ok(changed(201, &summary).with("x-ms-snapshot", time::iso(taken)))
    }

    pub(super) async fn delete(self) -> Outcome<Reply> {
        let is_of_version = self.version()?.is_some();
        let blobs = self.blobs(Need::object(if is_of_version { "x" } else { "d" }))?;
        let deletion = match (self.snapshot()?, self.call.header("x-ms-delete-snapshots")) {
            (Some(snapshot), None) => Deletion::Snapshot(snapshot),
            (None, None) => Deletion::Alone,
            (None, Some("include")) if !is_of_version => Deletion::WithSnapshots,
            (None, Some("only")) if !is_of_version => Deletion::OnlySnapshots,
            _ => {
                return Err(Code::InvalidHeaderValue
                    .because("x-ms-delete-snapshots is include or only, and not for a snapshot or a version"));
            }
        };
        blobs.delete(&self.call.rest, deletion, self.conditions()?).await?;
        Ok(Reply::new(202).with("x-ms-delete-type-permanent", true))
    }
}
