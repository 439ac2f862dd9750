//! The top of a mount: the accounts, and the trees of each.
//!
//! ```text
//! Ino = 0: 1 bit, the account's slot: 9 bits, the tree: 2 bits, the tree's own: 52 bits
//! ```
//!
//! Tree zero is the account's own directory, and after that its snapshots.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::join_all;
use parking_lot::RwLock;
use sha2::{Digest, Sha256};
use wasctl_proto::ErrorKind;
use wasctl_proto::api::{FileTime, GetSpace, Hello, Space};
use wasctl_proto::front::{Client, mode};

use crate::blobs::{Blobs, Snapshots};
use crate::rows::Rows;
use crate::tree::{
    Attributes, Caller, Content, Context, DOTS, Errno, Files, Ino, LOCAL_BITS, Listed, Listings, Locks, Names,
    Position, Result, Sink, Status, Tree, errno, list_dots,
};

const SLOT_SHIFT: u32 = LOCAL_BITS + 2;
const SLOTS: u64 = 511;
/// The directory of all accounts, in slot zero.
const ACCOUNTS: Ino = 2;
const TREES: [&str; 3] = ["blobs", "tables", "queues"];

/// Gives a client for each account whose key the user holds now: the same one for as long as the key is the same.
pub type Keyring = Arc<dyn Fn() -> wasctl_proto::Result<BTreeMap<String, Client>> + Send + Sync>;

/// Where a mount starts.
#[derive(Clone, Debug)]
pub enum Root {
    Accounts,
    Account(String),
    Container(String, String),
}

/// A whole mount, apart from the kernel.
pub struct FileSystem {
    accounts: Arc<Accounts>,
    root: Ino,
}

impl FileSystem {
    /// Fails unless the root is there, and its key is right.
    pub async fn new(context: Arc<Context>, keyring: Keyring, root: &Root) -> wasctl_proto::Result<Self> {
        let accounts = Arc::new(Accounts { started: context.now(), context, keyring, slots: RwLock::default() });
        let held = accounts.refresh()?;
        let find = |name: &str| {
            let missing = || ErrorKind::NotFound.because(format_args!("you hold no key of an account {name:?}"));
            held.iter().find(|account| account.name == name).ok_or_else(missing)
        };
        let root = match root {
            Root::Accounts => ACCOUNTS,
            Root::Account(name) => {
                let account = find(name)?;
                account.client.call(Hello {}).await?;
                account.ino
            }
            Root::Container(name, container) => {
                let account = find(name)?;
                account.blobs.pin(&account.client.container(container).await?)
            }
        };
        Ok(Self { accounts, root })
    }

    pub fn root(&self) -> Ino {
        self.root
    }

    pub fn tree(&self, ino: Ino) -> Result<Arc<dyn Tree>> {
        Ok(self.accounts.subtree(ino)?.unwrap_or_else(|| self.accounts.clone()))
    }

    /// The tree of two inodes that one call names.
    pub(crate) fn common_tree(&self, one: Ino, other: Ino) -> Result<Arc<dyn Tree>> {
        if one >> LOCAL_BITS == other >> LOCAL_BITS { self.tree(one) } else { Err(Errno::XDEV) }
    }

    /// The tree that copies from one open file into another. An account's blobs can do so from its snapshots.
    pub fn copying_tree(&self, from: Ino, to: Ino) -> Result<Arc<dyn Tree>> {
        let is_snapshot = from >> LOCAL_BITS & 3 == 0;
        self.common_tree(to, if is_snapshot { tree_root(from, 0) } else { from })
    }

    /// The space of the stamp that holds `ino`; above the accounts, that of the first.
    pub async fn space(&self, ino: Ino) -> Result<Space> {
        let client = {
            let slots = self.accounts.slots.read();
            slots.get(&(ino >> SLOT_SHIFT)).or_else(|| slots.values().next()).map(|account| account.client.clone())
        };
        match client {
            Some(client) => client.call(GetSpace {}).await.map_err(errno),
            None => Ok(Space::default()),
        }
    }

    /// Commits all that is buffered, and gives up locks and open files.
    pub async fn shut_down(&self) -> Result<()> {
        let accounts: Vec<_> = self.accounts.slots.read().values().cloned().collect();
        let trees = accounts.iter().flat_map(|account| &account.trees);
        join_all(trees.map(|tree| tree.shut_down())).await.into_iter().collect()
    }
}

/// The tree of the directory of all accounts, and of each account's own.
struct Accounts {
    context: Arc<Context>,
    keyring: Keyring,
    started: FileTime,
    slots: RwLock<BTreeMap<u64, Arc<Account>>>,
}

struct Account {
    name: String,
    client: Client,
    ino: Ino,
    blobs: Blobs,
    snapshots: Arc<Snapshots>,
    /// In the order of [`TREES`].
    trees: [Arc<dyn Tree>; 3],
}

impl Accounts {
    /// The accounts whose keys are held now. A name that has come to mean another account gets another slot,
    /// so that no inode or handle of the old one leads into the new.
    fn refresh(&self) -> wasctl_proto::Result<Vec<Arc<Account>>> {
        let keys = (self.keyring)()?;
        let mut slots = self.slots.write();
        let account = |(name, client): (String, Client)| {
            if let Some(account) = slots.values().find(|account| account.client == client) {
                return Ok(account.clone());
            }
            // The slot follows from the name, so that inode numbers are the same in the next mount.
            let digest = Sha256::digest(&name);
            let wanted = u64::from(u16::from_le_bytes([digest[0], digest[1]]));
            let slot = (wanted..wanted + SLOTS).map(|slot| 1 + slot % SLOTS).find(|slot| !slots.contains_key(slot));
            let full = || ErrorKind::TooLarge.because(format_args!("a mount shows at most {SLOTS} accounts"));
            let slot = slot.ok_or_else(full)?;
            let account = Arc::new(self.open_account(&name, &client, slot << SLOT_SHIFT));
            slots.insert(slot, account.clone());
            Ok(account)
        };
        keys.into_iter().map(account).collect()
    }

    fn open_account(&self, name: &str, client: &Client, ino: Ino) -> Account {
        let snapshots = Arc::new(Snapshots::new(self.context.clone(), client.clone(), ino));
        let blobs = Blobs::new(self.context.clone(), client.clone(), tree_root(ino, 0), snapshots.clone());
        let trees: [Arc<dyn Tree>; 3] = [
            Arc::new(blobs.clone()),
            Arc::new(Rows::tables(self.context.clone(), client, tree_root(ino, 1))),
            Arc::new(Rows::queues(self.context.clone(), client, tree_root(ino, 2))),
        ];
        Account { name: name.into(), client: client.clone(), ino, blobs, snapshots, trees }
    }

    /// None for the directories that are this tree's own.
    fn subtree(&self, ino: Ino) -> Result<Option<Arc<dyn Tree>>> {
        if ino == ACCOUNTS {
            return Ok(None);
        }
        let slots = self.slots.read();
        let account = slots.get(&(ino >> SLOT_SHIFT)).ok_or(Errno::STALE)?;
        Ok(match (ino >> LOCAL_BITS & 3).checked_sub(1) {
            None if ino == account.ino => None,
            None => Some(account.snapshots.clone()),
            Some(index) => Some(account.trees.get(index as usize).ok_or(Errno::STALE)?.clone()),
        })
    }

    fn children(&self, directory: Ino) -> Result<Vec<(String, Ino)>> {
        Ok(match directory {
            ACCOUNTS => {
                self.refresh().map_err(errno)?.iter().map(|account| (account.name.clone(), account.ino)).collect()
            }
            account => (0..).zip(TREES).map(|(index, name)| (name.into(), tree_root(account, index))).collect(),
        })
    }

    fn directory(&self, ino: Ino) -> Attributes {
        let ((uid, gid), time) = (self.context.owner, self.started);
        // One link tells `find` that the number of subdirectories is not known.
        let (mode, links) = (mode::DIRECTORY | 0o755, 1);
        Attributes {
            ino,
            mode,
            links,
            uid,
            gid,
            accessed: time,
            modified: time,
            changed: time,
            ..Attributes::default()
        }
    }
}

fn tree_root(account: Ino, index: usize) -> Ino {
    account | (index as u64 + 1) << LOCAL_BITS
}

#[async_trait]
impl Names for Accounts {
    async fn lookup(&self, _: Caller, parent: Ino, name: Bytes) -> Result<Attributes> {
        let (_, ino) = self.children(parent)?.into_iter().find(|(child, _)| *child == name).ok_or(Errno::NOENT)?;
        self.attributes(ino).await
    }
}

#[async_trait]
impl Status for Accounts {
    /// It answers for its children too.
    async fn attributes(&self, ino: Ino) -> Result<Attributes> {
        match self.subtree(ino)? {
            Some(tree) => tree.attributes(ino).await,
            None => Ok(self.directory(ino)),
        }
    }
}

#[async_trait]
impl Listings for Accounts {
    async fn list(&self, at: Position, _: bool, sink: Sink<'_>) -> Result<()> {
        let children = (DOTS + 1..).zip(self.children(at.ino)?);
        if !list_dots(at, ACCOUNTS, sink) {
            return Ok(());
        }
        for (next, (name, ino)) in children.filter(|(next, _)| *next > at.offset) {
            let attributes = Some(self.attributes(ino).await?);
            if !sink(Listed { next, name: name.as_bytes(), ino, file_type: mode::DIRECTORY, attributes }) {
                break;
            }
        }
        Ok(())
    }
}

impl Files for Accounts {}
impl Content for Accounts {}
impl Locks for Accounts {}
