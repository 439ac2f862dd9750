//! What a stamp is told to do with an account. Each order is written into the ledger first, so that it shuts out
//! earlier ones at once, and is carried out to its end whatever becomes of the caller.

use futures::FutureExt;
use wasctl_objects::AccountId;
use wasctl_objects::replica::{self, Shown};
use wasctl_proto::{Epoch, ErrorKind, Result, Timestamp};

use crate::ledger::{Cut, Duty, Ledger, Sending, Undo, overtaken};
use crate::{Account, Geo, Peer};

impl Geo {
    /// Makes this stamp take what the primary ships. What it has from its own time as the primary is rolled back to
    /// a moment that both have, or else replaced.
    pub async fn follow(&self, account: &Account, epoch: Epoch) -> Result<()> {
        self.order(account, &|ledger, fresh| ledger.follow(epoch, fresh)).await.map(drop)
    }

    /// Keeps shipping the account to a stamp that follows it, until [`Geo::stop`].
    pub async fn ship(&self, account: &Account, epoch: Epoch, to: &Peer) -> Result<()> {
        if to.nodes.is_empty() {
            return Err(ErrorKind::Invalid.because(format_args!("no node of stamp {} is known", to.stamp)));
        }
        self.order(account, &|ledger, fresh| ledger.ship(epoch, to, fresh)).await.map(drop)
    }

    /// The stamps that moments are kept for: those that are shipped to, and an old primary that may yet be.
    pub async fn followers(&self, account: AccountId) -> Result<Vec<String>> {
        Ok(self.ledger(account).await?.routes().map(|(stamp, _)| stamp.clone()).collect())
    }

    /// Also lets go of the moments that were kept for that stamp.
    pub async fn stop(&self, account: &Account, epoch: Epoch, stamp: &str) -> Result<()> {
        self.order(account, &|ledger, _| ledger.stop(epoch, stamp)).await?;
        self.release(&self.needless(account.id).await?).await
    }

    /// None unless this stamp is a secondary with a whole moment.
    pub async fn shown(&self, account: AccountId) -> Result<Option<Shown>> {
        replica::shown_in(&self.0.partitions, account).await
    }

    /// The primary's time up to which a promotion would keep everything. None if there is no whole moment.
    pub async fn kept_until(&self, account: AccountId) -> Result<Option<Timestamp>> {
        // In this order, since a moment that comes to be shown takes the place of the others.
        let cut = self.ledger(account).await?.best_cut();
        match (self.shown(account).await?, cut) {
            (Some(shown), _) => Ok(Some(shown.as_of)),
            (None, Some(cut)) if self.is_kept(&account.ranges(), cut.at).await? => Ok(Some(cut.origin.as_of)),
            _ => Ok(None),
        }
    }

    /// Shuts out all shippers, and rolls the copy back to its last whole moment. Yields the primary's time up to
    /// which that has everything. Fails with `Conflict`, and changes nothing, if there is no such moment.
    ///
    /// The moment is kept for `old_primary`, which can then follow without being seeded.
    pub async fn promote(&self, account: &Account, epoch: Epoch, old_primary: Option<&str>) -> Result<Timestamp> {
        let shown = self.shown(account.id).await?;
        let ledger = self.order(account, &|ledger, fresh| ledger.promote(epoch, old_primary, shown, fresh)).await?;
        match self.carry_out(account.id, ledger).await?.duty {
            Duty::Sending(Sending { promoted: Some((promoted, as_of)), .. }) if promoted == epoch => Ok(as_of),
            _ => Err(overtaken()),
        }
    }

    /// Deletes all that this stamp has of the account, so that collection frees its space.
    pub async fn discard(&self, account: &Account, epoch: Epoch) -> Result<()> {
        let ledger = self.order(account, &|ledger, fresh| ledger.discard(epoch, fresh)).await?;
        self.carry_out(account.id, ledger).await.map(drop)
    }

    /// `change` also gets a fresh number.
    async fn order(
        &self,
        account: &Account,
        change: &(dyn Fn(&mut Ledger, u64) -> Result<()> + Sync),
    ) -> Result<Ledger> {
        let fresh = self.fresh();
        let updated = self.update(account.id, &|ledger| change(ledger, fresh)).await;
        updated.map_err(|error| error.context(format_args!("account {}", account.name)))
    }

    /// Finishes a promotion or a discarding, if the ledger is in one.
    pub(crate) async fn carry_out(&self, account: AccountId, ledger: Ledger) -> Result<Ledger> {
        if !matches!(ledger.duty, Duty::Promoting { .. } | Duty::Discarding) {
            return Ok(ledger);
        }
        let (geo, fence) = (self.clone(), ledger.fence);
        let work = async move {
            let written = match geo.name_snapshot(account, ledger.clone()).await.map(|_| &ledger.duty)? {
                Duty::Promoting { cut, .. } => geo.take_over(account, *cut, fence).await,
                _ => geo.wipe(account, fence).await,
            };
            // Another node may have finished first.
            if written.is_err() && geo.ledger(account).await?.fence == fence {
                written?;
            }
            let fresh = geo.fresh();
            let finished = geo.update(account, &|ledger| ledger.finish(fence, fresh)).await?;
            geo.0.host.spawn(geo.clone().release_after_grace(account));
            Ok(finished)
        };
        self.fly((account, fence), work.boxed()).await
    }

    async fn take_over(&self, account: AccountId, cut: Cut, fence: u64) -> Result<()> {
        // Keeping a moment durably raises the clock of each partition to this node's.
        if cut.at < cut.origin.clock {
            self.0.partitions.observe(cut.origin.clock);
            let behind = cut.origin.clock.since(self.0.partitions.now());
            if !behind.is_zero() {
                return Err(ErrorKind::Unavailable.because(format_args!(
                    "this stamp's clock is over {behind:.0?} behind that of the old primary; set it right"
                )));
            }
            self.keep(account, fence, &account.ranges()).await?;
        }
        self.undo(account, Undo::To(cut.at), fence).await?;
        self.delete_hollow_snapshots(account, fence).await
    }

    async fn wipe(&self, account: AccountId, fence: u64) -> Result<()> {
        // Listed while the fence still stands, so none of them is a later copy's.
        let moments = self.0.partitions.moments(&account.ranges(), "").await?;
        if self.ledger(account).await?.fence != fence {
            return Err(overtaken());
        }
        self.release(&moments).await?;
        self.undo(account, Undo::ToNothing, fence).await
    }
}
