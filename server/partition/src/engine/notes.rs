//! Notes: one value for each name, in memory only. Transactions conflict over them as over rows, but they cost no
//! append, and a load loses them.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use wasctl_proto::Result;

use super::{Partition, Snapshot, State, conflict};
use crate::Note;
use crate::name::{Key, Space};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NoteChange {
    pub(crate) name: Bytes,
    pub(crate) value: Bytes,
    pub(crate) lifetime: Duration,
}

impl State {
    pub(crate) fn set_notes(&mut self, notes: Vec<NoteChange>) {
        for NoteChange { name, value, lifetime } in notes {
            let (at, name) = (self.tick(), Bytes::copy_from_slice(&name));
            self.remember_change(at, Key::first_of(Space::Notes, &name));
            self.notes.insert(name, (value, Instant::now() + lifetime));
        }
    }
}

impl Partition {
    /// A note has no old versions, so one that has changed since the snapshot is a conflict.
    pub(crate) fn note(&self, snapshot: &Snapshot, name: &Bytes) -> Result<Note> {
        let (key, state) = (Key::first_of(Space::Notes, name), self.state.lock());
        if snapshot.doubtful.contains(name) || state.changed(snapshot.at, |changed| *changed == key) {
            return Err(conflict());
        }
        let value = state.notes.get(name).filter(|(_, until)| *until > Instant::now()).map(|(value, _)| value.clone());
        Ok(Note {
            value: value.unwrap_or_default(),
            kept_for: self.context.host.lease_time().saturating_sub(state.loaded_at),
        })
    }
}
