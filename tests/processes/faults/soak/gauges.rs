//! Memory and descriptors of the processes that last through a soak.

use std::fs;

use crate::faults::site::mebibytes_of;

/// What the end may take beyond the middle. Caches fill slowly, up to their limits, and allocators keep some slack.
const SPARE_PERCENT: u64 = 25;
const SPARE_MEBIBYTES: u64 = 24;
/// A node that has come to lead has more links than before: several to each other node.
const SPARE_DESCRIPTORS: u64 = 24;
/// A disk keeps a fixed number of extents' files open, and its journal some more.
const MOST_EXTENT_FILES: usize = 384;

pub(super) struct Gauges(Vec<Gauge>);

struct Gauge {
    name: &'static str,
    pid: u32,
    mebibytes: Vec<u64>,
    descriptors: Vec<u64>,
}

impl Gauges {
    pub(super) fn of(processes: impl IntoIterator<Item = (&'static str, u32)>) -> Self {
        let gauge = |(name, pid)| Gauge { name, pid, mebibytes: Vec::new(), descriptors: Vec::new() };
        Self(processes.into_iter().map(gauge).collect())
    }

    pub(super) fn sample(&mut self) {
        for Gauge { name, pid, mebibytes, descriptors } in &mut self.0 {
            let open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap_or_else(|_| panic!("{name} has ended"));
            let open = open.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
            let (extents, others): (Vec<_>, Vec<_>) = open.partition(|file| file.to_string_lossy().contains(".extent"));
            assert!(extents.len() <= MOST_EXTENT_FILES, "{name} has {} extents open", extents.len());
            descriptors.push(others.len() as u64);
            mebibytes.push(mebibytes_of(*pid, "RssAnon"));
        }
    }

    /// Holds the last quarter of the soak against the second, if it was long enough to warm up in the first.
    pub(super) fn judge(&self, is_warm: bool) {
        let figures = self.0.iter().map(|gauge| (gauge.name, quarters(&gauge.mebibytes), quarters(&gauge.descriptors)));
        let figures: Vec<_> = figures.collect();
        for (name, memory, descriptors) in &figures {
            eprintln!("{name}, in each quarter: {memory:?} MiB, {descriptors:?} descriptors");
        }
        for (name, memory, descriptors) in figures.iter().filter(|_| is_warm) {
            let most = memory[1] + memory[1] * SPARE_PERCENT / 100 + SPARE_MEBIBYTES;
            assert!(memory[3] <= most, "the memory of {name} grows");
            assert!(descriptors[3] <= descriptors[1] + SPARE_DESCRIPTORS, "the descriptors of {name} grow");
        }
    }
}

/// The median of each quarter.
fn quarters(samples: &[u64]) -> [u64; 4] {
    [0, 1, 2, 3].map(|quarter| {
        let mut part = samples[samples.len() * quarter / 4..(samples.len() * (quarter + 1)).div_ceil(4)].to_vec();
        part.sort_unstable();
        part[part.len() / 2]
    })
}
