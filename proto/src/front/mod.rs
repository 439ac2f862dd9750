//! The client of the front ends.
//!
//! Any [`Call`] goes through [`Client::call`]: `client` makes its request, `retry` sends that until it is answered, and
//! `endpoints` and `following` say where to. `accounts`, `containers`, `blobs`, `listing` and `snapshots` add methods
//! for what takes several calls, or is asked often. A [`Session`] keeps what a client holds between calls.

mod accounts;
mod blobs;
mod calls;
mod client;
mod containers;
mod endpoints;
mod files;
mod following;
mod listing;
mod retry;
mod session;
mod snapshots;

pub use blobs::{Blob, ESCAPE, as_key, blob_changed, in_task, no_blob};
pub use calls::Call;
pub use client::{Client, Staged, TICKET_LIFETIME};
pub use containers::no_container;
pub use endpoints::Learnt;
pub use files::{
    ACCESS_ACL, DEFAULT_ACL, MAX_FILE_BYTES, MAX_NAME_BYTES, MAX_READ_BYTES, NUMBER_BITS, PARTIAL_PREFIX,
    PARTIAL_SUFFIX, mode,
};
pub use session::{SESSION_LEASE, Session};
pub use snapshots::{SCHEDULED_PREFIX, SNAPSHOTS_DIRECTORY};
