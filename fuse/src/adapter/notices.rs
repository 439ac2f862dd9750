//! What the trees tell the kernel, and ask of it, outside any call.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use async_trait::async_trait;
use bytes::Bytes;
use fuser::{INodeNo, Notifier};
use tokio::task::spawn_blocking;

use super::{callers, occupied};
use crate::tree::{Caller, Ino, Kernel, Surplus};

/// The real kernel, once there is a connection to it, and the inode that it knows as the root.
/// A notice fails only when the mount is gone, and its caches with it; but Linux before 6.2 cannot expire names.
#[derive(Default)]
pub(crate) struct Notices(OnceLock<(Notifier, Ino)>);

fn node(ino: Ino, root: Ino) -> INodeNo {
    if ino == root { INodeNo::ROOT } else { INodeNo(ino) }
}

impl Notices {
    pub(crate) fn connect(&self, notifier: Notifier, root: Ino) {
        self.0.set((notifier, root)).ok();
    }

    async fn about_names(
        &self,
        names: Vec<(Ino, Bytes)>,
        notify: fn(&Notifier, INodeNo, &OsStr) -> std::io::Result<()>,
    ) {
        let Some((notifier, root)) = self.0.get().cloned() else { return };
        let notify_all = move || {
            for (parent, name) in names {
                notify(&notifier, node(parent, root), OsStr::from_bytes(&name)).ok();
            }
        };
        spawn_blocking(notify_all).await.ok();
    }
}

#[async_trait]
impl Kernel for Notices {
    fn drop_attributes(&self, ino: Ino) {
        if let Some((notifier, root)) = self.0.get() {
            notifier.inval_inode(node(ino, *root), -1, 0).ok();
        }
    }

    async fn drop_pages(&self, ino: Ino) {
        if let Some((notifier, root)) = self.0.get().cloned() {
            spawn_blocking(move || notifier.inval_inode(node(ino, root), 0, 0)).await.ok();
        }
    }

    async fn drop_names(&self, names: Vec<Surplus>) {
        let Ok(names) = spawn_blocking(move || occupied::leave_out(names)).await else { return };
        let names = names.into_iter().map(|surplus| (surplus.parent, surplus.name)).collect();
        self.about_names(names, Notifier::inval_entry).await;
    }

    async fn expire_names(&self, names: Vec<(Ino, Bytes)>) {
        self.about_names(names, Notifier::expire_entry).await;
    }

    fn is_in_group(&self, caller: Caller, gid: u32) -> bool {
        caller.gid == gid || callers::groups(caller.pid).contains(&gid)
    }
}
