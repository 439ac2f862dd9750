//! The steps that give and take names: create, link, remove and rename.
//!
//! They work on `entries`, which keeps each name as a mount sees it and, by way of `spelling`, as a key does. `places`
//! leads back from an inode to its key, and `hidden` has the names that no mount shows.

pub(super) mod entries;
pub(super) mod hidden;
pub(super) mod places;
mod spelling;

use bytes::Bytes;
use wasctl_partition::Transaction;
use wasctl_proto::api::{
    CreateStep, DirectoryEntry, DirectoryId, FileTime, Inode, InodeId, LinkStep, Removal, RemoveStep, RenameStep,
    Replacement,
};
use wasctl_proto::front::mode;
use wasctl_proto::{Error, ErrorKind, Result, Timestamp};

use self::spelling::RESERVED;
use crate::AccountId;
use crate::files::acl;
use crate::files::node::{Life, Node};
use crate::files::tree::{Tree, quoted};
use crate::files::versions::guards::Naming;
use crate::files::versions::history::{Edition, Stage};

const MAX_TARGET_BYTES: usize = 4095;
const MAX_DEPTH: usize = 4096;

pub(crate) async fn create_top(tx: &mut Transaction, account: AccountId, now: Timestamp) -> Result<()> {
    let mut tree = Tree::new(tx, account);
    tree.save(blank_node(DirectoryId::TOP.inode(), mode::DIRECTORY | 0o755, now.into()));
    tree.finish().await.map(drop)
}

pub(crate) async fn has_containers(tx: &mut Transaction, account: AccountId) -> Result<bool> {
    Tree::new(tx, account).has_entries(DirectoryId::TOP).await
}

/// Leaves all of the account's files to the reaper. No lease is recalled: the account's key stops working.
pub(crate) async fn remove_top(tx: &mut Transaction, account: AccountId) -> Result<()> {
    let mut tree = Tree::new(tx, account);
    tree.part_with_account().await?;
    tree.drop_link(DirectoryId::TOP.inode(), Life::Doomed).await?;
    tree.finish().await.map(drop)
}

fn blank_node(id: InodeId, mode: u32, now: FileTime) -> Node {
    let links = if id.is_directory() { 2 } else { 1 };
    Node::new(Inode { id, mode, links, accessed: now, modified: now, changed: now, ..Inode::default() })
}

/// A container, and each directory right in it, starts an area that the directories below share.
fn new_directory(parent: DirectoryId, number: u64) -> DirectoryId {
    match parent {
        DirectoryId::TOP => DirectoryId::of_container(number),
        _ if parent.is_container() => DirectoryId { area: number, number, ..parent },
        _ => DirectoryId { number, ..parent },
    }
}

impl Tree<'_> {
    pub(crate) async fn create(&mut self, parent: InodeId, create: CreateStep, number: u64) -> Result<InodeId> {
        check_creation(&create)?;
        if create.policy.is_some() && parent.home != DirectoryId::TOP {
            return Err(ErrorKind::Invalid.because("only a container has a policy"));
        }
        let directory = self.directory(parent).await?.inode;
        let is_directory = create.mode & mode::TYPE == mode::DIRECTORY;
        if let Some(name) = &create.name
            && self.entry(parent.home, name).await?.is_some()
        {
            return Err(exists(name));
        }
        let name = create.name.clone();
        check_place(parent.home, name.as_deref().unwrap_or_default(), is_directory)?;
        let naming = Naming::Created { as_mkstemp: create.scratch() && create.mode & mode::PERMISSIONS == 0o600 };
        let mut node = self.new_node(&directory, create, number)?;
        if name.is_none() {
            node.inode.links = 0;
            self.set_life(&mut node, Life::Unnamed).await?;
        }
        let inode = node.inode.clone();
        self.save(node);
        if let Some(name) = name {
            let place = self.add_entry(parent.home, &name, &inode).await?;
            self.named(inode.id, place, naming).await?;
            self.touch(parent.home, is_directory.into()).await?;
        }
        Ok(inode.id)
    }

    /// An inode with what it inherits from its directory. The caller names and saves it.
    pub(crate) fn new_node(&mut self, directory: &Inode, create: CreateStep, number: u64) -> Result<Node> {
        let (parent, is_directory) = (directory.id, create.mode & mode::TYPE == mode::DIRECTORY);
        let home = if is_directory { new_directory(parent.home, number) } else { parent.home };
        let mut node = blank_node(InodeId { home, number }, create.mode & (mode::TYPE | mode::PERMISSIONS), self.now);
        node.edition = Edition::new(self.tx.timestamp());
        let inode = &mut node.inode;
        (inode.uid, inode.gid, inode.device) = (create.uid, create.gid, create.device);
        inode.size = create.target.as_ref().map_or(0, |target| target.len() as u64);
        inode.parent = is_directory.then_some(parent.home);
        (inode.target, inode.policy) = (create.target, create.policy);
        if directory.mode & mode::SET_GROUP != 0 {
            inode.gid = directory.gid;
            inode.mode |= if is_directory { mode::SET_GROUP } else { 0 };
        }
        if inode.file_type() != mode::SYMLINK {
            acl::inherit(directory, inode, create.umask)?;
        }
        Ok(node)
    }

    pub(crate) async fn link(&mut self, id: InodeId, link: LinkStep) -> Result<()> {
        self.directory(link.directory.inode()).await?;
        if id.is_directory() {
            return Err(ErrorKind::NotPermitted.because("a directory has only one name"));
        }
        check_container(id.home, link.directory)?;
        let old = self.entry(link.directory, &link.name).await?;
        check_place(link.directory, &link.name, false)?;
        match old {
            Some(_) if !link.replace => return Err(exists(&link.name)),
            Some(old) if old.inode == id => return Ok(()),
            Some(old) => self.unlink(link.directory, &old, Removal::File).await?,
            None => {}
        }
        let mut node = self.node(id).await?;
        Self::require_current(&node).map_err(|refusal| ErrorKind::NotFound.because(refusal))?;
        let naming = if node.life == Life::Named { Naming::Linked } else { Naming::Published };
        match node.life {
            Life::Named => {}
            Life::Unnamed => self.set_life(&mut node, Life::Named).await?,
            Life::Unlinked | Life::Doomed | Life::Draft { .. } => {
                return Err(ErrorKind::NotFound.because("the file has been removed"));
            }
        }
        node.inode.links =
            node.inode.links.checked_add(1).ok_or_else(|| ErrorKind::TooLarge.because("too many links"))?;
        node.inode.changed = self.now;
        let place = self.add_entry(link.directory, &link.name, &node.inode).await?;
        self.save(node);
        self.named(id, place, naming).await?;
        self.touch(link.directory, 0).await
    }

    pub(crate) async fn remove(&mut self, parent: InodeId, remove: RemoveStep) -> Result<()> {
        self.directory(parent).await?;
        let entry = self.entry(parent.home, &remove.name).await?.ok_or_else(|| absent(&remove.name))?;
        let removal = Removal::try_from(remove.removal).map_err(|error| ErrorKind::Unsupported.because(error))?;
        self.unlink(parent.home, &entry, removal).await
    }

    pub(crate) async fn rename(&mut self, parent: InodeId, rename: RenameStep) -> Result<()> {
        let (from, to) = (parent.home, rename.to);
        self.directory(parent).await?;
        self.directory(to.inode()).await?;
        check_container(from, to)?;
        let moved = self.entry(from, &rename.name).await?.ok_or_else(|| absent(&rename.name))?;
        let target = self.entry(to, &rename.to_name).await?;
        let replacement =
            Replacement::try_from(rename.replacement).map_err(|error| ErrorKind::Unsupported.because(error))?;
        self.check_no_loop(moved.inode, from, to).await?;
        match (target, replacement) {
            (Some(_), Replacement::Refuse) => Err(exists(&rename.to_name)),
            (None, Replacement::Exchange) => Err(absent(&rename.to_name)),
            (Some(target), _) if target.inode == moved.inode => Ok(()),
            (Some(target), Replacement::Exchange) => {
                self.check_no_loop(target.inode, to, from).await?;
                self.before_leaving(from, &moved, true).await?;
                self.before_leaving(to, &target, true).await?;
                self.remove_entry(from, &moved).await?;
                self.remove_entry(to, &target).await?;
                self.settle(moved.inode, from, to, &rename.to_name).await?;
                self.settle(target.inode, to, from, &rename.name).await
            }
            (target, _) => {
                if let Some(target) = target {
                    let removal = if moved.inode.is_directory() { Removal::EmptyDirectory } else { Removal::File };
                    self.unlink(to, &target, removal).await?;
                }
                self.before_leaving(from, &moved, true).await?;
                self.remove_entry(from, &moved).await?;
                self.settle(moved.inode, from, to, &rename.to_name).await
            }
        }
    }

    /// Enters an inode in `to`, whose entry in `from` has been removed.
    async fn settle(&mut self, id: InodeId, from: DirectoryId, to: DirectoryId, name: &Bytes) -> Result<()> {
        check_place(to, name, id.is_directory())?;
        let mut node = self.node(id).await?;
        self.respect_lease(&mut node)?;
        node.inode.changed = self.now;
        node.implicit = None;
        node.inode.parent = id.is_directory().then_some(to);
        let place = self.add_entry(to, name, &node.inode).await?;
        self.save(node);
        self.named(id, place, Naming::Moved).await?;
        let subdirectories = i32::from(id.is_directory());
        self.touch(from, -subdirectories).await?;
        self.touch(to, subdirectories).await
    }

    /// The ancestors are read in this transaction, so two moves that would together make a loop conflict.
    async fn check_no_loop(&mut self, moved: InodeId, from: DirectoryId, to: DirectoryId) -> Result<()> {
        if !moved.is_directory() {
            return Ok(());
        }
        let mut ancestor = Some(to);
        for _ in 0..MAX_DEPTH {
            match ancestor {
                Some(directory) if directory == moved.home => {
                    return Err(ErrorKind::Invalid.because("a directory cannot move into itself"));
                }
                Some(directory) if directory != from && directory != DirectoryId::TOP => {
                    ancestor = self.node(directory.inode()).await?.inode.parent;
                }
                _ => return Ok(()),
            }
        }
        Err(ErrorKind::NameTooLong.because(format_args!("a directory cannot move more than {MAX_DEPTH} levels deep")))
    }

    pub(crate) async fn unlink(
        &mut self,
        directory: DirectoryId,
        entry: &DirectoryEntry,
        removal: Removal,
    ) -> Result<()> {
        let refuse = |kind: ErrorKind, why| Err(kind.because(format_args!("{} {why}", quoted(&entry.name()))));
        match (removal, entry.inode.is_directory()) {
            (Removal::File, true) => return refuse(ErrorKind::IsDirectory, "is a directory"),
            (Removal::EmptyDirectory | Removal::Tree, false) => {
                return refuse(ErrorKind::NotDirectory, "is no directory");
            }
            (Removal::EmptyDirectory, true) if self.has_entries(entry.inode.home).await? => {
                return refuse(ErrorKind::NotEmpty, "is not empty");
            }
            (Removal::EmptyDirectory, true)
                if directory == DirectoryId::TOP && self.has_snapshots(entry.inode.home).await? =>
            {
                return refuse(ErrorKind::NotEmpty, "still has snapshots of blobs");
            }
            (Removal::EmptyDirectory, true)
                if directory == DirectoryId::TOP && self.has_history(entry.inode.home).await? =>
            {
                return refuse(ErrorKind::NotEmpty, "still has earlier versions of blobs");
            }
            _ => {}
        }
        if !self.by_key {
            self.before_leaving(directory, entry, false).await?;
        }
        if directory == DirectoryId::TOP {
            Box::pin(self.part_with_container(entry)).await?;
        }
        let mut node = self.node(entry.inode).await?;
        let is_kept = node.edition.stage == Stage::Past;
        self.respect_lease(&mut node)?;
        self.save(node);
        self.remove_entry(directory, entry).await?;
        if !is_kept {
            self.drop_link(entry.inode, Life::Unlinked).await?;
        }
        self.touch(directory, -i32::from(entry.inode.is_directory())).await
    }

    /// Counts one name less. If that was the last, the inode's life becomes `then`.
    pub(crate) async fn drop_link(&mut self, id: InodeId, then: Life) -> Result<()> {
        let mut node = self.node(id).await?;
        node.inode.links = if id.is_directory() { 0 } else { node.inode.links.saturating_sub(1) };
        node.inode.changed = self.now;
        if node.inode.links == 0 {
            self.set_life(&mut node, then).await?;
        }
        self.save(node);
        Ok(())
    }

    /// Removes `directory` and those above it, for as long as they are implicit and empty.
    pub(crate) async fn prune(&mut self, mut directory: DirectoryId) -> Result<()> {
        loop {
            let node = self.node(directory.inode()).await?;
            let (Some(parent), Some(name)) = (node.inode.parent, node.implicit) else { return Ok(()) };
            let Some(entry) = self.entry(parent, &name).await? else { return Ok(()) };
            if self.has_entries(directory).await? {
                return Ok(());
            }
            self.remove_entry(parent, &entry).await?;
            self.drop_link(entry.inode, Life::Unlinked).await?;
            self.touch(parent, -1).await?;
            directory = parent;
        }
    }

    pub(crate) async fn has_entries(&mut self, directory: DirectoryId) -> Result<bool> {
        Ok(!self.entries(directory, b"", 1).await?.0.is_empty())
    }

    /// Notes in a directory's inode that its entries changed.
    pub(crate) async fn touch(&mut self, directory: DirectoryId, subdirectories: i32) -> Result<()> {
        let mut node = self.node(directory.inode()).await?;
        node.inode.links = node.inode.links.saturating_add_signed(subdirectories);
        (node.inode.modified, node.inode.changed) = (self.now, self.now);
        if !self.by_key {
            node.implicit = None;
        }
        self.save(node);
        Ok(())
    }
}

fn check_creation(create: &CreateStep) -> Result<()> {
    let fits = match create.mode & mode::TYPE {
        mode::REGULAR => create.target.is_none(),
        mode::SYMLINK => create.name.is_some() && create.target.as_ref().is_some_and(|target| !target.is_empty()),
        mode::DIRECTORY | mode::FIFO | mode::SOCKET | mode::BLOCK_DEVICE | mode::CHARACTER_DEVICE => {
            create.name.is_some() && create.target.is_none()
        }
        _ => false,
    };
    if !fits {
        return Err(ErrorKind::Invalid.because("the type of the new file does not go with its name or its target"));
    }
    if create.target.as_ref().is_some_and(|target| target.len() > MAX_TARGET_BYTES) {
        return Err(ErrorKind::NameTooLong.because(format_args!("a link holds at most {MAX_TARGET_BYTES} bytes")));
    }
    Ok(())
}

/// Whether `directory` may get an entry of this name and sort.
fn check_place(directory: DirectoryId, name: &[u8], is_directory: bool) -> Result<()> {
    if directory != DirectoryId::TOP {
        if directory.is_container() && name == RESERVED.as_bytes() {
            return Err(ErrorKind::NotPermitted.because(format_args!("the name {} is reserved", quoted(name))));
        }
        return Ok(());
    }
    if !is_directory {
        return Err(ErrorKind::NotPermitted.because("a file has to be in a container"));
    }
    check_container_name(name)
}

pub(crate) fn check_container_name(name: &[u8]) -> Result<()> {
    let is_word = |word: &[u8]| !word.is_empty() && word.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    if (3..=63).contains(&name.len()) && name.split(|&byte| byte == b'-').all(is_word) {
        return Ok(());
    }
    let rule = "use 3 to 63 lower-case letters and digits, with single hyphens between them";
    Err(ErrorKind::Invalid.because(format_args!("{} cannot name a container: {rule}", quoted(name))))
}

pub(crate) fn check_container(one: DirectoryId, other: DirectoryId) -> Result<()> {
    if one.container == other.container {
        return Ok(());
    }
    Err(ErrorKind::CrossContainer.because("the two are in different containers; copy the file instead"))
}

fn exists(name: &[u8]) -> Error {
    ErrorKind::Exists.because(format_args!("{} exists already", quoted(name)))
}

fn absent(name: &[u8]) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no {}", quoted(name)))
}
