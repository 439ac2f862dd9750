//! The client of the front ends.

mod accounts;
mod blobs;
mod calls;
mod client;
mod containers;
mod files;
mod listing;
mod session;

pub use blobs::{Blob, ESCAPE, as_key, blob_changed, in_task, no_blob};
pub use calls::Call;
pub use client::{Client, Staged};
pub use containers::no_container;
pub use files::{ACCESS_ACL, DEFAULT_ACL, MAX_FILE_BYTES, MAX_NAME_BYTES, MAX_READ_BYTES, NUMBER_BITS, mode};
pub use session::{SESSION_LEASE, Session};
