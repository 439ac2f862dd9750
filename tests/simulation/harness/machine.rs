//! A machine with `home/files` mounted. It stands in for the kernel, with the kernel's caches: names
//! for as long as it may, and a file's pages until it is told otherwise.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::time::Instant;
use wasctl_fuse::tree::{
    Attributes, Caller, Context, Errno, Ino, InodeBounds, Kernel, Listed, Lock, NewAttributes, NewNode, OpenMode,
    Position, Result, Surplus, Tree, Write,
};
use wasctl_fuse::{FileSystem, Root};
use wasctl_proto::Address;
use wasctl_proto::api::{LockKind, Replacement};
use wasctl_proto::front::{Client, mode};

use super::stamp::Stamp;
use super::tap::Tap;

pub(crate) const READ: OpenMode =
    OpenMode { writable: false, execute: false, append: false, truncate: false, exclusive: false, clear_set_id: false };
pub(crate) const WRITE: OpenMode = OpenMode { writable: true, ..READ };
pub(crate) const TRUNCATE: OpenMode = OpenMode { truncate: true, ..WRITE };
pub(crate) const APPEND: OpenMode = OpenMode { append: true, ..WRITE };
pub(crate) const EXCLUSIVE: OpenMode = OpenMode { exclusive: true, ..WRITE };
const KERNEL_READ_BYTES: u32 = 128 << 10;
const KERNEL_WRITE_BYTES: usize = 1 << 20;

/// A process on the machine.
#[derive(Clone)]
pub(crate) struct Machine {
    pub(crate) address: Address,
    pub(crate) client: Client,
    pub(crate) tap: Arc<Tap>,
    pub(crate) tree: Arc<dyn Tree>,
    pub(crate) caller: Caller,
    pub(crate) file_system: Arc<FileSystem>,
    top: Ino,
    caches: Arc<Caches>,
}

#[derive(Default)]
struct Caches {
    names: Mutex<BTreeMap<(Ino, Bytes), (Attributes, Instant)>>,
    pages: Mutex<BTreeMap<Ino, Vec<u8>>>,
    /// Of each inode, the lookups and the open handles.
    counts: Mutex<BTreeMap<Ino, (u64, u64)>>,
    file_system: OnceLock<Weak<FileSystem>>,
}

#[async_trait]
impl Kernel for Caches {
    fn drop_attributes(&self, _: Ino) {}

    async fn drop_pages(&self, ino: Ino) {
        self.pages.lock().remove(&ino);
    }

    async fn drop_names(&self, names: Vec<Surplus>) {
        let Some(file_system) = self.file_system.get().and_then(Weak::upgrade) else { return };
        for Surplus { parent, name, ino, .. } in names {
            self.names.lock().remove(&(parent, name));
            for (_, (lookups, _)) in self.counts.lock().extract_if(ino..=ino, |_, (_, open)| *open == 0) {
                self.pages.lock().remove(&ino);
                file_system.tree(ino).unwrap().forget(ino, lookups);
            }
        }
    }

    async fn expire_names(&self, names: Vec<(Ino, Bytes)>) {
        self.names.lock().retain(|name, _| !names.contains(name));
    }

    fn is_in_group(&self, caller: Caller, gid: u32) -> bool {
        caller.gid == gid
    }
}

pub(crate) struct File {
    pub(crate) machine: Machine,
    pub(crate) ino: Ino,
    pub(crate) handle: u64,
    append: bool,
}

fn is_directory(attributes: &Attributes) -> bool {
    attributes.mode & mode::TYPE == mode::DIRECTORY
}

/// Tries once with the cache of names and, after `ESTALE`, once without.
macro_rules! twice {
    (|$fresh:ident| $call:expr) => {{
        let mut $fresh = false;
        loop {
            match async { $call }.await {
                Err(Errno::STALE) if !$fresh => $fresh = true,
                outcome => break outcome,
            }
        }
    }};
}

impl Machine {
    pub(crate) async fn mount(stamp: &Stamp, name: &str) -> Self {
        Self::mount_container(stamp, name, "files").await
    }

    pub(crate) async fn mount_container(stamp: &Stamp, name: &str, container: &str) -> Self {
        Self::mount_at(stamp, name, &Root::Container("home".into(), container.into()), InodeBounds::default()).await
    }

    /// A machine whose paths start at `home/tables`.
    pub(crate) async fn mount_tables(stamp: &Stamp, name: &str) -> Self {
        Self::mount_tree(stamp, name, "tables", InodeBounds::default()).await
    }

    /// A machine whose paths start at one of the account's trees.
    pub(crate) async fn mount_tree(stamp: &Stamp, name: &str, tree: &str, bounds: InodeBounds) -> Self {
        let machine = Self::mount_at(stamp, name, &Root::Account("home".into()), bounds).await;
        let top = machine.stat(tree).await.unwrap().ino;
        Self { top, tree: machine.file_system.tree(top).unwrap(), ..machine }
    }

    async fn mount_at(stamp: &Stamp, name: &str, root: &Root, bounds: InodeBounds) -> Self {
        Self::mount_with(stamp, name, stamp.key("home").await, root, bounds).await
    }

    pub(crate) async fn mount_with(
        stamp: &Stamp,
        name: &str,
        key: wasctl_proto::Credential,
        root: &Root,
        bounds: InodeBounds,
    ) -> Self {
        let (address, caches) = (Address::new(name), Arc::<Caches>::default());
        let (client, tap) = stamp.connect(name, key);
        let context = Context::new(stamp.world.clock(&address), caches.clone(), (0, 0), bounds);
        let held = client.clone();
        let keyring = Arc::new(move || Ok([("home".to_owned(), held.clone())].into()));
        let file_system = Arc::new(FileSystem::new(context, keyring, root).await.unwrap());
        caches.file_system.set(Arc::downgrade(&file_system)).unwrap();
        let tree = file_system.tree(file_system.root()).unwrap();
        Self {
            address,
            client,
            tap,
            tree,
            caller: Caller { uid: 0, gid: 0, pid: 1 },
            top: file_system.root(),
            file_system,
            caches,
        }
    }

    pub(crate) fn process(&self, pid: u32) -> Self {
        Self { caller: Caller { pid, ..self.caller }, ..self.clone() }
    }

    /// A path can lead out of `tree`, into a snapshot.
    fn tree_of(&self, ino: Ino) -> Arc<dyn Tree> {
        self.file_system.tree(ino).unwrap()
    }

    fn remember(&self, parent: Ino, name: Bytes, attributes: Attributes) -> Attributes {
        self.caches.counts.lock().entry(attributes.ino).or_default().0 += 1;
        let mut names = self.caches.names.lock();
        names.retain(|_, (other, _)| !is_directory(other) || other.ino != attributes.ino);
        names.insert((parent, name), (attributes, Instant::now() + attributes.fresh_for()));
        attributes
    }

    /// How many inodes the kernel has not forgotten.
    pub(crate) fn inodes(&self) -> usize {
        self.caches.counts.lock().len()
    }

    /// As under memory pressure.
    pub(crate) fn drop_caches(&self) {
        self.caches.names.lock().clear();
        for (ino, (lookups, _)) in self.caches.counts.lock().extract_if(.., |_, (_, open)| *open == 0) {
            self.caches.pages.lock().remove(&ino);
            self.tree_of(ino).forget(ino, lookups);
        }
    }

    /// A cached name is used only if it is of the wanted sort, since the kernel answers for the others itself.
    async fn child(&self, parent: Ino, name: &Bytes, directory: Option<bool>, fresh: bool) -> Result<Attributes> {
        let cached = self.caches.names.lock().get(&(parent, name.clone())).copied();
        if let Some((attributes, until)) = cached
            && !fresh
            && Instant::now() < until
            && Some(is_directory(&attributes)) == directory
        {
            return Ok(attributes);
        }
        self.caches.names.lock().remove(&(parent, name.clone()));
        Ok(self.remember(parent, name.clone(), self.tree_of(parent).lookup(self.caller, parent, name.clone()).await?))
    }

    /// The directory that holds the path's last name, and that name.
    async fn place(&self, path: &str, fresh: bool) -> Result<(Ino, Bytes)> {
        let mut names: Vec<Bytes> = path.split('/').map(|name| name.to_owned().into()).collect();
        let (last, mut directory) = (names.pop().unwrap(), self.top);
        for name in names {
            match self.child(directory, &name, Some(true), fresh).await? {
                found if is_directory(&found) => directory = found.ino,
                // The directory that this was found in may itself be stale.
                _ if !fresh => return Err(Errno::STALE),
                _ => return Err(Errno::NOTDIR),
            }
        }
        Ok((directory, last))
    }

    async fn find(&self, path: &str, directory: Option<bool>, fresh: bool) -> Result<Attributes> {
        if path.is_empty() {
            return self.tree.attributes(self.top).await;
        }
        let (parent, name) = self.place(path, fresh).await?;
        match self.child(parent, &name, directory, fresh).await? {
            found if directory.is_none_or(|wanted| wanted == is_directory(&found)) => Ok(found),
            _ if !fresh => Err(Errno::STALE),
            found => Err(if is_directory(&found) { Errno::ISDIR } else { Errno::NOTDIR }),
        }
    }

    /// As it is once the kernel's caches have run out.
    pub(crate) async fn stat(&self, path: &str) -> Result<Attributes> {
        twice!(|_again| self.find(path, None, true).await)
    }

    pub(crate) async fn open(&self, path: &str, mode: OpenMode) -> Result<File> {
        twice!(|fresh| self.open_inode(self.find(path, Some(false), fresh).await?.ino, mode).await)
    }

    async fn open_inode(&self, ino: Ino, mode: OpenMode) -> Result<File> {
        let opened = self.tree_of(ino).open(self.caller, ino, mode).await?;
        Ok(self.opened(ino, opened.handle, opened.keep_pages && !mode.truncate, mode))
    }

    fn opened(&self, ino: Ino, handle: u64, keep_pages: bool, mode: OpenMode) -> File {
        if !keep_pages {
            self.caches.pages.lock().remove(&ino);
        }
        self.caches.counts.lock().entry(ino).or_default().1 += 1;
        File { machine: self.clone(), ino, handle, append: mode.append }
    }

    /// With `O_CREAT`.
    pub(crate) async fn create(&self, path: &str, mode: OpenMode) -> Result<File> {
        twice!(|fresh| {
            let (parent, name) = self.place(path, fresh).await?;
            match self.child(parent, &name, Some(false), fresh || mode.exclusive).await {
                Ok(_) if mode.exclusive => Err(if fresh { Errno::EXIST } else { Errno::STALE }),
                Ok(found) if is_directory(&found) => Err(if fresh { Errno::ISDIR } else { Errno::STALE }),
                Ok(found) => self.open_inode(found.ino, mode).await,
                Err(Errno::NOENT) => {
                    let new = NewNode { mode: mode::REGULAR | 0o666, umask: 0o022, ..NewNode::default() };
                    let (attributes, opened) =
                        self.tree.create(self.caller, parent, Some(name.clone()), new, mode).await?;
                    Ok(self.opened(self.remember(parent, name, attributes).ino, opened.handle, opened.keep_pages, mode))
                }
                Err(errno) => Err(errno),
            }
        })
    }

    pub(crate) async fn mkdir(&self, path: &str) -> Result<()> {
        twice!(|fresh| {
            let (parent, name) = self.place(path, fresh).await?;
            let new = NewNode { mode: mode::DIRECTORY | 0o777, umask: 0o022, ..NewNode::default() };
            self.remember(parent, name.clone(), self.tree.make(self.caller, parent, name, new).await?);
            Ok(())
        })
    }

    pub(crate) async fn link(&self, from: &str, to: &str) -> Result<()> {
        twice!(|fresh| {
            let (ino, (parent, name)) = (self.find(from, Some(false), fresh).await?.ino, self.place(to, fresh).await?);
            self.remember(parent, name.clone(), self.tree.link(self.caller, ino, parent, name).await?);
            Ok(())
        })
    }

    pub(crate) async fn remove(&self, path: &str, is_directory: bool) -> Result<()> {
        twice!(|fresh| {
            let (parent, name) = self.place(path, fresh).await?;
            self.child(parent, &name, None, true).await?;
            self.tree.remove(self.caller, parent, name.clone(), is_directory).await?;
            self.caches.names.lock().remove(&(parent, name));
            Ok(())
        })
    }

    pub(crate) async fn rename(&self, from: &str, to: &str, replacement: Replacement) -> Result<()> {
        twice!(|fresh| {
            let (from, to) = (self.place(from, fresh).await?, self.place(to, fresh).await?);
            let moved = self.child(from.0, &from.1, None, true).await?;
            let target = self.child(to.0, &to.1, None, true).await;
            if let Err(Errno::STALE) = target {
                return Err(Errno::STALE);
            }
            self.tree.rename(self.caller, from.clone(), to.clone(), replacement).await?;
            if target.is_ok_and(|target| target.ino == moved.ino) {
                return Ok(());
            }
            let mut names = self.caches.names.lock();
            let (moved, target) = (names.remove(&from), names.remove(&to));
            names.extend(moved.map(|moved| (to, moved)));
            names.extend(target.filter(|_| replacement == Replacement::Exchange).map(|target| (from, target)));
            Ok(())
        })
    }

    /// Of a file that is not a directory.
    pub(crate) async fn set(&self, path: &str, new: NewAttributes) -> Result<Attributes> {
        twice!(|fresh| {
            let ino = self.find(path, Some(false), fresh).await?.ino;
            let set = self.tree.set_attributes(self.caller, ino, None, new).await?;
            if let (Some(size), Some(pages)) = (new.size, self.caches.pages.lock().get_mut(&ino)) {
                pages.resize(size as usize, 0);
            }
            Ok(set)
        })
    }

    pub(crate) async fn open_directory(&self, path: &str) -> Result<Position> {
        twice!(|fresh| {
            let ino = self.find(path, Some(true), fresh).await?.ino;
            Ok(Position { ino, handle: self.tree_of(ino).open_directory(self.caller, ino).await?, offset: 0 })
        })
    }

    /// Up to `most` names, with "." and "..".
    pub(crate) async fn read_directory(
        &self,
        at: &mut Position,
        most: usize,
        with_attributes: bool,
    ) -> Result<Vec<String>> {
        let (start, mut names) = (*at, Vec::new());
        let mut take = |entry: Listed<'_>| {
            let fits = names.len() < most;
            if fits {
                names.push(String::from_utf8(entry.name.into()).unwrap());
                entry.attributes.map(|attributes| self.remember(at.ino, entry.name.to_owned().into(), attributes));
                at.offset = entry.next;
            }
            fits
        };
        self.tree_of(at.ino).list(start, with_attributes, &mut take).await?;
        Ok(names)
    }

    /// Sorted, and without "." and "..".
    pub(crate) async fn list(&self, path: &str) -> Result<Vec<String>> {
        let (mut at, mut names) = (self.open_directory(path).await?, Vec::new());
        loop {
            let batch = self.read_directory(&mut at, 25, names.is_empty()).await?;
            if batch.is_empty() {
                self.tree_of(at.ino).release_directory(at.ino, at.handle);
                assert_eq!(names.drain(..2).collect::<Vec<_>>(), [".", ".."]);
                names.sort();
                return Ok(names);
            }
            names.extend(batch);
        }
    }

    pub(crate) async fn put(&self, path: &str, data: &[u8]) -> Result<()> {
        let file = self.create(path, TRUNCATE).await?;
        file.write(0, data).await?;
        file.close().await
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Vec<u8>> {
        let file = self.open(path, READ).await?;
        let data = file.read().await;
        file.close().await.and(data)
    }
}

impl File {
    pub(crate) fn at(&self, offset: u64) -> Position {
        Position { ino: self.ino, handle: self.handle, offset }
    }

    pub(crate) async fn stat(&self) -> Result<Attributes> {
        self.machine.tree.attributes(self.ino).await
    }

    /// All of it, from the kernel's pages if it has them.
    pub(crate) async fn read(&self) -> Result<Vec<u8>> {
        if let Some(pages) = self.machine.caches.pages.lock().get(&self.ino) {
            return Ok(pages.clone());
        }
        let mut data = Vec::new();
        loop {
            let part = self.machine.tree_of(self.ino).read(self.at(data.len() as u64), KERNEL_READ_BYTES).await?;
            data.extend_from_slice(&part);
            if part.len() < KERNEL_READ_BYTES as usize {
                self.machine.caches.pages.lock().insert(self.ino, data.clone());
                return Ok(data);
            }
        }
    }

    /// For the calls after which the kernel drops pages by itself.
    pub(crate) fn drop_pages(&self) {
        self.machine.caches.pages.lock().remove(&self.ino);
    }

    pub(crate) async fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        for (offset, part) in (offset..).step_by(KERNEL_WRITE_BYTES).zip(data.chunks(KERNEL_WRITE_BYTES)) {
            let write = Write { offset, data: Bytes::copy_from_slice(part), append: self.append, ..Write::default() };
            self.machine.tree.write(self.ino, self.handle, write).await?;
        }
        if self.append {
            self.drop_pages();
        } else if let Some(pages) = self.machine.caches.pages.lock().get_mut(&self.ino) {
            overwrite(pages, offset as usize, data);
        }
        Ok(())
    }

    pub(crate) async fn sync(&self) -> Result<()> {
        self.machine.tree.sync(self.ino, self.handle).await
    }

    /// An `fcntl` lock on the whole file.
    pub(crate) fn whole(&self, kind: LockKind) -> Lock {
        let pid = self.machine.caller.pid;
        Lock { owner: pid.into(), flock: false, kind, first: 0, last: i64::MAX as u64, pid }
    }

    pub(crate) async fn try_lock(&self, lock: Lock) -> Result<()> {
        self.machine.tree.set_lock(self.ino, self.handle, lock, None).await
    }

    pub(crate) async fn lock(&self, kind: LockKind) -> Result<()> {
        self.machine.tree.set_lock(self.ino, self.handle, self.whole(kind), Some(Default::default())).await
    }

    pub(crate) async fn close(self) -> Result<()> {
        let flushed = self.machine.tree_of(self.ino).flush(self.ino, self.handle, self.machine.caller.pid.into()).await;
        self.machine.tree_of(self.ino).release(self.ino, self.handle).await;
        self.machine.caches.counts.lock().entry(self.ino).or_default().1 -= 1;
        flushed
    }
}

pub(crate) fn overwrite(content: &mut Vec<u8>, offset: usize, data: &[u8]) {
    if !data.is_empty() {
        content.resize(content.len().max(offset + data.len()), 0);
        content[offset..][..data.len()].copy_from_slice(data);
    }
}
