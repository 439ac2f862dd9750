//! A user who keeps writing to a mount while a test does things to the stamp.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{at_full_size, wait_until};

const DIRECTORIES: u64 = 8;
/// Leaves the processors to the stamp and to other tests.
const REST: Duration = Duration::from_millis(20);

/// The same bytes for the same seed.
pub(crate) fn content(seed: u64, length: usize) -> Vec<u8> {
    let mut block = vec![0; length.min(65_521)];
    SmallRng::seed_from_u64(seed).fill_bytes(&mut block);
    let mut bytes = block.repeat(length.div_ceil(block.len().max(1)));
    bytes.truncate(length);
    bytes
}

/// Most files ride in the commit log, and some are uploaded beside it.
fn file(number: u64) -> Vec<u8> {
    content(number, if number % 16 == 5 { 1_200_000 } else { (number as usize * 7919) % 30_000 })
}

fn place(root: &Path, number: u64) -> PathBuf {
    root.join(format!("to-{}/{number}", number % DIRECTORIES))
}

/// Writes files one after another, each in one directory, and renames it into another.
pub(crate) struct Writer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<io::Result<Duration>>>,
}

#[derive(Default)]
struct Shared {
    stop: AtomicBool,
    written: AtomicU64,
}

pub(crate) struct Written {
    files: u64,
    /// The longest that one file took.
    longest: Duration,
}

impl Writer {
    pub(crate) fn start(root: &Path) -> Self {
        for directory in 0..DIRECTORIES {
            fs::create_dir(root.join(format!("from-{directory}"))).unwrap();
            fs::create_dir(root.join(format!("to-{directory}"))).unwrap();
        }
        let (shared, root) = (Arc::<Shared>::default(), root.to_owned());
        let seen = shared.clone();
        let writer = Self { shared, thread: Some(thread::spawn(move || write(&root, &seen))) };
        writer.advance();
        writer
    }

    /// Waits until it has been through every directory once more.
    #[track_caller]
    pub(crate) fn advance(&self) {
        let goal = self.shared.written.load(Ordering::SeqCst) + DIRECTORIES + 1;
        let ended = || self.thread.as_ref().is_none_or(JoinHandle::is_finished);
        wait_until("the writer has gone on", || ended() || self.shared.written.load(Ordering::SeqCst) >= goal);
        assert!(!ended(), "a call of the writer has failed");
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Written {
        self.advance();
        self.shared.stop.store(true, Ordering::SeqCst);
        let longest = self.thread.take().unwrap().join().unwrap().unwrap();
        let files = self.shared.written.load(Ordering::SeqCst);
        eprintln!("the writer wrote {files} files, and the slowest took {longest:.2?}");
        Written { files, longest }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.shared.stop.store(true, Ordering::SeqCst);
        if let Some(Ok(Err(error))) = self.thread.take().filter(JoinHandle::is_finished).map(JoinHandle::join) {
            eprintln!("the writer failed: {error}");
        }
    }
}

/// Gives this thread a table of descriptors of its own. Otherwise every program that any test starts would
/// close the writer's file on its way, and wait for that commit, even the one that is to restart the stamp.
#[allow(unsafe_code)]
fn keep_files_from_children() {
    // SAFETY: the thread has opened nothing yet, and uses no descriptor of another's above standard error.
    assert_eq!(unsafe { libc::close_range(3, u32::MAX, libc::CLOSE_RANGE_UNSHARE as i32) }, 0);
}

fn write(root: &Path, shared: &Shared) -> io::Result<Duration> {
    keep_files_from_children();
    let mut longest = Duration::ZERO;
    while !shared.stop.load(Ordering::SeqCst) {
        let number = shared.written.load(Ordering::SeqCst);
        let (draft, bytes) = (root.join(format!("from-{}/{number}", number / 3 % DIRECTORIES)), file(number));
        let started = Instant::now();
        // Dropping a file hides an error from `close`, which is where a mount commits.
        let mut out = fs::File::create_new(&draft)?;
        io::Write::write_all(&mut out, &bytes)?;
        out.sync_all()?;
        drop(out);
        fs::rename(&draft, place(root, number))?;
        longest = longest.max(started.elapsed());
        shared.written.fetch_add(1, Ordering::SeqCst);
        thread::sleep(REST);
    }
    Ok(longest)
}

impl Written {
    /// Only a release build on a machine of its own is held to a limit.
    #[track_caller]
    pub(crate) fn paused_under(self, seconds: u64) -> Self {
        assert!(!at_full_size() || self.longest < Duration::from_secs(seconds), "a file took {:?}", self.longest);
        self
    }

    /// Every file is whole under `root`, and there is no other.
    #[track_caller]
    pub(crate) fn check(&self, root: &Path) {
        for number in 0..self.files {
            let read = fs::read(place(root, number)).unwrap_or_else(|error| panic!("file {number}: {error}"));
            assert!(read == file(number), "file {number} has changed");
        }
        let count = |side| {
            (0..DIRECTORIES).map(|n| fs::read_dir(root.join(format!("{side}-{n}"))).unwrap().count() as u64).sum()
        };
        assert_eq!((count("from"), count("to")), (0, self.files));
    }
}
