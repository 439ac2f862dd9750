//! A replica's part in a seal, and bringing it to the sealed length: one mechanism tops up a short
//! replica, replaces rotten blocks, makes a new copy and computes a fragment.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use wasctl_host::File;
use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::ledger::Damage;
use super::volume::Volume;
use crate::allowance::Allowance;
use crate::fetcher::Fetcher;
use crate::protocol::{FETCH_BYTES, Mend, Urgency};
use crate::topology::Incarnation;
use crate::{block, points};

/// A copy is synced as it grows, so that users' syncs never wait behind a mass of dirty pages.
const SYNC_EVERY_BYTES: u64 = 8 << 20;

impl Volume {
    pub(super) async fn freeze(&self, extent: ExtentId, placed_in: Incarnation) -> Option<u64> {
        if placed_in != self.incarnation {
            return None;
        }
        let doubtful = self.ledger.lock().freeze(extent)?;
        if doubtful.is_empty() {
            return Some(doubtful.end);
        }
        let check = async { self.whole_records(extent, &self.existing(extent).await?, doubtful.clone()).await };
        match check.await {
            Ok(end) if end == doubtful.end => return Some(end),
            Ok(end) => self.distrust(extent, &ErrorKind::Damaged.because(format_args!("the record at {end} is bad"))),
            Err(error) => self.distrust(extent, &error),
        }
        self.host.reach(points::SEAL_VOTE_WITHHELD);
        None
    }

    pub(super) async fn measure(&self, extent: ExtentId) -> Result<u64> {
        let _claim = self.claims.claim(extent).await;
        let sound = self.ledger.lock().begin_check(extent);
        let file = self.create(extent).await?;
        let length = self.whole_records(extent, &file, sound..u64::MAX).await?;
        // A process that was killed leaves bytes that can be read but were never synced.
        self.sync(extent, file).await?;
        let mut ledger = self.ledger.lock();
        if ledger.damage(extent).is_none() {
            ledger.found_sound(extent, length);
        }
        Ok(length)
    }

    /// Where the last whole, good record in `range` ends.
    async fn whole_records(&self, extent: ExtentId, file: &Arc<dyn File>, range: Range<u64>) -> Result<u64> {
        let (mut offset, mut whole) = (range.start, range.start);
        while offset < range.end {
            let (file, length) = (file.clone(), chunk(offset..range.end));
            let step = self.disk.run(move |_| {
                let bytes = file.read_at(offset, length)?;
                Ok(block::blocks(extent, offset, &bytes).fold((offset, whole), |(_, whole), block| {
                    let end = offset + block.end as u64;
                    (end, if block.last { end } else { whole })
                }))
            });
            let reached;
            (reached, whole) = step.await?;
            if reached == offset {
                break;
            }
            offset = reached;
        }
        Ok(whole)
    }

    pub(super) async fn mend(&self, mend: Mend) -> Result<()> {
        let (extent, length, sealed) = (mend.file(), mend.length, mend.sealed);
        // A writer waits for a seal.
        let urgency = if sealed { Urgency::Background } else { Urgency::Foreground };
        let _claim = self.claims.claim(extent).await;
        let sound = self.ledger.lock().begin_check(extent);
        let rewrite = self.ledger.lock().damage(extent) == Some(Damage::Unsynced);
        if rewrite {
            self.host.reach(points::MEND_REWRITES);
        }
        let file = self.create(extent).await?;
        let mut offset = if self.length(extent).await? < sound { 0 } else { sound };
        let mut unsynced = 0;
        while offset < length {
            let own = {
                let _turn = self.schedule.turn(urgency).await?;
                self.own_blocks(extent, file.clone(), offset..length).await
            };
            let write = rewrite || own.is_empty();
            let blocks = if own.is_empty() { self.copy_blocks(&mend, offset, urgency).await? } else { own };
            let size = blocks.len() as u64;
            if write {
                self.take_space(size, Allowance::Upkeep)?;
                let file = file.clone();
                self.disk.run(move |_| Ok(file.write_at(offset, &blocks)?)).await?;
                unsynced += size;
            }
            if unsynced >= SYNC_EVERY_BYTES {
                self.sync(extent, file.clone()).await?;
                unsynced = 0;
            }
            offset += size;
        }
        if sealed {
            let file = file.clone();
            self.disk.run(move |_| Ok(file.set_length(length)?)).await?;
        }
        self.host.press(points::MEND_BEFORE_SYNC).await?;
        self.sync(extent, file).await?;
        let mut ledger = self.ledger.lock();
        if sealed {
            ledger.done(extent);
        } else if ledger.damage(extent).is_none() {
            ledger.found_sound(extent, length);
        }
        Ok(())
    }

    /// The good blocks at the start of `range`. A sector that cannot be read is as bad as a rotten one.
    pub(super) async fn own_blocks(&self, extent: ExtentId, file: Arc<dyn File>, range: Range<u64>) -> Bytes {
        let read = self.disk.run(move |_| {
            let mut bytes = file.read_at(range.start, chunk(range.clone()))?;
            bytes.truncate(block::good_length(extent, range.start, &bytes));
            Ok(bytes.into())
        });
        read.await.unwrap_or_default()
    }

    async fn copy_blocks(&self, mend: &Mend, offset: u64, urgency: Urgency) -> Result<Bytes> {
        let fetcher = Fetcher { host: &self.host, suspects: &self.suspects, urgency };
        let fetched = match &mend.fragment {
            Some((stripe, index)) => fetcher.fragment_blocks(mend.extent, &mend.source, stripe, *index, offset).await,
            None => fetcher.blocks(mend.extent, &mend.source, offset).await,
        };
        let mut blocks = fetched.map_err(|error| error.context(format_args!("extent {}", mend.extent)))?;
        if blocks.len() as u64 > mend.length - offset {
            blocks.truncate(block::good_length(mend.file(), offset, &blocks[..(mend.length - offset) as usize]));
        }
        if blocks.is_empty() {
            return Err(
                ErrorKind::Damaged.because(format_args!("no block of extent {} ends at its length", mend.extent))
            );
        }
        self.host.reach(points::MEND_COPIED);
        Ok(blocks)
    }
}

fn chunk(range: Range<u64>) -> usize {
    (range.end - range.start).min(FETCH_BYTES as u64) as usize
}
