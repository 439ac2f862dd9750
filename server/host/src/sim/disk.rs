//! A disk in memory. A power cut loses or tears what was not synced, sector by sector.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rand::RngExt;
use rand::rngs::StdRng;

use super::{World, mishaps};
use crate::disk::{Device, Job};
use crate::{Directory, Disk, File, Host, Pressure, Space};

const SECTOR_BYTES: usize = 512;
const CAPACITY_BYTES: u64 = 1 << 40;
const USUAL_DELAY_MILLIS: u64 = 2;

/// A disk that remembers which of its bytes and names were synced.
#[derive(Clone)]
pub struct SimDisk {
    path: PathBuf,
    state: Arc<Mutex<State>>,
}

struct State {
    random: StdRng,
    names: BTreeMap<String, Inode>,
    synced_names: BTreeMap<String, Inode>,
    syncs_until_power_cut: Option<u32>,
    syncs_to_fail: u32,
    broken: bool,
    longest_delay_millis: u64,
    capacity: u64,
    /// While it is set, the files cannot together grow past this.
    ceiling: Option<u64>,
    mishaps: Arc<Pressure>,
}

impl State {
    fn used(&self) -> u64 {
        self.names.values().map(|inode| inode.lock().current.len() as u64).sum()
    }
}

type Inode = Arc<Mutex<Content>>;

#[derive(Default)]
struct Content {
    current: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<Change>,
    /// A failed sync has left bytes in memory that will never reach the disk.
    has_phantoms: bool,
}

enum Change {
    Write(usize, Vec<u8>),
    SetLength(usize),
}

fn overwrite(bytes: &mut Vec<u8>, offset: usize, new: &[u8]) {
    if bytes.len() < offset {
        bytes.extend_from_slice(&vec![0; offset - bytes.len()]);
    }
    let (over, past) = new.split_at(new.len().min(bytes.len() - offset));
    bytes[offset..offset + over.len()].copy_from_slice(over);
    bytes.extend_from_slice(past);
}

impl Change {
    fn apply(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Write(offset, new) => overwrite(bytes, *offset, new),
            Self::SetLength(length) => bytes.resize(*length, 0),
        }
    }
}

impl Content {
    /// Keeps each unsynced sector with the chance `survival`.
    fn lose_power(&mut self, survival: f64, random: &mut StdRng, counts: &Pressure) {
        for change in self.unsynced.drain(..) {
            match &change {
                Change::Write(offset, new) => {
                    let sectors = (*offset..).step_by(SECTOR_BYTES).zip(new.chunks(SECTOR_BYTES));
                    let kept: Vec<_> = sectors.filter(|_| random.random_bool(survival)).collect();
                    kept.iter().for_each(|(offset, sector)| overwrite(&mut self.synced, *offset, sector));
                    if kept.len() < new.len().div_ceil(SECTOR_BYTES) {
                        counts.visit(if kept.is_empty() { mishaps::WRITE_LOST } else { mishaps::WRITE_TORN });
                    }
                }
                Change::SetLength(_) if random.random_bool(survival) => change.apply(&mut self.synced),
                Change::SetLength(_) => {}
            }
        }
        self.forget_cached();
    }

    fn forget_cached(&mut self) {
        self.current.clone_from(&self.synced);
        self.unsynced.iter().for_each(|change| change.apply(&mut self.current));
        self.has_phantoms = false;
    }
}

impl SimDisk {
    pub(super) fn new(path: PathBuf, random: StdRng, mishaps: Arc<Pressure>) -> Self {
        let state = State {
            random,
            names: BTreeMap::new(),
            synced_names: BTreeMap::new(),
            syncs_until_power_cut: None,
            syncs_to_fail: 0,
            broken: false,
            longest_delay_millis: USUAL_DELAY_MILLIS,
            capacity: CAPACITY_BYTES,
            ceiling: None,
            mishaps,
        };
        Self { path, state: Arc::new(Mutex::new(state)) }
    }

    pub(super) fn attach(&self, world: &World, host: &Host) -> Disk {
        Disk(Arc::new(Attached { disk: self.clone(), world: world.clone(), host: host.clone() }))
    }

    pub(super) fn lose_power(&self) {
        let state = &mut *self.state.lock();
        state.syncs_until_power_cut = None;
        let survival = [0.0, 0.0, 0.5, 0.95, 1.0][state.random.random_range(0..5)];
        if state.random.random_bool(survival) {
            state.synced_names.clone_from(&state.names);
        } else if !state.names.keys().eq(state.synced_names.keys()) {
            state.mishaps.visit(mishaps::NAME_LOST);
        }
        state.names.clone_from(&state.synced_names);
        state.names.values().for_each(|inode| inode.lock().lose_power(survival, &mut state.random, &state.mishaps));
    }

    /// Lets `syncs` more syncs through, and cuts the machine's power as the next one begins.
    pub fn cut_power_after(&self, syncs: u32) {
        self.state.lock().syncs_until_power_cut = Some(syncs);
    }

    /// Makes the next syncs of changed files fail as they do on Linux: the changes can still be read, and
    /// no later sync stores them.
    pub fn fail_syncs(&self, syncs: u32) {
        self.state.lock().syncs_to_fail = syncs;
    }

    /// Makes each piece of work take up to this long, or its usual time.
    pub fn set_slow(&self, longest: Option<Duration>) {
        self.state.lock().longest_delay_millis = longest.map_or(USUAL_DELAY_MILLIS, |time| time.as_millis() as u64);
    }

    /// Fills the disk with someone else's files, but for `free` bytes, or deletes those again.
    pub fn set_free(&self, free: Option<u64>) {
        let state = &mut *self.state.lock();
        state.ceiling = free.map(|free| state.used() + free);
    }

    /// While the disk is broken, everything on it fails.
    pub fn set_broken(&self, broken: bool) {
        self.state.lock().broken = broken;
    }

    /// Sets the size that the disk reports. Writes past it still succeed.
    pub fn set_capacity(&self, bytes: u64) {
        self.state.lock().capacity = bytes;
    }

    pub fn names(&self) -> Vec<String> {
        self.state.lock().names.keys().cloned().collect()
    }

    pub fn contents(&self, name: &str) -> Option<Vec<u8>> {
        self.state.lock().names.get(name).map(|inode| inode.lock().current.clone())
    }

    /// Changes a file behind its owner's back, as rot does.
    pub fn damage(&self, name: &str, change: impl Fn(&mut Vec<u8>)) {
        if let Some(inode) = self.state.lock().names.get(name) {
            let content = &mut *inode.lock();
            change(&mut content.current);
            change(&mut content.synced);
        }
    }

    pub fn lose_file(&self, name: &str) {
        let mut state = self.state.lock();
        state.names.remove(name);
        state.synced_names.remove(name);
    }
}

/// A disk as one process sees it.
#[derive(Clone)]
struct Attached {
    disk: SimDisk,
    world: World,
    host: Host,
}

impl Attached {
    fn state(&self) -> io::Result<parking_lot::MutexGuard<'_, State>> {
        let state = self.disk.state.lock();
        if state.broken || self.host.is_stopped() {
            return Err(io::Error::other("the simulated disk does not answer"));
        }
        Ok(state)
    }

    fn begin_sync(&self) -> io::Result<()> {
        let countdown = self.state()?.syncs_until_power_cut;
        match countdown {
            Some(0) => self.world.crash(self.host.address()),
            _ => self.state()?.syncs_until_power_cut = countdown.map(|syncs| syncs - 1),
        }
        self.state().map(drop)
    }

    fn file(&self, inode: Inode) -> Arc<dyn File> {
        Arc::new(SimFile { disk: self.clone(), inode })
    }
}

#[async_trait]
impl Device for Attached {
    fn path(&self) -> &Path {
        &self.disk.path
    }

    async fn submit(&self, job: Job) {
        let delay = {
            let state = &mut *self.disk.state.lock();
            Duration::from_millis(state.random.random_range(0..=state.longest_delay_millis))
        };
        let disk = self.clone();
        self.host.spawn(async move {
            tokio::time::sleep(delay).await;
            job(&disk);
        });
    }
}

impl Directory for Attached {
    fn open(&self, name: &str) -> io::Result<Arc<dyn File>> {
        Ok(self.file(self.state()?.names.get(name).ok_or(io::ErrorKind::NotFound)?.clone()))
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        Ok(self.file(self.state()?.names.entry(name.into()).or_default().clone()))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut state = self.state()?;
        let inode = state.names.remove(from).ok_or(io::ErrorKind::NotFound)?;
        state.names.insert(to.into(), inode);
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.state()?.names.remove(name).ok_or(io::ErrorKind::NotFound)?;
        Ok(())
    }

    fn list(&self) -> io::Result<Vec<(String, u64)>> {
        Ok(self.state()?.names.iter().map(|(name, inode)| (name.clone(), inode.lock().current.len() as u64)).collect())
    }

    fn sync(&self) -> io::Result<()> {
        self.begin_sync()?;
        let state = &mut *self.state()?;
        state.synced_names.clone_from(&state.names);
        Ok(())
    }

    fn space(&self) -> io::Result<Space> {
        let (state, device) = (self.state()?, crc32c::crc32c(self.disk.path.as_os_str().as_encoded_bytes()).into());
        let free = state.ceiling.unwrap_or(state.capacity).saturating_sub(state.used());
        Ok(Space { device, total: state.capacity, free })
    }
}

struct SimFile {
    disk: Attached,
    inode: Inode,
}

impl SimFile {
    fn content(&self) -> io::Result<parking_lot::MutexGuard<'_, Content>> {
        drop(self.disk.state()?);
        Ok(self.inode.lock())
    }

    fn change(&self, change: Change) -> io::Result<()> {
        let mut content = self.content()?;
        change.apply(&mut content.current);
        content.unsynced.push(change);
        Ok(())
    }
}

impl File for SimFile {
    fn read_at(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let content = self.content()?;
        let rest = content.current.get(offset as usize..).unwrap_or_default();
        Ok(rest[..length.min(rest.len())].to_vec())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let room = {
            let state = self.disk.state()?;
            state.ceiling.map(|ceiling| ceiling.saturating_sub(state.used()))
        };
        let end = room.map_or(Ok(u64::MAX), |room| self.length().map(|length| length + room))?;
        let fitting = &bytes[..bytes.len().min(end.saturating_sub(offset) as usize)];
        if !fitting.is_empty() {
            self.change(Change::Write(offset as usize, fitting.to_vec()))?;
        }
        if fitting.len() < bytes.len() {
            self.disk.state()?.mishaps.visit(mishaps::NO_SPACE);
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }

    fn length(&self) -> io::Result<u64> {
        Ok(self.content()?.current.len() as u64)
    }

    fn set_length(&self, length: u64) -> io::Result<()> {
        self.change(Change::SetLength(length as usize))
    }

    fn forget_cached(&self) -> io::Result<()> {
        let mut content = self.content()?;
        if content.has_phantoms {
            content.forget_cached();
        }
        Ok(())
    }

    fn bypass_cache(&self) {}

    fn sync(&self) -> io::Result<()> {
        self.disk.begin_sync()?;
        let (state, content) = (&mut *self.disk.state()?, &mut *self.inode.lock());
        if state.syncs_to_fail > 0 && !content.unsynced.is_empty() {
            (state.syncs_to_fail, content.has_phantoms) = (state.syncs_to_fail - 1, true);
            content.unsynced.clear();
            state.mishaps.visit(mishaps::SYNC_FAILED);
            return Err(io::Error::other("the simulated disk failed a sync"));
        }
        content.unsynced.drain(..).for_each(|change| change.apply(&mut content.synced));
        Ok(())
    }
}
