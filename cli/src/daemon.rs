//! Nodes and mounts in the background: starting one, hearing whether it serves, and ending it.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};
use wasctl_logs::{Series, Setup};
use wasctl_node::ProcessLock;
use wasctl_proto::{Error, ErrorKind, Result};

use crate::input;

const START_LIMIT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(10);
const LOG_SIZE_VARIABLE: &str = "WASCTL_LOG_SIZE";
const LEAST_LOG_BYTES: u64 = 1 << 20;

/// Runs `wasctl --detached ARGUMENTS` and returns once it serves, or with the error that stopped it.
/// Its standard error is its log, if that can be opened: a full disk is no reason not to start.
pub(crate) async fn start(arguments: Vec<OsString>, log: &Series) -> Result<()> {
    let (errors, log) = (log.open_current().map_or_else(|_| Stdio::null(), Stdio::from), log.path());
    let mut child = Command::new(std::env::current_exe()?)
        .arg("--detached")
        .args(arguments)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(errors)
        .spawn()
        .map_err(|error| Error::from(error).context("cannot start wasctl in the background"))?;
    let mut line = String::new();
    if let Some(out) = child.stdout.take()
        && timeout(START_LIMIT, BufReader::new(out).read_line(&mut line)).await.is_err()
    {
        child.kill().await?;
        return Err(ErrorKind::Unavailable.because(format_args!("it did not start in time; see {}", log.display())));
    }
    let outcome = serde_json::from_str(&line)
        .unwrap_or_else(|_| Err(ErrorKind::Io.because(format_args!("it ended at its start; see {}", log.display()))));
    if outcome.is_err() {
        child.kill().await?;
    }
    outcome
}

/// Lets go of the terminal and of inherited files, such as the lock of a script run under `flock`.
/// It has to be the first thing that the process does.
pub(crate) fn detach() -> Result<()> {
    rustix::process::setsid().map_err(io::Error::from)?;
    let open: Vec<_> = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.path()).collect();
    for path in open.iter().filter(|path| path.is_symlink()) {
        if let Some(descriptor @ 3..) = path.file_name().and_then(|name| name.to_str()?.parse().ok()) {
            // SAFETY: the descriptor is open, and nothing in this process has opened a file of its own yet.
            #[allow(unsafe_code)]
            unsafe {
                rustix::io::close(descriptor);
            }
        }
    }
    Ok(())
}

/// Tells whoever called [`start`] how it went. Only the first word is heard.
pub(crate) fn report(outcome: &Result<()>) {
    if let Ok(line) = serde_json::to_string(outcome) {
        writeln!(io::stdout(), "{line}").ok();
    }
    if let Ok(nowhere) = OpenOptions::new().write(true).open("/dev/null") {
        rustix::stdio::dup2_stdout(nowhere).ok();
    }
}

/// Readies this process to serve for a long time: its logs, and all the files it may open.
pub(crate) fn settle_in(mut logs: Setup) -> Result<()> {
    if let Some(size) = std::env::var(LOG_SIZE_VARIABLE).ok().filter(|size| !size.is_empty()) {
        logs.total_bytes = input::size(&size).ok().filter(|bytes| *bytes >= LEAST_LOG_BYTES).ok_or_else(|| {
            ErrorKind::Invalid.because(format_args!("{LOG_SIZE_VARIABLE} has to be a size of 1MiB or more"))
        })?;
    }
    let mut files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    files.current = files.maximum;
    rustix::process::setrlimit(rustix::process::Resource::Nofile, files).ok();
    wasctl_logs::start(logs)
}

/// Completes at the first SIGTERM, SIGINT or SIGHUP after this call. Under `nohup`, SIGHUP stays ignored.
pub(crate) fn told_to_stop() -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    #[allow(unsafe_code)]
    let is_ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    };
    let mut hang_up = signal(if is_ignored { SignalKind::terminate() } else { SignalKind::hangup() })?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => (),
            _ = interrupt.recv() => (),
            _ = hang_up.recv() => (),
        }
    })
}

/// Waits for the process that holds `lock` to end, and says whether it has.
pub(crate) async fn ends_within(lock: &Path, limit: Duration) -> Result<bool> {
    let ended = async {
        while ProcessLock::holder(lock)?.is_some() {
            sleep(POLL).await;
        }
        Ok(true)
    };
    timeout(limit, ended).await.unwrap_or(Ok(false))
}

/// Ends the process that holds `lock`, by force if it takes longer than `grace`. Says whether there was one.
pub(crate) async fn stop(lock: &Path, grace: Duration) -> Result<bool> {
    let Some(holder) = ProcessLock::holder(lock)? else { return Ok(false) };
    let pid = holder.try_into().ok().and_then(Pid::from_raw).ok_or_else(|| {
        ErrorKind::Conflict
            .because(format_args!("a process in another container holds {}; stop it there", lock.display()))
    })?;
    for signal in [Signal::TERM, Signal::KILL] {
        match kill_process(pid, signal) {
            Ok(()) | Err(rustix::io::Errno::SRCH) => {}
            Err(error) => {
                return Err(Error::from(io::Error::from(error)).context(format_args!("cannot stop process {holder}")));
            }
        }
        if ends_within(lock, grace).await? {
            return Ok(true);
        }
    }
    Err(ErrorKind::Unavailable.because(format_args!("process {holder} does not end; look for a disk that hangs")))
}

/// How many threads a mount or a local node runs. They share the machine with each other and with the
/// programs that use them, and a thread with no core to run on only adds hand-overs to each call.
pub(crate) fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4))
}
