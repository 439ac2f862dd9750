//! One file for each noun: its arguments, and what they do.

mod access;
mod account;
mod account_keys;
mod account_moves;
mod account_terms;
mod audit;
mod bench;
mod bill;
mod blob;
mod collection;
mod console;
mod container;
mod copy;
mod disk;
mod doctor;
mod extent;
mod fault;
mod fsck;
mod group;
mod job;
mod limits;
mod logs;
mod metrics;
mod mount;
mod node;
mod node_run;
mod partition;
mod plan;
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
mod top;
mod up;
mod usage;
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
    /// Show the accounts and the directories, partition keys and queues that keep the stamp busy
    ///
    /// Rates are of the last few seconds. An account with many calls at once is held back while others are at work:
    /// its calls are delayed, and refused after half a second.
    #[command(after_help = "Examples:\n  wasctl top --watch\n  wasctl top --json | jq .held_back")]
    Top(top::Top),
    /// Open a read-only web page that shows the stamp, its load and its accounts
    ///
    /// It is served on 127.0.0.1 until Ctrl-C, and prints a link that logs one browser in. From another machine,
    /// give --port and forward that port with `ssh -L`.
    #[command(after_help = "Examples:\n  wasctl console\n  wasctl console --port 7480 --no-browser")]
    Console(console::Console),
    /// Metrics and alert rules for Prometheus
    #[command(subcommand)]
    Metrics(metrics::Command),
    /// Search the logs of all nodes, merged in order of time
    ///
    /// Each node searches its own, so this needs no quorum. Nodes that do not answer are named, and the exit
    /// code is then 1, or 6 if none does.
    #[command(after_help = logs::HELP)]
    Logs(logs::Logs),
    /// Check FUSE, limits, clocks, disks and reachability, and say what to do
    ///
    /// It looks at this machine, and at each node of the stamps that are known. It changes nothing, and
    /// exits with 7 if it found a problem. Warnings do not count.
    #[command(after_help = "Examples:\n  wasctl doctor\n  wasctl doctor --json | jq '.findings[] | select(.remedy)'")]
    Doctor,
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
    /// Measure the throughput and latency of tables, blobs and queues, and clean up
    #[command(
        after_help = "Examples:\n  wasctl bench\n  wasctl bench entity-put entity-batch-put --clients 64 --duration 30s"
    )]
    Bench(bench::Bench),

    /// Accounts and their keys
    #[command(subcommand)]
    Account(account::Command),
    /// Groups of accounts, which share limits and can pay for their members
    #[command(subcommand)]
    Group(group::Command),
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

    /// Plans: the prices by which accounts are billed
    #[command(subcommand)]
    Plan(plan::Command),
    /// Show what an account stores, and what it has used this month or in another period
    #[command(after_help = "Examples:\n  wasctl usage home\n  wasctl usage home --month 2027-01 --by-container")]
    Usage(usage::Usage),
    /// Show the bill of an account or a group, for this month so far or for another period
    ///
    /// A change of plan, prices or payer counts from its moment. Once a period is over, its bill never changes.
    #[command(after_help = bill::HELP)]
    Bill(bill::Bill),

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

    /// List what admins have changed or tried to, on all stamps, oldest first
    #[command(after_help = "Examples:\n  wasctl audit --since 1d\n  wasctl audit \"account set backups\" --json")]
    Audit(audit::Audit),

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

    /// Print the completions for a shell, which also offer the names of accounts, nodes and stamps
    #[command(after_help = "Example:\n  wasctl completions bash > ~/.local/share/bash-completion/completions/wasctl")]
    Completions { shell: crate::Shell },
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
            Self::Console(command) => Box::pin(command.run(session)).await,
            Self::Metrics(command) => Box::pin(command.run(session)).await,
            Self::Logs(command) => command.run(session).await,
            Self::Doctor => doctor::run(session).await,
            Self::Top(command) => command.run(session).await,
            Self::Mount(command) => command.run(session).await,
            Self::Umount(command) => command.run(session).await,
            Self::Connect { from_node: None } => account::connect(session).await,
            Self::Connect { from_node: Some(directory) } => stamp::adopt(session, directory),
            Self::Cp(command) => command.run(session).await,
            Self::Sync(command) => command.run(session).await,
            Self::Bench(command) => command.run(session).await,
            Self::Account(command) => command.run(session).await,
            Self::Group(command) => Box::pin(command.run(session)).await,
            Self::Audit(command) => Box::pin(command.run(session)).await,
            Self::Container(command) => command.run(session).await,
            Self::Blob(command) => command.run(session).await,
            Self::Snapshot(command) => command.run(session).await,
            Self::Table(command) => command.run(session).await,
            Self::Queue(command) => command.run(session).await,
            Self::Plan(command) => command.run(session).await,
            Self::Usage(command) => command.run(session).await,
            Self::Bill(command) => command.run(session).await,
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
                unless_pipe_closed(io::stdout().write_all(&shell.script()?)).map(|()| Output::nothing())
            }
        }
    }
}
