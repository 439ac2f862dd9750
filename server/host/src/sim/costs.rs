//! For tests that print what something costs. They count this thread's CPU time, which other work on the
//! machine disturbs less than it does the clock.

use std::hint::black_box;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Whether to measure at the size of a large stamp, and with how many extents: `WASCTL_EXTENTS`.
///
/// # Panics
/// If the variable holds no number.
#[allow(clippy::expect_used)]
pub fn extents() -> Option<usize> {
    std::env::var("WASCTL_EXTENTS").ok().map(|text| text.parse().expect("WASCTL_EXTENTS is a number"))
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Prints the mean cost of `runs` runs of `work`, and yields the result of the last.
pub fn measure<T>(name: &str, runs: u32, mut work: impl FnMut() -> T) -> T {
    let began = cpu_time();
    (1..runs).for_each(|_| drop(black_box(work())));
    let result = work();
    println!("| {name} | {:.1?} |", (cpu_time() - began) / runs);
    result
}

/// Prints how much memory this process has now, and the most that it has had.
pub fn show_memory(name: &str) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mebibytes = |field| {
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        kibibytes.and_then(|number| number.parse::<u64>().ok()).unwrap_or(0) >> 10
    };
    println!("| {name} | {} MiB, at most {} MiB |", mebibytes("VmRSS:"), mebibytes("VmHWM:"));
}
