//! What a stamp does for an account, and the rules by which that changes. A ledger is one row, which is replaced
//! only if it is still the one that was read, and is never deleted: its epoch has to outlast late messages.
//!
//! The rules are plain functions of the ledger. Where one takes `fresh`, that is a random number, for a new fence,
//! ticket or identity. This ledger has nothing to do with the one that bills are made from.

mod copy;
mod row;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wasctl_objects::replica::Shown;
use wasctl_partition::Moment;
use wasctl_proto::{Address, Epoch, Error, ErrorKind, Result, Timestamp};

pub(crate) use self::copy::{Copy, Undo};
use crate::Peer;

/// One state of an account, by which all stamps know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) id: u64,
    /// It has all that the primary acknowledged before this.
    pub(crate) as_of: Timestamp,
    /// No timestamp in its rows was drawn after this.
    pub(crate) clock: Timestamp,
}

/// A moment that this stamp keeps, and the state that it shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cut {
    pub(crate) origin: Origin,
    pub(crate) at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// Counts the changes, so that a swap which comes late never finds the row that it expects.
    version: u64,
    pub(crate) epoch: Epoch,
    /// A write into the copy commits only while the ledger has the fence that the write names.
    pub(crate) fence: u64,
    pub(crate) duty: Duty,
    /// Containers whose bytes may be under an earlier policy, each with the fence under which that was found.
    pub(crate) converting: BTreeMap<u64, u64>,
    pub(crate) naming: Option<Naming>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Duty {
    /// The primary, with or without secondaries.
    Sending(Sending),
    Receiving(Box<Copy>),
    /// Its rows are being put back to the cut, after which it sends.
    Promoting {
        cut: Cut,
        old_primary: Option<String>,
    },
    /// Its rows are being deleted, after which it is gone.
    Discarding,
    Gone,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sending {
    pub(crate) routes: BTreeMap<String, Route>,
    /// The stamps whose routes were ended in the ledger's epoch.
    stopped: BTreeSet<String>,
    /// The epoch in which this stamp took over, and the time up to which it had everything.
    pub(crate) promoted: Option<(Epoch, Timestamp)>,
}

/// The primary's side of one secondary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Route {
    pub(crate) epoch: Epoch,
    /// Empty for a former primary that may or may not come back.
    pub(crate) nodes: Vec<Address>,
    /// What the secondary was last known to show, and what is being sent to it.
    pub(crate) base: Option<Cut>,
    pub(crate) next: Option<Cut>,
    /// Protects the moment that is being kept, until it is `next`.
    pub(crate) ticket: u64,
    pub(crate) failing_since: Option<Timestamp>,
}

/// A moment that has been checked to be a container's snapshot, and is yet to be given that name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Naming {
    pub(crate) kept: Moment,
    pub(crate) snapshot: Moment,
}

impl Default for Duty {
    fn default() -> Self {
        Self::Sending(Sending::default())
    }
}

pub(crate) fn overtaken() -> Error {
    ErrorKind::Fenced.because("the account's placement has changed meanwhile")
}

fn require(holds: bool) -> Result<()> {
    if holds { Ok(()) } else { Err(overtaken()) }
}

impl Ledger {
    pub(crate) fn routes(&self) -> impl Iterator<Item = (&String, &Route)> {
        let sending = if let Duty::Sending(sending) = &self.duty { Some(sending) } else { None };
        sending.into_iter().flat_map(|sending| &sending.routes)
    }

    /// The route that a shipper was started for.
    pub(crate) fn route(&mut self, stamp: &str, epoch: Epoch) -> Result<&mut Route> {
        let Duty::Sending(sending) = &mut self.duty else { return Err(overtaken()) };
        sending.routes.get_mut(stamp).filter(|route| route.epoch == epoch).ok_or_else(overtaken)
    }

    /// The copy, for a shipper of this epoch.
    pub(crate) fn copy(&mut self, epoch: Epoch) -> Result<&mut Copy> {
        match &mut self.duty {
            Duty::Receiving(copy) if epoch >= self.epoch => Ok(copy),
            _ => Err(ErrorKind::Fenced.because("that stamp is not a secondary of this one")),
        }
    }

    /// The copy, for the shipper that has made the last step.
    pub(crate) fn copy_behind(&mut self, fence: u64) -> Result<&mut Copy> {
        require(self.fence == fence)?;
        self.copy(self.epoch)
    }

    /// The moments that are needed. Once one is not, it never will be again.
    pub(crate) fn cuts(&self) -> Vec<Cut> {
        match &self.duty {
            Duty::Sending(_) => self.routes().flat_map(|(_, route)| [route.base, route.next]).flatten().collect(),
            Duty::Receiving(copy) => copy.bases().chain(copy.round.iter().filter_map(|round| round.whole)).collect(),
            Duty::Promoting { cut, .. } => vec![*cut],
            Duty::Discarding | Duty::Gone => Vec::new(),
        }
    }

    /// What a promotion would roll back to. An old primary has one before it shows any.
    pub(crate) fn best_cut(&self) -> Option<Cut> {
        match &self.duty {
            Duty::Receiving(copy) => copy.bases().next(),
            Duty::Promoting { cut, .. } => Some(*cut),
            _ => None,
        }
    }

    /// A moment that is kept under one of these may yet become a cut.
    pub(crate) fn tickets(&self) -> Vec<u64> {
        self.routes().map(|(_, route)| route.ticket).chain([self.fence]).collect()
    }

    /// The primary's side, for an order of this epoch.
    fn sending(&mut self, epoch: Epoch) -> Result<&mut Sending> {
        let Duty::Sending(sending) = &mut self.duty else { return Err(overtaken()) };
        require(epoch >= self.epoch)?;
        if std::mem::replace(&mut self.epoch, epoch) < epoch {
            sending.stopped.clear();
        }
        Ok(sending)
    }

    pub(crate) fn ship(&mut self, epoch: Epoch, to: &Peer, fresh: u64) -> Result<()> {
        let sending = self.sending(epoch)?;
        require(!sending.stopped.contains(&to.stamp))?;
        let route = sending.routes.entry(to.stamp.clone()).or_insert(Route { ticket: fresh, ..Route::default() });
        (route.epoch, route.nodes) = (epoch, to.nodes.clone());
        Ok(())
    }

    pub(crate) fn stop(&mut self, epoch: Epoch, stamp: &str) -> Result<()> {
        if !matches!(self.duty, Duty::Sending(_)) {
            return require(epoch >= self.epoch);
        }
        let sending = self.sending(epoch)?;
        sending.routes.remove(stamp);
        sending.stopped.insert(stamp.into());
        Ok(())
    }

    /// Starts a duty, which shuts out whoever worked on the one before.
    fn enter(&mut self, epoch: Epoch, duty: Duty, fresh: u64) -> Result<()> {
        require(epoch > self.epoch)?;
        (self.epoch, self.duty, self.fence) = (epoch, duty, fresh);
        Ok(())
    }

    pub(crate) fn follow(&mut self, epoch: Epoch, fresh: u64) -> Result<()> {
        let copy = match &self.duty {
            Duty::Receiving(_) if epoch == self.epoch => return Ok(()),
            Duty::Receiving(copy) => copy.clone(),
            Duty::Discarding if epoch > self.epoch => {
                return Err(ErrorKind::Unavailable.because("an earlier copy of the account is still being deleted"));
            }
            _ => {
                let mut spares = self.cuts();
                spares.sort_by_key(|cut| cut.at);
                Copy { identity: fresh, spares, ..Copy::default() }.into()
            }
        };
        self.enter(epoch, Duty::Receiving(copy), fresh)
    }

    /// `confirmed` is what readers were last told, which may be later than what the cut came with.
    pub(crate) fn promote(
        &mut self,
        epoch: Epoch,
        old_primary: Option<&str>,
        confirmed: Option<Shown>,
        fresh: u64,
    ) -> Result<()> {
        let shown = match &self.duty {
            Duty::Promoting { .. } if epoch == self.epoch => return Ok(()),
            Duty::Sending(Sending { promoted: Some((promoted, _)), .. }) if *promoted == epoch => return Ok(()),
            _ if epoch <= self.epoch => return Err(overtaken()),
            // It was the primary, and has not followed another since. So there is nothing to roll back.
            Duty::Sending(_) if self.epoch > Epoch(0) => {
                let as_of = self.cuts().iter().map(|cut| cut.origin.as_of).max().unwrap_or(Timestamp(0));
                self.sending(epoch)?.promoted = Some((epoch, as_of));
                return Ok(());
            }
            _ => self.best_cut(),
        };
        let mut cut = shown.ok_or_else(|| {
            ErrorKind::Conflict.because("this stamp has no whole copy of the account yet; choose another secondary")
        })?;
        if let Some(confirmed) = confirmed.filter(|confirmed| confirmed.moment == cut.at) {
            cut.origin.as_of = confirmed.as_of;
        }
        self.enter(epoch, Duty::Promoting { cut, old_primary: old_primary.map(Into::into) }, fresh)
    }

    pub(crate) fn discard(&mut self, epoch: Epoch, fresh: u64) -> Result<()> {
        if matches!(self.duty, Duty::Discarding | Duty::Gone) && epoch >= self.epoch {
            self.epoch = epoch;
            return Ok(());
        }
        // A migration stops the shipping and discards the source in one epoch.
        let has_stopped = matches!(&self.duty, Duty::Sending(sending) if !sending.stopped.is_empty());
        require(epoch > self.epoch || (epoch == self.epoch && has_stopped))?;
        *self = Self { version: self.version, epoch, fence: fresh, duty: Duty::Discarding, ..Self::default() };
        Ok(())
    }

    /// Ends the promotion or the discarding whose rows were written behind `fence`.
    pub(crate) fn finish(&mut self, fence: u64, fresh: u64) -> Result<()> {
        let duty = match &self.duty {
            _ if self.fence != fence => return Ok(()),
            Duty::Promoting { cut, old_primary } => {
                let way_back = Route { epoch: self.epoch, base: Some(*cut), ticket: fresh, ..Route::default() };
                Duty::Sending(Sending {
                    routes: old_primary.clone().map(|stamp| (stamp, way_back)).into_iter().collect(),
                    stopped: BTreeSet::new(),
                    promoted: Some((self.epoch, cut.origin.as_of)),
                })
            }
            Duty::Discarding => Duty::Gone,
            _ => return Err(overtaken()),
        };
        (self.duty, self.fence) = (duty, fresh);
        Ok(())
    }
}
