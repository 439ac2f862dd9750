//! The logs of nodes and mounts: lines of JSON in files that are rotated within a bound, and the search of them.
//!
//! Code logs through `tracing`. Whoever logs never waits for a disk: a line that cannot be written is counted, and lost.
//!
//! `capture` turns an event into a [`Line`], a `queue` takes that to a thread of its own, and there it is added to a
//! [`Series`] of files. `search` reads the same files, and shares nothing else with the writer.

mod capture;
mod line;
mod queue;
mod search;
mod series;
#[cfg(test)]
mod tests;

pub use capture::{Setup, flush, last_words, start};
pub use line::{Level, Line, Time, safe_json};
pub use search::{Cursor, Direction, Page, Query, Search};
pub use series::Series;
