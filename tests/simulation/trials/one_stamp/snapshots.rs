//! Snapshots of a container that one client keeps changing, so that each state which it has been in is known.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use futures::future::join;
use wasctl_host::Trigger;
use wasctl_partition::points::MOMENT_BEFORE_KEEP;
use wasctl_proto::api::snapshot_schedule::Keep;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{
    DeleteSnapshot, DirectoryId, ListSnapshots, RenameStep, ScheduleSnapshots, Snapshot, SnapshotSchedule, Step,
};
use wasctl_proto::front::Client;

use super::Trial;
use super::operator::SECOND_POLICY;
use crate::harness::machine::Machine;
use crate::harness::restoring::{Files, files_under, restore, take};
use crate::harness::stamp::content;
use crate::trials::Chance;

pub(super) const CONTAINER: &str = "history";
/// Each can be in a partition of its own.
const DIRECTORIES: [&str; 3] = ["x", "y", "z"];
const NAMES: [&str; 2] = ["a", "b"];
const MOST_KEPT: usize = 3;
const SCHEDULED_KEPT: u32 = 2;

pub(super) struct Album {
    client: Client,
    container: u64,
    directories: Vec<DirectoryId>,
    now: Files,
    kept: Vec<(Snapshot, Files)>,
}

impl Trial {
    pub(super) async fn open_album(&self) -> Album {
        let client = self.stamp.client("home").await;
        let policy = self.one_in(2).then(|| SECOND_POLICY.into());
        let container = client.create_container_under(CONTAINER, policy).await.unwrap().id;
        let (mount, mut directories) = (self.album_mount().await, Vec::new());
        for name in DIRECTORIES {
            mount.mkdir(name).await.unwrap();
            directories.push(client.look_up(None, container.home, name.into()).await.unwrap().unwrap().id.home);
        }
        let schedule = SnapshotSchedule { every_seconds: 4, keep: Some(Keep::Count(SCHEDULED_KEPT)) };
        let schedule = self.one_in(2).then_some(schedule);
        client.call(ScheduleSnapshots { container: container.number, schedule }).await.unwrap();
        Album { client, container: container.number, directories, now: Files::new(), kept: Vec::new() }
    }

    async fn album_mount(&self) -> Machine {
        Machine::mount_container(&self.stamp, &format!("user{}", self.fresh()), CONTAINER).await
    }

    /// Takes a snapshot in the middle of some changes. It has to be one of the states between its call and its return.
    pub(super) async fn use_snapshots(&self, album: &mut Album) {
        let (states, mount) = (RefCell::new(vec![album.now.clone()]), self.album_mount().await);
        let changes = async {
            for _ in 0..1 + self.below(4) {
                let mut files = states.borrow().last().unwrap().clone();
                self.change_album(album, &mut files).await;
                states.borrow_mut().push(files);
            }
        };
        let taking = async {
            self.pause(30).await;
            let first = states.borrow().len() - 1;
            let snapshot = self.take_snapshot(album).await;
            // The change that is under way may be in it too.
            (snapshot, first, states.borrow().len() + 1)
        };
        let ((), (snapshot, first, end)) = join(changes, taking).await;
        let (mut states, shown) = (states.take(), files_in(&mount, &snapshot).await);
        assert!(
            states.iter().take(end).skip(first).any(|state| *state == shown),
            "a snapshot shows a state that never was"
        );
        album.now = states.pop().unwrap();
        album.kept.push((snapshot, shown));

        let (snapshot, files) = self.pick(&album.kept);
        assert!(files_in(&mount, &snapshot).await == files, "snapshot {} has changed", snapshot.name);
        if self.one_in(3) {
            assert_eq!(restore(&album.client, album.container, &snapshot, "", "").await.failed, [""; 0]);
            album.now = files;
        }
        if album.kept.len() > MOST_KEPT {
            let id = album.kept.remove(self.below(MOST_KEPT)).0.id;
            album.client.call(DeleteSnapshot { container: album.container, id }).await.unwrap();
        }
    }

    /// Its two steps are a round trip apart, where hardly a change or a fault would fall, so some are drawn out.
    async fn take_snapshot(&self, album: &Album) -> Snapshot {
        let (name, nodes) = (self.fresh().to_string(), self.stamp.nodes.addresses());
        if self.one_in(4) {
            let action = wasctl_host::Action::Delay(Duration::from_millis(self.pick(&[100, 1500])));
            let slow = Trigger { action, after: 0, times: 1 };
            nodes.iter().for_each(|node| self.stamp.world.pressure(node).arm(MOMENT_BEFORE_KEEP, slow));
        }
        let snapshot = take(&album.client, album.container, &name).await;
        nodes.iter().for_each(|node| self.stamp.world.pressure(node).disarm(MOMENT_BEFORE_KEEP));
        snapshot
    }

    async fn change_album(&self, Album { client, directories, .. }: &Album, files: &mut Files) {
        let [(from, name), (to, to_name)] = [(); 2].map(|()| (self.below(DIRECTORIES.len()), self.pick(&NAMES)));
        let [path, to_path] = [(from, name), (to, to_name)].map(|(at, name)| format!("{}/{name}", DIRECTORIES[at]));
        match files.remove(&path) {
            Some(_) if self.one_in(5) => client.delete_blob(CONTAINER, path.as_bytes()).await.unwrap(),
            Some(bytes) if !self.one_in(4) => {
                let rename =
                    RenameStep { name: name.into(), to: directories[to], to_name: to_name.into(), replacement: 0 };
                let step = Step::on(directories[from].inode(), Action::Rename(rename));
                client.take_steps(vec![step], Bytes::new()).await.unwrap();
                files.insert(to_path, bytes);
            }
            _ => {
                let bytes = content(self.fresh().into(), 1 + self.below(9000));
                client.put_blob(CONTAINER, path.as_bytes(), &bytes[..]).await.unwrap();
                files.insert(path, bytes);
            }
        }
    }

    pub(super) async fn check_album(&self, album: Album) {
        let mount = self.album_mount().await;
        assert!(files_under(&mount, "").await == album.now, "the container with snapshots has lost a change");
        for (snapshot, files) in &album.kept {
            assert!(files_in(&mount, snapshot).await == *files, "snapshot {} has changed", snapshot.name);
        }
        let all = album.client.call(ListSnapshots { container: album.container, name: None }).await.unwrap();
        let (scheduled, own): (Vec<_>, Vec<_>) = all.snapshots.into_iter().partition(Snapshot::is_scheduled);
        let by_id = |snapshot: Snapshot| (snapshot.id, snapshot);
        let kept = BTreeMap::from_iter(album.kept.into_iter().map(|(snapshot, _)| by_id(snapshot)));
        assert_eq!(BTreeMap::from_iter(own.into_iter().map(by_id)), kept);
        let expected = if all.schedule.is_some() { 1..=SCHEDULED_KEPT as usize } else { 0..=0 };
        assert!(expected.contains(&scheduled.len()), "{scheduled:?}");
        album.client.call(ScheduleSnapshots { container: album.container, schedule: None }).await.unwrap();
    }
}

async fn files_in(mount: &Machine, snapshot: &Snapshot) -> Files {
    files_under(mount, &format!(".was-snapshots/{}", snapshot.name)).await
}
