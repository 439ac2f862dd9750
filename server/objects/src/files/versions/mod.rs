//! Versions of blobs, and what protects them, for changes by any door.
//!
//! A transaction finds its container's `rules`. The `guards` apply them to each change, and put the version that would
//! be lost into its key's `history`, as a copy from `duplicates` if the file itself lives on. Before a whole tree is
//! deleted, a `survey` checks that nothing in it is protected.

mod duplicates;
pub(super) mod guards;
pub(super) mod history;
pub(super) mod rules;
pub(super) mod survey;
