//! The logs of nodes and mounts: lines of JSON in files that are rotated within a bound, and the search of them.
//!
//! Code logs through `tracing`. Whoever logs never waits for a disk: a line that cannot be written is counted, and lost.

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
