//! The users who change the account, and know nothing of where it is.

use std::fmt::Debug;
use std::time::Duration;

use bytes::Bytes;
use futures::future::LocalBoxFuture;
use futures::{FutureExt, stream};
use wasctl_objects::blobs::{Attributes, BlobError, Conditions};
use wasctl_proto::Timestamp;
use wasctl_proto::api::{
    CollectionKind, CreateSnapshot, DeleteSnapshot, DirectoryId, EntityAction, FileStatus, Replacement,
};
use wasctl_proto::front::Client;
use wasctl_rows::entity::operation;
use wasctl_rows::{Collections, Queue, Table};

use super::log::{Act, Step};
use super::{ACCOUNT, Voyage};
use crate::harness::machine::Machine;
use crate::harness::stamp::{Stamp, content};
use crate::trials::Chance;

pub(super) const CONTAINER: &str = "files";
/// A file is made in the first, under the number of its step, and may be renamed into the second.
pub(super) const DIRECTORIES: [&str; 2] = ["in", "out"];
pub(super) const TABLE: &str = "rows";
pub(super) const QUEUE: &str = "jobs";
/// Each batch inserts a row for each of these.
pub(super) const HALVES: [&str; 2] = ["a", "b"];

pub(super) fn content_of(step: usize) -> Vec<u8> {
    content(step as u64, if step.is_multiple_of(23) { 270_000 } else { 1 + step * 37 % 3000 })
}

pub(super) async fn furnish(stamp: &Stamp) -> [DirectoryId; 2] {
    let client = stamp.client(ACCOUNT).await;
    let container = client.create_container(CONTAINER).await.unwrap().id.home;
    Collections::new(&client, CollectionKind::Table).create(TABLE, FileStatus::default()).await.unwrap();
    Collections::new(&client, CollectionKind::Queue).create(QUEUE, FileStatus::default()).await.unwrap();
    let mut directories = Vec::new();
    for name in DIRECTORIES {
        client.put_blob(CONTAINER, format!("{name}/keep").as_bytes(), &b""[..]).await.unwrap();
        directories.push(client.look_up(None, container, name.into()).await.unwrap().unwrap().id.home);
    }
    directories.try_into().unwrap()
}

impl Voyage {
    /// They are set up before any fault.
    pub(super) async fn writers(&self) -> Vec<LocalBoxFuture<'_, ()>> {
        let mut writers = vec![self.use_mount(Machine::mount(&self.stamps[0], "mount").await).boxed_local()];
        for name in ["one", "two"] {
            let client = self.stamps[0].connect(name, self.key.clone()).0;
            client.outlive_eras();
            client.learn_endpoints().await.unwrap();
            writers.push(self.use_client(client).boxed_local());
        }
        writers
    }

    fn begin(&self, act: Act) -> usize {
        let steps = &mut self.log.borrow_mut().steps;
        steps.push(Step { act, began: self.now(), acknowledged: None, is_withdrawn: false });
        steps.len() - 1
    }

    /// Notes a failure of work that began at `since`.
    fn unless_failed<T>(&self, since: Timestamp, outcome: Result<T, impl Debug>) -> Option<T> {
        outcome.map_err(|error| self.log.borrow_mut().errors.push((since, self.now(), format!("{error:?}")))).ok()
    }

    fn end<T>(&self, number: usize, since: Timestamp, outcome: Result<T, impl Debug>) -> Option<T> {
        let act = self.log.borrow().steps[number].act;
        tracing::debug!(number, ?act, error = ?outcome.as_ref().err());
        let done = self.unless_failed(since, outcome.map_err(|error| (number, act, error)))?;
        self.log.borrow_mut().steps[number].acknowledged = Some(self.now());
        self.count("step", act);
        Some(done)
    }

    async fn use_mount(&self, mount: Machine) {
        let [first, second] = DIRECTORIES;
        while self.goes_on(1200).await {
            let (since, written) = (self.now(), self.begin(Act::Write));
            let from = format!("{first}/{written}");
            let outcome = mount.put(&from, &content_of(written)).await;
            if (outcome.is_err() && mount.tap.may_have_lost_session()) || self.end(written, since, outcome).is_none() {
                continue;
            }
            let renamed = self.begin(Act::Rename);
            let outcome = mount.rename(&from, &format!("{second}/{written}-{renamed}"), Replacement::Refuse).await;
            if outcome.is_ok() || !mount.tap.may_have_lost_session() {
                self.end(renamed, since, outcome);
            }
        }
    }

    async fn use_client(&self, client: Client) {
        let (container, mut snapshots) = (self.directories[0].container, Vec::new());
        while self.goes_on(900).await {
            let (since, choice) = (self.now(), self.below(16));
            match choice {
                0..3 => {
                    let step = self.begin(Act::PutBlob);
                    let name = format!("{}/{step}", DIRECTORIES[0]);
                    self.end(step, since, client.put_blob(CONTAINER, name.as_bytes(), &content_of(step)[..]).await);
                }
                3..8 => {
                    let step = self.begin(Act::Batch);
                    let rows = HALVES.map(|half| operation(EntityAction::Insert, format!("{half}{step}"), Vec::new()));
                    self.end(step, since, Table::new(&client, TABLE).write(&(step % 3).to_string(), rows.into()).await);
                }
                8..11 => {
                    let step = self.begin(Act::Send);
                    self.end(step, since, Queue::new(&client, QUEUE).send(&[step.to_string().into()]).await);
                }
                11..13 => {
                    let step = self.begin(Act::Snapshot);
                    let taken = client.call(CreateSnapshot { container, name: step.to_string() }).await;
                    snapshots.extend(self.end(step, since, taken).map(|snapshot| (step, snapshot.id)));
                }
                13 if snapshots.len() > 1 => {
                    let (step, id) = snapshots.swap_remove(self.below(snapshots.len()));
                    self.log.borrow_mut().steps[step].is_withdrawn = true;
                    let since = self.log.borrow().steps[step].began;
                    self.unless_failed(since, client.call(DeleteSnapshot { container, id }).await);
                }
                // Garbage, for collection to move the rest away from.
                _ => {
                    self.unless_failed(since, client.put_blob(CONTAINER, b"scratch", &content(1, 20_000)[..]).await);
                }
            }
        }
    }

    /// Keeps trying to write from within one stamp, whatever that stamp has been told and whoever can reach it.
    pub(super) async fn probe(&self, stamp: usize) {
        while self.goes_on(600).await {
            let node = self.pick(&self.stamps[stamp].nodes.latest_runs());
            let (front_end, host, account) = (node.front_end.clone(), node.host.clone(), self.account);
            let write = async move {
                let standing =
                    async || front_end.objects().account(ACCOUNT.into()).await.ok().map(|found| found.standing);
                let before = standing().await?;
                let (blobs, nothing) =
                    (front_end.blobs(account, CONTAINER), stream::empty::<Result<Bytes, BlobError>>());
                let body = blobs.receive(nothing, 0).await.ok()?;
                blobs.put("probe", body, Attributes::default(), Conditions::default()).await.ok()?;
                let acknowledged = node.host.wall_time();
                // The stamp may have become the primary while the call was under way.
                Some((acknowledged, Some(standing().await?).filter(|after| after.holds_latest()).unwrap_or(before)))
            };
            if let Ok(Ok(Some(Some((time, standing))))) =
                tokio::time::timeout(Duration::from_secs(20), host.spawn(write)).await
            {
                let log = &mut self.log.borrow_mut().acknowledgements;
                log.insert(log.partition_point(|(earlier, ..)| *earlier <= time), (time, standing.epoch, stamp));
            }
        }
    }
}
