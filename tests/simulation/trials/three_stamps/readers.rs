//! Reads the whole account through a front end, and says which steps it has.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::TryStreamExt;
use futures::future::{try_join, try_join4};
use rand::SeedableRng;
use rand::rngs::StdRng;
use wasctl_objects::replica::shown_in;
use wasctl_proto::api::{Inode, ListSnapshots, Snapshot};
use wasctl_proto::front::Client;
use wasctl_proto::{Address, Result};
use wasctl_rows::{Query, Queue, Table};

use super::log::{Claim, View};
use super::writers::{HALVES, QUEUE, TABLE, content_of};
use super::{Voyage, stamp_name};
use crate::trials::Chance;

const PATIENCE: Duration = Duration::from_secs(1);

/// What was read, which may not be of one moment.
struct Reading {
    files: Files,
    rows: Vec<String>,
    messages: Vec<usize>,
    snapshots: Vec<Snapshot>,
}

struct Files(Vec<(String, Inode)>);

impl Files {
    /// Each with the step that wrote it, and any that renamed it.
    fn numbered(&self) -> impl Iterator<Item = (usize, Option<usize>, &Inode)> {
        self.0.iter().filter_map(|(name, inode)| {
            let (written, renamed) = name.split_once('-').unwrap_or((name, ""));
            Some((written.parse().ok()?, renamed.parse().ok(), inode))
        })
    }

    /// A mount makes a file before it fills it, and until then that step is not there.
    fn whole(&self) -> impl Iterator<Item = (usize, &Inode)> {
        self.numbered().filter(|(_, _, inode)| inode.size > 0).map(|(written, _, inode)| (written, inode))
    }

    fn steps(&self) -> BTreeSet<usize> {
        let mut names = BTreeSet::new();
        for (written, _, inode) in self.numbered() {
            assert!(names.insert(written), "half a rename: file {written} has both names");
            assert!([0, content_of(written).len() as u64].contains(&inode.size), "file {written} is {inode:?}");
        }
        self.whole().map(|(written, _)| written).chain(self.numbered().filter_map(|(_, renamed, _)| renamed)).collect()
    }
}

impl Reading {
    fn steps(&self) -> BTreeSet<usize> {
        let (mut steps, mut batches) = (self.files.steps(), BTreeMap::<usize, usize>::new());
        self.rows.iter().for_each(|row| *batches.entry(row[1..].parse().unwrap()).or_default() += 1);
        assert!(batches.values().all(|rows| *rows == HALVES.len()), "half a batch: {batches:?}");
        steps.extend(batches.keys());
        assert!(self.messages.iter().all(|step| steps.insert(*step)), "a message was sent twice: {:?}", self.messages);
        steps.extend(self.snapshots.iter().map(|snapshot| snapshot.name.parse::<usize>().unwrap()));
        steps
    }
}

async fn check_bytes(client: &Client, step: usize, inode: &Inode) -> Result<()> {
    let bytes = client.read_blob(inode).try_collect::<Vec<_>>().await?.concat();
    assert!(bytes == content_of(step), "file {step} has other bytes");
    Ok(())
}

impl Voyage {
    async fn files(&self, client: &Client, snapshot: Option<u64>) -> Result<Files> {
        let [first, second] = self.directories.map(|id| client.list_directory_in(snapshot, id).try_collect::<Vec<_>>());
        let (first, second) = try_join(first, second).await?;
        let files = first.into_iter().chain(second);
        Ok(Files(files.map(|file| (String::from_utf8(file.name.into()).unwrap(), file.inode)).collect()))
    }

    async fn read(&self, client: &Client) -> Result<Reading> {
        let rows = Table::new(client, TABLE).query(Query::default()).map_ok(|entity| entity.row_key).try_collect();
        let (queue, listing) =
            (Queue::new(client, QUEUE), ListSnapshots { container: self.directories[0].container, name: None });
        let (files, rows, page, listed) =
            try_join4(self.files(client, None), rows, queue.read(0), client.call(listing)).await?;
        assert!(!page.more);
        let messages = page.messages.iter().map(|message| str::from_utf8(&message.body).unwrap().parse().unwrap());
        Ok(Reading { files, rows, messages: messages.collect(), snapshots: listed.snapshots })
    }

    async fn read_snapshot(&self, client: &Client, place: &str, snapshot: &Snapshot) -> Result<()> {
        let (steps, number) = (self.files(client, Some(snapshot.id)).await?.steps(), snapshot.name.parse().unwrap());
        let view = View { of: format!("snapshot {number} on {place}"), steps, claim: Claim::Snapshot(number) };
        self.log.borrow_mut().views.push(view);
        Ok(())
    }

    /// A reading counts only if the stamp showed the same moment before it and after.
    pub(super) async fn read_secondary(&self, stamp: usize) {
        let (name, stamp) = (stamp_name(stamp), &self.stamps[stamp]);
        let network = stamp.world.client(&Address::new(format!("reader of {name}")), self.key.clone());
        let random = StdRng::seed_from_u64(self.below(usize::MAX) as u64);
        let client = Client::with_random(network, stamp.nodes.addresses(), PATIENCE, random).of_secondary(Some(&name));
        client.outlive_eras();
        let look = async || -> Option<()> {
            let before = shown_in(&stamp.partitions, self.account).await.ok()??;
            let reading = self.read(&client).await.ok()?;
            let after =
                shown_in(&stamp.partitions, self.account).await.ok()?.filter(|after| after.moment == before.moment)?;
            let view =
                View { of: format!("secondary {name}"), steps: reading.steps(), claim: Claim::AsOf(after.as_of) };
            self.log.borrow_mut().views.push(view);
            self.count("view", "secondary");
            if let Some((step, inode)) = reading.files.whole().last() {
                check_bytes(&client, step, inode).await.ok()?;
            }
            let snapshot = reading.snapshots.get(self.below(reading.snapshots.len().max(1)))?;
            self.read_snapshot(&client, &name, snapshot).await.ok()?;
            self.count("view", "snapshot on a secondary");
            Some(())
        };
        while self.goes_on(2000).await {
            look().await;
        }
    }

    /// Once all is calm.
    pub(super) async fn read_primary(&self) {
        let client = self.stamps[self.below(self.stamps.len())].connect("last reader", self.key.clone()).0;
        let reading = self.read(&client).await.unwrap();
        for (step, inode) in reading.files.whole() {
            check_bytes(&client, step, inode).await.unwrap();
        }
        for snapshot in &reading.snapshots {
            let read = self.read_snapshot(&client, "the primary", snapshot).await;
            assert!(read.is_ok(), "{snapshot:?} cannot be read: {read:?}");
        }
        let view = View { of: "the primary".into(), steps: reading.steps(), claim: Claim::Everything };
        self.log.borrow_mut().views.push(view);
    }
}
