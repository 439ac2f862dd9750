//! Says in users' terms what a PartitionName is.

use wasctl_partition::PartitionName;
use wasctl_proto::Result;

use crate::{AccountId, Objects, accounts, files, queues, tables};

impl Objects {
    /// None once it has been deleted.
    pub async fn name_of_account(&self, account: AccountId) -> Result<Option<String>> {
        Ok(accounts::standing(&self.partitions, account).await?.map(|(name, _)| name))
    }

    /// The account that has the name, if any does, and what the name is there.
    pub async fn title(&self, name: &PartitionName) -> (Option<AccountId>, String) {
        let Some(account) = AccountId::owning(name) else { return (None, "(the stamp's own rows)".into()) };
        let within = String::from_utf8_lossy(name.bytes.get(size_of::<u64>()..).unwrap_or_default());
        let title = match name.table {
            files::TABLE => files::title(&self.partitions, name).await,
            tables::TABLE if within.is_empty() => "(the list of tables)".into(),
            queues::TABLE if within.is_empty() => "(the list of queues)".into(),
            tables::TABLE => within.into(),
            queues::TABLE => within.trim_end_matches('/').into(),
            _ => "(its keys, sessions and usage)".into(),
        };
        (Some(account), title)
    }
}
