//! Ends a test's processes and mounts: when it is over, and when it hangs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use wasctl_node::ProcessLock;

const LOG_LINES: usize = 25;

pub(super) struct Sandbox {
    root: PathBuf,
    directory: TempDir,
    _watched: Sender<()>,
}

impl Sandbox {
    pub(super) fn new() -> Self {
        let directory = tempfile::Builder::new().prefix("wasctl-test-").tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let limit = Duration::from_mins(if super::at_full_size() { 60 } else { 6 }) + super::soak_time();
        // With its daemons gone, whatever a hung test waits for fails.
        let ((watched, over), hung) = (mpsc::channel(), root.clone());
        thread::spawn(move || {
            if over.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                eprintln!("the test in {} hangs, so its processes are killed", hung.display());
                kill_all(&hung);
            }
        });
        Self { root, directory, _watched: watched }
    }

    pub(super) fn path(&self) -> &Path {
        &self.root
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        kill_all(&self.root);
        for point in mounts_under(&self.root).iter().rev() {
            if rustix::mount::unmount(point, rustix::mount::UnmountFlags::DETACH).is_err() {
                Command::new("fusermount3").arg("-uz").arg(point).status().ok();
            }
        }
        if thread::panicking() {
            files_under(&self.root)
                .iter()
                .filter(|file| file.extension().is_some_and(|end| end == "log"))
                .for_each(show_end);
        }
        self.directory.disable_cleanup(!mounts_under(&self.root).is_empty());
    }
}

pub(super) fn holder(lock: &Path) -> Option<u32> {
    ProcessLock::holder(lock).ok().flatten()
}

/// Every daemon holds a lock in the test's directory, and the kernel names the holder.
fn kill_all(root: &Path) {
    let mut locks = files_under(root);
    locks.retain(|file| file.ends_with("lock") || file.extension().is_some_and(|end| end == "lock"));
    for _ in 0..500 {
        let holders: Vec<_> = locks.iter().filter_map(|lock| Pid::from_raw(holder(lock)? as i32)).collect();
        if holders.is_empty() {
            return;
        }
        holders.into_iter().for_each(|pid| kill_process(pid, Signal::KILL).unwrap_or(()));
        thread::sleep(Duration::from_millis(10));
    }
}

fn mounts_under(root: &Path) -> Vec<PathBuf> {
    let table = String::from_utf8_lossy(&fs::read("/proc/self/mounts").unwrap()).into_owned();
    let points =
        table.lines().filter_map(|line| line.split(' ').nth(1)).map(|point| point.replace("\\040", " ").into());
    points.filter(|point: &PathBuf| point.starts_with(root)).collect()
}

/// It stays out of mounts, which may hang, and out of Raft stores, whose logs are not text.
fn files_under(root: &Path) -> Vec<PathBuf> {
    let (mounts, mut directories, mut files) = (mounts_under(root), vec![root.to_owned()], Vec::new());
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            match entry.file_type() {
                _ if mounts.contains(&entry.path()) || entry.file_name() == "raft" => {}
                Ok(kind) if kind.is_dir() => directories.push(entry.path()),
                Ok(kind) if kind.is_file() => files.push(entry.path()),
                _ => {}
            }
        }
    }
    files.sort();
    files
}

fn show_end(log: &PathBuf) {
    let text = fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    eprintln!("--- {}\n{}", log.display(), lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"));
}
