//! A Raft group that keeps several independent state machines alike on its voters.
//!
//! A layer describes its state as a [`Machine`] and reaches it through a [`Replicated`]. Its clients
//! find the node that leads through a [`Leader`]. Nothing outside this crate sees openraft or RocksDB.
//!
//! Inside, openraft is given three things: a `log`, the machines as one `state`, and its `peers`. The log and the
//! `shelf`, which has the newest snapshot, write through one queue to the `store`, so their writes land in order.

mod addresses;
mod group;
mod leader;
mod log;
mod machine;
mod metrics;
mod peers;
pub mod points;
mod shelf;
mod state;
#[cfg(test)]
mod storage_suite;
mod store;

pub use group::{Group, GroupBuilder};
pub use leader::Leader;
pub use machine::{Machine, Replicated};
use openraft_rt::deterministic_rng::DeterministicRng;
pub use store::Store;

/// Takes its randomness from a seed, so that a simulation replays.
type Runtime = DeterministicRng<openraft::TokioRuntime>;
type Raft = openraft::Raft<Types, state::State>;

openraft::declare_raft_types!(
    Types:
        D = machine::Command,
        R = bytes::Bytes,
        AsyncRuntime = Runtime,
);
