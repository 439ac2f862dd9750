//! Keeps a change from committing once the stamp has stopped being its account's primary, however long ago it was sent.

use std::sync::Arc;

use async_trait::async_trait;
use wasctl_partition::{Procedure, Transaction};
use wasctl_proto::{ErrorKind, Message, Result};

use super::Gated;
use crate::AccountId;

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
    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message> {
        let reply = self.procedure.run(tx, request).await?;
        let Some(account) = AccountId::owning(tx.home()).filter(|_| tx.has_writes()) else { return Ok(reply) };
        // `Busy` is neither recorded as the request's outcome nor sent here again.
        let left = self.partitions.time_to_commit(account).await.map_err(|error| ErrorKind::Busy.because(error))?;
        match left {
            Some(left) if !tx.commits_by(self.partitions.now().plus(left)) => Err(tx.wait(std::time::Duration::ZERO)),
            _ => Ok(reply),
        }
    }
}
