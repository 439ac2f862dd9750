//! What the location service needs of a stamp. The node provides it, so this crate knows nothing of rows or shipping.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use wasctl_consensus::Store;
use wasctl_proto::{Address, Epoch, Result, Timestamp};

use crate::{Duty, Promotion, Seat, Space};

/// The stamp that a node belongs to. Everything is safe to repeat, and to break off.
#[async_trait]
pub trait Site: Send + Sync + 'static {
    /// This node's Raft store for one generation of the location service.
    async fn store(&self, generation: u64) -> Result<Store>;
    /// Whether each is up, or votes, is not for the stamp to say.
    async fn nodes(&self) -> Result<Vec<Seat>>;
    async fn space(&self) -> Result<Space>;
    /// Those that it is the primary of, each with its id.
    async fn accounts(&self) -> Result<Vec<(String, u64)>>;
    /// The bytes of each of these accounts, for as many as can be measured within `limit`.
    async fn measure(&self, accounts: Vec<u64>, limit: Duration) -> Result<Vec<u64>>;
    /// Fails with `Fenced` if the stamp has seen a later post.
    async fn assume(&self, post: Post) -> Result<()>;
    /// On a primary, one for each secondary.
    async fn links(&self, account: u64) -> Result<Vec<Link>>;
    /// On a primary, returns once `to` has all that was committed before the call.
    async fn flush(&self, account: u64, to: &str, limit: Duration) -> Result<()>;
    /// On a secondary, the time before which it has all that was written. None if it has no whole copy.
    async fn kept_until(&self, account: u64) -> Result<Option<Timestamp>>;
}

/// A stamp's duty for one account, with all that it needs to take that up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Post {
    pub name: String,
    pub id: u64,
    pub epoch: Epoch,
    pub duty: Duty,
    /// For a primary that may still be a secondary.
    pub promotion: Option<Promotion>,
    /// For a primary: the nodes of each stamp that it ships to.
    pub peers: Vec<(String, Vec<Address>)>,
    /// For a primary: the stamps that may follow it later, for which it keeps what it has.
    pub spared: BTreeSet<String>,
}

/// How the shipping to one secondary is going.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub stamp: String,
    /// None until the copy is whole.
    pub lag: Option<Duration>,
    pub sent_bytes: u64,
    pub trouble: Option<String>,
    /// Something that is amiss, and does not hold shipping up.
    pub caution: Option<String>,
}
