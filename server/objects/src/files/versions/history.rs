//! The earlier versions of a container's keys.
//!
//! A key's current version is the file that its entry names. An earlier one is a file under a hidden name, which
//! nothing changes, so its bytes are kept, checked, converted and freed as any others. Scans only go forwards, and S3
//! wants the newest first, so each also has a row in the key's **history**, among the delete markers.
//!
//! A key that has a history and no current version has a delete marker on top.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{Row, RowRange};
use wasctl_proto::api::{DirectoryId, InodeId};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::rules::Unwatched;
use crate::blobs::operation::Hidden;
use crate::blobs::{Lock, Outcome, Rules, Version, VersionId, Versioning};
use crate::encoding::from_row;
use crate::files::HISTORY;
use crate::files::names::hidden::{ID_STEP, hidden_row, parse_hidden, rows_of};
use crate::files::node::{Life, Node};
use crate::files::tree::Tree;

/// What a file is as a version of a blob.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Edition {
    pub(crate) version: Version,
    pub(crate) stage: Stage,
    /// By the stamp's clock, when its content last changed or it got a name. A container's retention counts from here.
    pub(crate) written: Timestamp,
    pub(crate) lock: Lock,
    /// The client that may go on writing this version. No reply shows it.
    pub(crate) writer: Option<u64>,
    /// Its writer made it under a temporary name.
    pub(crate) is_temporary: bool,
    /// How many versions in a row, up to this one, began with an append.
    pub(crate) appends: u8,
}

/// An [`Edition`] in an inode's row. Where there are no rules it is a few bytes.
#[derive(Serialize, Deserialize)]
pub(crate) enum EditionRow {
    /// It is as new, and was written this many nanoseconds after the file was made.
    Plain(i64),
    Full(Edition),
}

impl EditionRow {
    pub(crate) fn of(edition: Edition, created: Timestamp) -> Self {
        match edition == Edition::new(edition.written) {
            true => Self::Plain(edition.written.0.wrapping_sub(created.0).cast_signed()),
            false => Self::Full(edition),
        }
    }

    pub(crate) fn edition(self, created: Timestamp) -> Edition {
        match self {
            Self::Plain(later) => Edition::new(Timestamp(created.0.wrapping_add_signed(later))),
            Self::Full(edition) => edition,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    Current,
    /// It counts no links, as a mount that has it open expects, and yet is named.
    Past,
    Snapshot,
}

/// An entry of a key's history.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Past {
    pub(crate) version: Version,
    pub(crate) is_marker: bool,
}

/// What one transaction needs in order to keep versions.
#[derive(Default)]
pub(crate) struct Keeper {
    /// By the number of the container.
    pub(crate) rules: BTreeMap<u64, Rules>,
    pub(crate) unwatched: Option<Unwatched>,
    /// The containers in whose labels it has found a survey.
    pub(crate) surveyed: BTreeSet<DirectoryId>,
    /// Who sent the steps.
    pub(crate) client: Option<u64>,
    /// For the inodes that the transaction makes.
    pub(crate) numbers: Range<u64>,
    /// Long files, each with the number of a copy that was made beforehand.
    pub(crate) drafts: Vec<(InodeId, u64)>,
    /// A long file for want of whose copy the transaction failed.
    pub(crate) wanted: Option<InodeId>,
    /// The files whose versions began in this transaction.
    pub(crate) fresh: BTreeSet<u64>,
    /// The keys that have lost their current version, and not got another.
    pub(crate) vacant: BTreeSet<(DirectoryId, String)>,
}

impl Edition {
    /// A null version.
    pub(crate) fn new(now: Timestamp) -> Self {
        let (version, stage) = (Version { time: version_time(now), is_null: true }, Stage::Current);
        Self { version, stage, written: now, lock: Lock::default(), writer: None, is_temporary: false, appends: 0 }
    }

    /// Has its retentions count from `now`. One of its own that is running keeps its mode.
    pub(crate) fn renew(&mut self, rules: &Rules, now: Timestamp) {
        self.written = now;
        let Some(default) = rules.default_retention.map(|default| default.period.starting(now)) else { return };
        let running = self.lock.retention.filter(|own| now < own.until);
        if running.is_none_or(|own| own.is_locked == default.is_locked) {
            self.lock.retention = running.max(Some(default));
        }
    }
}

/// The first time from `now` on that can be a version's. It is never that of a snapshot.
fn version_time(now: Timestamp) -> Timestamp {
    Timestamp(now.0.min(u64::MAX - 2 * ID_STEP).next_multiple_of(ID_STEP) + ID_STEP / 2)
}

fn history_row(key: &str, version: Version) -> Bytes {
    hidden_row(Hidden::History, key.as_bytes(), version.rank())
}

fn version_row(key: &str, version: Version) -> Bytes {
    hidden_row(Hidden::Version, key.as_bytes(), version.time.0)
}

/// Holds the [`Past`] of the key's null version, if that is in its history.
fn null_row(key: &str) -> Bytes {
    hidden_row(Hidden::Null, key.as_bytes(), 0)
}

/// For an audit: the other rows that a row of a history stands for, or for the row of a null version, itself.
pub(crate) fn companions(row_key: &Bytes, row: &Row) -> Result<Vec<Bytes>> {
    let (key, past): (_, Past) = (parse_hidden(row_key)?.0, from_row(row)?);
    if *row_key == null_row(&key) {
        return Ok(vec![row_key.clone()]);
    }
    if *row_key != history_row(&key, past.version) {
        return Err(ErrorKind::Damaged.because("it is out of its place"));
    }
    let file = (!past.is_marker).then(|| version_row(&key, past.version));
    Ok(file.into_iter().chain(past.version.is_null.then(|| null_row(&key))).collect())
}

impl Tree<'_> {
    pub(crate) fn number(&mut self) -> Result<u64> {
        let none_left = || ErrorKind::TooLarge.because("the change has too many versions to keep; send it in parts");
        self.keeper.numbers.next().ok_or_else(none_left)
    }

    /// Where there are no rules, nobody has been told the version's time. It then follows, and takes no room in the
    /// row.
    pub(crate) fn note_written(&mut self, node: &mut Node) {
        let (id, now) = (node.inode.id, self.tx.timestamp());
        node.edition.written = now;
        if id.is_directory() || self.keeper.rules.get(&id.home.container).is_some_and(Rules::keeps_nothing) {
            node.edition.version.time = version_time(now);
        }
    }

    pub(crate) async fn has_history(&mut self, container: DirectoryId) -> Result<bool> {
        Ok(!self.scan(container, RowRange::with_prefix(vec![HISTORY]), 1).await?.rows.is_empty())
    }

    pub(crate) async fn newest_past(&mut self, container: DirectoryId, key: &str) -> Result<Option<Past>> {
        let page = self.scan(container, rows_of(Hidden::History, key), 1).await?;
        page.rows.first().map(|(_, row)| from_row(row)).transpose()
    }

    pub(crate) async fn find_past(&mut self, container: DirectoryId, key: &str, id: VersionId) -> Result<Option<Past>> {
        let row = match id {
            VersionId::Null => null_row(key),
            VersionId::At(time) => history_row(key, Version { time, is_null: false }),
        };
        self.load(container, row).await
    }

    pub(crate) async fn past_node(&mut self, container: DirectoryId, key: &str, version: Version) -> Result<Node> {
        let missing = || ErrorKind::Damaged.because("an earlier version has no file; run `wasctl fsck`");
        self.find_hidden(container, &version_row(key, version)).await?.ok_or_else(missing)
    }

    /// Makes the file an earlier version of the key. The caller saves it.
    pub(crate) async fn keep(&mut self, container: DirectoryId, key: &str, node: &mut Node) -> Result<()> {
        let mut version = node.edition.version;
        // Only a hard link brings a key a version whose id it has had before.
        while self.get(container, history_row(key, version)).await?.is_some() {
            version.time.0 += ID_STEP;
        }
        version.is_null = version.is_null && self.get(container, null_row(key)).await?.is_none();
        node.edition = Edition { version, stage: Stage::Past, writer: None, is_temporary: false, ..node.edition };
        (node.inode.links, node.place) = (0, None);
        node.set_lease(None);
        self.hide(container, version_row(key, version), &node.inode)?;
        self.remember(container, key, Past { version, is_marker: false })
    }

    fn remember(&mut self, container: DirectoryId, key: &str, past: Past) -> Result<()> {
        if past.version.is_null {
            self.store(container, null_row(key), &past)?;
        }
        self.store(container, history_row(key, past.version), &past)
    }

    /// Takes it out of the key's history. The caller sees to its file.
    pub(crate) async fn forget(&mut self, container: DirectoryId, key: &str, past: Past) -> Result<()> {
        let null = past.version.is_null.then(|| null_row(key));
        for row in [history_row(key, past.version), version_row(key, past.version)].into_iter().chain(null) {
            self.delete_unread(container, row).await?;
        }
        Ok(())
    }

    /// Leaves its file to the reaper, unless that is protected.
    pub(crate) async fn destroy(&mut self, container: DirectoryId, key: &str, past: Past, bypass: bool) -> Outcome<()> {
        if !past.is_marker {
            let (rules, node) = (self.rules(container).await?, self.past_node(container, key, past.version).await?);
            self.check_ended(&rules, &node, bypass)?;
            self.drop_link(node.inode.id, Life::Unlinked).await?;
        }
        Ok(self.forget(container, key, past).await?)
    }

    /// One that is newer than the key's history. If it is the null version, any other is destroyed.
    pub(crate) async fn next_version(&mut self, container: DirectoryId, key: &str) -> Outcome<Version> {
        let is_null = self.rules(container).await?.versioning != Versioning::Enabled;
        let newest = self.newest_past(container, key).await?.map(|past| past.version.time);
        if is_null && let Some(null) = self.find_past(container, key, VersionId::Null).await? {
            self.destroy(container, key, null, false).await?;
        }
        self.keeper.vacant.remove(&(container, key.to_owned()));
        Ok(Version { time: version_time(self.tx.timestamp().max(newest.unwrap_or_default())), is_null })
    }

    /// Puts a delete marker on top of the history of a key that has no current version.
    pub(crate) async fn mark_deleted(&mut self, container: DirectoryId, key: &str) -> Outcome<Version> {
        let version = self.next_version(container, key).await?;
        Ok(self.remember(container, key, Past { version, is_marker: true }).map(|()| version)?)
    }

    /// This comes last, so that a key which gets another version in the same transaction gets no marker.
    pub(crate) async fn mark_vacant_keys(&mut self) -> Outcome<()> {
        for (container, key) in std::mem::take(&mut self.keeper.vacant) {
            if self.newest_past(container, &key).await?.is_some_and(|past| !past.is_marker) {
                self.mark_deleted(container, &key).await?;
            }
        }
        Ok(())
    }

    /// Deletes some rows of a container that was removed with its contents. Says whether it had none.
    pub(crate) async fn sweep_history(&mut self, container: DirectoryId, limit: usize) -> Result<bool> {
        let rows = self.scan(container, RowRange::with_prefix(vec![HISTORY]), limit).await?.rows;
        rows.iter().for_each(|(row, _)| self.delete(container, row.clone()));
        Ok(rows.is_empty())
    }
}
