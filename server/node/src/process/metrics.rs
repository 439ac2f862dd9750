//! The metrics that Prometheus expects of any process, under their usual names.

use procfs::process::Process;
use rustix::process::{Resource, getrlimit};
use wasctl_host::Host;
use wasctl_host::metrics::Metric;

const STARTED: Metric = Metric("process_start_time_seconds", "When the node started, in seconds since 1970.");
const PROCESSOR: Metric = Metric("process_cpu_seconds", "Processor time, for the process and the kernel.");
const MEMORY: Metric = Metric("process_resident_memory_bytes", "Resident memory.");
const OPEN: Metric = Metric("process_open_fds", "Open file descriptors.");
const MOST: Metric = Metric("process_max_fds", "The limit on open file descriptors.");

pub(super) fn publish(host: &Host) {
    let started = host.wall_time().0 / 1_000_000_000;
    host.metrics().gauges(move |readings| {
        readings.gauge(STARTED, &[], started as f64);
        if let Some(most) = getrlimit(Resource::Nofile).current {
            readings.gauge(MOST, &[], most as f64);
        }
        let Ok(process) = Process::myself() else { return };
        if let Ok(stat) = process.stat() {
            readings.counter(PROCESSOR, &[], (stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64);
            readings.gauge(MEMORY, &[], (stat.rss * procfs::page_size()) as f64);
        }
        if let Ok(open) = process.fd_count() {
            readings.gauge(OPEN, &[], open as f64);
        }
    });
}
