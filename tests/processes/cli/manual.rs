//! `man/` and `completions/` are made from the command line's definition.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use wasctl::Shell;

fn files_in(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries =
        ["man", "completions"].into_iter().flat_map(|name| fs::read_dir(root.join(name)).into_iter().flatten());
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.map(|path| (path.strip_prefix(root).unwrap().to_owned(), fs::read(&path).unwrap())).collect()
}

fn generate(root: &Path) {
    for name in ["man", "completions"] {
        fs::remove_dir_all(root.join(name)).ok();
        fs::create_dir(root.join(name)).unwrap();
    }
    clap_mangen::generate_to(wasctl::command(), root.join("man")).unwrap();
    for (shell, name) in [(Shell::Bash, "wasctl.bash"), (Shell::Zsh, "_wasctl"), (Shell::Fish, "wasctl.fish")] {
        fs::write(root.join("completions").join(name), shell.script().unwrap()).unwrap();
    }
}

#[test]
fn the_manual_and_the_completions_are_current() {
    let (root, fresh) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), tempfile::tempdir().unwrap());
    if env::var_os("WASCTL_REGENERATE").is_some() {
        generate(&root);
    }
    generate(fresh.path());
    assert!(files_in(&root) == files_in(fresh.path()), "they are stale; run `WASCTL_REGENERATE=1 scripts/test manual`");
}

fn leaves(command: &clap::Command) -> Vec<&clap::Command> {
    if command.has_subcommands() { command.get_subcommands().flat_map(leaves).collect() } else { vec![command] }
}

#[test]
fn every_command_has_an_example_and_every_example_parses() {
    let wasctl = wasctl::command();
    wasctl.clone().debug_assert();
    let overview = wasctl.clone().render_help().to_string();
    for command in wasctl.get_subcommands() {
        assert!(overview.contains(&format!("\n  {} ", command.get_name())), "--help lacks {}", command.get_name());
    }
    for command in leaves(&wasctl) {
        for argument in command.get_arguments() {
            assert!(argument.get_help().is_some(), "{} of {} has no help", argument.get_id(), command.get_name());
        }
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let (_, examples) =
            help.split_once("Example").unwrap_or_else(|| panic!("{} has no example", command.get_name()));
        let plain = examples.lines().filter(|line| !line.contains(['$', '\'', '"']) && !line.contains("xargs"));
        for part in
            plain.flat_map(|line| line.split(['|', '&', '<', '>'])).filter(|part| part.trim().starts_with("wasctl "))
        {
            wasctl
                .clone()
                .try_get_matches_from(part.split_whitespace())
                .unwrap_or_else(|error| panic!("{part}: {error}"));
        }
    }
}
