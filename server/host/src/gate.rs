//! Lets the simulation pause a machine.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use tracing::Span;

/// What every task of one machine passes to run. Shutting it is `SIGSTOP`: timers go on, and nothing heeds them.
pub(crate) struct Gate {
    /// Names the machine in what its tasks log.
    span: Span,
    /// While the gate is shut, the tasks that wait at it.
    waiting: Mutex<Option<Vec<Waker>>>,
}

impl Gate {
    pub(crate) fn new(span: Span) -> Self {
        Self { span, waiting: Mutex::default() }
    }

    pub(crate) fn shut(&self) {
        self.waiting.lock().get_or_insert_default();
    }

    pub(crate) fn open(&self) {
        let waiting = self.waiting.lock().take();
        waiting.into_iter().flatten().for_each(Waker::wake);
    }

    /// Runs `task`, only ever while the gate is open. A real machine has no gate.
    pub(crate) fn pass<F: Future>(gate: Option<&Self>, mut task: Pin<&mut F>) -> impl Future<Output = F::Output> {
        poll_fn(move |context| {
            let Some(gate) = gate else { return task.as_mut().poll(context) };
            if let Some(waiting) = &mut *gate.waiting.lock() {
                waiting.push(context.waker().clone());
                return Poll::Pending;
            }
            gate.span.in_scope(|| task.as_mut().poll(context))
        })
    }
}
