//! `logs`: searches the logs of all nodes, where they lie, and merges what is found.

mod follow;
mod printer;
mod reader;

use std::path::PathBuf;

use wasctl_logs::{Direction, Level, Query, Time};
use wasctl_node::{Log, NodeDirectory, at_path};
use wasctl_proto::{Result, TraceId};

use self::printer::Printer;
use self::reader::{Merge, Reader, Source};
use crate::input::Window;
use crate::mounts;
use crate::output::{Exit, Output, note, unless_pipe_closed, warn};
use crate::session::{Contact, Session, no_node};

/// How many lines are shown when nothing in particular is sought.
const USUAL_LINES: u32 = 100;

pub(super) const HELP: &str = "\
Examples:
  wasctl logs --level warn --since 1h
  wasctl logs --request 5d0c1f3a-77e2-41b9-8c04-9a6be2d13f58
  wasctl logs --follow --node node-2 partition
  wasctl logs --mount ~/was";

#[derive(clap::Args)]
pub(crate) struct Logs {
    /// Only lines that hold all of these, in any case
    #[arg(value_name = "TEXT")]
    texts: Vec<String>,
    /// Only the lines of one request: the id in x-ms-request-id, in x-amz-request-id, or in an error
    #[arg(long, alias = "request-id", value_name = "ID")]
    request: Option<TraceId>,
    /// Only lines of this level or a higher one: debug, info, warn or error
    #[arg(long)]
    level: Option<Level>,
    #[command(flatten)]
    window: Window,
    /// Only the last N lines (default: all that are found, or 100 if nothing is sought)
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    lines: Option<u32>,
    /// Go on, and print new lines as they come. With --json each is one object on a line
    #[arg(long, short, conflicts_with = "until")]
    follow: bool,
    /// Ask only this node; give it again for more
    #[arg(long = "node", value_name = "NAME", group = "source")]
    nodes: Vec<String>,
    /// Read the log of this mount point instead
    #[arg(long, value_name = "DIR", group = "source", value_hint = clap::ValueHint::DirPath)]
    mount: Option<PathBuf>,
    /// Read the logs in a node's data directory instead, whether or not it runs
    #[arg(long, value_name = "DIR", group = "source", value_hint = clap::ValueHint::DirPath)]
    data: Option<PathBuf>,
}

impl Logs {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let ([since, until], request) = (self.window.bounds()?.map(|time| time.map(Time)), self.request);
        let query = Query { texts: self.texts.clone(), since, until, level: self.level.unwrap_or_default(), request };
        let last = self.lines.or((query == Query::default()).then_some(USUAL_LINES));
        let (began, sources) = (Time::now(), self.sources(session).await?);
        let direction = if last.is_some() { Direction::Backward } else { Direction::Forward };
        let readers = sources.into_iter().map(|source| Reader::new(source, query.clone(), direction));
        let (mut merge, mut printer) = (Merge::start(readers.collect()).await, Printer::new(session.json, self.follow));
        if !self.follow {
            merge.require_an_answer().map_err(|error| error.context("no log can be read")).inspect_err(|_| {
                note("`wasctl logs --data DIR` reads the logs in the data directory of a node that is down.");
            })?;
        }
        let printed = async {
            print_past(&mut merge, &mut printer, last).await?;
            for (source, error) in merge.failures() {
                warn(format!("{} did not answer, so its lines are missing: {error}", source.label()));
            }
            if self.follow {
                let sources = async || self.sources(session).await;
                follow::follow(merge.take_readers(), sources, (query, began), &mut printer).await?;
            }
            printer.finish()
        };
        unless_pipe_closed(printed.await)?;
        Ok(Output::nothing().with_exit(if merge.failures().is_empty() { Exit::Done } else { Exit::Failed }))
    }

    async fn sources(&self, session: &Session) -> Result<Vec<Source>> {
        let logs = [Log::Events, Log::Requests];
        if let Some(point) = &self.mount {
            return Ok(vec![Source::Files(
                "mount".into(),
                mounts::log_of(&session.home, &mounts::point::resolve(point)?)?,
            )]);
        }
        if let Some(path) = &self.data {
            let directory = NodeDirectory::at(std::path::absolute(path).map_err(at_path(path))?);
            // A node that cannot start for its configuration has a log all the same.
            let has_log = directory.log(Log::Events).path().exists();
            let name = directory.config().map(|config| config.name);
            let name = name.or_else(|error| if has_log { Ok("node".into()) } else { Err(error) })?;
            return Ok(logs.map(|log| Source::Files(name.clone(), directory.log(log))).into());
        }
        let mut contacts = Contact::all(&session.operated_stamps().await?).await?;
        let is_named = |contact: &Contact, name: &String| [&contact.name, &contact.label].contains(&name);
        if let Some(name) = self.nodes.iter().find(|name| !contacts.iter().any(|contact| is_named(contact, name))) {
            return Err(no_node(name));
        }
        contacts.retain(|contact| self.nodes.is_empty() || self.nodes.iter().any(|name| is_named(contact, name)));
        Ok(contacts.iter().flat_map(|contact| logs.map(|log| Source::Node(contact.clone(), log))).collect())
    }
}

/// With `last`, the merge runs backward.
async fn print_past(merge: &mut Merge, printer: &mut Printer, last: Option<u32>) -> std::io::Result<()> {
    let mut kept = Vec::new();
    while last != Some(kept.len() as u32)
        && let Some(found) = merge.next().await
    {
        if last.is_some() { kept.push(found) } else { printer.print(&found)? }
    }
    kept.iter().rev().try_for_each(|found| printer.print(found))?;
    printer.flush()
}
