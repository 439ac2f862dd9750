//! One stamp at work while its nodes, disks, extents and partitions change.

mod crashes;
mod extents;
mod hosts;
mod membership;
mod partitions;
