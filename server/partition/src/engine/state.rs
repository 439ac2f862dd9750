//! All that changes in a loaded partition, and the rules by which it does. Nothing here waits.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use wasctl_proto::{ExtentId, Result, Timestamp};

use super::conflict;
use super::gaps::Gaps;
use super::holds::{Hold, Prepared};
use super::intents::{Decision, Intent};
use super::log::{Commit, Log};
use super::pins::{Pin, Pins};
use super::tallies::Tallies;
use super::traffic::Traffic;
use crate::Tuning;
use crate::clock::HybridClock;
use crate::name::{Key, KeyRange, Space};
use crate::row::{Entry, Row, Write};
use crate::store::{Keeps, Layers, Moves};

/// A transaction runs again if more keys than this changed while it ran.
const RECENT_KEYS: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TransactionId {
    pub(crate) run: u64,
    pub(crate) began: Timestamp,
}

/// The time at which a transaction reads a partition.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub(crate) at: Timestamp,
    /// The names that were held then. Their holders may have committed already, elsewhere.
    pub(super) doubtful: Vec<Bytes>,
}

impl Snapshot {
    /// For a reader that has waited for the holders of its names already, or need not.
    pub(crate) fn sure_at(at: Timestamp) -> Self {
        Self { at, doubtful: Vec::new() }
    }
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

/// An extent that commits may point into.
pub(super) struct Listing {
    /// No later commit does so.
    pub(super) used: Timestamp,
    /// False while only the log lists it, and not the blob stream.
    pub(super) linked: bool,
}

/// How much of the memory table, or of the log, is in no checkpoint yet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Backlog {
    /// Under an eighth of its limit.
    Slight,
    /// Worth a checkpoint once the partition is quiet.
    Growing,
    /// At its limit.
    Due,
    /// Half as much again, so its checkpoint makes way for nobody.
    Pressing,
    /// At twice its limit, so commits wait.
    Overdue,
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
    /// The lease time by which every earlier owner was fenced. Notes from before then are lost.
    pub(super) loaded_at: Duration,
    /// Every key that changed after `recent_floor`, oldest first.
    recent: VecDeque<(Timestamp, Key)>,
    recent_floor: Timestamp,
    pub(super) gaps: Gaps,
    pub(super) tallies: Tallies,
    pub(super) traffic: Traffic,
}

impl State {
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
            loaded_at,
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

    pub(crate) fn latest(&self) -> Timestamp {
        self.latest
    }

    pub(super) fn backlog(&self, tuning: &Tuning) -> Backlog {
        let memory = 8 * self.layers.memory_bytes() / tuning.memtable_bytes;
        match memory.max(8 * self.log.bytes() / tuning.log_bytes) {
            0 => Backlog::Slight,
            1..8 => Backlog::Growing,
            8..12 => Backlog::Due,
            12..16 => Backlog::Pressing,
            _ => Backlog::Overdue,
        }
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

    /// The one way by which a commit takes effect: it joins the log, and then changes all that is in memory.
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
            self.remember_change(commit.at, entry.key.clone());
            self.layers.memtable.insert(entry);
        }
        Ok(commit.at)
    }

    pub(super) fn use_extent(&mut self, extent: ExtentId, at: Timestamp) {
        let listing = self.listed.entry(extent).or_insert(Listing { used: at, linked: false });
        listing.used = listing.used.max(at);
    }

    /// Keeps `holds` and `decisions` in step with the rows that they stand for.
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

    pub(super) fn remember_change(&mut self, at: Timestamp, key: Key) {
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
