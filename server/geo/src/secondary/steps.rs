//! The steps of a round, as the secondary makes them. Each replaces the ledger's fence, and is safe to repeat.
//!
//! The order is: keep and check the moment that the step needs, record the step, put rows back if it calls for that.
//! After a crash between any two, the repeated step tells from the fence where to go on.

use wasctl_objects::AccountId;
use wasctl_partition::{Moment, Side};
use wasctl_proto::{Error, ErrorKind, Result};

use crate::Geo;
use crate::ledger::{Copy, Cut, Ledger, Naming, overtaken};
use crate::protocol::{Action, Step};

impl Step {
    /// The fence behind which rows are put back: no longer the shipper's old one, and not yet its new one.
    fn interim_fence(&self) -> u64 {
        !self.fence
    }
}

impl Geo {
    pub(super) async fn step(&self, account: AccountId, step: Step) -> Result<Ledger> {
        let interim = step.interim_fence();
        let mut ledger = self.name_snapshot(account, self.ledger(account).await?).await?;
        if ledger.fence == step.after {
            let kept = self.keep_for(account, &step, ledger.copy(step.epoch)?).await?;
            ledger = self.update(account, &|ledger| advance(ledger, &step, kept.as_ref())).await?;
            ledger = self.name_snapshot(account, ledger).await?;
        }
        if let Some(undo) = ledger.copy_behind(interim).ok().and_then(|copy| copy.undo) {
            self.undo(account, undo, interim).await?;
            let undone = |ledger: &mut Ledger| {
                if let Ok(copy) = ledger.copy_behind(interim) {
                    copy.undo = None;
                    ledger.fence = step.fence;
                }
                Ok(())
            };
            ledger = self.update(account, &undone).await?;
        }
        Ok(ledger)
    }

    /// Keeps the moment that a step calls for, and checks that it differs from its base by just what was sent.
    /// So no stray write or lost row, whatever its cause, is ever shown or promoted.
    async fn keep_for(&self, account: AccountId, step: &Step, copy: &mut Copy) -> Result<Option<Moment>> {
        let (ranges, base, sum) = match &step.action {
            Action::Begin { .. } => return Ok(None),
            Action::Snapshot { snapshot, base, sum } => (snapshot.ranges.clone(), Side::At(*base), *sum),
            Action::Seal { sum } | Action::Show { sum } => {
                let round = copy.round()?;
                if round.whole.is_some() {
                    return Ok(None);
                }
                self.0.partitions.observe(round.to.clock);
                (account.ranges(), round.from.map_or(Side::Nothing, |from| Side::At(from.at)), *sum)
            }
        };
        let kept = self.keep(account, step.after, &ranges).await?;
        if self.sum(&ranges, base, kept.at).await? == sum {
            return Ok(Some(kept));
        }
        let fresh = self.fresh();
        let abandon = |ledger: &mut Ledger| {
            let copy = ledger.copy_behind(step.after)?;
            if copy.round()?.whole.is_none() {
                copy.abandon();
            }
            ledger.fence = fresh;
            Ok(())
        };
        self.update(account, &abandon).await.and(Err(differs()))
    }
}

/// Records a step, unless that has been done.
fn advance(ledger: &mut Ledger, step: &Step, kept: Option<&Moment>) -> Result<()> {
    if [step.fence, step.interim_fence()].contains(&ledger.fence) {
        return Ok(());
    }
    ledger.copy(step.epoch)?;
    let (copy, mut naming) = (ledger.copy_behind(step.after)?, None);
    let whole = |copy: &mut Copy| {
        let round = copy.round()?;
        round.whole.or(kept.map(|kept| Cut { origin: round.to, at: kept.at })).ok_or_else(overtaken)
    };
    match &step.action {
        Action::Begin { from, to } => copy.begin(*from, *to)?,
        Action::Seal { .. } => copy.round()?.whole = Some(whole(copy)?),
        Action::Snapshot { snapshot, .. } => {
            copy.snapshot_at = kept.map(|kept| kept.at);
            naming = kept.map(|kept| Naming { kept: kept.clone(), snapshot: (**snapshot).clone() });
        }
        Action::Show { .. } => whole(copy).map(|whole| copy.show(whole))?,
    }
    ledger.fence = if copy.undo.is_some() { step.interim_fence() } else { step.fence };
    (ledger.epoch, ledger.naming) = (step.epoch, naming);
    Ok(())
}

fn differs() -> Error {
    ErrorKind::Conflict.because("the secondary's rows are not those that were sent, so they are sent again")
}
