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
use tokio::sync::Mutex;
use wasctl_proto::{ErrorKind, Result, decode, encode};

use crate::Types;
use crate::machine::Section;
use crate::store::{Key, StoreWriter, Stored};

pub(crate) type Sections = BTreeMap<&'static str, Arc<dyn Section>>;
/// Its data is the saved state of each section, by name.
type Image = (SnapshotMetaOf<Types>, Bytes);

pub(crate) struct State {
    sections: Sections,
    applied: SnapshotMetaOf<Types>,
    shelf: Shelf,
}

/// Keeps the newest snapshot.
#[derive(Clone)]
struct Shelf {
    newest: Arc<Mutex<Option<Image>>>,
    store: StoreWriter,
}

impl State {
    pub(crate) fn load(sections: Sections, store: StoreWriter, stored: &Stored) -> Result<Self> {
        let image: Option<Image> = stored.get(&Key::Snapshot).map(|bytes| decode(bytes)).transpose()?;
        let shelf = Shelf { newest: Arc::new(Mutex::new(image.clone())), store };
        let applied = SnapshotMeta { last_log_id: None, last_membership: StoredMembership::default() };
        let mut state = Self { sections, applied, shelf };
        image.map(|image| state.restore(&image)).transpose()?;
        Ok(state)
    }

    fn section(&self, name: &str) -> Result<&Arc<dyn Section>> {
        let unknown =
            || ErrorKind::Unsupported.because(format_args!("a newer version of wasctl keeps state for {name}"));
        self.sections.get(name).ok_or_else(unknown)
    }

    fn save(&self) -> Result<Image> {
        let saved = self.sections.iter().map(|(name, section)| Ok((*name, section.save()?)));
        Ok((self.applied.clone(), encode(&saved.collect::<Result<Vec<_>>>()?)?))
    }

    fn restore(&mut self, (meta, data): &Image) -> Result<()> {
        for (name, saved) in decode::<Vec<(String, Bytes)>>(data)? {
            self.section(&name)?.restore(&saved)?;
        }
        self.applied = meta.clone();
        Ok(())
    }
}

impl Shelf {
    /// A snapshot that was being built while a later one was installed is not kept.
    async fn keep(&self, image: Image) -> io::Result<()> {
        let mut newest = self.newest.lock().await;
        if newest.as_ref().is_none_or(|(meta, _)| meta.last_log_id <= image.0.last_log_id) {
            self.store.sync(vec![Key::Snapshot.put(&image)?]).await?;
            *newest = Some(image);
        }
        Ok(())
    }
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
                    let applied = self.section(&command.section).and_then(|section| section.apply(&command.body));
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

    async fn get_snapshot_builder(&mut self) -> Draft {
        Draft { image: self.save(), shelf: self.shelf.clone() }
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMetaOf<Types>, data: Bytes) -> io::Result<()> {
        let image = (meta.clone(), data);
        self.restore(&image).map_err(io::Error::other)?;
        self.shelf.keep(image).await
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<SnapshotOf<Types, Bytes>>> {
        Ok(self.shelf.newest.lock().await.clone().map(|(meta, snapshot)| Snapshot { meta, snapshot }))
    }
}

/// A snapshot that has been taken but not yet stored.
pub(crate) struct Draft {
    image: Result<Image>,
    shelf: Shelf,
}

impl RaftSnapshotBuilder<Types> for Draft {
    type SnapshotData = Bytes;

    async fn build_snapshot(&mut self) -> io::Result<SnapshotOf<Types, Bytes>> {
        let (meta, snapshot) = self.image.clone().map_err(io::Error::other)?;
        self.shelf.keep((meta.clone(), snapshot.clone())).await?;
        Ok(Snapshot { meta, snapshot })
    }
}
