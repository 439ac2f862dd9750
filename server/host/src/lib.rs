//! What a node takes from its machine: disks, connections, clocks, randomness and tasks.
//!
//! The layers above reach the outside only through a [`Host`] and its [`Disk`]s, so a whole stamp
//! can run in one thread, from a seed, on the machines of [`sim`].
//!
//! The host also keeps what all layers of one node share: its [`metrics`], the [`Point`]s at which tests cause faults,
//! and the trail of recent requests.

mod clock;
mod compute;
mod disk;
mod gate;
mod host;
pub mod metrics;
mod pressure;
pub mod sim;
mod trail;

pub use clock::{Clock, SystemClock};
pub use compute::compute;
pub use disk::{Ailment, Directory, Disk, File, LocalDisk, PAGE_BYTES, Pages, Saboteur, Space};
pub use host::{Host, Role};
pub use pressure::{Action, Point, PointState, Pressure, Trigger};
pub use trail::REQUEST_LOG;
