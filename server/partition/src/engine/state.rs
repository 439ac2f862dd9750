//! All that changes in a loaded partition, and the rules by which it does. Nothing here waits.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use wasctl_proto::{Error, ErrorKind, ExtentId, Result, Timestamp};

use super::conflict;
use super::gaps::Gaps;
use super::intents::{Decision, Intent};
use super::log::{Commit, Log};
use super::tallies::Tallies;
use super::traffic::Traffic;
use crate::Tuning;
use crate::clock::HybridClock;
use crate::name::{Key, KeyRange, NameRange, PartitionName, Space};
use crate::row::{Entry, Row, Write};
use crate::store::{Keeps, Kept, Layers, Moves};

/// A transaction runs again if more keys than this changed while it ran.
const RECENT_KEYS: usize = 1 << 15;
/// Beyond this many ranges whose notes were forgotten, all of a partition's are.
const MOST_FRESH_RANGES: usize = 64;
/// Pins within about a second of each other are kept as one.
const PIN_GRAIN: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TransactionId {
    pub(crate) run: u64,
    pub(crate) began: Timestamp,
}

/// The moment at which a transaction reads a partition.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub(crate) at: Timestamp,
    /// The names that were held then. Their holders may have committed already, elsewhere.
    pub(crate) doubtful: Vec<Bytes>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ReadSet {
    pub(crate) keys: BTreeSet<Key>,
    pub(crate) ranges: Vec<KeyRange>,
}

impl ReadSet {
    fn contains(&self, key: &Key) -> bool {
        self.keys.contains(key) || self.ranges.iter().any(|range| range.contains(key))
    }

    fn touches(&self, name: &Bytes) -> bool {
        self.keys.iter().any(|key| key.name == name) || self.ranges.iter().any(|range| range.touches(name))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NoteChange {
    pub(crate) name: Bytes,
    pub(crate) value: Bytes,
    pub(crate) lifetime: Duration,
}

/// Keeps the versions that a read `at` that time or later sees.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub(crate) at: Timestamp,
    pub(crate) until: Timestamp,
}

/// What a commit does to the old versions that are kept.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Pinning {
    Pin(Pin),
    Keep(Box<Kept>),
    Release(Vec<String>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pins(BTreeMap<Timestamp, Timestamp>);

impl Pins {
    pub(super) fn add(&mut self, pin: Pin) {
        let until = self.0.entry(Timestamp(pin.at.0 / PIN_GRAIN * PIN_GRAIN)).or_default();
        *until = pin.until.max(*until);
    }

    pub(super) fn add_all(&mut self, other: Self) {
        other.0.into_iter().for_each(|(at, until)| self.add(Pin { at, until }));
    }

    pub(super) fn oldest(&mut self, now: Timestamp) -> Option<Timestamp> {
        self.0.retain(|_, until| *until > now);
        self.0.keys().next().copied()
    }
}

/// A transaction across partitions has a name to itself, from before it is decided until it is applied.
#[derive(Clone)]
pub(super) struct Hold {
    pub(super) owner: TransactionId,
    /// None in the partition that decides, where a hold is in memory only.
    pub(super) prepared: Option<Prepared>,
}

#[derive(Clone)]
pub(super) struct Prepared {
    pub(super) at: Timestamp,
    pub(super) home: PartitionName,
    pub(super) since: Instant,
}

/// An extent that commits may point into.
pub(super) struct Listing {
    /// No later commit does so.
    pub(super) used: Timestamp,
    /// False while only the log lists it, and not the blob stream.
    pub(super) linked: bool,
}

pub(crate) struct State {
    pub(super) clock: Arc<HybridClock>,
    pub(super) closed: bool,
    /// The time of the last change, to a row or to a note.
    pub(super) latest: Timestamp,
    /// The time of the last commit.
    pub(super) logged: Timestamp,
    pub(super) layers: Arc<Layers>,
    pub(super) log: Log,
    /// Outcomes of requests issued before this may be gone.
    pub(crate) outcome_floor: Timestamp,
    pub(super) pins: Pins,
    pub(super) keeps: Keeps,
    /// For the moments that are being taken, by their names. These are never logged.
    pub(super) promises: BTreeMap<String, Pin>,
    /// The horizon of the last checkpoint that was begun. No earlier moment can be kept any more.
    pub(super) floor: Timestamp,
    /// While bytes are being moved, commits point to their copies.
    pub(super) moves: Option<Arc<Moves>>,
    pub(super) listed: BTreeMap<ExtentId, Listing>,
    /// These two mirror the rows of intents and of decisions.
    pub(super) holds: BTreeMap<Bytes, Hold>,
    pub(super) decisions: BTreeMap<Key, (Decision, Instant)>,
    pub(super) notes: BTreeMap<Bytes, (Bytes, Instant)>,
    /// Since what lease time names have had their notes. The first range holds them all, and later ones override it.
    noted_since: Vec<(NameRange, Duration)>,
    /// Every key that changed after `recent_floor`, oldest first.
    recent: VecDeque<(Timestamp, Key)>,
    recent_floor: Timestamp,
    pub(super) gaps: Gaps,
    pub(super) tallies: Tallies,
    pub(super) traffic: Traffic,
}

impl State {
    /// By the lease time `loaded_at`, every earlier owner was fenced.
    pub(super) fn new(clock: Arc<HybridClock>, layers: Layers, log: Log, loaded_at: Duration) -> Self {
        let latest = clock.tick();
        Self {
            clock,
            closed: false,
            latest,
            logged: latest,
            floor: layers.horizon,
            layers: layers.into(),
            log,
            outcome_floor: Timestamp(0),
            pins: Pins::default(),
            keeps: Keeps::default(),
            promises: BTreeMap::new(),
            moves: None,
            listed: BTreeMap::new(),
            holds: BTreeMap::new(),
            decisions: BTreeMap::new(),
            notes: BTreeMap::new(),
            noted_since: vec![(NameRange::default(), loaded_at)],
            recent: VecDeque::new(),
            recent_floor: latest,
            gaps: Gaps::default(),
            tallies: Tallies::default(),
            traffic: Traffic::default(),
        }
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot { at: self.latest, doubtful: self.holds.keys().cloned().collect() }
    }

    /// The names whose holders may yet commit at this time or before. Any other is decided after its intent's time,
    /// or by this partition's clock.
    pub(super) fn doubtful_at(&self, at: Timestamp) -> impl Iterator<Item = &Bytes> {
        let is_older = move |hold: &Hold| hold.prepared.as_ref().is_some_and(|prepared| prepared.at < at);
        self.holds.iter().filter(move |(_, hold)| is_older(hold)).map(|(name, _)| name)
    }

    /// Fails unless the layers have what these names held at that time.
    pub(super) fn check_kept(&self, at: Timestamp, names: impl FnOnce() -> NameRange) -> Result<()> {
        if at >= self.layers.horizon {
            return Ok(());
        }
        let (names, mut keeps) = (names(), self.keeps.between(at, at.next()).peekable());
        if keeps.peek().is_none() {
            return Err(conflict());
        }
        if keeps.any(|kept| kept.covers(&names)) { Ok(()) } else { Err(not_kept()) }
    }

    pub(crate) fn latest(&self) -> Timestamp {
        self.latest
    }

    /// A checkpoint is due at eight eighths, and commits wait at sixteen.
    pub(super) fn eighths_full(&self, tuning: &Tuning) -> usize {
        (8 * self.layers.memory_bytes() / tuning.memtable_bytes).max(8 * self.log.bytes() / tuning.log_bytes)
    }

    /// Whether a key that `matters` may have changed after `since`.
    pub(super) fn changed(&self, since: Timestamp, matters: impl Fn(&Key) -> bool) -> bool {
        since < self.recent_floor
            || self.recent.iter().rev().take_while(|(at, _)| *at > since).any(|(_, key)| matters(key))
    }

    pub(crate) fn has_changed(&self, reads: &ReadSet, since: Timestamp) -> bool {
        self.changed(since, |key| reads.contains(key))
    }

    /// Fails unless the reads made `at` that time would be the same now, with no other holder in the way.
    pub(crate) fn validate(&self, owner: TransactionId, reads: &ReadSet, at: Timestamp) -> Result<()> {
        let held = self.holds.iter().any(|(name, hold)| hold.owner != owner && reads.touches(name));
        if held || self.has_changed(reads, at) { Err(conflict()) } else { Ok(()) }
    }

    pub(crate) fn check_free<'a>(
        &self,
        owner: TransactionId,
        mut names: impl Iterator<Item = &'a Bytes>,
    ) -> Result<()> {
        let held = names.any(|name| self.holds.get(name).is_some_and(|hold| hold.owner != owner));
        if held { Err(conflict()) } else { Ok(()) }
    }

    pub(crate) fn hold(&mut self, owner: TransactionId, names: &BTreeSet<Bytes>) -> Result<()> {
        self.check_free(owner, names.iter())?;
        self.holds.extend(names.iter().map(|name| (name.clone(), Hold { owner, prepared: None })));
        Ok(())
    }

    pub(crate) fn release(&mut self, owner: TransactionId) {
        self.holds.retain(|_, hold| hold.owner != owner || hold.prepared.is_some());
    }

    pub(crate) fn set_notes(&mut self, notes: Vec<NoteChange>) {
        for NoteChange { name, value, lifetime } in notes {
            let (at, name) = (self.tick(), Bytes::copy_from_slice(&name));
            self.note_change(at, Key::first_of(Space::Notes, &name));
            self.notes.insert(name, (value, Instant::now() + lifetime));
        }
    }

    pub(super) fn noted_since(&self, name: &[u8]) -> Duration {
        self.noted_since.iter().rfind(|(names, _)| names.contains(name)).map(|(_, since)| *since).unwrap_or_default()
    }

    pub(super) fn forget_notes(&mut self, mut names: NameRange, lease_time: Duration) {
        if self.noted_since.len() > MOST_FRESH_RANGES {
            names = NameRange::default();
        }
        self.notes.retain(|name, _| !names.contains(name));
        self.noted_since.retain(|(older, _)| names.intersect(older) != *older);
        self.noted_since.push((names, lease_time));
        self.interrupt();
    }

    /// Has every transaction that is under way run again.
    pub(super) fn interrupt(&mut self) {
        self.recent_floor = self.tick();
        self.recent.clear();
    }

    /// Starts a change. One that goes into the log has to do so before the lock is let go.
    pub(crate) fn tick(&mut self) -> Timestamp {
        self.latest = self.clock.tick();
        self.latest
    }

    pub(crate) fn write(&mut self, writes: Vec<Write>) -> Result<Timestamp> {
        let at = self.tick();
        self.append(Commit::of(writes, at, at))
    }

    pub(crate) fn pin(&mut self, lifetime: Duration) -> Result<Timestamp> {
        let at = self.tick();
        let pin = Pin { at, until: at.plus(lifetime) };
        self.pins.add(pin);
        self.append(Commit::pinning(Pinning::Pin(pin), at))
    }

    pub(super) fn append(&mut self, mut commit: Commit) -> Result<Timestamp> {
        if let Some(moves) = &self.moves {
            for row in commit.entries.iter_mut().filter_map(|entry| entry.version.row.as_mut()) {
                moves.repoint(row);
            }
        }
        self.log.push(&mut commit, &self.layers.memtable)?;
        self.logged = commit.at;
        commit.count(&mut self.tallies, |_| true);
        for entry in commit.entries {
            let entry = entry.detached();
            self.mirror(&entry)?;
            for span in entry.version.row.iter().flat_map(Row::spans) {
                self.use_extent(span.extent(), commit.at);
            }
            if entry.version.row.is_some() {
                self.gaps.fill(&entry.key);
            }
            self.note_change(commit.at, entry.key.clone());
            self.layers.memtable.insert(entry);
        }
        Ok(commit.at)
    }

    pub(super) fn use_extent(&mut self, extent: ExtentId, at: Timestamp) {
        let listing = self.listed.entry(extent).or_insert(Listing { used: at, linked: false });
        listing.used = listing.used.max(at);
    }

    pub(super) fn mirror(&mut self, Entry { key, version }: &Entry) -> Result<()> {
        match (key.space, &version.row) {
            (Space::Intents, Some(row)) => {
                let Intent { owner, home, .. } = Intent::from_row(row)?;
                let prepared = Some(Prepared { at: version.at, home, since: Instant::now() });
                self.holds.insert(key.name.clone(), Hold { owner, prepared });
            }
            (Space::Intents, None) => drop(self.holds.remove(&key.name)),
            (Space::Decisions, Some(row)) => {
                self.decisions.insert(key.clone(), (wasctl_proto::decode(&row.value)?, Instant::now()));
            }
            (Space::Decisions, None) => drop(self.decisions.remove(key)),
            _ => {}
        }
        Ok(())
    }

    fn note_change(&mut self, at: Timestamp, key: Key) {
        if self.recent.len() >= RECENT_KEYS
            && let Some((forgotten, _)) = self.recent.pop_front()
        {
            self.recent_floor = forgotten;
        }
        self.recent.push_back((at, key));
    }

    /// Frees the memory of notes that have run out, and of changes that no running transaction asks about.
    pub(super) fn forget(&mut self, changes_before: Timestamp) {
        let now = Instant::now();
        self.notes.retain(|_, (_, until)| *until > now);
        while let Some((forgotten, _)) = self.recent.pop_front_if(|(at, _)| *at < changes_before) {
            self.recent_floor = forgotten;
        }
        self.recent.shrink_to(2 * self.recent.len());
    }
}

pub(super) fn not_kept() -> Error {
    ErrorKind::Expired.because("the snapshot is no longer kept; start the query again")
}
