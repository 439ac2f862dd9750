//! Keeps bills whole when a stamp is removed.

use bytes::Bytes;
use wasctl_objects::usage::{Estate, EstatePage, Inherited};
use wasctl_proto::Result;

use super::errands::Question;
use crate::FrontEnd;

impl FrontEnd {
    /// Copies the ledgers and terms of the deleted accounts that `stamp` answers for. It is safe to repeat, also with
    /// another heir: a bill asks only one stamp about each account.
    pub async fn bequeath_ledgers(&self, stamp: &str, heir: &str) -> Result<()> {
        let mut after = None;
        loop {
            let mut estates: Vec<Estate> = self.ask_stamp_about_usage(stamp, &Question::Estates(after)).await?;
            for estate in &estates {
                // A forced failover can have undone the deletion.
                if self.partitions.locator().place(&estate.name).is_none_or(|place| place.account != estate.account) {
                    self.bequeath(estate, stamp, heir).await?;
                }
            }
            after = estates.pop();
            if after.is_none() {
                return Ok(());
            }
        }
    }

    async fn bequeath(&self, estate: &Estate, stamp: &str, heir: &str) -> Result<()> {
        let (mut from, mut last_entry) = (Bytes::new(), None);
        loop {
            let read = Question::ReadEstate { account: estate.account, from: from.clone() };
            let page: EstatePage = self.ask_stamp_about_usage(stamp, &read).await?;
            // A bill that closes a period meanwhile puts a reading among the rows that have been sent.
            if last_entry.replace(page.last_entry).is_some_and(|earlier| earlier != page.last_entry) {
                from = Bytes::new();
                continue;
            }
            let next = page.next.clone();
            match self.ask_stamp_about_usage(heir, &Question::Inherit(estate.clone(), page)).await? {
                Inherited::Nothing => {}
                Inherited::Page => from = next.unwrap_or_default(),
                Inherited::All => return Ok(()),
            }
        }
    }
}
