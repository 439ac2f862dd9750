//! Makes each change to a file or a name obey its container's rules: the version that would be lost is kept, or the
//! change is refused if that version is protected.
//!
//! Steps build a file bit by bit, so a version has a **writer**: the client that began it, whose further steps belong
//! to it. That ends when the client opens the file anew, renames it, or leaves it alone for long.

use std::time::Duration;

use wasctl_proto::api::{DirectoryEntry, DirectoryId, InodeId, ReopenStep};
use wasctl_proto::front::{PARTIAL_PREFIX, PARTIAL_SUFFIX, mode};
use wasctl_proto::{ErrorKind, Result};

use super::history::{Edition, Stage};
use crate::blobs::{BlobError, Lock, Outcome, Refusal, Rules, Versioning};
use crate::files::names::places::Place;
use crate::files::node::{Life, Node};
use crate::files::tree::Tree;

/// How long after its last write a version's writer may write more, and how long set its mode, owner and times.
const WRITER_PAUSE: Duration = Duration::from_hours(1);
const STATUS_PAUSE: Duration = Duration::from_mins(1);
/// Each version lists all of its file's pieces, so those of a log would cost rows by the square of their number.
const MOST_APPENDED_VERSIONS: u8 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edit {
    Append,
    Content,
    Status,
}

/// How an inode came by a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    Created {
        as_mkstemp: bool,
    },
    /// It had none.
    Published,
    Linked,
    Moved,
}

/// Whether rsync or `wasctl sync --partial` would have made this file, to rename it later.
fn looks_temporary(part: &[u8], file_type: u32, as_mkstemp: bool) -> bool {
    let hidden = part.strip_prefix(b".").unwrap_or_default();
    let suffix = hidden.iter().rposition(|&byte| byte == b'.').map_or(&[][..], |dot| &hidden[dot + 1..]);
    match file_type {
        mode::REGULAR => {
            is_partial(part) || as_mkstemp && suffix.len() == 6 && suffix.iter().all(u8::is_ascii_alphanumeric)
        }
        _ => !suffix.is_empty() && suffix.iter().all(u8::is_ascii_digit),
    }
}

fn is_partial(part: &[u8]) -> bool {
    part.starts_with(PARTIAL_PREFIX.as_bytes()) && part.ends_with(PARTIAL_SUFFIX.as_bytes())
}

fn container_of(directory: DirectoryId) -> DirectoryId {
    DirectoryId::of_container(directory.container)
}

impl Tree<'_> {
    fn is_writer(&self, node: &Node, pause: Duration) -> bool {
        let Edition { writer, written, .. } = node.edition;
        self.keeper.fresh.contains(&node.inode.id.number)
            || writer.is_some() && writer == self.keeper.client && self.tx.wall_time() < written.plus(pause)
    }

    /// Whether the file is, to this client, no version at all. Any later run may go on with a partial copy.
    fn is_scratch(&self, node: &Node) -> bool {
        let is_partial = node.place.as_ref().is_some_and(|place| is_partial(&place.part));
        node.edition.is_temporary && !self.by_key && (is_partial || self.is_writer(node, WRITER_PAUSE))
    }

    /// Whether this client has made the file, and put nothing in it yet.
    fn is_unwritten(&self, node: &Node) -> bool {
        node.inode.size == 0 && node.inode.version == 0 && self.is_writer(node, WRITER_PAUSE)
    }

    /// Follows an inode's new name, once the inode is saved.
    pub(crate) async fn named(&mut self, id: InodeId, place: Place, naming: Naming) -> Result<()> {
        let mut node = self.node(id).await?;
        if naming != Naming::Linked {
            node.place = Some(place.clone());
        }
        let rules = if id.is_directory() { Rules::default() } else { self.rules(place.directory).await? };
        self.note_written(&mut node);
        if !rules.keeps_nothing() {
            Box::pin(self.admit(&rules, &mut node, place, naming)).await?;
        }
        self.save(node);
        Ok(())
    }

    async fn admit(&mut self, rules: &Rules, node: &mut Node, place: Place, naming: Naming) -> Outcome<()> {
        let (container, file_type) = (container_of(place.directory), node.inode.file_type());
        let is_temporary =
            matches!(naming, Naming::Created { as_mkstemp } if looks_temporary(&place.part, file_type, as_mkstemp));
        let key = match rules.versioning != Versioning::Off && !is_temporary {
            true => Some(self.key_at(place).await?),
            false => None,
        };
        if node.inode.links > 1 {
            // The version is that of its other names too, so it keeps its id.
            self.keeper.vacant.remove(&(container, key.unwrap_or_default()));
            (node.edition.writer, node.edition.is_temporary) = (None, false);
            node.edition.renew(rules, node.edition.written);
            return Ok(());
        }
        self.begin_version(container, key.as_deref(), node, Lock::default()).await?;
        node.edition.writer = self.keeper.client.filter(|_| naming != Naming::Moved);
        node.edition.is_temporary = is_temporary;
        Ok(())
    }

    /// Makes the file a new version: the newest of `key`, if there is one. The caller saves it.
    pub(crate) async fn begin_version(
        &mut self,
        container: DirectoryId,
        key: Option<&str>,
        node: &mut Node,
        lock: Lock,
    ) -> Outcome<()> {
        let (rules, now) = (self.rules(container).await?, self.tx.timestamp());
        node.edition = Edition { lock, ..Edition::new(now) };
        node.inode.guarded = (!rules.keeps_nothing()).then_some(true);
        if lock.retention.is_none() {
            node.edition.renew(&rules, now);
        }
        match key.filter(|_| rules.versioning != Versioning::Off) {
            Some(key) => node.edition.version = Box::pin(self.next_version(container, key)).await?,
            None => node.edition.version.is_null = rules.versioning != Versioning::Enabled,
        }
        self.keeper.fresh.extend(self.keeper.client.map(|_| node.inode.id.number));
        Ok(())
    }

    /// For a file that is about to lose its key. If this makes it an earlier version, the caller leaves it its life.
    pub(crate) async fn retire(
        &mut self,
        container: DirectoryId,
        key: &str,
        node: &mut Node,
        moves: bool,
    ) -> Outcome<()> {
        let rules = self.rules(container).await?;
        let ended = self.check_ended(&rules, node, false);
        if !rules.keeps(node.edition.version) || self.is_unwritten(node) && ended.is_ok() {
            ended?;
        } else if moves || node.inode.links > 1 {
            self.keep_copy(container, key, node).await?;
        } else {
            self.keep(container, key, node).await?;
        }
        self.keeper.vacant.extend((rules.versioning != Versioning::Off).then(|| (container, key.to_owned())));
        Ok(())
    }

    async fn keep_copy(&mut self, container: DirectoryId, key: &str, node: &Node) -> Result<()> {
        let mut copy = self.duplicate(node).await?;
        self.keep(container, key, &mut copy).await?;
        self.save_unseen(copy)
    }

    /// Before a step removes an entry, or `moves` its inode to another.
    pub(crate) async fn before_leaving(
        &mut self,
        directory: DirectoryId,
        entry: &DirectoryEntry,
        moves: bool,
    ) -> Result<()> {
        let rules = self.rules(if directory == DirectoryId::TOP { entry.inode.home } else { directory }).await?;
        if rules.keeps_nothing() { Ok(()) } else { Ok(Box::pin(self.leave(&rules, directory, entry, moves)).await?) }
    }

    async fn leave(
        &mut self,
        rules: &Rules,
        directory: DirectoryId,
        entry: &DirectoryEntry,
        moves: bool,
    ) -> Outcome<()> {
        let is_versioned = rules.versioning != Versioning::Off;
        if entry.inode.is_directory() {
            // Every key below would need a version and a marker. Told this, `mv` copies and deletes file by file.
            if is_versioned && directory != DirectoryId::TOP && !self.holds_only_directories(entry.inode.home).await? {
                let kind = if moves { ErrorKind::CrossContainer } else { ErrorKind::NotEmpty };
                return Err(kind.because("where versions are kept, files move or go one by one").into());
            }
            return self.require_unprotected_below(entry.inode.home).await;
        }
        let mut node = self.node(entry.inode).await?;
        self.respect_lease(&mut node)?;
        if !self.is_scratch(&node) {
            let place = Place { directory, part: self.part_of(directory, entry).await? };
            let key = if is_versioned { self.key_at(place).await? } else { String::new() };
            self.retire(container_of(directory), &key, &mut node, moves).await?;
            self.save(node);
        }
        Ok(())
    }

    /// An earlier version or a snapshot gets no name, and no change.
    pub(crate) fn require_current(node: &Node) -> Result<(), Refusal> {
        if node.edition.stage == Stage::Current { Ok(()) } else { Err(Refusal::NotCurrent) }
    }

    /// Before a step changes a file.
    pub(crate) async fn before_edit(&mut self, id: InodeId, edit: Edit) -> Result<()> {
        let rules = if id.is_directory() { Rules::default() } else { self.rules(id.home).await? };
        if rules.keeps_nothing() { Ok(()) } else { Ok(Box::pin(self.edit(&rules, id, edit)).await?) }
    }

    async fn edit(&mut self, rules: &Rules, id: InodeId, edit: Edit) -> Outcome<()> {
        let mut node = self.node(id).await?;
        if node.life != Life::Named {
            return Ok(());
        }
        Self::require_current(&node)?;
        let pause = if edit == Edit::Status { STATUS_PAUSE } else { WRITER_PAUSE };
        let is_unprotected = self.check_ended(rules, &node, false).is_ok();
        let appends = if edit == Edit::Append { node.edition.appends.saturating_add(1) } else { 0 };
        if self.is_scratch(&node) || self.is_writer(&node, pause) || is_unprotected && appends > MOST_APPENDED_VERSIONS
        {
            if edit != Edit::Status {
                node.edition.renew(rules, self.tx.timestamp());
                self.save(node);
            }
            return Ok(());
        }
        if edit == Edit::Status && is_unprotected {
            return Ok(());
        }
        let (container, key) = (container_of(id.home), self.key_to_edit(rules, &node).await?);
        if let Some(key) = key.as_ref().filter(|_| rules.keeps(node.edition.version)) {
            self.keep_copy(container, key, &node).await?;
        }
        self.begin_version(container, key.as_deref(), &mut node, Lock::default()).await?;
        (node.edition.writer, node.edition.appends) = (self.keeper.client, appends);
        self.save(node);
        Ok(())
    }

    /// The key that gets a new version when the file is changed in place, if versions are kept. A protected version
    /// has to stay under every key that it has, so it can have only one.
    async fn key_to_edit(&mut self, rules: &Rules, node: &Node) -> Outcome<Option<String>> {
        let is_versioned = rules.versioning != Versioning::Off;
        let place = if is_versioned { self.place_of(node).await? } else { None };
        if !rules.keeps(node.edition.version) || node.inode.links > 1 || place.is_none() {
            self.check_ended(rules, node, false)?;
        }
        Ok(match place {
            Some(place) => Some(self.key_at(place).await?),
            None => is_versioned.then(|| format!("lost+found/{}", node.inode.id.number)),
        })
    }

    /// Ends the version that was being written, and fails if the next write would.
    pub(crate) async fn reopen(&mut self, id: InodeId, step: ReopenStep) -> Result<()> {
        let (rules, mut node) = (self.rules(id.home).await?, self.file(id).await?);
        if rules.keeps_nothing() || node.life != Life::Named || self.is_scratch(&node) || self.is_unwritten(&node) {
            return Ok(());
        }
        Self::require_current(&node).map_err(BlobError::from)?;
        if let Some((directory, name)) = step.directory.zip(step.name)
            && let Some(entry) = self.entry(directory, &name).await?.filter(|entry| entry.inode == id)
        {
            node.place = Some(Place { directory, part: self.part_of(directory, &entry).await? });
        }
        self.key_to_edit(&rules, &node).await?;
        node.edition.writer = None;
        self.save(node);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_rsync_and_sync_make_is_temporary() {
        let is_temporary = |name: &str, as_mkstemp| looks_temporary(name.as_bytes(), mode::REGULAR, as_mkstemp);
        assert!(
            is_temporary(".a.txt.Xy12Zq", true) && is_temporary(&format!("{PARTIAL_PREFIX}a{PARTIAL_SUFFIX}"), false)
        );
        assert!(!is_temporary(".env.backup", false));
        assert!(!["a.Xy12Zq", ".bashrc", ".a.json", "a.tmp", ""].into_iter().any(|name| is_temporary(name, true)));
        assert_eq!(
            [&b".link.27755"[..], b".env.backup"].map(|name| looks_temporary(name, mode::SYMLINK, false)),
            [true, false]
        );
    }
}
