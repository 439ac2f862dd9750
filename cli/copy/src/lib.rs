//! Copies trees between a local disk and a stamp, with no mount, and out of snapshots.
//!
//! A [`Transfer`] reads a [`Source`] ([`Disk`] or [`View`]) and edits a [`Destination`] ([`Disk`] or [`Stamp`]), so the
//! same code serves either direction. It compares a directory at a time, and hands the destination many edits at once.
//! No state is kept between runs: whatever is there is whole, so the next run goes on by comparing again.
//!
//! A [`Restore`] works within one container, and moves no bytes. Both tell what they do as [`Event`]s.

mod compare;
mod directory;
mod disk;
mod excludes;
mod rehearsal;
mod restore;
mod stamp;
mod transfer;
mod tree;

pub use disk::Disk;
pub use excludes::Excludes;
pub use restore::Restore;
pub use stamp::{Stamp, View};
pub use transfer::{Deed, Event, Listener, Options, Transfer};
pub use tree::{Destination, Item, Listed, Source, Tree};
