//! What a node counts as a user of streams, and for each of its disks.

use std::path::Path;

use tokio::time::Instant;
use wasctl_host::Host;
use wasctl_host::metrics::{Counter, Latency, Metric, Readings};
use wasctl_proto::{ErrorKind, Result};

use crate::protocol::DiskBeat;

const STREAM: [Metric; 3] = [
    Metric("wasctl_stream_operation_duration_seconds", "The time to append a record to every replica, or to read."),
    Metric("wasctl_stream_bytes", "Bytes that this node has appended to streams, or read, counted once."),
    Metric("wasctl_stream_failures", "Appends that had to go on in a new extent, and reads that found only damage."),
];
const DISK: [Metric; 3] = [
    Metric("wasctl_disk_operation_duration_seconds", "The time that a disk takes to sync an append, or to read."),
    Metric("wasctl_disk_bytes", "Bytes that were appended to a disk, or that it has served."),
    Metric("wasctl_disk_failures", "Appends and reads that met an I/O error or a bad checksum."),
];
const UP: Metric = Metric("wasctl_disk_up", "Whether a disk is in use, and answers.");
const SIZE: Metric = Metric("wasctl_disk_size_bytes", "The size of the file system that holds a disk.");
const FREE: Metric = Metric("wasctl_disk_free_bytes", "The room left in the file system that holds a disk.");
const DAMAGED: Metric = Metric("wasctl_disk_damaged_pieces", "Damaged replicas and fragments, yet to be mended.");

/// Appends, or reads.
pub(crate) struct Operations {
    time: Latency,
    bytes: Counter,
    pub(crate) failures: Counter,
}

pub(crate) struct Activity {
    pub(crate) appends: Operations,
    pub(crate) reads: Operations,
}

impl Activity {
    pub(crate) fn of_streams(host: &Host) -> Self {
        Self::new(host, STREAM, &[])
    }

    pub(crate) fn of_disk(host: &Host, path: &Path) -> Self {
        Self::new(host, DISK, &[("disk", &path.to_string_lossy())])
    }

    fn new(host: &Host, [time, bytes, failures]: [Metric; 3], labels: &[(&'static str, &str)]) -> Self {
        let operations = |operation| {
            let (metrics, labels) = (host.metrics(), [labels, &[("operation", operation)]].concat());
            Operations {
                time: metrics.latency(time, &labels),
                bytes: metrics.counter(bytes, &labels),
                failures: metrics.counter(failures, &labels),
            }
        };
        Self { appends: operations("append"), reads: operations("read") }
    }
}

impl Operations {
    pub(crate) fn done(&self, began: Instant, bytes: usize) {
        self.time.observe(began.elapsed());
        self.bytes.add(bytes as u64);
    }

    /// A refusal, such as that of an extent which is gone or sealed, is no failure.
    pub(crate) fn ended<T>(&self, began: Instant, outcome: &Result<T>, bytes: impl FnOnce(&T) -> usize) {
        match outcome {
            Ok(done) => self.done(began, bytes(done)),
            Err(error) => self.failures.add(matches!(error.kind, ErrorKind::Io | ErrorKind::Damaged).into()),
        }
    }
}

/// A disk that is down has no `beat`.
pub(crate) fn read_disk(readings: &mut Readings, path: &Path, beat: Option<DiskBeat>) {
    let path = path.to_string_lossy();
    let labels = [("disk", &*path)];
    readings.flag(UP, &labels, beat.is_some());
    if let Some(beat) = beat {
        readings.gauge(SIZE, &labels, beat.total_bytes as f64);
        readings.gauge(FREE, &labels, beat.free_bytes as f64);
        readings.gauge(DAMAGED, &labels, beat.damaged.len() as f64);
    }
}
