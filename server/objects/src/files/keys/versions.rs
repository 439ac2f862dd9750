//! Finds, deletes and locks the versions of a key, and sets its container's rules.

use wasctl_proto::{Result, Timestamp};

use super::Walk;
use crate::blobs::operation::Hidden;
use crate::blobs::{
    BlobInfo, Conditions, Deleted, Deletion, Lock, LockUpdate, Outcome, Refusal, Rules, RulesUpdate, Summary,
    VersionId, Versioning,
};
use crate::files::UNWATCHED_FOR;
use crate::files::containers::settings::Label;
use crate::files::names::hidden::hidden_row;
use crate::files::node::Node;
use crate::files::versions::history::{Past, Stage};

impl Walk<'_, '_> {
    /// The snapshot, or the version that the conditions name, or else the blob. Strangers get no earlier version.
    pub(super) async fn chosen(
        &mut self,
        snapshot: Option<Timestamp>,
        conditions: &Conditions,
    ) -> Outcome<Option<Node>> {
        if let Some(time) = snapshot {
            let row = hidden_row(Hidden::Snapshot, self.key.as_bytes(), time.0);
            return Ok(self.tree.find_hidden(self.container, &row).await?);
        }
        match (self.blob().await?, conditions.version) {
            (blob, None) => Ok(blob),
            (Some(blob), Some(id)) if blob.edition.version.is(id) => Ok(Some(blob)),
            _ if conditions.anonymous => Err(Refusal::NotPublic.into()),
            (_, Some(id)) => Box::pin(self.earlier(id)).await.map(Some),
        }
    }

    async fn earlier(&mut self, id: VersionId) -> Outcome<Node> {
        match self.tree.find_past(self.container, &self.key, id).await?.ok_or(Refusal::NoVersion)? {
            Past { version, is_marker: true } => Err(Refusal::IsMarker(version).into()),
            Past { version, .. } => Ok(self.tree.past_node(self.container, &self.key, version).await?),
        }
    }

    /// Why the key has no blob.
    pub(super) async fn absence(&mut self) -> Result<Refusal> {
        if self.rules.versioning == Versioning::Off {
            return Ok(Refusal::NoBlob);
        }
        let marker = self.tree.newest_past(self.container, &self.key).await?.filter(|past| past.is_marker);
        Ok(marker.map_or(Refusal::NoBlob, |marker| Refusal::Deleted(marker.version)))
    }

    pub(super) async fn describe_past(&mut self, key: String, past: Past) -> Result<BlobInfo> {
        if !past.is_marker {
            let node = self.tree.past_node(self.container, &key, past.version).await?;
            return Ok(self.describe(key, &node));
        }
        let newest = self.tree.newest_past(self.container, &key).await?;
        let is_latest = newest.is_some_and(|newest| newest.version == past.version);
        let summary = Summary { version: Some(past.version), modified: past.version.time, ..Summary::default() };
        Ok(BlobInfo { key, summary, is_latest, is_marker: true, ..BlobInfo::default() })
    }

    /// For good. If it was the newest, the one before it becomes the blob, unless that is a delete marker.
    pub(super) async fn delete_version(
        &mut self,
        id: VersionId,
        conditions: &Conditions,
        deletion: Deletion,
    ) -> Outcome<Deleted> {
        let (deleted, was_newest) = if self.blob().await?.is_some_and(|blob| blob.edition.version.is(id)) {
            if deletion != Deletion::Blob {
                return Err(Refusal::IsCurrent.into());
            }
            let (blob, summary) = self.admitted(conditions).await?;
            self.tree.check_ended(&self.rules, &blob, conditions.bypass)?;
            self.drop_name(blob).await?;
            (Deleted { version: summary.version, is_marker: false }, true)
        } else {
            let past = self.tree.find_past(self.container, &self.key, id).await?.ok_or(Refusal::NoVersion)?;
            if !past.is_marker {
                self.admitted(conditions).await?;
            } else if deletion != Deletion::Blob {
                return Err(Refusal::NoVersion.into());
            }
            let newest = self.tree.newest_past(self.container, &self.key).await?;
            self.tree.destroy(self.container, &self.key, past, conditions.bypass).await?;
            let was_newest = self.entry.is_none() && newest.is_some_and(|newest| newest.version == past.version);
            (Deleted { version: Some(past.version), is_marker: past.is_marker }, was_newest)
        };
        match self.tree.newest_past(self.container, &self.key).await?.filter(|past| was_newest && !past.is_marker) {
            Some(past) => self.revive(past).await?,
            None => self.tree.prune(self.directory()).await?,
        }
        Ok(deleted)
    }

    async fn revive(&mut self, past: Past) -> Result<()> {
        let mut node = self.tree.past_node(self.container, &self.key, past.version).await?;
        self.tree.forget(self.container, &self.key, past).await?;
        (node.edition.stage, node.inode.links, node.inode.changed) = (Stage::Current, 1, self.tree.now);
        // Its ETag has to follow changes again.
        node.record.iter_mut().for_each(|record| record.etag = None);
        self.make_directories().await?;
        self.give_key(&mut node).await?;
        self.tree.save(node);
        Ok(())
    }

    /// Whether a new version may have this lock.
    pub(super) fn allow_lock(&self, lock: Lock) -> Result<(), Refusal> {
        if lock != Lock::default() && !self.rules.blob_locks {
            return Err(Refusal::LocksOff);
        }
        lock.retention.map_or(Ok(()), |retention| retention.check(self.tree.tx.wall_time()))
    }

    /// This also ends the version for a mount that is still writing it.
    pub(super) async fn set_lock(
        &mut self,
        snapshot: Option<Timestamp>,
        update: LockUpdate,
        conditions: &Conditions,
    ) -> Outcome<Lock> {
        let mut node = self.chosen(snapshot, conditions).await?.ok_or(Refusal::NoBlob)?;
        conditions.check(Some(&self.summary(&node)))?;
        let lock = node.edition.lock.updated(update, conditions.bypass, self.tree.tx.wall_time())?;
        if lock != node.edition.lock {
            self.allow_lock(Lock { legal_hold: true, retention: None })?;
            (node.edition.lock, node.edition.writer, node.edition.is_temporary) = (lock, None, false);
            self.tree.save(node);
        }
        Ok(lock)
    }

    /// Gives the new rules, or else the time after which to ask again, once no node remembers that there were none.
    pub(super) async fn set_rules(&mut self, update: RulesUpdate) -> Outcome<Result<Rules, Timestamp>> {
        let (container, wanted) = (self.container, self.rules.updated(update)?);
        let watched = match self.rules.watched {
            Some(watched) => watched,
            None if self.tree.may_be_remembered(container).await? => self.now.plus(UNWATCHED_FOR),
            None => self.now,
        };
        let is_due = watched <= self.now;
        let rules = Rules { watched: Some(watched), ..if is_due { wanted } else { self.rules } };
        if rules.can_protect() != self.rules.can_protect() {
            self.tree.list_as_guarded(container, rules.can_protect()).await?;
        }
        let (name, mut row) = (self.name.clone(), self.tree.settings(container).await?);
        row.settings.rules = rules;
        self.tree.save_settings(container, name.as_bytes(), row).await?;
        let label = Label { name: name.into(), policy: self.policy.clone(), rules, unchecked: None };
        self.tree.set_label(container, label)?;
        let mut node = self.tree.node(container.inode()).await?;
        node.inode.guarded = (!wanted.keeps_nothing()).then_some(true);
        self.tree.save(node);
        Ok(if is_due { Ok(rules) } else { Err(watched) })
    }
}
