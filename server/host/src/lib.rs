//! What a node takes from its machine: disks, connections, clocks, randomness and tasks.
//!
//! The layers above reach the outside only through a [`Host`] and its [`Disk`]s, so a whole stamp
//! can run in one thread, from a seed, on the machines of [`sim`].

mod clock;
mod compute;
mod disk;
mod host;
mod local_disk;
pub mod metrics;
mod pressure;
mod saboteur;
pub mod sim;
mod trail;

pub use clock::{Clock, SystemClock};
pub use compute::compute;
pub use disk::{Directory, Disk, File, PAGE_BYTES, Pages, Space};
pub use host::{Host, Role};
pub use local_disk::LocalDisk;
pub use pressure::{Action, Point, PointState, Pressure, Trigger};
pub use saboteur::{Ailment, Saboteur};
pub use trail::REQUEST_LOG;
