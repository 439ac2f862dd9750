//! Copies trees between a local disk and a stamp, with no mount, and out of snapshots.
//!
//! Both are a [`Tree`], so one [`Transfer`] serves either direction. It compares a directory at a time,
//! and hands the destination many edits at once. No state is kept between runs: whatever is there is whole,
//! so the next run goes on by comparing again.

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
pub use rehearsal::Rehearsal;
pub use restore::Restore;
pub use stamp::Stamp;
pub use transfer::{Deed, Event, Options, Transfer};
pub use tree::{Action, Edit, Item, LargeFile, Listed, Pieces, READS_AT_ONCE, Tree};
