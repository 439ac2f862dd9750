//! Where keys led last time, so that a call goes straight to the server of its directory. The
//! transaction walks the key itself, so a stale hint costs only time.

use std::collections::BTreeMap;

use parking_lot::RwLock;
use wasctl_proto::api::DirectoryId;

use super::operation::Reached;
use crate::AccountId;

const MAX_BYTES: usize = 8 << 20;
const BYTES_A_HINT: usize = 96;

#[derive(Default)]
pub(super) struct Hints(RwLock<State>);

#[derive(Default)]
struct State {
    directories: BTreeMap<Vec<u8>, DirectoryId>,
    /// Of all that was put in since the map was last emptied.
    bytes: usize,
}

/// A key with its account and container in front.
struct Path {
    bytes: Vec<u8>,
    /// Where the key starts.
    start: usize,
}

impl Path {
    fn new(account: AccountId, container: &str, key: &str) -> Self {
        let bytes = [&account.0.to_be_bytes(), container.as_bytes(), b"/", key.as_bytes()].concat();
        Self { start: bytes.len() - key.len(), bytes }
    }

    fn nearest<'a>(&'a self, state: &State) -> Option<(&'a [u8], DirectoryId)> {
        let ends = (self.start..=self.bytes.len()).rev().filter(|&end| self.bytes[end - 1] == b'/');
        ends.map(|end| &self.bytes[..end]).find_map(|path| Some((path, *state.directories.get(path)?)))
    }
}

impl Hints {
    pub(super) fn find(&self, account: AccountId, container: &str, key: &str) -> Option<Reached> {
        let path = Path::new(account, container, key);
        let (known, directory) = path.nearest(&self.0.read())?;
        Some(Reached { directory, bytes: known.len() - path.start })
    }

    pub(super) fn learn(&self, account: AccountId, container: &str, key: &str, reached: Option<Reached>) {
        let path = Path::new(account, container, key);
        let new = reached.and_then(|reached| Some((path.bytes.get(..path.start + reached.bytes)?, reached.directory)));
        let old = path.nearest(&self.0.read());
        if old == new {
            return;
        }
        let mut state = self.0.write();
        if state.bytes > MAX_BYTES {
            *state = State::default();
        }
        if let Some((stale, _)) = old.filter(|(old, _)| new.is_none_or(|(new, _)| old.len() > new.len())) {
            state.directories.remove(stale);
        }
        if let Some((whole, directory)) = new {
            state.directories.insert(path.bytes[..path.start].to_vec(), DirectoryId::of_container(directory.container));
            state.directories.insert(whole.to_vec(), directory);
            state.bytes += whole.len() + BYTES_A_HINT;
        }
    }
}
