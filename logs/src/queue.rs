//! Takes lines to a file or a terminal on a thread of their own, so that only that thread waits for it.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::{Level, Line, Time};

pub(crate) const MOST_WAITING: usize = 4096;
/// How often a loss is reported again while the report itself cannot be written.
const RETRY_PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    filled: Condvar,
    drained: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Line>,
    /// How many lines have been queued, and how many of those are dealt with.
    pushed: u64,
    finished: u64,
    refused: u64,
}

impl Queue {
    pub(crate) fn start(write: impl FnMut(&Line) -> io::Result<()> + Send + 'static) -> io::Result<Arc<Self>> {
        let queue = Arc::new(Self::default());
        let served = queue.clone();
        std::thread::Builder::new().name("log".into()).spawn(move || served.serve(write))?;
        Ok(queue)
    }

    /// The line gets its time here, so that lines are in the order of their times.
    pub(crate) fn push(&self, line: Line) {
        let mut state = self.state.lock();
        if state.waiting.len() == MOST_WAITING {
            state.refused += 1;
            return;
        }
        state.waiting.push_back(Line { time: Time::now(), ..line });
        state.pushed += 1;
        self.filled.notify_one();
    }

    /// Waits for the lines that have been pushed so far.
    pub(crate) fn flush(&self, deadline: Instant) {
        let mut state = self.state.lock();
        let pushed = state.pushed;
        self.drained.wait_while_until(&mut state, |state| state.finished < pushed, deadline);
    }

    fn serve(&self, mut write: impl FnMut(&Line) -> io::Result<()>) {
        let (mut lost, mut cause) = (0, String::new());
        loop {
            let (lines, refused, taken) = {
                let mut state = self.state.lock();
                let patience = if lost > 0 { RETRY_PERIOD } else { Duration::MAX };
                self.filled.wait_while_for(&mut state, |state| state.waiting.is_empty(), patience);
                (std::mem::take(&mut state.waiting), std::mem::take(&mut state.refused), Time::now())
            };
            if refused > 0 {
                (lost, cause) = (lost + refused, "they came faster than they could be written".into());
            }
            for error in lines.iter().filter_map(|line| write(line).err()) {
                (lost, cause) = (lost + 1, error.to_string());
            }
            if lost > 0 {
                let mut report = Line { time: taken, ..Line::new(Level::Warn, module_path!(), "log lines were lost") };
                report.fields.extend([("lines".into(), lost.into()), ("cause".into(), cause.as_str().into())]);
                lost = write(&report).map_or(lost, |()| 0);
            }
            self.state.lock().finished += lines.len() as u64;
            self.drained.notify_all();
        }
    }
}
