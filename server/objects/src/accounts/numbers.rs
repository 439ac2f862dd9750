//! Inode numbers, which front ends reserve in blocks, and eras, each of which skips the numbers that may have been
//! lost.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;
use wasctl_partition::Transaction;
use wasctl_proto::front::NUMBER_BITS;
use wasctl_proto::{Epoch, ErrorKind, Result};

use super::{AccountId, Request};
use crate::encoding::{from_row, store};
use crate::roles::Pass;
use crate::{Objects, ask};

pub(super) const ERA: &str = "e";
pub(crate) const NEXT_NUMBER: &str = "n";
/// How many inode numbers a front end takes at a time.
const NUMBERS_RESERVED: u64 = 1 << 14;
/// More inode numbers than a lost primary can have given out since it last shipped.
const NUMBERS_LOST: u64 = 1 << 28;
const ACCOUNTS_WITH_NUMBERS: usize = 1 << 16;

/// The inode numbers that this node has reserved and not yet used. Losing them costs nothing. Those from an earlier
/// time as the primary are not used, since their reservation may have been rolled back.
#[derive(Default)]
pub(crate) struct Numbers(Mutex<BTreeMap<AccountId, (Epoch, Range<u64>)>>);

impl Numbers {
    fn take(&self, account: AccountId, pass: Pass, count: u64) -> Option<Range<u64>> {
        let mut accounts = self.0.lock();
        let (_, left) = accounts
            .get_mut(&account)
            .filter(|(tenure, left)| *tenure == pass.tenure && left.end - left.start >= count)?;
        left.start += count;
        Some(left.start - count..left.start)
    }

    fn keep(&self, account: AccountId, pass: Pass, numbers: Range<u64>) {
        let mut accounts = self.0.lock();
        if accounts.len() >= ACCOUNTS_WITH_NUMBERS {
            accounts.pop_first();
        }
        accounts.insert(account, (pass.tenure, numbers));
    }
}

impl Objects {
    /// Inode numbers that nobody else has had or will get.
    pub(crate) async fn take_numbers(&self, account: AccountId, count: u64) -> Result<Range<u64>> {
        if count == 0 {
            return Ok(0..0);
        }
        let pass = self.partitions.admit(account).await?;
        if let Some(taken) = self.numbers.take(account, pass, count) {
            return Ok(taken);
        }
        let request = Request::ReserveNumbers { account, count: count + NUMBERS_RESERVED };
        let reserved: Range<u64> = ask(&self.partitions, &account.name(), None, &request).await?;
        self.numbers.keep(account, pass, reserved.start + count..reserved.end);
        Ok(reserved.start..reserved.start + count)
    }
}

/// The next inode number. Fails if the account has been deleted.
pub(crate) async fn require(tx: &mut Transaction, account: AccountId) -> Result<u64> {
    let row = tx.get(&account.name(), NEXT_NUMBER).await?;
    from_row(&row.ok_or_else(|| ErrorKind::Denied.because("the account has been deleted"))?)
}

pub(super) async fn reserve(tx: &mut Transaction, account: AccountId, count: u64) -> Result<Range<u64>> {
    let next = require(tx, account).await?;
    if next + count > 1 << NUMBER_BITS {
        return Err(ErrorKind::NoSpace.because("the account has used up its inode numbers"));
    }
    store(tx, &account.name(), NEXT_NUMBER, &(next + count))?;
    Ok(next..next + count)
}

/// Mounts may know inodes that were lost, so no new one gets such a number. The gap depends on the epoch, since two
/// secondaries can be promoted one after the other from the same moment.
pub(crate) async fn begin_era(tx: &mut Transaction, account: AccountId, epoch: Epoch) -> Result<()> {
    let next = require(tx, account).await? + NUMBERS_LOST * (1 + epoch.0 % 32);
    store(tx, &account.name(), NEXT_NUMBER, &next.min(1 << NUMBER_BITS))?;
    store(tx, &account.name(), ERA, &epoch.0)
}
