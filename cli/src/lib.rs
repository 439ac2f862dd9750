//! `wasctl`: arguments become a command, the command returns a value, and one renderer prints it.
//!
//! | Module | Holds |
//! |---|---|
//! | `commands` | each command's flags, help and calls, by subject |
//! | `input`, `output` | the flags and parsers that commands share; tables, JSON, progress bars and exit codes |
//! | `session` | which stamp a command is about, and clients for it |
//! | `home` | where profiles, keys and local stamps are kept |
//! | `local`, `mounts` | the nodes and the mounts that run on this machine, each as a `daemon` |
//!
//! Nothing else knows of `commands`.

mod commands;
mod completions;
#[cfg(target_arch = "x86_64")]
mod cpu;
mod daemon;
mod home;
mod input;
mod local;
mod mounts;
mod output;
mod session;

use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser};
use wasctl_proto::{ErrorKind, Result};

pub use crate::completions::Shell;
use crate::home::Home;
use crate::output::Exit;
use crate::session::Session;

const AFTER_HELP: &str = "\
Examples:
  wasctl up --mount ~/was
  rsync -aHAX ~/photos ~/was/home/blobs/files/
  wasctl status
  wasctl down

Exit codes:
  0 done, 1 failed in whole or part, 2 usage, 3 not found, 4 exists or conflicts,
  5 denied, 6 unreachable or timed out, 7 degraded";

/// Run a storage stamp, mount it, and look after it
#[derive(Parser)]
#[command(name = "wasctl", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,

    /// Print the result as one JSON value
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,

    /// The stamp to act on, where more than one is known
    #[arg(long, global = true, help_heading = "Global options", env = "WASCTL_STAMP", hide_env_values = true)]
    #[arg(value_name = "NAME", value_parser = input::name)]
    stamp: Option<String>,

    /// Keep keys and local stamps here, not in the XDG directories
    #[arg(long, global = true, help_heading = "Global options", env = "WASCTL_HOME", hide_env_values = true)]
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    home: Option<PathBuf>,

    /// Another wasctl started this one to run in the background, and waits to hear that it serves.
    #[arg(long, hide = true)]
    detached: bool,
}

/// The definition of the command line, from which the manual and the completions are made.
pub fn command() -> clap::Command {
    commands::list_by_subject(Arguments::command())
}

/// Runs the command line of this process, and yields its exit code.
pub fn main() -> i32 {
    #[cfg(target_arch = "x86_64")]
    if let Some(feature) = cpu::lacking() {
        output::note(format!(
            "error: this wasctl was built to use {feature}, which this processor lacks; build it with a plain \
             `cargo install`"
        ));
        return Exit::Failed as i32;
    }
    completions::answer_shell();
    let matches = command().get_matches_from(mounts::from_mount_helper(std::env::args_os().collect()));
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let detached = arguments.detached;
    let exit = run(arguments).unwrap_or_else(|error| {
        let next = match error.kind {
            ErrorKind::Unavailable | ErrorKind::Moved if !error.message.contains("`wasctl ") => {
                "; see `wasctl status`, or `wasctl doctor`"
            }
            _ => "",
        };
        if !wasctl_logs::last_words(&format!("it has failed: {error}")) {
            output::note(format!("error: {error}{next}"));
        }
        let exit = error.kind.into();
        if detached {
            daemon::report(&Err(error));
        }
        exit
    });
    wasctl_logs::flush();
    exit as i32
}

fn run(Arguments { command, json, stamp, home, detached }: Arguments) -> Result<Exit> {
    if detached {
        daemon::detach()?;
    }
    let session = Session { home: Home::locate(home.as_deref())?, chosen: stamp, json, detached };
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if let Some(threads) = command.threads() {
        runtime.worker_threads(threads);
    }
    let runtime = runtime.enable_all().build()?;
    let exit = runtime.block_on(async { command.run(&session).await?.print(json).await });
    // A thread may still be blocked on standard input, or on a mount that does not answer.
    runtime.shutdown_background();
    exit
}
