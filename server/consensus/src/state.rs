//! The machines, as Raft sees them. They live in memory; a restart loads the last snapshot and applies
//! the log after it.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::type_config::alias::{LogIdOf, SnapshotMetaOf, SnapshotOf, StoredMembershipOf};
use openraft::{EntryPayload, RaftSnapshotBuilder, Snapshot, SnapshotMeta, StoredMembership};
use wasctl_host::compute;
use wasctl_proto::{ErrorKind, Result};

use crate::Types;
use crate::machine::{Saved, Section, put, take};
use crate::shelf::Shelf;
use crate::store::{StoreWriter, Stored};

/// Beyond the first size, a snapshot waits for one entry of the log for each of the second, so that what
/// snapshots cost an entry does not grow with the state.
const SMALL_SNAPSHOT_BYTES: usize = 32 << 20;
const SNAPSHOT_BYTES_AN_ENTRY: usize = 16 << 10;

pub(crate) type Sections = BTreeMap<&'static str, Arc<dyn Section>>;

pub(crate) struct State {
    sections: Sections,
    applied: SnapshotMetaOf<Types>,
    shelf: Shelf,
}

impl State {
    pub(crate) fn load(sections: Sections, store: StoreWriter, stored: &mut Stored) -> Result<Self> {
        let shelf = Shelf::load(store, stored)?;
        let empty = SnapshotMeta { last_log_id: None, last_membership: StoredMembership::default() };
        let (applied, data) = shelf.newest().unwrap_or((empty, Bytes::new()));
        restore(&sections, &data)?;
        Ok(Self { sections, applied, shelf })
    }
}

fn section<'a>(sections: &'a Sections, name: &str) -> Result<&'a Arc<dyn Section>> {
    let unknown = || ErrorKind::Unsupported.because(format_args!("a newer version of wasctl keeps state for {name}"));
    sections.get(name).ok_or_else(unknown)
}

/// A snapshot is the name of each section, followed by its state.
fn restore(sections: &Sections, mut data: &[u8]) -> Result<()> {
    while !data.is_empty() {
        let (name, rest): (String, _) = take(data)?;
        data = section(sections, &name)?.restore(rest)?;
    }
    Ok(())
}

impl RaftStateMachine<Types> for State {
    type SnapshotData = Bytes;
    type SnapshotBuilder = Draft;

    async fn applied_state(&mut self) -> io::Result<(Option<LogIdOf<Types>>, StoredMembershipOf<Types>)> {
        Ok((self.applied.last_log_id, self.applied.last_membership.clone()))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        while let Some((entry, responder)) = entries.try_next().await? {
            let mut reply = Bytes::new();
            match entry.payload {
                EntryPayload::Blank => {}
                EntryPayload::Normal(command) => {
                    let applied =
                        section(&self.sections, &command.section).and_then(|section| section.apply(&command.body));
                    reply = applied.map_err(io::Error::other)?;
                }
                EntryPayload::Membership(membership) => {
                    self.applied.last_membership = StoredMembership::new(Some(entry.log_id), membership);
                }
            }
            self.applied.last_log_id = Some(entry.log_id);
            if let Some(responder) = responder {
                responder.send(reply);
            }
        }
        Ok(())
    }

    async fn try_create_snapshot_builder(&mut self, force: bool) -> Option<Draft> {
        let index = |meta: &SnapshotMetaOf<Types>| meta.last_log_id.map_or(0, |id| id.index);
        let is_due = self.shelf.newest().is_none_or(|(last, data)| {
            let entries = data.len().saturating_sub(SMALL_SNAPSHOT_BYTES) / SNAPSHOT_BYTES_AN_ENTRY;
            index(&self.applied) >= index(&last) + entries as u64
        });
        if force || is_due { Some(self.get_snapshot_builder().await) } else { None }
    }

    async fn get_snapshot_builder(&mut self) -> Draft {
        let sections = self.sections.iter().map(|(name, section)| (*name, section.save())).collect();
        Draft { meta: self.applied.clone(), sections, shelf: self.shelf.clone() }
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMetaOf<Types>, data: Bytes) -> io::Result<()> {
        let (sections, image) = (self.sections.clone(), data.clone());
        compute(move || restore(&sections, &image)).await.flatten().map_err(io::Error::other)?;
        self.applied = meta.clone();
        self.shelf.keep((meta.clone(), data)).await
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<SnapshotOf<Types, Bytes>>> {
        Ok(self.shelf.newest().map(|(meta, snapshot)| Snapshot { meta, snapshot }))
    }
}

/// A snapshot that has been taken, and is yet to be encoded and stored. It is built once.
pub(crate) struct Draft {
    meta: SnapshotMetaOf<Types>,
    sections: Vec<(&'static str, Saved)>,
    shelf: Shelf,
}

impl RaftSnapshotBuilder<Types> for Draft {
    type SnapshotData = Bytes;

    async fn build_snapshot(&mut self) -> io::Result<SnapshotOf<Types, Bytes>> {
        let sections = std::mem::take(&mut self.sections);
        let encode = move || {
            let mut data = Vec::new();
            for (name, saved) in sections {
                put(&name, &mut data)?;
                saved(&mut data)?;
            }
            Ok(Bytes::from(data))
        };
        let snapshot = compute(encode).await.flatten().map_err(io::Error::other)?;
        self.shelf.keep((self.meta.clone(), snapshot.clone())).await?;
        Ok(Snapshot { meta: self.meta.clone(), snapshot })
    }
}
