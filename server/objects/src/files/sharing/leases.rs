//! Directory leases, which let a client answer from its cache.
//!
//! They are kept in the directory's note, which costs no append, and are short, so that a new
//! server of the directory can simply wait out those that it does not know of. The note is read and
//! validated with the rows, so a lease is granted either before a change, and then recalled before
//! that commits, or after it, along with its outcome.

use std::time::Duration;

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use wasctl_host::Host;
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{Address, Result, decode, encode};

use super::recalls::recall;
use crate::Caller;
use crate::files::tree::Tree;

/// How long a lease lasts for its holder, and for the server, whose clock may run faster.
const TERM: Duration = Duration::from_millis(500);
const HONOURED: Duration = Duration::from_millis(550);
const MAX_HOLDERS: usize = 64;

/// Times are counted from when the directory's server began to serve it.
#[derive(Default, Serialize, Deserialize)]
struct Leases {
    holders: Vec<Holder>,
    closed: Option<Closure>,
}

#[derive(Serialize, Deserialize)]
struct Holder {
    client: u64,
    front_end: Address,
    until: Duration,
}

/// No lease is granted while a change recalls others, or a busy reader could hold it off for ever.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Closure {
    /// The writer, while there is only one.
    except: Option<u64>,
    until: Duration,
}

impl Tree<'_> {
    /// The term of the lease, which is zero if there is none to be had.
    pub(crate) async fn grant_lease(
        &mut self,
        directory: DirectoryId,
        client: u64,
        front_end: Address,
    ) -> Result<Duration> {
        let (mut leases, now) = self.leases(directory).await?;
        leases.holders.retain(|holder| holder.client != client);
        if leases.closed.is_some_and(|closed| closed.except != Some(client)) || leases.holders.len() >= MAX_HOLDERS {
            return Ok(Duration::ZERO);
        }
        leases.holders.push(Holder { client, front_end, until: now + HONOURED });
        self.set_leases(directory, &leases)?;
        Ok(TERM)
    }

    /// Ends the leases that others than `writer` hold on the directories that this transaction changed.
    pub(crate) async fn recall_leases(&mut self, host: &Host, writer: Option<u64>) -> Result<()> {
        let (mut held, mut newly_closed) = (Vec::new(), false);
        for directory in std::mem::take(&mut self.revised) {
            let (mut leases, now) = self.leases(directory).await?;
            if now < HONOURED {
                return Err(self.tx.wait(HONOURED - now));
            }
            if leases.holders.iter().all(|holder| Some(holder.client) == writer) {
                continue;
            }
            if leases.closed.is_none_or(|closed| closed.except.is_some_and(|except| Some(except) != writer)) {
                leases.closed =
                    Some(Closure { except: writer.filter(|_| leases.closed.is_none()), until: now + HONOURED });
                self.set_leases(directory, &leases)?;
                newly_closed = true;
            }
            held.push((directory, leases, now));
        }
        if newly_closed {
            // The closure has to take effect before the recalls go out, so the transaction starts again.
            return Err(self.tx.wait(Duration::ZERO));
        }

        let mut recalls = Vec::new();
        for (directory, leases, now) in &held {
            for holder in leases.holders.iter().filter(|holder| Some(holder.client) != writer) {
                let caller = Caller { account: self.account, client: holder.client };
                recalls.push(recall(host, &holder.front_end, caller, *directory, holder.until - *now));
            }
        }
        join_all(recalls).await;
        for (directory, mut leases, _) in held {
            leases.holders.retain(|holder| Some(holder.client) == writer);
            self.set_leases(directory, &leases)?;
        }
        Ok(())
    }

    /// What has not run out, and the time.
    async fn leases(&mut self, directory: DirectoryId) -> Result<(Leases, Duration)> {
        let note = self.tx.note(&self.name(directory)).await?;
        let mut leases = if note.value.is_empty() { Leases::default() } else { decode(&note.value)? };
        leases.holders.retain(|holder| holder.until > note.kept_for);
        leases.closed = leases.closed.filter(|closed| closed.until > note.kept_for);
        Ok((leases, note.kept_for))
    }

    fn set_leases(&mut self, directory: DirectoryId, leases: &Leases) -> Result<()> {
        self.tx.set_note(&self.name(directory), encode(leases)?, HONOURED);
        Ok(())
    }
}
