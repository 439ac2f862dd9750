//! The stream and partition layers under the simulation, with the real Raft group.
#![allow(clippy::unwrap_used, clippy::panic)]

mod failover;
mod faults;
mod garbage;
mod model;
mod moments;
mod reshaping;
mod script;
mod stamp;
mod storage;
mod throttling;
mod transactions;
