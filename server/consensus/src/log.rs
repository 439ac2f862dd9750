//! The Raft log and vote. They are read from memory, and every change also goes to the store, in order.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io;
use std::ops::RangeBounds;
use std::sync::Arc;

use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::type_config::alias::{EntryOf, LogIdOf, VoteOf};
use openraft::{LogState, RaftLogReader};
use parking_lot::Mutex;
use wasctl_proto::{Result, decode};

use crate::Types;
use crate::store::{Change, Key, StoreWriter, Stored};

#[derive(Clone)]
pub(crate) struct Log {
    memory: Arc<Mutex<Memory>>,
    store: StoreWriter,
}

#[derive(Default)]
struct Memory {
    vote: Option<VoteOf<Types>>,
    committed: Option<LogIdOf<Types>>,
    purged: Option<LogIdOf<Types>>,
    entries: BTreeMap<u64, EntryOf<Types>>,
}

impl Log {
    pub(crate) fn load(store: StoreWriter, stored: &Stored) -> Result<Self> {
        let mut memory = Memory::default();
        for (key, value) in stored {
            match *key {
                Key::Vote => memory.vote = Some(decode(value)?),
                Key::Committed => memory.committed = decode(value)?,
                Key::Purged => memory.purged = Some(decode(value)?),
                Key::Entry(index) => drop(memory.entries.insert(index, decode(value)?)),
                Key::Version | Key::Snapshot | Key::Part(..) => {}
            }
        }
        Ok(Self { memory: Arc::new(Mutex::new(memory)), store })
    }

    fn remove(&self, indexes: impl RangeBounds<u64>) -> Vec<Change> {
        self.memory
            .lock()
            .entries
            .extract_if(indexes, |_, _| true)
            .map(|(index, _)| (Key::Entry(index), None))
            .collect()
    }
}

impl RaftLogReader<Types> for Log {
    async fn try_get_log_entries<R: RangeBounds<u64> + Clone + Debug + Send>(
        &mut self,
        range: R,
    ) -> io::Result<Vec<EntryOf<Types>>> {
        let memory = self.memory.lock();
        let from_start = memory.entries.range((range.start_bound().cloned(), std::ops::Bound::Unbounded));
        Ok(from_start.take_while(|(index, _)| range.contains(index)).map(|(_, entry)| entry.clone()).collect())
    }

    async fn read_vote(&mut self) -> io::Result<Option<VoteOf<Types>>> {
        Ok(self.memory.lock().vote)
    }
}

impl RaftLogStorage<Types> for Log {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let memory = self.memory.lock();
        let last = memory.entries.values().next_back().map(|entry| entry.log_id);
        Ok(LogState { last_purged_log_id: memory.purged, last_log_id: last.or(memory.purged) })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &VoteOf<Types>) -> io::Result<()> {
        self.store.sync(vec![Key::Vote.put(vote)?]).await?;
        self.memory.lock().vote = Some(*vote);
        Ok(())
    }

    async fn save_committed(&mut self, committed: Option<LogIdOf<Types>>) -> io::Result<()> {
        self.memory.lock().committed = committed;
        self.store.write(vec![Key::Committed.put(&committed)?], None).await
    }

    async fn read_committed(&mut self) -> io::Result<Option<LogIdOf<Types>>> {
        Ok(self.memory.lock().committed)
    }

    /// Does not wait for the sync, so that a slow disk holds up no heartbeat.
    async fn append<I>(&mut self, entries: I, callback: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = EntryOf<Types>> + Send,
    {
        let mut changes = Vec::new();
        for entry in entries {
            changes.push(Key::Entry(entry.log_id.index).put(&entry)?);
            self.memory.lock().entries.insert(entry.log_id.index, entry);
        }
        self.store.write(changes, Some(Box::new(|synced| callback.io_completed(synced)))).await
    }

    async fn truncate_after(&mut self, last: Option<LogIdOf<Types>>) -> io::Result<()> {
        self.store.write(self.remove(last.map_or(0, |last| last.index + 1)..), None).await
    }

    async fn purge(&mut self, through: LogIdOf<Types>) -> io::Result<()> {
        self.memory.lock().purged = Some(through);
        let mut changes = self.remove(..=through.index);
        changes.push(Key::Purged.put(&through)?);
        self.store.write(changes, None).await
    }
}
