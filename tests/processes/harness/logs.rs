//! Follows the logs of a local stamp's nodes, to act the moment that one has taken some step.
//! It reads the files itself, since `wasctl logs --follow` holds lines back for longer than a step takes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::thread;
use std::time::{Duration, Instant};

use wasctl_logs::Line;

use super::{Stamp, WAIT_LIMIT};

/// Short beside any step, each of which waits for a sync.
const POLL: Duration = Duration::from_micros(200);

/// Each node's name, its log, and what has been read of that.
pub(crate) struct Logs(Vec<(String, File, Vec<u8>)>);

/// Lines are compared as `wasctl logs` prints them, but for quotation marks.
fn says(log: &[u8], words: &str) -> bool {
    let mut lines = log.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
    lines.any(|line| line.to_string().replace('"', "").contains(words))
}

impl Logs {
    pub(crate) fn from_now(stamp: &Stamp) -> Self {
        let nodes = stamp.path("home/local/local").read_dir().unwrap().flatten();
        let logs = nodes.filter_map(|node| {
            let mut log = File::open(node.path().join("node.log")).ok()?;
            log.seek(SeekFrom::End(0)).unwrap();
            Some((node.file_name().into_string().unwrap(), log, Vec::new()))
        });
        Self(logs.collect())
    }

    /// Waits for a node to log `words`, and yields its name.
    #[track_caller]
    pub(crate) fn first_to_say(mut self, words: &str) -> String {
        let deadline = Instant::now() + WAIT_LIMIT;
        loop {
            for (node, log, text) in &mut self.0 {
                if log.read_to_end(text).unwrap() > 0 && says(text, words) {
                    return node.clone();
                }
            }
            assert!(Instant::now() < deadline, "no node has logged {words:?}");
            thread::sleep(POLL);
        }
    }
}
