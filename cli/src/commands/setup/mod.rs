//! Getting a stamp and its mounts going on this machine.

pub(super) mod connect;
pub(super) mod launch;
mod mount;
mod up;

use std::io::{self, Write};

use wasctl_proto::Result;

use super::Running;
use crate::output::{Output, unless_pipe_closed};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a stamp on this machine, making it the first time
    ///
    /// A new stamp has the account "home" with the container "files". Called again, this starts
    /// whatever is not running. It returns once the stamp serves, with exit code 7 if it has to do without a node.
    #[command(
        after_help = "Examples:\n  wasctl up --mount ~/was\n  wasctl up --nodes 6 --racks 3\n  wasctl down && wasctl up --listen 10.0.0.1"
    )]
    Up(up::Up),
    /// Unmount, and stop the stamps on this machine. Their data stays
    #[command(after_help = "Example:\n  wasctl down")]
    Down(up::Down),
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
    Connect(connect::Connect),
    /// Print the completions for a shell
    ///
    /// They also offer the names of accounts, nodes and stamps.
    #[command(after_help = "Example:\n  wasctl completions bash > ~/.local/share/bash-completion/completions/wasctl")]
    Completions {
        /// The shell
        shell: crate::Shell,
    },
}

impl Command {
    pub(super) fn run(self, session: &Session) -> Running<'_> {
        match self {
            Self::Up(command) => Box::pin(command.run(session)),
            Self::Down(command) => Box::pin(command.run(session)),
            Self::Mount(command) => Box::pin(command.run(session)),
            Self::Umount(command) => Box::pin(command.run(session)),
            Self::Connect(command) => Box::pin(command.run(session)),
            Self::Completions { shell } => Box::pin(async move { print_script(shell) }),
        }
    }
}

fn print_script(shell: crate::Shell) -> Result<Output> {
    unless_pipe_closed(io::stdout().write_all(&shell.script()?)).map(|()| Output::nothing())
}
