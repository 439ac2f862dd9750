//! The commands, in one module for each subject, and there in one for each noun.
//!
//! A command has its flags and its help, makes its calls, and returns an [`Output`]. They are alike in this:
//!
//! - `create` takes `IfNotExists`, and answers with `Output::created`.
//! - What destroys data takes `Consent`. What moves data has `--dry-run`, and is a job if it takes long.
//! - What lists things of several stamps goes through [`ask_each`], so that a silent one does not hide the others.

mod cluster;
mod data;
mod setup;
mod tenants;
mod upkeep;
mod watch;

use clap::Subcommand;
use futures::future::{LocalBoxFuture, join_all};
use wasctl_proto::Result;

use crate::daemon;
use crate::output::{Exit, Output, warn};
use crate::session::{Session, Stamp};

/// Boxed, so that all the commands do not make one huge future.
type Running<'a> = LocalBoxFuture<'a, Result<Output>>;

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Data(data::Command),
    #[command(flatten)]
    Watch(watch::Command),
    #[command(flatten)]
    Tenants(tenants::Command),
    #[command(flatten)]
    Cluster(cluster::Command),
    #[command(flatten)]
    Upkeep(upkeep::Command),
}

impl Command {
    /// How many threads the command's runtime has, if not one for each core.
    pub(crate) fn threads(&self) -> Option<usize> {
        match self {
            Self::Setup(setup::Command::Mount(_)) => Some(daemon::threads()),
            Self::Cluster(command) => command.threads(),
            _ => None,
        }
    }

    pub(crate) fn run(self, session: &Session) -> Running<'_> {
        match self {
            Self::Setup(command) => command.run(session),
            Self::Data(command) => command.run(session),
            Self::Watch(command) => command.run(session),
            Self::Tenants(command) => command.run(session),
            Self::Cluster(command) => command.run(session),
            Self::Upkeep(command) => command.run(session),
        }
    }
}

/// Has `wasctl --help` list the commands under headings, which clap does only for options.
pub(crate) fn list_by_subject(wasctl: clap::Command) -> clap::Command {
    let subjects = [
        ("Start and mount", setup::Command::has_subcommand as fn(&str) -> bool),
        ("Files, tables and queues", data::Command::has_subcommand),
        ("Watch", watch::Command::has_subcommand),
        ("Accounts and bills", tenants::Command::has_subcommand),
        ("Parts of a stamp", cluster::Command::has_subcommand),
        ("Upkeep", upkeep::Command::has_subcommand),
    ];
    let (header, literal) = (*wasctl.get_styles().get_header(), *wasctl.get_styles().get_literal());
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, has) in subjects {
        template += &format!("\n{header}{heading}:{header:#}\n");
        for command in wasctl.get_subcommands().filter(|command| has(command.get_name())) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            template += &format!("  {literal}{:11}{literal:#}  {about}\n", command.get_name());
        }
    }
    template += &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    wasctl.help_template(template)
}

/// The answer of each stamp. Where there are several, one that does not answer is named, and sets the exit code.
async fn ask_each<'a, T, F: Future<Output = Result<T>>>(
    stamps: &'a [Stamp],
    things: &str,
    ask: impl FnMut(&'a Stamp) -> F,
) -> Result<(Vec<(&'a Stamp, T)>, Exit)> {
    let (mut answers, mut exit) = (Vec::new(), Exit::Done);
    for (stamp, answer) in stamps.iter().zip(join_all(stamps.iter().map(ask)).await) {
        match answer {
            Err(error) if error.is_transient() && stamps.len() > 1 => {
                warn(format!("the {things} of stamp {} are left out: {error}", stamp.name));
                exit = Exit::Unreachable;
            }
            answer => answers.push((stamp, answer?)),
        }
    }
    Ok((answers, exit))
}
