//! Takes snapshots, restores them, and reads whole trees to compare.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use wasctl_copy::{Deed, Event, Restore};
use wasctl_proto::api::{CreateSnapshot, Snapshot};
use wasctl_proto::front::{Client, mode};

use super::machine::Machine;

/// The content of each path.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// The paths that a restore has changed, and those that it could not.
#[derive(Debug, Default)]
pub(crate) struct Restored {
    pub(crate) deeds: BTreeSet<(Deed, String)>,
    pub(crate) failed: Vec<String>,
}

pub(crate) async fn files_under(mount: &Machine, top: &str) -> Files {
    let join = |one: &str, other: &str| format!("{one}/{other}").trim_matches('/').to_owned();
    let (mut files, mut directories) = (Files::new(), vec![String::new()]);
    while let Some(directory) = directories.pop() {
        for name in mount.list(&join(top, &directory)).await.unwrap() {
            let path = join(&directory, &name);
            match mount.stat(&join(top, &path)).await.unwrap().mode & mode::TYPE {
                mode::DIRECTORY => directories.push(path),
                _ => drop(files.insert(path.clone(), mount.get(&join(top, &path)).await.unwrap())),
            }
        }
    }
    files
}

pub(crate) async fn take(client: &Client, container: u64, name: &str) -> Snapshot {
    client.call(CreateSnapshot { container, name: name.into() }).await.unwrap()
}

pub(crate) async fn restore(client: &Client, container: u64, snapshot: &Snapshot, from: &str, to: &str) -> Restored {
    let names = |path: &str| Vec::from_iter(path.split_terminator('/').map(|name| Bytes::from(name.to_owned())));
    let restored = Arc::new(Mutex::new(Restored::default()));
    let listener = restored.clone();
    let tell = move |event: Event<'_>| match event {
        Event::Did(deed, path, _) => drop(listener.lock().deeds.insert((deed, path.display().to_string()))),
        Event::Failed(path, _) => listener.lock().failed.push(path.display().to_string()),
        _ => {}
    };
    let restore = Restore::new(client.clone(), container, snapshot.id, false, tell);
    Box::pin(restore.run(&names(from), &names(to))).await.unwrap();
    std::mem::take(&mut *restored.lock())
}
