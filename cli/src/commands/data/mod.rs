//! What accounts hold: files, tables and queues. An account's key is enough for most of it.

mod blob;
mod collection;
mod container;
mod copy;
mod queue;
mod snapshot;
mod table;

use super::Running;
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Copy files and directories into a stamp or out of it, with no mount
    ///
    /// It keeps all that `rsync -aHAXS` keeps. A file appears only when it is whole, and one whose size and
    /// time are the same on both sides is skipped, so a copy that was cut off goes on where it stopped.
    #[command(
        after_help = "Examples:\n  wasctl cp ~/photos notes.txt home/files/2027\n  wasctl cp home/files/2027/notes.txt old.txt\n  wasctl cp --snapshot monday home/files/docs/plan.txt ."
    )]
    Cp(copy::Copy),
    /// Give a directory the contents of another, into a stamp or out of it, with no mount
    ///
    /// As `wasctl cp`, but it copies what is in the source, not the source itself.
    #[command(
        after_help = "Examples:\n  wasctl sync ~ home/files/laptop --exclude .cache/ --delete --dry-run\n  wasctl sync home/files/laptop restored"
    )]
    Sync(copy::Sync),
    /// Containers of blobs
    #[command(subcommand)]
    Container(container::Command),
    /// Blobs, without a mount
    #[command(subcommand)]
    Blob(blob::Command),
    /// Snapshots of containers
    #[command(subcommand)]
    Snapshot(snapshot::Command),
    /// Tables of entities
    #[command(subcommand)]
    Table(table::Command),
    /// Queues of messages
    #[command(subcommand)]
    Queue(queue::Command),
}

impl Command {
    pub(super) fn run(self, session: &Session) -> Running<'_> {
        match self {
            Self::Cp(command) => Box::pin(command.run(session)),
            Self::Sync(command) => Box::pin(command.run(session)),
            Self::Container(command) => Box::pin(command.run(session)),
            Self::Blob(command) => Box::pin(command.run(session)),
            Self::Snapshot(command) => Box::pin(command.run(session)),
            Self::Table(command) => Box::pin(command.run(session)),
            Self::Queue(command) => Box::pin(command.run(session)),
        }
    }
}
