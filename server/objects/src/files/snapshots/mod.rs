//! Snapshots of containers.
//!
//! A snapshot is a kept moment of the container's names, and a row in the account's top directory, which is that
//! moment's anchor. The moment comes first and goes last, so a row never lacks it. The row names the moment and does
//! not hold its time, which is another on each stamp that has a copy of the account.

mod calls;
mod kept;
mod restore;
mod schedule;

use std::collections::BTreeMap;

use bytes::Bytes;
pub(crate) use kept::keep_measuring;
pub(super) use kept::weigh;
pub(crate) use schedule::keep_scheduling;
use serde::{Deserialize, Serialize};
use wasctl_host::Host;
use wasctl_partition::{Anchor, Kind, NameRange, Partitions, RowRange, Side};
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{
    Change, DirectoryEntry, DirectoryId, Removal, RemoveStep, Snapshot, SnapshotSchedule, Snapshots, Step,
};
use wasctl_proto::{ErrorKind, Message, Result, Timestamp};

use super::tree::{Tree, quoted};
use crate::AccountId;
use crate::encoding::{Proto, from_row, key};

const SNAPSHOT: u8 = b's';
const SCHEDULE: u8 = b't';
const TOP: DirectoryId = DirectoryId::TOP;

/// Of one container. All their rows are read to find a name.
const MAX_SNAPSHOTS: usize = 4096;

/// Starts the name of every snapshot's moment.
pub const SNAPSHOT_MOMENTS: &str = "snapshot/";

fn moment_name(account: AccountId, id: u64) -> String {
    format!("{SNAPSHOT_MOMENTS}{:x}/{id:016x}", account.0)
}

fn row_key(container: u64, id: u64) -> Bytes {
    key(SNAPSHOT, &[container, id])
}

/// The rows of all the account's snapshots, whatever this stamp is for it.
pub async fn snapshot_anchors(partitions: &Partitions, account: AccountId) -> Result<Vec<Anchor>> {
    let (top, mut anchors) = (super::name_of(account, TOP), Vec::new());
    let mut rows = partitions.changes(&[(top.table, NameRange::only(top.bytes))], Kind::ROWS, Side::Nothing, Side::Now);
    while let Some(page) = rows.next().await? {
        let own = page.into_iter().filter(|row| row.key.starts_with(&[SNAPSHOT]));
        anchors.extend(own.map(|row| Anchor { name: row.name, row: row.key }));
    }
    Ok(anchors)
}

/// All are sent to the top directory. Beside each is its reply.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// `Recorded`. With no name it is the schedule's, and has to be due.
    Record { container: u64, id: u64, name: Option<String>, taken: Timestamp },
    /// `Snapshots`
    List { container: u64, name: Option<String> },
    /// `()`
    Delete { container: u64, id: u64 },
    /// `()`
    Schedule { container: u64, schedule: Option<Proto<SnapshotSchedule>> },
    /// `Vec<(u64, Timestamp)>`: the containers that have schedules, soonest first, with when each is next due
    Due,
    /// `u64`: the container's number
    Destroy { name: String, client: u64 },
    /// `Vec<(u64, Kept)>`
    ListKept { container: u64 },
    /// `()`
    NoteKept { container: u64, measured: BTreeMap<u64, kept::Kept> },
}

#[derive(Serialize, Deserialize)]
struct Recorded {
    snapshot: Proto<Snapshot>,
    /// The ids of those that made way for it.
    deleted: Vec<u64>,
}

pub(super) async fn answer(tree: &mut Tree<'_>, host: &Host, request: Request) -> Result<Message> {
    match request {
        Request::Record { container, id, name, taken } => {
            Message::pack(&tree.record_snapshot(container, id, name, taken).await?)
        }
        Request::List { container, name } => {
            let mut snapshots = tree.container_snapshots(container).await?;
            snapshots.retain(|snapshot| name.as_ref().is_none_or(|name| snapshot.name == *name));
            let schedule = tree.schedule(container).await?.map(|row| row.schedule.0);
            Message::pack(&Proto(Snapshots { snapshots, schedule }))
        }
        Request::Delete { container, id } => match tree.get(TOP, row_key(container, id)).await? {
            Some(_) => Message::pack(&tree.forget_snapshot(container, id).await?),
            None => Err(no_snapshot()),
        },
        Request::Schedule { container, schedule } => {
            Message::pack(&tree.set_schedule(container, schedule.map(|schedule| schedule.0)).await?)
        }
        Request::ListKept { container } => Message::pack(&tree.list_kept(container).await?),
        Request::NoteKept { container, measured } => Message::pack(&tree.note_kept(container, measured).await?),
        Request::Due => Message::pack(&tree.next_due().await?),
        Request::Destroy { name, client } => {
            let container = tree.remove_with_snapshots(name.into()).await?;
            tree.recall_leases(host, Some(client)).await?;
            Message::pack(&container)
        }
    }
}

impl Tree<'_> {
    /// Has what is read from now on come from a snapshot of the directory's container, if one is given.
    pub(super) async fn read_in(&mut self, snapshot: Option<u64>, directory: DirectoryId) -> Result<()> {
        if let Some(id) = snapshot {
            let at = self.tx.moment(&self.name(directory), &moment_name(self.account, id)).await?;
            self.past = Some(at.ok_or_else(no_snapshot)?);
        }
        Ok(())
    }

    pub(super) async fn has_container_snapshots(&mut self, container: u64) -> Result<bool> {
        Ok(self.scan(TOP, RowRange::with_prefix(key(SNAPSHOT, &[container])), 0).await?.more)
    }

    /// For a container that is about to be removed, which it cannot be while it has snapshots.
    pub(super) async fn part_with_container(&mut self, entry: &DirectoryEntry) -> Result<()> {
        if self.has_container_snapshots(entry.inode.number).await? {
            let (name, cure) = (quoted(&entry.name()), "delete them first, or use `wasctl container delete`");
            return Err(ErrorKind::NotEmpty.because(format_args!("the container {name} has snapshots; {cure}")));
        }
        self.delete_unread(TOP, key(SCHEDULE, &[entry.inode.number])).await
    }

    /// The same for the whole account. Its schedules go when they are next looked at.
    pub(super) async fn part_with_account(&mut self) -> Result<()> {
        let Some((row, _)) = self.scan(TOP, RowRange::with_prefix(vec![SNAPSHOT]), 1).await?.rows.pop() else {
            return Ok(());
        };
        let label = self.label(DirectoryId::of_container(crate::encoding::numbers::<2>(&row)?[0])).await?;
        let name = quoted(&label.map(|label| label.name).unwrap_or_default());
        let cure = "delete it first, with `wasctl container delete`";
        Err(ErrorKind::NotEmpty.because(format_args!("the account's container {name} has snapshots; {cure}")))
    }

    /// Oldest first.
    async fn container_snapshots(&mut self, container: u64) -> Result<Vec<Snapshot>> {
        let page = self.scan(TOP, RowRange::with_prefix(key(SNAPSHOT, &[container])), MAX_SNAPSHOTS).await?;
        let rows = page.rows.iter().map(|(_, row)| from_row(row).map(|Proto(snapshot)| snapshot));
        let mut snapshots = rows.collect::<Result<Vec<Snapshot>>>()?;
        snapshots.sort_by_key(|snapshot| snapshot.created);
        Ok(snapshots)
    }

    /// The label is read and not the inode, which changes with every file in the container's own directory.
    async fn require_container(&mut self, container: u64) -> Result<()> {
        self.directory(TOP.inode()).await?;
        match self.label(DirectoryId::of_container(container)).await? {
            Some(_) => Ok(()),
            None => Err(ErrorKind::NotFound.because("the container has been deleted")),
        }
    }

    async fn record_snapshot(
        &mut self,
        container: u64,
        id: u64,
        name: Option<String>,
        taken: Timestamp,
    ) -> Result<Recorded> {
        if !self.tx.commits_by(taken.plus(wasctl_partition::ANCHOR_GRACE)) {
            return Err(ErrorKind::Busy.because("the snapshot took too long; try again"));
        }
        self.require_container(container).await?;
        let others = self.container_snapshots(container).await?;
        let (name, deleted) = match name {
            Some(name) => (name, Vec::new()),
            None => self.take_turn(container, &others, taken).await?,
        };
        if others.iter().any(|other| other.name == name) {
            return Err(ErrorKind::Exists.because(format_args!("the container has a snapshot {name:?} already")));
        }
        if others.len() - deleted.len() >= MAX_SNAPSHOTS {
            let refusal = format!("a container has {MAX_SNAPSHOTS} snapshots at most; delete some");
            return Err(ErrorKind::TooLarge.because(refusal));
        }
        for &id in &deleted {
            self.forget_snapshot(container, id).await?;
        }
        let snapshot = Proto(Snapshot { id, name, created: taken.0 });
        self.store(TOP, row_key(container, id), &snapshot)?;
        Ok(Recorded { snapshot, deleted })
    }

    /// If anything stops the container's removal, its snapshots stay too.
    async fn remove_with_snapshots(&mut self, name: Bytes) -> Result<u64> {
        let entry = self.entry(TOP, &name).await?;
        let container = entry.ok_or_else(|| ErrorKind::NotFound.because("there is no such container"))?.inode.number;
        for snapshot in self.container_snapshots(container).await? {
            self.forget_snapshot(container, snapshot.id).await?;
        }
        let remove = Step::on(TOP.inode(), Action::Remove(RemoveStep { name, removal: Removal::Tree.into() }));
        let change = Change { now: self.tx.timestamp().into(), steps: vec![remove], ticket: None };
        Box::pin(self.change(change, 0..0, wasctl_partition::Blob::Attached(Bytes::new()))).await.map(|_| container)
    }
}

fn no_snapshot() -> wasctl_proto::Error {
    ErrorKind::NotFound.because("the snapshot has been deleted")
}
