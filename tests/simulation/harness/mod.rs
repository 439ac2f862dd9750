//! What the tests stand on: simulated nodes, a `Stamp` of them, several joined `Stamps`, and a `Machine` with a mount.

pub(crate) mod by_key;
mod contents;
pub(crate) mod machine;
pub(crate) mod nodes;
pub(crate) mod restoring;
pub(crate) mod stamp;
pub(crate) mod stamps;
pub(crate) mod tap;
