//! Wraps the procedure of each table. It keeps a change from committing once the stamp has stopped being its account's
//! primary, however long ago it was sent, or if it would take the account past a quota. It also tells the partition
//! layer whose load a call is, and what a row weighs.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_partition::{PartitionName, Procedure, Share, Transaction};
use wasctl_proto::{ErrorKind, Message, Result};

use crate::{AccountId, Gated, tally};

pub(crate) struct Fence<P> {
    procedure: P,
    partitions: Gated,
}

impl<P: Procedure> Fence<P> {
    pub(crate) fn around(procedure: P, partitions: &Gated) -> Arc<dyn Procedure> {
        Arc::new(Self { procedure, partitions: partitions.clone() })
    }
}

#[async_trait]
impl<P: Procedure> Procedure for Fence<P> {
    /// Keys and sessions are never held back.
    fn owner(&self, name: &PartitionName) -> Option<u64> {
        AccountId::owning(name).filter(|_| name.table != crate::ACCOUNT_TABLE).map(|account| account.0)
    }

    fn weigh(&self, name: &PartitionName, key: &[u8], value: &Bytes) -> Option<Share> {
        tally::weigh(name, key, value)
    }

    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message> {
        let reply = self.procedure.run(tx, request).await?;
        let Some(account) = AccountId::owning(tx.home()).filter(|_| tx.has_writes()) else { return Ok(reply) };
        self.partitions.claim_quota(tx, account).await?;
        // `Busy` is neither recorded as the request's outcome nor sent here again.
        let left = self.partitions.time_to_commit(account).await.map_err(|error| ErrorKind::Busy.because(error))?;
        match left {
            Some(left) if !tx.commits_by(self.partitions.now().plus(left)) => Err(tx.wait(Duration::ZERO)),
            _ => Ok(reply),
        }
    }
}
