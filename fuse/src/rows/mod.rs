//! The trees `ACCOUNT/tables` and `ACCOUNT/queues`.
//!
//! A [`Store`] knows one of them by paths, and asks the stamp each time. [`Rows`] adds what the kernel
//! needs: inode numbers, handles, listings, and the temporary files through which programs save.

mod calls;
mod listing;
mod nodes;
mod queues;
mod store;
mod tables;
mod temporary;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use nodes::{Node, Nodes};
use parking_lot::Mutex;
use store::{File, Found, Path, Store};
use wasctl_proto::api::{FileStatus, FileTime};
use wasctl_proto::front::{Client, MAX_NAME_BYTES, mode};
use wasctl_rows::collection::changed_status;

use crate::tree::{Attributes, Caller, Context, Errno, Ino, NewNode, OpenMode, Opened, Result};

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
    handles: BTreeMap<u64, Arc<Handle>>,
    listings: BTreeMap<u64, listing::Listing>,
    last_handle: u64,
}

struct Handle {
    ino: Ino,
    mode: OpenMode,
    /// The client's count when it was opened. After a forced failover, what went through it may be gone.
    eras_passed: u64,
    /// None while it is that of a temporary file, whose node has the content.
    file: tokio::sync::Mutex<Option<Box<dyn File>>>,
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

    fn handle(&self, handle: u64) -> Result<Arc<Handle>> {
        self.state.lock().handles.get(&handle).cloned().ok_or(Errno::BADF)
    }

    fn is_of_this_era(&self, handle: &Handle) -> bool {
        handle.eras_passed == self.client.eras_passed()
    }

    fn handles_of(&self, ino: Ino) -> Vec<Arc<Handle>> {
        let state = &mut *self.state.lock();
        let numbers = state.nodes.get(ino).map(|node| &node.handles[..]).unwrap_or_default();
        numbers
            .iter()
            .filter_map(|number| state.handles.get(number).filter(|it| self.is_of_this_era(it)).cloned())
            .collect()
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

    /// Reads and writes pass the kernel's pages by, since each handle of a row has its own content.
    fn add_handle(&self, ino: Ino, mode: OpenMode, file: Option<Box<dyn File>>) -> Result<Opened> {
        let state = &mut *self.state.lock();
        state.last_handle += 1;
        state.nodes.get(ino)?.handles.push(state.last_handle);
        let handle = Handle { ino, mode, eras_passed: self.client.eras_passed(), file: file.into() };
        state.handles.insert(state.last_handle, handle.into());
        Ok(Opened { handle: state.last_handle, direct: true, keep_pages: false })
    }

    /// The handle's file. One that was opened as a temporary file gets it once that has been renamed into place.
    async fn file<'a>(&self, handle: &Handle, file: &'a mut Option<Box<dyn File>>) -> Result<&'a mut dyn File> {
        match file {
            _ if !self.is_of_this_era(handle) => Err(Errno::IO),
            Some(file) => Ok(file.as_mut()),
            None => {
                let path = self.path(handle.ino)?.ok_or(Errno::STALE)?;
                let mode = OpenMode { truncate: false, ..handle.mode };
                Ok(file.insert(self.store.open(&path, mode).await?.ok_or(Errno::STALE)?.0).as_mut())
            }
        }
    }

    /// Commits what the handle holds back. With `closer`, only if that process wrote it.
    async fn commit(&self, handle: &Handle, closer: Option<u64>) -> Result<()> {
        let mut file = handle.file.lock().await;
        let Some(file) = file.as_mut().filter(|_| handle.mode.writable) else { return Ok(()) };
        if !self.is_of_this_era(handle) {
            return Err(Errno::IO);
        }
        let place = self.with_node(handle.ino, |node| {
            node.path.clone().filter(|_| node.content.is_none()).zip(Some(node.deferred))
        });
        let Ok(Some((path, status))) = place else { return Ok(()) };
        let committed = file.commit(&path, status, closer).await;
        if committed == Ok(true) {
            self.with_node(handle.ino, |node| (node.is_new, node.deferred) = (false, FileStatus::default())).ok();
        }
        // The kernel's size is that of what was written, which may have been refused or laid out anew.
        self.context.kernel.drop_attributes(handle.ino);
        committed.map(drop)
    }
}
