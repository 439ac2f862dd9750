//! The parts of a stamp, from its nodes and disks to its extents and partitions.

mod disk;
pub(super) mod extent;
mod fault;
mod node;
mod partition;
mod policy;
pub(super) mod stamp;
mod stream;

use super::Running;
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Stamps: clusters of nodes
    #[command(subcommand)]
    Stamp(stamp::Command),
    /// The nodes of a stamp
    #[command(subcommand)]
    Node(node::Command),
    /// The disks of nodes
    #[command(subcommand)]
    Disk(disk::Command),
    /// How data is copied, coded and placed
    #[command(subcommand)]
    Policy(policy::Command),
    /// Streams: ordered lists of extents
    #[command(subcommand)]
    Stream(stream::Command),
    /// Extents: the unit that is copied and coded
    #[command(subcommand)]
    Extent(extent::Command),
    /// Partitions: ranges of a table, each with one server
    #[command(subcommand)]
    Partition(partition::Command),
    /// Cause faults on purpose, in a stamp that was made with --pressure-points
    #[command(subcommand)]
    Fault(fault::Command),
}

impl Command {
    pub(super) fn threads(&self) -> Option<usize> {
        match self {
            Self::Node(node::Command::Run(run)) => run.threads.map(usize::from),
            _ => None,
        }
    }

    pub(super) fn run(self, session: &Session) -> Running<'_> {
        match self {
            Self::Stamp(command) => Box::pin(command.run(session)),
            Self::Node(command) => Box::pin(command.run(session)),
            Self::Disk(command) => Box::pin(command.run(session)),
            Self::Policy(command) => Box::pin(command.run(session)),
            Self::Stream(command) => Box::pin(command.run(session)),
            Self::Extent(command) => Box::pin(command.run(session)),
            Self::Partition(command) => Box::pin(command.run(session)),
            Self::Fault(command) => Box::pin(command.run(session)),
        }
    }
}
