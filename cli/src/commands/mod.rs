//! One file for each noun: its arguments, and what they do.

mod access;
mod account;
mod account_moves;
mod bench;
mod blob;
mod collection;
mod container;
mod copy;
mod disk;
mod extent;
mod fault;
mod fsck;
mod job;
mod mount;
mod node;
mod node_run;
mod partition;
mod policy;
mod queue;
mod rules;
mod snapshot;
mod stamp;
mod stamp_create;
mod stamp_removal;
mod status;
mod stream;
mod table;
mod up;
mod versions;

use std::io::{self, Write};
use std::path::PathBuf;

use wasctl_proto::Result;
use wasctl_proto::api::work_order::Plain;

use crate::daemon;
use crate::output::{Output, unless_pipe_closed};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a stamp on this machine, making it the first time
    ///
    /// A new stamp has the account "home" with the container "files". Called again, this starts
    /// whatever is not running. It returns once the stamp serves.
    #[command(after_help = "Examples:\n  wasctl up --mount ~/was\n  wasctl up --nodes 6 --racks 3")]
    Up(up::Up),
    /// Unmount, and stop the stamps on this machine. Their data stays
    #[command(after_help = "Example:\n  wasctl down")]
    Down(up::Down),
    /// Say what is wrong, what is being done about it, and how many more failures the data can take
    ///
    /// Exits with 0 if all is well, 7 if the stamp is degraded, and 6 if it does not answer.
    #[command(after_help = "Examples:\n  wasctl status\n  wasctl status --json | jq -r .health")]
    Status,
    /// Mount accounts, one account or one container
    #[command(after_help = mount::MOUNT_HELP)]
    Mount(mount::Mount),
    /// Unmount, and return once everything is committed
    #[command(after_help = "Example:\n  wasctl umount ~/was", alias = "unmount")]
    Umount(mount::Umount),
    /// Get access to an account, with a token on standard input
    #[command(
        after_help = "Examples:\n  ssh server wasctl account invite backups | wasctl connect\n  wasctl connect --from-node /var/lib/wasctl"
    )]
    Connect {
        /// Become an operator of a stamp instead, with the keys in a node's data directory
        #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
        from_node: Option<PathBuf>,
    },

    /// Copy files and directories into a stamp or out of it, with no mount
    ///
    /// It keeps all that `rsync -aHAXS` keeps. A file appears only when it is whole, and one whose size and
    /// time are the same on both sides is skipped, so a copy that was cut off goes on where it stopped.
    #[command(
        after_help = "Examples:\n  wasctl cp ~/photos notes.txt home/files/2027\n  wasctl cp home/files/2027/notes.txt old.txt"
    )]
    Cp(copy::Copy),
    /// Give a directory the contents of another, into a stamp or out of it, with no mount
    ///
    /// As `wasctl cp`, but it copies what is in the source, not the source itself.
    #[command(
        after_help = "Examples:\n  wasctl sync ~ home/files/laptop --exclude .cache/ --delete --dry-run\n  wasctl sync home/files/laptop restored"
    )]
    Sync(copy::Sync),
    /// Measure the throughput and latency of tables, blobs and queues, and clean up
    #[command(
        after_help = "Examples:\n  wasctl bench\n  wasctl bench entity-put entity-batch-put --clients 64 --duration 30s"
    )]
    Bench(bench::Bench),

    /// Accounts and their keys
    #[command(subcommand)]
    Account(account::Command),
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
    /// Long work, which goes on though the command that started it ends
    #[command(subcommand)]
    Job(job::Command),
    /// Cause faults on purpose, in a stamp that was made with --pressure-points
    #[command(subcommand)]
    Fault(fault::Command),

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

    /// Print the completions for a shell
    #[command(after_help = "Example:\n  wasctl completions bash > ~/.local/share/bash-completion/completions/wasctl")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// How many threads the command's runtime has, if not one for each core.
    pub(crate) fn threads(&self) -> Option<usize> {
        match self {
            Self::Mount(_) => Some(daemon::threads()),
            Self::Node(node::Command::Run(run)) => run.threads.map(usize::from),
            _ => None,
        }
    }

    pub(crate) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Up(command) => command.run(session).await,
            Self::Down(command) => command.run(session).await,
            Self::Status => status::run(session).await,
            Self::Mount(command) => command.run(session).await,
            Self::Umount(command) => command.run(session).await,
            Self::Connect { from_node: None } => account::connect(session).await,
            Self::Connect { from_node: Some(directory) } => stamp::adopt(session, directory),
            Self::Cp(command) => command.run(session).await,
            Self::Sync(command) => command.run(session).await,
            Self::Bench(command) => command.run(session).await,
            Self::Account(command) => command.run(session).await,
            Self::Container(command) => command.run(session).await,
            Self::Blob(command) => command.run(session).await,
            Self::Snapshot(command) => command.run(session).await,
            Self::Table(command) => command.run(session).await,
            Self::Queue(command) => command.run(session).await,
            Self::Stamp(command) => command.run(session).await,
            Self::Node(command) => command.run(session).await,
            Self::Disk(command) => command.run(session).await,
            Self::Policy(command) => command.run(session).await,
            Self::Stream(command) => command.run(session).await,
            Self::Extent(command) => command.run(session).await,
            Self::Partition(command) => command.run(session).await,
            Self::Job(command) => command.run(session).await,
            Self::Fault(command) => command.run(session).await,
            Self::Repair(how) => how.run(session, job::plain(Plain::Repair)).await,
            Self::Scrub(how) => how.run(session, job::plain(Plain::Scrub)).await,
            Self::Rebalance(how) => how.run(session, job::plain(Plain::Rebalance)).await,
            Self::Gc(how) => how.run(session, job::plain(Plain::Collect)).await,
            Self::Fsck(command) => command.run(session).await,
            Self::Completions { shell } => {
                unless_pipe_closed(io::stdout().write_all(&crate::completions(shell))).map(|()| Output::nothing())
            }
        }
    }
}
