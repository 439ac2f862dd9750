//! Frees the rows of deleted tables and queues, and expired messages, starting from the marked names of
//! the partitions that this node serves. Every step can be repeated, also by two nodes at once.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::sleep;
use wasctl_partition::PartitionName;
use wasctl_proto::api::Collection;
use wasctl_proto::{ErrorKind, Result};

use super::{Catalogue, CatalogueRequest, CollectionId, Request};
use crate::encoding::Proto;
use crate::{AccountId, Gated, ask, queues, tables};

const IDLE_PAUSE: Duration = Duration::from_secs(2);
const NAMES_A_ROUND: usize = 1024;

pub(crate) async fn keep_sweeping(partitions: Gated) {
    loop {
        sleep(IDLE_PAUSE).await;
        if let Err(error) = sweep(&partitions).await {
            tracing::info!(%error, "cannot free deleted entities and messages for now");
        }
    }
}

/// Frees all that can be freed now of the tables and queues that this node is in charge of.
pub async fn sweep(partitions: &Gated) -> Result<()> {
    let mut outcome = Ok(());
    for table in [tables::TABLE, queues::TABLE] {
        let mut names = partitions.marked(table, None, NAMES_A_ROUND).await?;
        while !names.is_empty() {
            for name in &names {
                // One name that fails does not hold up the others.
                outcome = outcome.and(sweep_name(partitions, name).await);
            }
            names = partitions.marked(table, names.last(), NAMES_A_ROUND).await?;
        }
    }
    outcome
}

async fn sweep_name(partitions: &Gated, name: &PartitionName) -> Result<()> {
    let malformed = || ErrorKind::Damaged.because("a marked name is malformed");
    let (account, rest) = name.bytes.split_first_chunk().ok_or_else(malformed)?;
    let catalogue =
        Catalogue { account: AccountId(u64::from_be_bytes(*account)), is_of_queues: name.table == queues::TABLE };
    if !partitions.is_primary(catalogue.account).await? {
        return Ok(());
    }
    if let Some(queue) = rest.strip_suffix(b"/") {
        return queues::expire(partitions, &CollectionId { catalogue, name: String::from_utf8_lossy(queue).into() })
            .await;
    }
    while let Some(Proto(deleted)) = catalogue.ask(partitions, None, CatalogueRequest::NextDeleted(catalogue)).await? {
        let Collection { name, created, .. } = deleted;
        CollectionId { catalogue, name }.free_all(partitions, created).await?;
    }
    Ok(())
}

impl CollectionId {
    /// Frees the rows of the deleted collection that was `created` here, and then its name.
    pub(super) async fn free_all(&self, partitions: &Gated, created: u64) -> Result<()> {
        let mut next = Some((self.name(b"").bytes, Bytes::new()));
        while let Some((name, from_row)) = next {
            let free = Request::<()>::Catalogue(CatalogueRequest::Free { place: self.clone(), created, from_row });
            next = ask(partitions, &self.catalogue.table().name(name), None, &free).await?;
        }
        self.catalogue.ask(partitions, None, CatalogueRequest::Forget { place: self.clone(), created }).await
    }
}
