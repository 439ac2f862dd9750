//! Completion in shells. A shell's script is a few lines that ask this program, so it can offer the names that exist.

use std::ffi::{OsStr, OsString};
use std::process::Stdio;
use std::time::Duration;

use clap::{Arg, Command};
use clap_complete::CompleteEnv;
use clap_complete::engine::{ArgValueCompleter, CompletionCandidate, PathCompleter, ValueCompleter};
use clap_complete::env::{Bash, EnvCompleter, Fish, Zsh};
use serde::Deserialize;

const VARIABLE: &str = "WASCTL_COMPLETE";
/// How long a prompt waits for a stamp.
const LIST_LIMIT: Duration = Duration::from_secs(2);
/// The commands whose `list` gives names that other commands take.
const NOUNS: [&str; 6] = ["account", "node", "stamp", "policy", "group", "plan"];
/// The verbs whose name is a new one.
const MAKERS: [&str; 3] = ["create", "add", "run"];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    pub fn script(self) -> std::io::Result<Vec<u8>> {
        let shell: &dyn EnvCompleter = match self {
            Self::Bash => &Bash,
            Self::Zsh => &Zsh,
            Self::Fish => &Fish,
        };
        let mut script = Vec::new();
        shell.write_registration(VARIABLE, "wasctl", "wasctl", "wasctl", &mut script)?;
        if let Self::Zsh = self {
            // Loaded from zsh's path, the file is itself the function that the first Tab calls.
            script.extend(b"[[ $funcstack[1] != _wasctl ]] || _clap_dynamic_completer_wasctl \"$@\"\n");
        }
        Ok(script)
    }
}

/// Answers and ends the process, if a shell's script has started it.
pub(crate) fn answer_shell() {
    CompleteEnv::with_factory(|| with_names(crate::command(), None)).var(VARIABLE).complete();
}

fn with_names(command: Command, parent: Option<&str>) -> Command {
    let name = command.get_name().to_owned();
    let subject = parent.filter(|_| !MAKERS.contains(&name.as_str()));
    command.mut_args(|argument| offering(argument, subject)).mut_subcommands(|inner| with_names(inner, Some(&name)))
}

/// An argument takes a noun's names if it is called after the noun, or is the `name` of one of the noun's verbs.
fn offering(argument: Arg, subject: Option<&str>) -> Arg {
    let id = argument.get_id().as_str();
    let shown = argument.get_value_names().and_then(<[_]>::first).map_or(id.into(), |name| name.to_lowercase());
    let (first, rest) = shown.split_at(shown.find(['/', '[']).unwrap_or(shown.len()));
    let called = [Some(first), Some(id), subject.filter(|_| id == "name")];
    let noun = called.into_iter().find_map(|word| NOUNS.into_iter().find(|noun| word == Some(noun)));
    let Some(noun) = noun.filter(|_| argument.get_action().takes_values()) else { return argument };
    let (ending, or_directory) =
        (if rest.starts_with('/') { "/" } else { "" }, argument.get_value_hint() == clap::ValueHint::DirPath);
    argument.add(ArgValueCompleter::new(move |typed: &OsStr| {
        let names = list(noun).unwrap_or_default().into_iter().map(|listed| listed.name + ending);
        let fitting = names.filter(|name| name.as_bytes().starts_with(typed.as_encoded_bytes()));
        let directories = if or_directory { PathCompleter::dir().complete(typed) } else { Vec::new() };
        fitting.map(CompletionCandidate::new).chain(directories).collect()
    }))
}

#[derive(Deserialize)]
struct Listed {
    name: String,
}

/// Runs `wasctl NOUN list`, with the home and the stamp that the line names.
fn list(noun: &str) -> Option<Vec<Listed>> {
    let words: Vec<OsString> = std::env::args_os().collect();
    let is_place = |flag: &OsStr| flag == "--home" || (flag == "--stamp" && noun != "stamp");
    let mut command = tokio::process::Command::new(std::env::current_exe().ok()?);
    command.args(words.windows(2).filter(|pair| is_place(&pair[0])).flatten());
    command.args([noun, "list", "--json"]).stdin(Stdio::null()).kill_on_drop(true);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    let output = runtime.block_on(async { tokio::time::timeout(LIST_LIMIT, command.output()).await }).ok()?.ok()?;
    serde_json::from_slice(&output.stdout).ok()
}
