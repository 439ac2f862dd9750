//! The trees `ACCOUNT/tables` and `ACCOUNT/queues`.
//!
//! A [`Store`] knows one of them by paths, and asks the stamp each time. [`Rows`] adds what the kernel
//! needs: inode numbers, handles, listings, and the temporary files through which programs save.
//! The kernel's calls are in [`names`], [`status`], [`listing`] and [`files`], and the stores in [`tables`] and [`queues`].

mod files;
mod listing;
mod names;
mod nodes;
mod queues;
mod status;
mod store;
mod tables;
mod temporary;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use nodes::{Node, Nodes};
use parking_lot::Mutex;
use store::{Found, Path, Store};
use wasctl_proto::api::{FileStatus, FileTime};
use wasctl_proto::front::{Client, MAX_NAME_BYTES, mode};
use wasctl_rows::collection::changed_status;

use crate::tree::{Attributes, Caller, Context, Errno, Ino, NewNode, Result};

pub(crate) struct Rows {
    context: Arc<Context>,
    client: Client,
    store: Box<dyn Store>,
    /// The time of whatever has none of its own.
    started: FileTime,
    state: Mutex<State>,
}

struct State {
    nodes: Nodes,
    handles: BTreeMap<u64, Arc<files::Handle>>,
    listings: BTreeMap<u64, listing::Listing>,
    last_handle: u64,
}

impl Rows {
    pub(crate) fn tables(context: Arc<Context>, client: &Client, root: Ino) -> Self {
        Self::new(context, client, Box::new(tables::Tables::new(client)), root)
    }

    pub(crate) fn queues(context: Arc<Context>, client: &Client, root: Ino) -> Self {
        Self::new(context, client, Box::new(queues::Queues::new(client)), root)
    }

    fn new(context: Arc<Context>, client: &Client, store: Box<dyn Store>, root: Ino) -> Self {
        let state =
            State { nodes: Nodes::new(root), handles: BTreeMap::new(), listings: BTreeMap::new(), last_handle: 0 };
        Self { started: context.now(), context, client: client.clone(), store, state: Mutex::new(state) }
    }

    fn with_node<T>(&self, ino: Ino, act: impl FnOnce(&mut Node) -> T) -> Result<T> {
        self.state.lock().nodes.get(ino).map(act)
    }

    /// None once it has been removed through this mount.
    fn path(&self, ino: Ino) -> Result<Option<Path>> {
        self.with_node(ino, |node| node.path.clone())
    }

    fn child(&self, parent: Ino, name: &Bytes) -> Result<Path> {
        if name.len() > MAX_NAME_BYTES {
            return Err(Errno::NAMETOOLONG);
        }
        let name = str::from_utf8(name).map_err(|_| Errno::INVAL)?;
        Ok(self.path(parent)?.ok_or(Errno::NOENT)?.iter().cloned().chain([name.into()]).collect())
    }

    /// Whether the path is that of a temporary file, or of a row that is not committed yet.
    fn is_only_here(&self, path: &[String]) -> bool {
        self.state.lock().nodes.at(path).is_some_and(|(_, node)| node.is_new || node.content.is_some())
    }

    fn stat(&self, ino: Ino, node: &Node) -> Attributes {
        let Found { is_directory, size, status, changed } = node.found;
        let (status, changed) = (changed_status(status, node.deferred), changed.unwrap_or(self.started));
        let (file_type, usual) = if is_directory { (mode::DIRECTORY, 0o755) } else { (mode::REGULAR, 0o644) };
        let modified = status.modified.unwrap_or(changed);
        Attributes {
            ino,
            mode: file_type | status.mode.unwrap_or(usual) & mode::PERMISSIONS,
            // For a directory, one link tells `find` that the number of subdirectories is not known.
            links: node.path.is_some().into(),
            uid: status.uid.unwrap_or(self.context.owner.0),
            gid: status.gid.unwrap_or(self.context.owner.1),
            size,
            stored: size,
            device: 0,
            accessed: modified,
            modified,
            changed,
            fleeting: false,
        }
    }

    /// Counts a lookup of `path`. With `found`, that is what the stamp has there now.
    fn tell(&self, parent: Ino, path: Path, found: Option<Found>) -> Attributes {
        let mut state = self.state.lock();
        let (ino, node) = state.nodes.look_up(parent, path);
        node.found = found.unwrap_or(node.found);
        let (attributes, excess) = (self.stat(ino, node), state.nodes.excess(self.context.bounds.rows));
        if !excess.is_empty() {
            let kernel = self.context.kernel.clone();
            tokio::spawn(async move { kernel.drop_names(excess).await });
        }
        attributes
    }

    fn new_status(&self, caller: Caller, new: &NewNode) -> FileStatus {
        let mode = Some(new.mode & !new.umask & mode::PERMISSIONS);
        FileStatus { mode, uid: Some(caller.uid), gid: Some(caller.gid), modified: None }
    }
}
