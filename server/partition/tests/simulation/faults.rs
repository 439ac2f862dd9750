//! Clients and an operator at work under faults from a seed. Then the stamp is healed, and has to be
//! whole, to agree with the model, and to have leaked nothing.
//!
//! `WASCTL_SEEDS=100..200` runs other seeds than the usual few.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::future::join_all;
use rand::RngExt;
use tokio::time::{sleep, timeout};
use wasctl_host::sim::{self, Weather};
use wasctl_partition::{Balancing, Moment, NameRange, PartitionName, Row};
use wasctl_proto::{Epoch, ErrorKind, Message, NodeId, RequestId, Result};
use wasctl_stream::{DEFAULT_POLICY, Writer};

use crate::model::{self, Event};
use crate::moments::{Shown, anchor, check_changes, read_all_at, set_anchor, shown_at};
use crate::script::{COUNTER, MAIN, Op, Rows, SIDE, numbered, with_blobs};
use crate::stamp::{Stamp, address, run_on, simulate};

const CLIENTS: usize = 4;
const FAULTS: usize = 8;
const KEPT_MOMENTS: usize = 3;
const KEYS: u32 = 10;

fn names() -> Vec<PartitionName> {
    ["a", "c", "e", "g", "i", "k"].map(|name| MAIN.name(name)).into_iter().chain([SIDE.name("s")]).collect()
}

struct Trial {
    stamp: Stamp,
    over: Cell<bool>,
    history: RefCell<Vec<Event>>,
    snapshots: RefCell<Vec<Event>>,
    /// Kept moments, each with what it showed when it was new.
    kept: RefCell<Vec<(Moment, Shown)>>,
    /// The operator's splits, merges, moves and collections that succeeded.
    operations: Cell<usize>,
}

impl Trial {
    fn below(&self, end: u64) -> u64 {
        self.stamp.world.random(|rng| rng.random_range(0..end))
    }

    fn pick<T: Clone>(&self, from: &[T]) -> T {
        from[self.below(from.len() as u64) as usize].clone()
    }

    fn node(&self) -> u64 {
        1 + self.below(self.stamp.nodes)
    }

    async fn pause(&self, most_millis: u64) {
        sleep(Duration::from_millis(self.below(most_millis))).await;
    }

    async fn row(&self, upload: Option<&Writer>) -> Row {
        let row = with_blobs(self.below(1 << 32) as u32, 1 + self.below(3000) as u32);
        match (self.below(3), upload) {
            (0, _) => numbered(self.below(1 << 32) as u32),
            (1, Some(upload)) => Stamp::upload(upload, row.clone()).await.unwrap_or(row),
            _ => row,
        }
    }

    /// Its home name, whether it writes, and its steps.
    async fn transaction(&self, upload: Option<&Writer>) -> (PartitionName, bool, Vec<Op>) {
        let mut touched: Vec<_> = (0..self.pick(&[1, 1, 2, 3])).map(|_| self.pick(&names())).collect();
        let home = touched[0].clone();
        touched.sort();
        touched.dedup();
        let read =
            |name: &PartitionName| self.pick(&[Op::Get(name.clone(), COUNTER), Op::Scan(name.clone(), COUNTER, 99)]);
        let mut ops: Vec<Op> = touched.iter().map(read).collect();
        let written: Vec<_> = touched.iter().filter(|_| self.below(3) > 0).cloned().collect();
        ops.extend(written.iter().cloned().map(Op::Count));
        for name in written.iter().chain(&written).cloned() {
            let key = 1 + self.below(KEYS.into()) as u32;
            ops.push(match self.below(5) {
                0 => Op::Delete(name, key),
                1 => Op::Rename(name, key, self.pick(&written)),
                _ => Op::Put(name, key, self.row(upload).await),
            });
        }
        ops.push(Op::Scan(self.pick(&touched), 1 + self.below(KEYS.into()) as u32, self.below(5) as usize));
        match self.below(20) {
            0 => ops.push(Op::Refuse),
            1 => ops.insert(1, Op::Pause(Duration::from_millis(self.below(300)))),
            _ => {}
        }
        (home, !written.is_empty(), ops)
    }

    /// Through the client's own machine, or through a node, as a front end would.
    async fn send(&self, home: &PartitionName, id: Option<RequestId>, ops: &[Op]) -> Result<Vec<Rows>> {
        let node = self.node();
        let Some(host) = self.stamp.world.host(&address(node)).filter(|_| self.below(3) > 0) else {
            return run_on(&self.stamp.partitions, home, id, ops).await;
        };
        let (partitions, home, ops) = (self.stamp.inside(node), home.clone(), ops.to_vec());
        let call = host.run_to_end(async move { run_on(&partitions, &home, id, &ops).await });
        // An impatient client leaves its first try running.
        let patience = Duration::from_millis(self.pick(&[20, 1000, 5000, 5000]));
        timeout(patience, call).await.unwrap_or_else(|_| Err(ErrorKind::Unavailable.because("too slow")))
    }

    async fn transact(&self, home: &PartitionName, writes: bool, ops: Vec<Op>) -> Vec<Rows> {
        let (began, id) = (self.stamp.world.elapsed(), writes.then(|| self.stamp.partitions.request_id()));
        loop {
            match self.send(home, id, &ops).await {
                Ok(found) => {
                    let event = Event { began, ended: self.stamp.world.elapsed(), ops, found: found.clone() };
                    self.history.borrow_mut().push(event);
                    return found;
                }
                Err(error) if error.is_transient() => self.pause(100).await,
                Err(error) if error.kind == ErrorKind::Invalid && matches!(ops.last(), Some(Op::Refuse)) => {
                    return Vec::new();
                }
                Err(error) => panic!("{error:?} from {ops:?}"),
            }
            assert!(self.stamp.world.elapsed() - began < Duration::from_mins(5), "no answer to {ops:?}");
        }
    }

    async fn work(&self, client: usize) {
        let (streams, stream) = (&self.stamp.streams, format!("upload/{client}"));
        while !self.over.get() {
            let upload = streams.open_blobs(&stream, Epoch(1), 20_000, DEFAULT_POLICY).await.ok();
            for _ in 0..12 {
                let (home, writes, ops) = self.transaction(upload.as_ref()).await;
                if let Some(found) = self.transact(&home, writes, ops).await.first() {
                    // It is no fault if they were collected meanwhile, or are out of reach.
                    self.stamp.read_blobs(&found.iter().take(2).cloned().collect()).await.ok();
                }
                self.pause(400).await;
            }
            while streams.delete(&stream, Epoch(1)).await.is_err() {}
        }
    }

    async fn take_snapshot(&self) -> Result<()> {
        let (partitions, began) = (&self.stamp.partitions, self.stamp.world.elapsed());
        let at = partitions.pin(MAIN, NameRange::default(), Duration::from_secs(10)).await?;
        let mut event = Event { began, ended: self.stamp.world.elapsed(), ops: Vec::new(), found: Vec::new() };
        for name in names().into_iter().filter(|name| name.table == MAIN) {
            self.pause(600).await;
            let scan = [Op::Scan(name, COUNTER, 99)];
            let reply = partitions.call_at(&self.pick(&names()[..6]), at, Message::pack(&&scan[..])?).await?;
            event.ops.extend(scan);
            event.found.extend(reply.unpack::<Vec<Rows>>()?);
        }
        self.snapshots.borrow_mut().push(event);
        Ok(())
    }

    /// Only the last few stay, and one whose taking or release fails is left to its anchor.
    async fn keep_moment(&self) -> Result<()> {
        let (partitions, began) = (&self.stamp.partitions, self.stamp.world.elapsed());
        let ranges = [MAIN, SIDE].map(|table| (table, NameRange::default()));
        let moment = partitions.keep_moment(&format!("{began:?}"), &ranges, anchor()).await?;
        let mut event = Event { began, ended: self.stamp.world.elapsed(), ops: Vec::new(), found: Vec::new() };
        let shown = shown_at(&self.stamp, &moment, &names())
            .await
            .inspect_err(|error| assert!(error.is_transient(), "{error:?}"))?;
        for name in names() {
            let rows = shown.iter().filter(|((of, _), _)| *of == name);
            event.found.push(rows.map(|((_, key), value)| (*key, Row::new(value.clone()))).collect());
            event.ops.push(Op::Scan(name, COUNTER, 99));
        }
        self.snapshots.borrow_mut().push(event);
        self.kept.borrow_mut().push((moment, shown));
        let (one, other) = (self.pick(&self.kept.borrow()), self.pick(&self.kept.borrow()));
        check_changes(&self.stamp, &one, &other)
            .await
            .inspect_err(|error| assert!(error.is_transient(), "{error:?}"))?;
        if self.kept.borrow().len() > KEPT_MOMENTS {
            let (moment, _) = self.kept.borrow_mut().remove(self.below(KEPT_MOMENTS as u64) as usize);
            partitions.release_moment(&moment).await?;
        }
        self.pause(3000).await;
        Ok(())
    }

    async fn check_kept(&self) {
        let stamp = &self.stamp;
        stamp.until("collected", async || stamp.partitions.collect_garbage().await.is_ok()).await;
        let kept = self.kept.take();
        for (one, other) in kept.iter().zip(kept.iter().cycle().skip(1)) {
            stamp.until("compared", async || check_changes(stamp, one, other).await.is_ok()).await;
            stamp
                .until("read", async || read_all_at(stamp, &one.0, &names()).await.is_ok_and(|shown| shown == one.1))
                .await;
        }
        stamp.check_all().await;
        set_anchor(stamp, false).await;
    }

    async fn operate_once(&self) -> Result<()> {
        let partitions = &self.stamp.partitions;
        let all = partitions.list().await?;
        let (one, next) = self.pick(&all.iter().zip(&all[1..]).collect::<Vec<_>>());
        match self.below(9) {
            0 | 1 => partitions
                .split(one.id, self.pick(&[None, Some(vec![b'a' + self.below(12) as u8].into())]))
                .await
                .map(drop),
            2 | 3 => partitions.merge(one.id, next.id).await.map(drop),
            4 | 5 => partitions.move_to(self.pick(&all).id, NodeId(self.node())).await,
            6 => partitions.collect_garbage().await.map(drop),
            7 => self.stamp.streams.seal_stream(&self.pick(&one.streams)).await,
            _ => partitions.compact(one.id).await,
        }
    }

    async fn repeat(&self, work: impl AsyncFn() -> Result<()>) {
        while !self.over.get() {
            if let Ok(Err(error)) = timeout(Duration::from_secs(10), work()).await {
                assert!(![ErrorKind::Damaged, ErrorKind::Io, ErrorKind::Fenced].contains(&error.kind), "{error:?}");
            }
            self.pause(1500).await;
        }
    }

    async fn cause_faults(&self) {
        let (stamp, world) = (&self.stamp, &self.stamp.world);
        for _ in 0..FAULTS {
            self.pause(4000).await;
            let (node, kind) = (self.node(), self.below(9));
            let disk = world.raw_disk(&address(node), "data");
            tracing::warn!(node, kind, at = ?world.elapsed(), "a fault begins");
            match kind {
                0 => stamp.crash(node),
                1 => world.kill(&address(node)),
                2 => (1..=stamp.nodes).for_each(|node| stamp.crash(node)),
                3 => disk.cut_power_after(self.below(6) as u32),
                4 => world.isolate(&address(node)),
                // Clients still reach this one.
                5 => (1..=stamp.nodes)
                    .filter(|other| *other != node)
                    .for_each(|other| world.cut(&address(node), &address(other))),
                6 => world.cut(&address(node), &address(self.node())),
                7 => world.set_clock_error(&address(node), (self.below(60_000) as i64 - 30_000) * 1_000_000),
                _ => world.set_weather(Weather { lost: 0.02, late: 0.03, repeated: 0.05 }),
            }
            self.pause(5000).await;
            world.heal();
            world.set_weather(Weather { repeated: 0.01, ..Weather::default() });
            stamp.restart_the_dead().await;
        }
        self.over.set(true);
    }

    /// A power cut that was set to come later may still strike.
    async fn keep_alive(&self) {
        loop {
            sleep(Duration::from_secs(1)).await;
            if self.over.get() {
                self.stamp.restart_the_dead().await;
            }
        }
    }

    async fn run(&self) {
        let stamp = &self.stamp;
        stamp.partitions.set_balancing(Balancing { enabled: false, ..Balancing::default() }).await.unwrap();
        stamp.cut_at("f").await;
        set_anchor(stamp, true).await;
        let operate = async || self.operate_once().await.inspect(|()| self.operations.update(|count| count + 1));
        let clients = join_all((0..CLIENTS).map(|client| self.work(client)));
        tokio::join!(
            clients,
            self.repeat(operate),
            self.repeat(async || self.take_snapshot().await),
            self.repeat(async || self.keep_moment().await),
            self.cause_faults()
        );

        stamp.world.set_weather(Weather::default());
        stamp.power_cycle().await;
        for name in names() {
            self.transact(&name, false, vec![Op::Scan(name.clone(), COUNTER, 99)]).await;
        }
        model::check(&self.history.borrow(), &self.snapshots.borrow());
        self.check_kept().await;
        self.check_whole_and_tidy().await;
    }

    async fn check_whole_and_tidy(&self) {
        let stamp = &self.stamp;
        // Until every pin, and every moment's grace, has run out by the clock that is furthest ahead.
        (1..=stamp.nodes).for_each(|node| stamp.world.set_clock_error(&address(node), 120_000_000_000));
        stamp.until("collected", async || stamp.partitions.collect_garbage().await.is_ok()).await;
        let mut live_bytes = 0;
        for name in names() {
            let rows = self.transact(&name, false, vec![Op::Scan(name.clone(), COUNTER, 99)]).await.remove(0);
            stamp.read_blobs(&rows).await.unwrap();
            let size =
                |row: &Row| row.value.len() as u64 + row.blobs.iter().map(|blob| u64::from(blob.len())).sum::<u64>();
            live_bytes += rows.iter().map(|(_, row)| size(row)).sum::<u64>();
        }
        stamp.check_all().await;
        stamp.until_served().await;
        let partitions = stamp.partitions.list().await.unwrap();
        assert_eq!(partitions.iter().map(|partition| partition.stats.unwrap().live_bytes).sum::<u64>(), live_bytes);
        let mut blob_extents = std::collections::BTreeMap::new();
        for stream in stamp.streams.streams("").await.unwrap() {
            // A late copy of a request can make a deleted stream anew, but never with anything in it.
            let is_used = partitions.iter().any(|partition| partition.streams.contains(&stream.name));
            assert!(is_used || stream.sealed_bytes == 0, "{} has leaked", stream.name);
            if stream.name.ends_with("/blobs") {
                let listed = stamp.streams.stream(&stream.name).await.unwrap().extents;
                blob_extents.extend(listed.into_iter().map(|extent| (extent.id, extent.sealed_length.unwrap())));
            }
        }
        let stored: u64 = blob_extents.values().sum();
        assert!(stored <= 2 * live_bytes, "{stored} bytes are stored for {live_bytes}");
    }
}

fn run(seed: u64) {
    println!("seed {seed}: replay it with WASCTL_SEEDS={seed}");
    simulate(seed, 3 + seed % 2, async |stamp| {
        let (history, snapshots, kept) = Default::default();
        let trial = Trial { stamp, over: Cell::new(false), history, snapshots, kept, operations: Cell::new(0) };
        tokio::select! {
            () = trial.run() => {}
            () = trial.keep_alive() => {}
        }
        let (transactions, snapshots) = (trial.history.borrow().len(), trial.snapshots.borrow().len());
        println!("  {transactions} transactions, {snapshots} snapshots, {} operations", trial.operations.get());
        assert!(transactions > 50);
    });
}

#[test]
fn nothing_acknowledged_is_lost_and_every_history_is_serial() {
    sim::seeds(0..2).for_each(run);
}
