//! What a disk's node remembers about its replicas. None of it is stored: after a restart no replica
//! takes appends or votes, and none is trusted until it has been read.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use wasctl_proto::{ErrorKind, ExtentId, Result};

#[derive(Default)]
pub(super) struct Ledger {
    replicas: BTreeMap<ExtentId, Replica>,
    /// Every extent below this is sealed, so its replica needs no entry to refuse appends.
    oldest_open: ExtentId,
    damaged: BTreeMap<ExtentId, Damage>,
    /// The replicas mended since the last audit began, about which that audit is out of date.
    mended: BTreeSet<ExtentId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Damage {
    /// Some blocks are missing or bad.
    Blocks,
    /// A sync failed, so even blocks that read well may not be on the disk.
    Unsynced,
}

#[derive(Default)]
struct Replica {
    phase: Phase,
    /// The bytes before this are good and durable.
    sound: u64,
    /// Durable ranges past a gap, since appends may arrive in any order.
    ahead: BTreeMap<u64, u64>,
    /// The writer's word that every replica has the bytes before this.
    acknowledged: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Taking,
    /// It took every append in this incarnation, so `sound` covers all that were acknowledged.
    Frozen,
    /// It makes no such claim.
    Abstaining,
    /// Mended to its sealed length, or deleted.
    Done,
}

impl Ledger {
    fn entry(&mut self, extent: ExtentId) -> &mut Replica {
        let phase = if extent < self.oldest_open { Phase::Done } else { Phase::Taking };
        self.replicas.entry(extent).or_insert_with(|| Replica { phase, ..Replica::default() })
    }

    fn taking(&mut self, extent: ExtentId) -> Result<&mut Replica> {
        let replica = self.entry(extent);
        if replica.phase != Phase::Taking {
            return Err(ErrorKind::Sealed.because(format_args!("extent {extent} takes no more appends")));
        }
        Ok(replica)
    }

    pub(super) fn is_taking(&self, extent: ExtentId) -> bool {
        self.replicas.get(&extent).is_some_and(|replica| replica.phase == Phase::Taking)
    }

    pub(super) fn begin_append(&mut self, extent: ExtentId, acknowledged: u64) -> Result<()> {
        let replica = self.taking(extent)?;
        replica.acknowledged = replica.acknowledged.max(acknowledged);
        Ok(())
    }

    /// Fails if the replica was frozen meanwhile, since its vote does not cover this append.
    pub(super) fn end_append(&mut self, extent: ExtentId, durable: Range<u64>) -> Result<()> {
        let replica = self.taking(extent)?;
        if durable.start >= replica.sound {
            replica.ahead.insert(durable.start, durable.end);
        }
        while let Some(end) = replica.ahead.remove(&replica.sound) {
            replica.sound = end;
        }
        Ok(())
    }

    /// Refuses appends from now on. If the replica may vote, returns the part that may be on no other
    /// replica, whose end is its vote.
    pub(super) fn freeze(&mut self, extent: ExtentId) -> Option<Range<u64>> {
        let replica = self.entry(extent);
        if replica.phase == Phase::Taking {
            replica.phase = Phase::Frozen;
        }
        (replica.phase == Phase::Frozen).then_some(replica.acknowledged.min(replica.sound)..replica.sound)
    }

    /// Refuses appends from now on, and returns how much needs no checking.
    pub(super) fn begin_check(&mut self, extent: ExtentId) -> u64 {
        self.mended.insert(extent);
        let replica = self.entry(extent);
        if replica.phase == Phase::Taking {
            replica.phase = Phase::Abstaining;
        }
        replica.sound
    }

    pub(super) fn found_sound(&mut self, extent: ExtentId, length: u64) {
        let replica = self.entry(extent);
        replica.sound = replica.sound.max(length);
    }

    pub(super) fn done(&mut self, extent: ExtentId) {
        self.replicas.insert(extent, Replica { phase: Phase::Done, ..Replica::default() });
        self.damaged.remove(&extent);
    }

    pub(super) fn found_damaged(&mut self, extent: ExtentId) {
        self.distrust(extent, Damage::Blocks);
    }

    pub(super) fn sync_failed(&mut self, extent: ExtentId) {
        self.distrust(extent, Damage::Unsynced);
    }

    fn distrust(&mut self, extent: ExtentId, damage: Damage) {
        self.replicas.insert(extent, Replica { phase: Phase::Abstaining, ..Replica::default() });
        self.damaged.entry(extent).and_modify(|known| *known = damage.max(*known)).or_insert(damage);
    }

    pub(super) fn damage(&self, extent: ExtentId) -> Option<Damage> {
        self.damaged.get(&extent).copied()
    }

    pub(super) fn damaged(&self) -> impl Iterator<Item = ExtentId> {
        self.damaged.keys().copied()
    }

    pub(super) fn raise_oldest_open(&mut self, oldest_open: ExtentId) {
        self.oldest_open = self.oldest_open.max(oldest_open);
        self.replicas.extract_if(..self.oldest_open, |_, replica| replica.sound == 0).for_each(drop);
    }

    pub(super) fn begin_audit(&mut self, being_mended: BTreeSet<ExtentId>) {
        self.mended = being_mended;
    }

    pub(super) fn mended_since_audit_began(&self, extent: ExtentId) -> bool {
        self.mended.contains(&extent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXTENT: ExtentId = ExtentId(5);

    #[test]
    fn a_vote_stops_at_a_gap() {
        let mut ledger = Ledger::default();
        for range in [10..20, 0..10, 0..10, 30..40] {
            ledger.end_append(EXTENT, range).unwrap();
        }
        assert_eq!(ledger.freeze(EXTENT), Some(0..20));
    }

    #[test]
    fn an_append_that_a_freeze_overtakes_fails() {
        let mut ledger = Ledger::default();
        ledger.begin_append(EXTENT, 0).unwrap();
        assert_eq!(ledger.freeze(EXTENT), Some(0..0));
        assert_eq!(ledger.end_append(EXTENT, 0..10).unwrap_err().kind, ErrorKind::Sealed);
    }

    #[test]
    fn a_forgotten_replica_neither_takes_appends_nor_votes() {
        let mut ledger = Ledger::default();
        ledger.done(EXTENT);
        ledger.raise_oldest_open(EXTENT.next());
        assert!(ledger.replicas.is_empty());
        assert!(ledger.begin_append(EXTENT, 0).is_err());
        assert_eq!(ledger.freeze(EXTENT), None);
    }

    #[test]
    fn a_damaged_replica_does_not_vote() {
        let mut ledger = Ledger::default();
        ledger.end_append(EXTENT, 0..10).unwrap();
        ledger.found_damaged(EXTENT);
        assert_eq!(ledger.freeze(EXTENT), None);
        assert_eq!(ledger.begin_check(EXTENT), 0);
    }
}
