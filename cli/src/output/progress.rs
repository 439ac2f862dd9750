//! Progress bars. They go to standard error, and only if that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// For a transfer of `total` bytes, if that is known.
pub(crate) fn bytes(total: Option<u64>) -> ProgressBar {
    match total {
        Some(_) => bar(total, "{wide_bar} {bytes}/{total_bytes}  {bytes_per_sec}  {eta} left"),
        None => bar(total, "{spinner} {bytes}  {bytes_per_sec}"),
    }
}

/// For a job, whose length and message change as it goes.
pub(crate) fn steps() -> ProgressBar {
    bar(Some(1), "{spinner} {bar:24} {pos}/{len}  {elapsed}  {wide_msg}")
}

/// For a walk of unknown length. `things` are what it counts.
pub(crate) fn count(things: &'static str) -> ProgressBar {
    bar(None, "{spinner} {human_pos} {msg}  {elapsed}").with_message(things)
}

fn bar(total: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar.with_finish(ProgressFinish::AndClear)
}
