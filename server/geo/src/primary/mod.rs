//! The sending side.
//!
//! A `shipper` runs the rounds for one account and one secondary, which it calls through a `link`. In each round a
//! `transfer` sends the rows that differ, after `luggage` has seen to their bytes, and `snapshots` follow.
//! `status` and `metrics` tell how far it has come.

mod link;
mod luggage;
mod metrics;
mod places;
mod shipper;
mod snapshots;
mod status;
mod transfer;

pub(crate) use places::Places;
pub(crate) use shipper::ship;
pub(crate) use status::Gauges;
pub use status::{Phase, Shipment};
