//! A home of its own for each test, which is cleaned up however the test ends.

mod cleanup;
mod logs;
mod network;
mod python;
mod writer;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use cleanup::Sandbox;
pub(crate) use logs::Logs;
pub(crate) use network::Network;
pub(crate) use python::{PYTHON_TESTS, pytest};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
pub(crate) use writer::{Writer, content};

/// Names a release build to test, at the sizes that take minutes. `scripts/measure` sets it.
const FULL_SIZE: &str = "WASCTL_FULL_SIZE";
const WAIT_LIMIT: Duration = Duration::from_secs(90);

/// Commands run in a scratch directory, which holds the home as `home` and the first mount as `was`.
pub(crate) struct Stamp {
    sandbox: Sandbox,
    mounts: AtomicUsize,
    network: Option<String>,
}

pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Stamp {
    /// A home with nothing in it.
    pub(crate) fn empty() -> Self {
        network::keep_to_own_loopback();
        let sandbox = Sandbox::new();
        fs::set_permissions(sandbox.path(), Permissions::from_mode(0o755)).unwrap();
        // A copy, so that a test can replace it, and a build meanwhile does not.
        let built = env::var_os(FULL_SIZE).unwrap_or(env!("CARGO_BIN_EXE_wasctl").into());
        let own = sandbox.path().join("bin/wasctl");
        fs::create_dir(sandbox.path().join("bin")).unwrap();
        if fs::hard_link(&built, &own).is_err() {
            assert!(Command::new("cp").arg(built).arg(&own).status().unwrap().success());
        }
        Self { sandbox, mounts: AtomicUsize::new(0), network: None }
    }

    /// Has commands run in the network namespace that `file` stands for.
    pub(crate) fn in_network(self, file: String) -> Self {
        Self { network: Some(file), ..self }
    }

    /// Three nodes, and no mount.
    pub(crate) fn up() -> Self {
        Self::up_with("")
    }

    /// Three nodes, mounted at `was`.
    pub(crate) fn mounted() -> Self {
        Self::up_with("--mount was")
    }

    pub(crate) fn up_with(arguments: &str) -> Self {
        let stamp = Self::empty();
        stamp.ok(&format!("up {arguments}"));
        stamp
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.sandbox.path().join(relative)
    }

    /// The container `home/files` in the mount at `was`.
    pub(crate) fn files(&self) -> PathBuf {
        self.path("was/home/blobs/files")
    }

    /// Makes one more mount, as `wasctl mount ARGUMENTS DIR`, and yields its directory.
    pub(crate) fn mount(&self, arguments: &str) -> PathBuf {
        let name = format!("mount-{}", self.mounts.fetch_add(1, Ordering::Relaxed));
        self.ok(&format!("mount {arguments} {name}"));
        self.path(&name)
    }

    /// A program that finds this test's `wasctl` and home, and has `$FILES` set to [`Self::files`].
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let path = format!("{}:{}", self.path("bin").display(), env::var("PATH").unwrap());
        let mut command = Command::new(program.as_ref());
        if let Some(network) = &self.network {
            command = Command::new("nsenter");
            command.arg(format!("--net={network}")).arg(program.as_ref());
        }
        command.current_dir(self.path("")).stdin(Stdio::null()).env_remove("WASCTL_STAMP").env_remove("WASCTL_LOG");
        command.env("PATH", path).env("WASCTL_HOME", self.path("home")).env("FILES", self.files()).env("LC_ALL", "C");
        command.env("XDG_STATE_HOME", self.path("state"));
        command
    }

    /// Runs `wasctl`, with `arguments` split at spaces.
    pub(crate) fn run(&self, arguments: &str) -> Ran {
        Ran::of(self.command(self.path("bin/wasctl")).args(arguments.split_whitespace()))
    }

    #[track_caller]
    pub(crate) fn ok(&self, arguments: &str) -> String {
        self.run(arguments).succeeded(arguments)
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {arguments}"))).unwrap()
    }

    #[track_caller]
    pub(crate) fn list(&self, arguments: &str) -> Vec<Value> {
        serde_json::from_value(self.json(arguments)).unwrap()
    }

    /// Asserts the exit code, and that the error says each of `words`.
    #[track_caller]
    pub(crate) fn fails(&self, arguments: &str, code: i32, words: &[&str]) {
        self.run(arguments).failed(code, words);
    }

    /// Runs a bash script that stops at its first failure.
    pub(crate) fn try_sh(&self, script: &str) -> Ran {
        Ran::of(self.command("bash").args(["-euo", "pipefail", "-c", script]))
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        self.try_sh(script).succeeded(script)
    }

    /// `status --json`, whatever the exit code.
    pub(crate) fn status(&self) -> Value {
        let ran = self.run("status --json");
        serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("status said: {}", ran.err))
    }

    #[track_caller]
    pub(crate) fn wait_for_health(&self, health: &str) {
        wait_until(&format!("the stamp's health is {health}"), || self.status()["health"] == health);
    }

    /// The name of the node that leads the Raft group.
    #[track_caller]
    pub(crate) fn leader(&self) -> String {
        let mut nodes = self.list("node list");
        nodes.retain(|node| node["role"] == "leader");
        column(&nodes, "name").remove(0)
    }

    /// The length of every extent's file, as the file system tells it.
    pub(crate) fn on_disk(&self) -> u64 {
        let lengths = self.sh(r"find home/local -ignore_readdir_race -name '*.extent' -printf '%s\n'");
        lengths.lines().map(|length| length.parse::<u64>().unwrap()).sum()
    }

    /// `kill -9` of these nodes at once. It returns when they have ended.
    #[track_caller]
    pub(crate) fn kill(&self, nodes: &[&str]) {
        let locks = nodes.iter().map(|node| self.path(&format!("home/local/local/{node}/lock")));
        let held: Vec<_> = locks.map(|lock| (cleanup::holder(&lock).expect("the node is not running"), lock)).collect();
        held.iter().for_each(|(pid, _)| signal(*pid, Signal::KILL));
        wait_until("the nodes have ended", || held.iter().all(|(pid, lock)| cleanup::holder(lock) != Some(*pid)));
    }

    /// The process that serves the mount at `directory`.
    #[track_caller]
    pub(crate) fn mount_process(&self, directory: &Path) -> u32 {
        let status = self.status();
        let mount =
            status["mounts"].as_array().unwrap().iter().find(|mount| mount["dir"] == directory.to_str().unwrap());
        mount.unwrap()["pid"].as_u64().unwrap() as u32
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
    }

    #[track_caller]
    pub(crate) fn succeeded(self, what: &str) -> String {
        assert_eq!(self.code, 0, "`{what}` failed:\n{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub(crate) fn failed(self, code: i32, words: &[&str]) {
        assert_eq!(self.code, code, "it said:\n{}{}", self.out, self.err);
        assert!(words.iter().all(|word| self.err.contains(word)), "{words:?} are not all in: {}", self.err);
    }
}

#[track_caller]
pub(crate) fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + WAIT_LIMIT;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// The text of one field in each of `records`.
pub(crate) fn column(records: &[Value], field: &str) -> Vec<String> {
    records.iter().map(|record| record[field].as_str().map_or_else(|| record[field].to_string(), Into::into)).collect()
}

/// Whether to run at the sizes that take minutes.
pub(crate) fn at_full_size() -> bool {
    env::var_os(FULL_SIZE).is_some()
}

/// How long `scripts/soak` has asked for.
pub(crate) fn soak_time() -> Duration {
    let parse = |time: String| time.parse::<jiff::SignedDuration>().expect("write a time such as 20m").unsigned_abs();
    env::var("WASCTL_SOAK").map(parse).unwrap_or_default()
}
