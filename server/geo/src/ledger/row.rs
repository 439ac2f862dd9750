//! Reads and replaces the row that holds a ledger.

use bytes::Bytes;
use wasctl_objects::AccountId;
use wasctl_objects::replica::{self, Entry, Shown};
use wasctl_proto::{ErrorKind, Result, decode, encode};

use super::{Duty, Ledger};
use crate::Geo;

/// Each lost race is one that somebody else has won.
const MOST_RACES: usize = 64;

impl Ledger {
    /// With what the object layer has to know of it: the fence that guards writes, and the moment to read.
    fn entry(&self) -> Result<Entry> {
        let (is_busy, shown) = match &self.duty {
            Duty::Sending(sending) => (!sending.routes.is_empty() || !self.converting.is_empty(), None),
            Duty::Receiving(copy) => (true, copy.shown),
            Duty::Promoting { cut, .. } => (true, Some(*cut)),
            Duty::Discarding => (true, None),
            Duty::Gone => (false, None),
        };
        let shown = shown.map(|cut| Shown { moment: cut.at, as_of: cut.origin.as_of });
        Ok(Entry { ledger: encode(self)?, fence: is_busy.then_some(self.fence), shown })
    }
}

fn parse(stored: Option<&Bytes>) -> Result<Ledger> {
    stored.map_or_else(|| Ok(Ledger::default()), |bytes| decode(bytes))
}

impl Geo {
    pub(crate) async fn ledger(&self, account: AccountId) -> Result<Ledger> {
        parse(replica::ledger(&self.0.partitions, account).await?.as_ref())
    }

    /// Yields the ledger as `change` left it. After a lost reply, `change` may be run on its own result.
    pub(crate) async fn update(
        &self,
        account: AccountId,
        change: &(dyn Fn(&mut Ledger) -> Result<()> + Sync),
    ) -> Result<Ledger> {
        for _ in 0..MOST_RACES {
            let stored = replica::ledger(&self.0.partitions, account).await?;
            let old = parse(stored.as_ref())?;
            let mut new = old.clone();
            change(&mut new)?;
            if new == old {
                return Ok(new);
            }
            new.version += 1;
            if replica::swap(&self.0.partitions, account, stored, new.entry()?).await? {
                return Ok(new);
            }
        }
        Err(ErrorKind::Unavailable.because("the account's replication is being changed by others"))
    }
}
