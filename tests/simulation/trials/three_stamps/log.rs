//! What was asked, acknowledged and seen, and what has to hold between those.
//!
//! Each step adds something that no other step takes away. So a state of the account is a set of steps, and it is one
//! moment if, with any step, it has all that were acknowledged before that one began.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use wasctl_proto::{Epoch, Timestamp};

use crate::trials::choices;

const NEVER: Timestamp = Timestamp(u64::MAX);
/// A mount may take this long to hear of a forced failover, and fails what it began before.
const NOTICE: Duration = Duration::from_secs(10);

choices!(Act {
    /// Through a mount.
    Write,
    /// Of the file just written, into another directory.
    Rename,
    PutBlob,
    Batch,
    Send,
    Snapshot,
});

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) act: Act,
    pub(super) began: Timestamp,
    pub(super) acknowledged: Option<Timestamp>,
    /// A snapshot that its writer has set about deleting.
    pub(super) is_withdrawn: bool,
}

/// One reading of the account, or of a snapshot of its container.
#[derive(Debug)]
pub(super) struct View {
    pub(super) of: String,
    pub(super) steps: BTreeSet<usize>,
    pub(super) claim: Claim,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Claim {
    /// A secondary has said that it has all from before this.
    AsOf(Timestamp),
    /// The step that took it.
    Snapshot(usize),
    Everything,
}

#[derive(Debug)]
pub(super) struct Failover {
    pub(super) ordered: Timestamp,
    pub(super) kept_until: Timestamp,
    pub(super) ended: Timestamp,
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) steps: Vec<Step>,
    pub(super) views: Vec<View>,
    /// Only the forced ones.
    pub(super) failovers: Vec<Failover>,
    /// Each with when the work began and when it failed.
    pub(super) errors: Vec<(Timestamp, Timestamp, String)>,
    /// When a stamp acknowledged a change, in what epoch of its own, and which stamp it was. In order of time.
    pub(super) acknowledgements: Vec<(Timestamp, Epoch, usize)>,
}

impl Log {
    /// Once a stamp has acknowledged a change, no earlier primary ever does.
    pub(super) fn check_tenures(&self) {
        let mut latest = None::<(Timestamp, Epoch, usize)>;
        for &(time, epoch, stamp) in &self.acknowledgements {
            if let Some((since, highest, other)) = latest {
                assert!(
                    stamp == other || epoch > highest,
                    "two writable primaries: s{stamp} in epoch {epoch}, {:?} after s{other} in epoch {highest}",
                    time.since(since)
                );
            }
            latest = latest.filter(|(_, highest, _)| *highest >= epoch).or(Some((time, epoch, stamp)));
        }
        assert!(latest.is_some(), "no stamp was ever writable");
    }

    /// Yields how many acknowledged steps are gone, as forced failovers said that they might be.
    pub(super) fn check_views(&self) -> u64 {
        for (began, failed, error) in &self.errors {
            let is_cause = |forced: &Failover| forced.ordered <= *failed && *began <= forced.ended.plus(NOTICE);
            assert!(self.failovers.iter().any(is_cause), "with no forced failover, a call failed at {failed}: {error}");
        }
        let mut snapshots = BTreeMap::new();
        for view in &self.views {
            self.check_view(view);
            if let Claim::Snapshot(number) = view.claim {
                assert_eq!(
                    *snapshots.entry(number).or_insert(&view.steps),
                    &view.steps,
                    "snapshot {number} has changed"
                );
                let taken = self.steps[number].acknowledged.unwrap_or(NEVER);
                assert!(view.steps.iter().all(|step| self.steps[*step].began <= taken), "{view:?} has later changes");
            }
        }
        let last = self.views.iter().find(|view| view.claim == Claim::Everything).unwrap();
        self.missing(last).count() as u64
    }

    /// The acknowledged steps that the view could have and has not, each with when it was acknowledged.
    fn missing<'a>(&'a self, view: &'a View) -> impl Iterator<Item = (usize, Timestamp)> + 'a {
        let is_in_scope = |step: &Step| {
            !step.is_withdrawn
                && (!matches!(view.claim, Claim::Snapshot(_))
                    || matches!(step.act, Act::Write | Act::Rename | Act::PutBlob))
        };
        let absent = self
            .steps
            .iter()
            .enumerate()
            .filter(move |(number, step)| is_in_scope(step) && !view.steps.contains(number));
        absent.filter_map(|(number, step)| Some((number, step.acknowledged?)))
    }

    fn check_view(&self, view: &View) {
        // Each is a time from before which the view has everything, and the latest time at which that was made so.
        let span = |step: &usize| (self.steps[*step].began, self.steps[*step].acknowledged.unwrap_or(NEVER));
        let claimed = match view.claim {
            Claim::AsOf(time) => (time, time),
            Claim::Snapshot(step) => span(&step),
            Claim::Everything => (NEVER, NEVER),
        };
        let promises: Vec<_> = view.steps.iter().map(span).chain([claimed]).collect();
        for (number, acknowledged) in self.missing(view) {
            let step = self.steps[number];
            let may_lose = |forced: &&Failover| forced.kept_until <= acknowledged && step.began <= forced.ended;
            let lost_from = self.failovers.iter().filter(may_lose).map(|forced| forced.ordered).min();
            let broken = promises
                .iter()
                .find(|(before, made)| acknowledged < *before && lost_from.is_none_or(|lost| *made < lost));
            assert!(
                broken.is_none(),
                "{} lacks step {number}, {step:?}, despite {broken:?}; {:?}",
                view.of,
                self.failovers
            );
        }
    }
}

#[test]
fn the_checks_refuse_a_gap_a_false_claim_and_a_second_primary() {
    let step = |began| Step {
        act: Act::Send,
        began: Timestamp(began),
        acknowledged: Some(Timestamp(began + 1)),
        is_withdrawn: false,
    };
    let passes = |steps: &[usize], claim, kept_until: Option<u64>| {
        let forced = kept_until.map(|time| Failover {
            ordered: Timestamp(25),
            kept_until: Timestamp(time),
            ended: Timestamp(28),
        });
        let log =
            Log { steps: [10, 20, 30].map(step).into(), failovers: forced.into_iter().collect(), ..Log::default() };
        let view = View { of: "it".into(), steps: steps.iter().copied().collect(), claim };
        std::panic::catch_unwind(|| log.check_view(&view)).is_ok()
    };
    assert!(passes(&[0], Claim::AsOf(Timestamp(15)), None));
    assert!(!passes(&[0], Claim::AsOf(Timestamp(22)), None));
    assert!(!passes(&[0, 2], Claim::AsOf(Timestamp(15)), None));
    assert!(passes(&[0, 2], Claim::Everything, Some(15)));
    assert!(!passes(&[0, 2], Claim::Everything, Some(22)));
    assert!(!passes(&[1, 2], Claim::Everything, Some(5)), "the old primary cannot have kept the later step alone");

    let acknowledgements = [(1, 0), (3, 1), (2, 0)].map(|(epoch, stamp)| (Timestamp(0), Epoch(epoch), stamp)).into();
    assert!(std::panic::catch_unwind(|| Log { acknowledgements, ..Log::default() }.check_tenures()).is_err());
}
