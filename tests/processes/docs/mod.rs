//! The docs are true: their commands parse, their walk-throughs run, and their links lead somewhere.

mod markdown;
mod walks;

use clap::error::ErrorKind;
use markdown::Page;

/// The names that scripts rely on. Each line is a noun, if there is one, and its verbs.
const INTERFACE: &str = "\
: up down status mount umount connect cp sync bench logs console rebalance repair scrub gc fsck usage bill fault
stamp: create list show set upgrade remove
node: run token list show drain remove add start stop
disk: add list drain remove
account: create list show set keys env invite delete replicate migrate failover
stream: list show seal
extent: list show seal encode decode
partition: list show split merge move checkpoint compact
container: create list show set delete
blob: put get list show delete locate share
snapshot: create list restore delete
table: create list put get query batch delete
queue: create list send peek receive ack work delete
policy: create list show set delete
group: create list show set delete
plan: create list show set delete
job: list show wait cancel";

#[test]
fn every_command_that_scripts_rely_on_exists() {
    let wasctl = wasctl::command();
    for (noun, verbs) in INTERFACE.lines().map(|line| line.split_once(':').unwrap()) {
        let parent = if noun.is_empty() { Some(&wasctl) } else { wasctl.find_subcommand(noun) };
        for verb in verbs.split_whitespace() {
            let command = parent.and_then(|parent| parent.find_subcommand(verb));
            let command = command.unwrap_or_else(|| panic!("there is no `wasctl {noun} {verb}`"));
            let has_flag = command.get_arguments().any(|flag| flag.get_long() == Some("if-not-exists"));
            assert!(has_flag || verb != "create", "`wasctl {noun} create` lacks --if-not-exists");
        }
    }
}

/// The arguments of each `wasctl` in a line of shell. A variable stands for `1`, and `$@` for nothing.
fn calls(line: &str) -> Vec<Vec<String>> {
    let line = format!(" {line}");
    let line = line.split(" # ").next().unwrap();
    let is_call = |before: &str| {
        before.ends_with([' ', '(']) && !matches!(before.split_whitespace().last(), Some("-p" | "-t" | "-u" | "URL"))
    };
    line.match_indices("wasctl ").filter(|(at, _)| is_call(&line[..*at])).map(|(at, _)| words(&line[at..])).collect()
}

/// Up to the end of the first command.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for letter in text.chars() {
        match (quote, letter) {
            (None, '|' | '&' | ';' | ')' | '<' | '>') => break,
            (None, ' ') => words.push(String::new()),
            (None, '"' | '\'') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            _ => words.last_mut().unwrap().push(letter),
        }
    }
    words.retain(|word| !word.is_empty() && word != "$@");
    words.into_iter().map(|word| if word.starts_with('$') { "1".into() } else { word }).collect()
}

#[test]
fn every_command_in_the_docs_parses() {
    let (mut wasctl, mut faults, mut count) = (wasctl::command(), Vec::new(), 0);
    for page in Page::all() {
        let whole = page.shell_lines().into_iter().flat_map(|line| calls(&line)).map(|call| (call, true));
        // One that is named in a sentence may lack arguments, or have words in capitals for them.
        let named = page.code_spans().into_iter().flat_map(|span| calls(&span)).map(|call| (call, false));
        for (mut call, is_whole) in whole.chain(named) {
            let blank = call.iter().position(|word| word.starts_with(char::is_uppercase));
            call.truncate(blank.filter(|_| !is_whole).unwrap_or(call.len()));
            count += 1;
            let Err(error) = wasctl.try_get_matches_from_mut(&call) else { continue };
            let is_fault = match error.kind() {
                ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => false,
                ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand => true,
                _ => is_whole,
            };
            faults.extend(is_fault.then(|| format!("{}: {}\n{error}", page.name, call.join(" "))));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(count > 200, "only {count} commands were found");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (mut faults, mut count) = (Vec::new(), 0);
    for page in Page::all() {
        for link in page.links().into_iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let leads =
                path.exists() && (anchor.is_empty() || Page::at(path).anchors().iter().any(|own| own == anchor));
            faults.extend((!leads).then(|| format!("{}: {link}", page.name)));
            count += 1;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(count > 50, "only {count} links were found");
}
