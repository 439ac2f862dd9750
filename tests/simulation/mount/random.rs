//! Random calls from two mounts, in turns, against the reference model.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;
use wasctl_fuse::tree::{Allocation, Attributes, Ino, NewAttributes, Result};
use wasctl_host::sim::seeds;
use wasctl_proto::api::{LockKind, Replacement};

use super::model::{Expected, Model};
use crate::harness::machine::{APPEND, EXCLUSIVE, File, Machine, READ, TRUNCATE, WRITE, overwrite};
use crate::harness::stamp::{content, simulate};

#[test]
fn two_mounts_agree_with_the_model() {
    for seed in seeds(0..2) {
        println!("seed {seed}");
        simulate(seed, async |stamp| {
            let mounts = [Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await];
            let (mut run, mut turn) = (Run::new(seed), 0);
            for _ in 0..500 {
                turn ^= usize::from(run.rng.random_bool(0.3));
                run.step(&mounts[turn]).await;
            }
            stamp.collect_garbage().await;
            stamp.check().await;
            run.close_all().await;
            for machine in [&mounts[0], &mounts[1], &Machine::mount(&stamp, "new").await] {
                run.compare_all(machine).await;
            }
            for (path, node) in run.model.paths().into_iter().skip(1).rev() {
                mounts[0].remove(&path, run.model.is_directory(node)).await.unwrap();
            }
            mounts.iter().for_each(Machine::drop_caches);
            stamp.until("only the container is left", async || stamp.live_bytes().await < 250).await;
        });
    }
}

pub(crate) struct Run {
    rng: StdRng,
    model: Model,
    /// The inode number of each node that has been seen.
    numbers: BTreeMap<usize, Ino>,
    /// Files that stay open while others do things to them.
    held: Vec<(File, usize)>,
}

/// Gives both values if both succeeded.
#[track_caller]
fn agree<A, E: Debug>(actual: Result<A>, expected: Expected<E>) -> Option<(A, E)> {
    match (actual, expected) {
        (Ok(actual), Ok(expected)) => Some((actual, expected)),
        (Err(errno), Err(allowed)) if allowed.contains(&errno) => None,
        (actual, expected) => panic!("the mount says {:?}, and the model {expected:?}", actual.map(drop)),
    }
}

impl Run {
    pub(crate) fn new(seed: u64) -> Self {
        Self { rng: StdRng::seed_from_u64(seed), model: Model::new(), numbers: BTreeMap::new(), held: Vec::new() }
    }

    pub(crate) async fn close_all(&mut self) {
        while !self.held.is_empty() {
            self.read_held().await;
        }
    }

    /// Mostly one that exists, or is next to one that does.
    fn path(&mut self) -> String {
        let (paths, name) = (self.model.paths(), *["a", "b", "a.b", "a0"].choose(&mut self.rng).unwrap());
        let (path, node) = paths.choose(&mut self.rng).unwrap();
        let descend = self.rng.random_bool(if self.model.is_directory(*node) { 0.6 } else { 0.03 });
        match path.as_str() {
            "" => name.into(),
            _ if descend => format!("{path}/{name}"),
            _ => path.clone(),
        }
    }

    fn length(&mut self) -> usize {
        let most = *[9, 9, 5_000, 5_000, 5_000, 5_000, 40_000, 400_000].choose(&mut self.rng).unwrap();
        self.rng.random_range(0..most)
    }

    pub(crate) async fn step(&mut self, machine: &Machine) {
        let (path, other, kind) = (self.path(), self.path(), self.rng.random_range(0..26));
        tracing::debug!(machine = %machine.address, kind, path, other);
        match kind {
            0..=5 => self.write(machine, &path).await,
            6..=9 => self.read(machine, &path).await,
            10..=12 => drop(agree(machine.mkdir(&path).await, self.model.create(&path, true, true))),
            13 => drop(agree(machine.link(&path, &other).await, self.model.link(&path, &other))),
            14..=15 => drop(agree(machine.remove(&path, kind == 14).await, self.model.remove(&path, kind == 14))),
            16..=19 => {
                let how =
                    [Replacement::Allow, Replacement::Allow, Replacement::Refuse, Replacement::Exchange][kind - 16];
                agree(machine.rename(&path, &other, how).await, self.model.rename(&path, &other, how));
            }
            20 => self.compare_listing(machine, path.rsplit_once('/').map_or("", |(parent, _)| parent)).await,
            21 => self.copy(machine, &path, &other).await,
            22 if self.held.len() < 3 => {
                self.held.extend(agree(machine.open(&path, READ).await, self.model.file(&path)))
            }
            22 | 23 => self.read_held().await,
            24 => machine.drop_caches(),
            _ => sleep(Duration::from_millis(*[300, 1000, 6000].choose(&mut self.rng).unwrap())).await,
        }
    }

    async fn write(&mut self, machine: &Machine, path: &str) {
        let mode = *[WRITE, WRITE, WRITE, TRUNCATE, APPEND, EXCLUSIVE].choose(&mut self.rng).unwrap();
        let opened = agree(machine.create(path, mode).await, self.model.create(path, false, mode.exclusive));
        let Some((file, node)) = opened else { return };
        if mode.truncate {
            self.model.nodes[node].content.clear();
        }
        for _ in 0..self.rng.random_range(0..8) {
            let (offset, length, kind) = (self.length(), self.length(), self.rng.random_range(0..12));
            let (model, tree) = (&mut self.model.nodes[node], &machine.tree);
            let set = async |new| tree.set_attributes(machine.caller, file.ino, Some(file.handle), new).await.unwrap();
            match kind {
                0 => {
                    set(NewAttributes { size: Some(length as u64), ..NewAttributes::default() }).await;
                    model.content.resize(length, 0);
                    file.drop_pages();
                }
                1 => {
                    model.permissions = 0o600 | self.rng.random_range(0..0o100);
                    set(NewAttributes { mode: Some(model.permissions), ..NewAttributes::default() }).await;
                }
                2 => {
                    let hole = Allocation { offset: offset as u64, length: length as u64, punch: true, grow: false };
                    tree.allocate(machine.caller, file.ino, file.handle, hole).await.unwrap();
                    model.content.iter_mut().skip(offset).take(length).for_each(|byte| *byte = 0);
                    file.drop_pages();
                }
                3 => assert!(file.read().await.unwrap() == model.content, "a writer reads other bytes"),
                4 => file.sync().await.unwrap(),
                _ => {
                    let (data, end) = (content(self.rng.random(), length), model.content.len());
                    file.write(offset as u64, &data).await.unwrap();
                    overwrite(&mut model.content, if mode.append { end } else { offset }, &data);
                }
            }
            self.compare_attributes(node, file.stat().await.unwrap());
        }
        file.close().await.unwrap();
    }

    async fn copy(&mut self, machine: &Machine, from: &str, to: &str) {
        let Some((source, source_node)) = agree(machine.open(from, READ).await, self.model.file(from)) else { return };
        if let Some((target, node)) = agree(machine.create(to, WRITE).await, self.model.create(to, false, false)) {
            let (start, offset, length) = (self.length() / 4, self.length(), self.length());
            let data: Vec<u8> =
                self.model.nodes[source_node].content.iter().skip(start).take(length).copied().collect();
            let copied =
                machine.tree.copy(machine.caller, source.at(start as u64), target.at(offset as u64), length as u64);
            assert_eq!(copied.await, Ok(data.len() as u64));
            overwrite(&mut self.model.nodes[node].content, offset, &data);
            target.drop_pages();
            target.close().await.unwrap();
        }
        source.close().await.unwrap();
    }

    async fn read(&mut self, machine: &Machine, path: &str) {
        if let Some((file, node)) = agree(machine.open(path, READ).await, self.model.file(path)) {
            self.compare_file(file, node).await;
        }
    }

    /// A lock makes a handle see what others have written since it was opened.
    async fn read_held(&mut self) {
        if let Some((file, node)) = self.held.pop() {
            let locked = file.lock(LockKind::Shared).await;
            if file.machine.tap.may_have_lost_session() {
                // If the file has no name, it may have gone with the session.
                file.close().await.ok();
                return;
            }
            locked.unwrap();
            self.compare_file(file, node).await;
        }
    }

    async fn compare_file(&mut self, file: File, node: usize) {
        assert!(file.read().await.unwrap() == self.model.nodes[node].content, "the file holds other bytes");
        let attributes = file.stat().await.unwrap();
        self.compare_attributes(node, attributes);
        // Whatever was written is not zero, so the rest is holes.
        assert_eq!(attributes.stored, self.model.nodes[node].content.iter().filter(|&&byte| byte != 0).count() as u64);
        file.close().await.unwrap();
    }

    fn compare_attributes(&mut self, node: usize, actual: Attributes) {
        let expected = &self.model.nodes[node];
        assert_eq!((actual.mode & 0o7777, actual.links), (expected.permissions, self.model.links(node)));
        assert!(self.model.is_directory(node) || actual.size == expected.content.len() as u64, "{actual:?}");
        assert_eq!(*self.numbers.entry(node).or_insert(actual.ino), actual.ino, "an inode's number changed");
        assert_eq!(self.numbers.values().filter(|&&ino| ino == actual.ino).count(), 1, "two inodes have one number");
    }

    async fn compare_listing(&mut self, machine: &Machine, path: &str) {
        let expected =
            self.model.find(path).and_then(|node| Ok(self.model.entries(node)?.keys().cloned().collect::<Vec<_>>()));
        if let Some((actual, expected)) = agree(machine.list(path).await, expected) {
            assert_eq!(actual, expected);
        }
    }

    pub(crate) async fn compare_all(&mut self, machine: &Machine) {
        for (path, node) in self.model.paths() {
            self.compare_attributes(node, machine.stat(&path).await.unwrap());
            if self.model.is_directory(node) {
                self.compare_listing(machine, &path).await;
            } else {
                self.read(machine, &path).await;
            }
        }
    }
}
