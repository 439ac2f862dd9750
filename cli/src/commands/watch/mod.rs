//! Looking at a stamp: its health, its load, its logs and its speed.

mod audit;
mod bench;
mod console;
mod doctor;
mod logs;
mod metrics;
pub(super) mod status;
mod top;

use super::Running;
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Say what is wrong, what is being done, and how many failures the data can take
    ///
    /// Exits with 0 if all is well, 7 if the stamp is degraded, and 6 if it does not answer.
    #[command(after_help = "Examples:\n  wasctl status\n  wasctl status --json | jq -r .health")]
    Status,
    /// Check FUSE, limits, clocks, disks and reachability, and say what to do
    ///
    /// It looks at this machine, and at each node of the stamps that are known. It changes nothing, and
    /// exits with 7 if it found a problem. Warnings do not count.
    #[command(after_help = "Examples:\n  wasctl doctor\n  wasctl doctor --json | jq '.findings[] | select(.remedy)'")]
    Doctor,
    /// Show the accounts, directories, partition keys and queues that keep the stamp busy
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
    /// Search the logs of all nodes, merged in order of time
    ///
    /// Each node searches its own, so this needs no quorum. Nodes that do not answer are named, and the exit
    /// code is then 1, or 6 if none does.
    #[command(after_help = logs::HELP)]
    Logs(logs::Logs),
    /// List what admins have changed or tried to, on all stamps, oldest first
    #[command(after_help = "Examples:\n  wasctl audit --since 1d\n  wasctl audit \"account set backups\" --json")]
    Audit(audit::Audit),
    /// Metrics and alert rules for Prometheus
    #[command(subcommand)]
    Metrics(metrics::Command),
    /// Measure the throughput and latency of tables, blobs and queues, and clean up
    #[command(
        after_help = "Examples:\n  wasctl bench\n  wasctl bench entity-put entity-batch-put --clients 64 --duration 30s"
    )]
    Bench(bench::Bench),
}

impl Command {
    pub(super) fn run(self, session: &Session) -> Running<'_> {
        match self {
            Self::Status => Box::pin(status::run(session)),
            Self::Doctor => Box::pin(doctor::run(session)),
            Self::Top(command) => Box::pin(command.run(session)),
            Self::Console(command) => Box::pin(command.run(session)),
            Self::Logs(command) => Box::pin(command.run(session)),
            Self::Audit(command) => Box::pin(command.run(session)),
            Self::Metrics(command) => Box::pin(command.run(session)),
            Self::Bench(command) => Box::pin(command.run(session)),
        }
    }
}
