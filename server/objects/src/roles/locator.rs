//! What the layers above tell this one about other stamps.

use async_trait::async_trait;
use wasctl_proto::{Address, Epoch, Result};

use crate::AccountId;

/// The stamps that hold an account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub account: AccountId,
    pub primary: String,
    pub epoch: u64,
    pub secondaries: Vec<String>,
}

/// What a node knows from the location service.
#[async_trait]
pub trait Locator: Send + Sync + 'static {
    /// Whether the service has said, within the term of a lease, that this stamp is the account's primary.
    fn holds_lease(&self, account: &str) -> bool;

    /// From this node's copy of the directory, which may be a little behind.
    fn place(&self, account: &str) -> Option<Place>;

    /// As [`Locator::place`], after asking the service if it has not just been asked.
    async fn find(&self, account: &str) -> Option<Place>;

    /// That copy has every change up to this epoch. None while the node has had no copy.
    fn known_until(&self) -> Option<Epoch>;

    /// This stamp's name.
    fn stamp(&self) -> &str;

    /// The nodes of a stamp, those that answer first.
    fn addresses(&self, stamp: &str) -> Vec<Address>;

    /// Empty on a stamp that is joined to no other.
    fn stamps(&self) -> Vec<String>;

    async fn is_joined(&self) -> Result<bool>;
}
