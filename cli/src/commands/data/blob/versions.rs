//! The parts of `wasctl blob` that are about versions.

use futures::TryStreamExt;
use wasctl_node::counted;
use wasctl_proto::api::{BlobVersion, DeleteVersion, DirectoryId};
use wasctl_proto::front::{Client, as_key, no_blob};
use wasctl_proto::{Error, ErrorKind, Result, Timestamp};

use super::BlobPath;
use crate::input::Consent;
use crate::output::{Exit, Output, Record, Size, note};

/// Past this, protected versions are only counted.
const MOST_NOTED: u64 = 10;

/// The flags of `blob delete` that destroy versions.
#[derive(clap::Args)]
pub(crate) struct Purging {
    /// Delete this version or delete marker for good. If it is the newest, the one before it takes its place
    #[arg(long, value_name = "ID", group = "which")]
    version: Option<String>,
    /// Delete all versions but the current one for good
    #[arg(long, groups = ["which", "many"])]
    earlier_versions: bool,
    /// Delete the blob and all its versions for good
    #[arg(long, groups = ["which", "many"])]
    all_versions: bool,
    /// Do that for every name that starts with NAME
    #[arg(long, short, requires = "many")]
    recursive: bool,
    /// Also delete a version that has a retention of its own, unless that is locked
    #[arg(long, requires = "which")]
    bypass_governance: bool,
}

/// Deletes the versions of a listing.
struct Purge<'a> {
    client: &'a Client,
    container: &'a str,
    near: DirectoryId,
    bypass: bool,
    deleted: u64,
    protected: u64,
}

pub(super) fn with_protection(record: Record, version: &BlobVersion) -> Record {
    record
        .with("retained_until", version.retained_until.map(Timestamp))
        .with("retention_locked", version.retention_locked)
        .with("legal_hold", version.legal_hold)
}

pub(super) fn listed(version: &BlobVersion) -> Record {
    let record = Record::new()
        .with("name", &version.key)
        .with("version", id(version))
        .with("latest", version.latest)
        .with("delete_marker", version.inode.is_none())
        .with("size", version.inode.as_ref().map(|inode| Size(inode.size)))
        .with("created", version.time.map(Timestamp));
    with_protection(record, version)
}

fn id(version: &BlobVersion) -> &str {
    version.id.as_deref().unwrap_or("null")
}

impl Purge<'_> {
    async fn delete(&self, key: &str, id: &str) -> Result<()> {
        let (container, bypass, near) = (self.container.into(), self.bypass, self.near);
        self.client.call(DeleteVersion { container, key: key.into(), id: id.into(), bypass, near }).await.map(drop)
    }

    /// Says whether it is gone.
    async fn try_delete(&mut self, version: &BlobVersion) -> Result<bool> {
        // "null" can have passed to a newer write since the listing. That version also answers to its time.
        let exact = version.time.map_or_else(|| id(version).into(), |time| format!("{time:016x}"));
        match self.delete(&version.key, &exact).await {
            Ok(()) => self.deleted += 1,
            Err(Error { kind: ErrorKind::NotFound, .. }) => {}
            Err(error) if error.kind == ErrorKind::NotPermitted => {
                self.protected += 1;
                if self.protected <= MOST_NOTED {
                    note(format!("{}, version {}: {error}", version.key, id(version)));
                }
                return Ok(false);
            }
            Err(error) => return Err(error),
        }
        Ok(true)
    }
}

impl Purging {
    pub(super) fn is_given(&self) -> bool {
        self.version.is_some() || self.earlier_versions || self.all_versions
    }

    pub(super) async fn run(self, client: &Client, blob: &BlobPath, consent: Consent) -> Result<Output> {
        let (key, near) = (as_key(&blob.name), client.container(&blob.container).await?.id.home);
        let (container, bypass) = (&blob.container, self.bypass_governance);
        let mut purge = Purge { client, container, near, bypass, deleted: 0, protected: 0 };
        if let Some(id) = &self.version {
            consent.ask(&format!("delete version {id} of {blob} for good"))?;
            purge.delete(&key, id).await?;
            let record = Record::new().with("name", key).with("version", id);
            return Ok(Output::said(format!("Version {id} of {blob} is deleted."), record));
        }
        let mut versions = client.list_versions(container, &blob.name).await?;
        let is_meant = |version: &BlobVersion| self.recursive || version.key == key;
        let mut next = versions.try_next().await?.filter(is_meant);
        if next.is_none() && !self.recursive {
            return Err(no_blob(container, &key));
        }
        let which = if self.all_versions { "every version" } else { "every earlier version" };
        let whose = if self.recursive { "each blob whose name starts with " } else { "" };
        consent.ask(&format!("delete {which} of {whose}{blob} for good"))?;
        // The newest goes last, and only if the others have gone, so that no earlier one comes back in its place.
        while let Some(first) = next.as_ref().map(|first| first.key.clone()) {
            let (mut latest, mut are_gone) = (None, true);
            while let Some(version) = next.take_if(|version| version.key == first) {
                match version.latest {
                    true => latest = Some(version),
                    false => are_gone &= purge.try_delete(&version).await?,
                }
                next = versions.try_next().await?.filter(is_meant);
            }
            if let Some(latest) = latest.filter(|latest| are_gone && (self.all_versions || latest.inode.is_none())) {
                purge.try_delete(&latest).await?;
            }
        }
        let Purge { deleted, protected, .. } = purge;
        let kept =
            if protected > 0 { format!(", and left {protected} that cannot be deleted yet") } else { String::new() };
        let record = Record::new().with("deleted", deleted).with("protected", protected);
        let output = Output::said(format!("Deleted {}{kept}.", counted(deleted, "version")), record);
        Ok(output.with_exit(if protected > 0 { Exit::Denied } else { Exit::Done }))
    }
}
