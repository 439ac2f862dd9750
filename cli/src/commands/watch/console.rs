//! `wasctl console`: starts the console, and gets its link to a browser.

use std::io::Write;
use std::process::Stdio;
use std::{env, io};

use tempfile::NamedTempFile;
use wasctl_console::Target;
use wasctl_proto::{Result, Secret};

use crate::daemon;
use crate::output::{Output, Record, note};
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Console {
    /// The port on 127.0.0.1 to serve it on (default: any that is free)
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
    /// Only print the link
    #[arg(long)]
    no_browser: bool,
}

impl Console {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let stamp = session.stamp()?;
        let target = Target {
            // A stamp that is stopped is shown as such.
            network: stamp.admin_network(|_| Ok(()))?,
            arguments: session.arguments().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            is_local: stamp.local.is_some(),
            endpoints: stamp.profile.endpoints,
            name: stamp.name.clone(),
        };
        let console = wasctl_console::Console::bind(self.port.unwrap_or(0), target).await?;
        let (link, stop) = (console.link(), daemon::told_to_stop()?);
        note(format!("The console of stamp {} runs until Ctrl-C. This link logs one browser in:", stamp.name));
        Output::said(link.expose(), Record::new().with("link", link.expose())).print(session.json).await?;
        let mut lead_in = browser().filter(|_| !self.no_browser).and_then(|browser| {
            open(&browser, &link).inspect_err(|error| note(format!("Cannot start {browser}: {error}."))).ok()
        });
        let on_login = |next: Secret| {
            drop(lead_in.take());
            note(format!("A browser has logged in. For another, use {}", next.expose()));
        };
        tokio::select! {
            () = stop => Ok(Output::nothing()),
            never = console.serve(on_login) => match never {},
        }
    }
}

fn browser() -> Option<String> {
    let set = |name| env::var(name).ok().filter(|value| !value.is_empty());
    set("BROWSER").or_else(|| set("WAYLAND_DISPLAY").or_else(|| set("DISPLAY")).map(|_| "xdg-open".into()))
}

/// Any user can read a process's arguments, so the browser is given a private file that leads to the link.
fn open(browser: &str, link: &Secret) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("wasctl-console-").suffix(".html").tempfile()?;
    writeln!(file, r#"<!DOCTYPE html><meta http-equiv="refresh" content="0; url={}">"#, link.expose())?;
    let mut command = tokio::process::Command::new(browser);
    // In a group of its own, so that Ctrl-C does not close the user's other tabs.
    command.arg(file.path()).process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(|_| file)
}
