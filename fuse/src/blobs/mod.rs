//! The tree `ACCOUNT/blobs`: a POSIX file system over the Blob table.
//!
//! | Part | Modules |
//! |---|---|
//! | The kernel's calls, by subject | [`names`], [`status`], [`listing`], [`files`], [`content`], [`locks`] |
//! | Their bytes | [`writes`] gathers them, and [`reads`] reads ahead |
//! | The stamp | [`fetch`] asks it and [`commits`] changes it; both keep the [`cache`] |
//! | The kernel's caches | [`nodes`] knows what is in them, and [`stale_names`] when they have misled a call |
//! | A container's and an account's past | [`versions`], [`snapshots`], [`eras`] |
//!
//! A write goes from [`content`] into a batch in [`writes`], and at `close` through [`commits`] to the front end.
//!
//! All that it remembers is in one [`State`] under one lock, which is never held across a wait. So
//! a commit's outcome enters the cache in the same moment as its writes stop being pending.

mod cache;
mod commits;
mod content;
mod eras;
mod fetch;
mod files;
mod listing;
mod locks;
mod names;
mod nodes;
mod reads;
mod snapshots;
mod stale_names;
mod status;
mod versions;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell, RwLock};
use tokio::time::sleep;
use wasctl_proto::Address;
use wasctl_proto::api::{DirectoryId, Inode, InodeId};
use wasctl_proto::front::{Client, Session};

pub(crate) use self::snapshots::Snapshots;
use crate::tree::{Attributes, Context, Errno, Ino, LOCAL_BITS, Result, Surplus, errno};

const TICK: Duration = Duration::from_secs(1);

/// A reading of the lease clock. No two are equal, so they also order events.
type Moment = Duration;

#[derive(Clone)]
pub(crate) struct Blobs(Arc<Shared>);

pub(crate) struct Shared {
    context: Arc<Context>,
    client: Client,
    /// The number in the mount of the account's top directory.
    root: Ino,
    snapshots: Arc<Snapshots>,
    state: Mutex<State>,
    session: OnceCell<Session>,
    ticking: Once,
    /// Each change under way holds this for reading.
    changing: RwLock<()>,
    /// So does each create of a file with no name, until that has its handle.
    creating_unnamed: RwLock<()>,
    /// Rung when a change's outcome has entered the cache.
    changed: Notify,
    /// Rung when this mount has released a lock.
    unlocked: Notify,
}

struct State {
    latest: Moment,
    cache: cache::Cache,
    nodes: nodes::Nodes,
    retries: stale_names::Retries,
    stall: stale_names::Stall,
    files: BTreeMap<u64, files::OpenFile>,
    listings: BTreeMap<u64, listing::Listing>,
    last_handle: u64,
    changes_under_way: usize,
    eras_passed: u64,
    /// The front ends at which recalls are awaited, each with when it last granted a lease.
    listening: BTreeMap<Address, Moment>,
}

impl Deref for Blobs {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Blobs {
    pub(crate) fn new(context: Arc<Context>, client: Client, root: Ino, snapshots: Arc<Snapshots>) -> Self {
        let mut state = State {
            latest: Moment::ZERO,
            stall: stale_names::Stall::default(),
            cache: cache::Cache::default(),
            nodes: nodes::Nodes::default(),
            retries: stale_names::Retries::default(),
            files: BTreeMap::new(),
            listings: BTreeMap::new(),
            last_handle: 0,
            changes_under_way: 0,
            eras_passed: client.eras_passed(),
            listening: BTreeMap::new(),
        };
        state.nodes.pin(DirectoryId::TOP.inode());
        client.outlive_eras();
        Self(Arc::new(Shared {
            context,
            client,
            root,
            snapshots,
            state: Mutex::new(state),
            session: OnceCell::new(),
            ticking: Once::new(),
            changing: RwLock::default(),
            creating_unnamed: RwLock::default(),
            changed: Notify::new(),
            unlocked: Notify::new(),
        }))
    }

    /// Makes a directory known without a lookup, to be the root of a mount.
    pub(crate) fn pin(&self, directory: &Inode) -> Ino {
        self.state.lock().nodes.pin(directory.id);
        self.ino(directory.id.number)
    }

    fn ino(&self, number: u64) -> Ino {
        self.root | number
    }

    fn id(&self, ino: Ino) -> Result<InodeId> {
        self.state.lock().nodes.get(number(ino)).map(|node| node.id).ok_or(Errno::STALE)
    }

    fn moment(&self) -> Moment {
        let now = self.context.clock.lease_time();
        let mut state = self.state.lock();
        self.notice_era(&mut state);
        state.latest = now.max(state.latest + Duration::from_nanos(1));
        state.latest
    }

    /// The attributes of `inode`, or of a later state of it, with what is yet to be committed.
    fn stat(&self, state: &State, inode: &Inode) -> Attributes {
        let mut inode = state.cache.latest(inode);
        let pending = state.files.get(&inode.id.number).and_then(|file| file.writes.preview(inode));
        inode = pending.as_ref().unwrap_or(inode);
        let fleeting = !state.retries.may_cache_names(state.latest);
        Attributes { fleeting, ..attributes_of(&self.context, self.ino(inode.id.number), inode) }
    }

    /// The session starts with the first open, so a mount costs the stamp nothing for an account that it does not use.
    async fn session(&self) -> Result<&Session> {
        let begin = || {
            let shared = Arc::downgrade(&self.0);
            Session::begin(&self.client, move || {
                let shared = shared.upgrade();
                Box::pin(async move {
                    let Some(shared) = shared else { return Vec::new() };
                    drop(shared.creating_unnamed.write().await);
                    shared.state.lock().held()
                })
            })
        };
        let began = self.moment();
        let session = self.session.get_or_try_init(begin).await;
        let wait = began..self.moment();
        self.state.lock().stall.note_wait(wait);
        session.map_err(errno)
    }

    /// Spares what is open, and what a call may be about to come by.
    fn surplus(&self, state: &mut State, now: Moment) -> Vec<Surplus> {
        let listed: BTreeSet<u64> = state.listings.values().map(|listing| listing.number).collect();
        let is_closed =
            |node: &&nodes::Node| !state.files.contains_key(&node.id.number) && !listed.contains(&node.id.number);
        let mut names = Vec::new();
        for node in state.nodes.excess(self.context.bounds.blobs).filter(is_closed) {
            let (ino, is_directory) = (self.ino(node.id.number), node.id.is_directory());
            let idle = node.names.iter().filter(|name| name.told + nodes::NAME_IN_USE <= now);
            names.extend(idle.map(|name| Surplus {
                parent: self.ino(name.parent),
                name: name.name.clone(),
                ino,
                is_directory,
            }));
        }
        names
    }

    fn start_ticking(&self) {
        self.ticking.call_once(|| drop(tokio::spawn(tick(Arc::downgrade(&self.0)))));
    }
}

impl State {
    fn new_handle(&mut self) -> u64 {
        self.last_handle += 1;
        self.last_handle
    }

    /// The inodes that the stamp has to keep for this mount, even if they have no name.
    fn held(&self) -> Vec<u64> {
        let listed = self.listings.values().map(|listing| listing.number);
        self.files.keys().copied().chain(listed).chain(self.nodes.unlinked()).collect()
    }
}

fn attributes_of(context: &Context, ino: Ino, inode: &Inode) -> Attributes {
    Attributes {
        ino,
        mode: inode.mode,
        links: inode.links,
        uid: inode.uid.unwrap_or(context.owner.0),
        gid: inode.gid.unwrap_or(context.owner.1),
        size: if inode.id.is_directory() { 4096 } else { inode.size },
        stored: inode.stored,
        device: inode.device(),
        accessed: inode.accessed,
        modified: inode.modified,
        changed: inode.changed,
        fleeting: false,
    }
}

fn number(ino: Ino) -> u64 {
    ino & ((1 << LOCAL_BITS) - 1)
}

async fn tick(shared: Weak<Shared>) {
    loop {
        sleep(TICK).await;
        let Some(blobs) = shared.upgrade().map(Blobs) else { return };
        let now = blobs.moment();
        blobs.seal_batches(now.saturating_sub(TICK));
        let mut names = {
            let state = &mut *blobs.state.lock();
            state.cache.drop_idle(now);
            state.files.values_mut().for_each(|file| file.drop_idle_reads(now));
            state.retries.drop_old(now);
            blobs.surplus(state, now)
        };
        names.extend(blobs.snapshots.tick(now));
        if !names.is_empty() {
            let kernel = blobs.context.kernel.clone();
            tokio::spawn(async move { kernel.drop_names(names).await });
        }
    }
}
