//! Writes changes that were read elsewhere, with no procedure of their table's.

use async_trait::async_trait;
use wasctl_proto::{ErrorKind, Message, Result};

use super::{Procedure, Transaction};
use crate::name::Key;
use crate::{Change, Guard};

/// Writes as many of the changes as lie in one partition, from the first on, and says how many.
pub(crate) struct Apply {
    pub(crate) changes: Vec<Change>,
    pub(crate) guard: Option<Guard>,
}

#[async_trait]
impl Procedure for Apply {
    async fn run(&self, tx: &mut Transaction, _: Message) -> Result<Message> {
        if let Some(Guard { name, row, value }) = &self.guard
            && tx.get(name, row.clone()).await?.is_none_or(|row| row.value != value)
        {
            return Err(ErrorKind::Fenced.because("another writer has taken over these rows"));
        }
        let count = self.changes.iter().take_while(|change| tx.is_local(&change.name)).count();
        for Change { kind, name, key, new, .. } in &self.changes[..count] {
            let key = Key::new(kind.space(), &name.bytes, key.clone());
            // The read also tells the partition's size what is replaced.
            if tx.get_key(name, key.clone()).await? != *new {
                tx.local.writes.insert(key, new.clone());
            }
        }
        Message::pack(&count)
    }
}
