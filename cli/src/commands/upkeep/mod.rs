//! Long work, which the stamp does as jobs.

mod fsck;
pub(super) mod job;

use wasctl_proto::api::work_order::Plain;

use super::Running;
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Rebuild missing and damaged copies now, the most endangered first
    #[command(after_help = "Examples:\n  wasctl repair\n  wasctl repair --rate 50MiB --no-wait")]
    Repair(job::Moving),
    /// Read every copy back, and mend those that have rotted
    #[command(after_help = "Example:\n  wasctl scrub --rate 100MiB")]
    Scrub(job::Moving),
    /// Even out disks and partition servers, and spread copies over racks
    #[command(after_help = "Example:\n  wasctl rebalance --dry-run")]
    Rebalance(job::Moving),
    /// Give the space of deleted data back to the disks now
    #[command(after_help = "Examples:\n  wasctl gc --dry-run\n  wasctl gc --rate 50MiB --no-wait")]
    Gc(job::Moving),
    /// Check every layer, and name the files that any damage affects
    ///
    /// It reads every copy back, and mends those that it can. Exits with 7 if it found anything.
    #[command(after_help = "Examples:\n  wasctl fsck\n  wasctl fsck --quick")]
    Fsck(fsck::Fsck),
    /// Long work, which goes on though the command that started it ends
    #[command(subcommand)]
    Job(job::Command),
}

impl Command {
    pub(super) fn run(self, session: &Session) -> Running<'_> {
        match self {
            Self::Repair(how) => Box::pin(how.run(session, job::plain(Plain::Repair))),
            Self::Scrub(how) => Box::pin(how.run(session, job::plain(Plain::Scrub))),
            Self::Rebalance(how) => Box::pin(how.run(session, job::plain(Plain::Rebalance))),
            Self::Gc(how) => Box::pin(how.run(session, job::plain(Plain::Collect))),
            Self::Fsck(command) => Box::pin(command.run(session)),
            Self::Job(command) => Box::pin(command.run(session)),
        }
    }
}
