//! The sending half of a link.
//!
//! On a quiet link the sender writes to the socket itself, which wakes no other task or thread. On a busy
//! one, frames gather for the link's own task, and share a system call. Either way a frame is queued
//! whole, so a sender can be cancelled at any moment.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use tokio::sync::{Notify, Semaphore};

use crate::MAX_MESSAGE_BYTES;

const QUEUED_BYTES: usize = MAX_MESSAGE_BYTES + (4 << 20);
/// A link is busy with more calls under way than this. A few are always there, to wait for events.
const QUIET_CALLS: usize = 4;
const PARTS_A_WRITE: usize = 64;

pub(super) struct Outbox {
    state: Mutex<State>,
    room: Semaphore,
    handed_over: Notify,
}

struct State {
    writer: Option<Pin<Box<dyn AsyncWrite + Send>>>,
    queue: VecDeque<Bytes>,
    /// The link's task has the writing to do, and the socket may hold its waker.
    is_handed_over: bool,
}

impl Outbox {
    pub(super) fn new() -> Self {
        let state = State { writer: None, queue: VecDeque::new(), is_handed_over: true };
        Self { state: Mutex::new(state), room: Semaphore::new(QUEUED_BYTES), handed_over: Notify::new() }
    }

    /// Waits only for room in the queue. If the link has broken, the frame is dropped.
    pub(super) async fn send(&self, frame: [Bytes; 2], calls_under_way: usize) {
        let Ok(room) = self.room.acquire_many((frame[0].len() + frame[1].len()) as u32).await else { return };
        room.forget();
        let mut state = self.state.lock();
        state.queue.extend(frame.into_iter().filter(|part| !part.is_empty()));
        if state.is_handed_over {
            return;
        }
        let unheeded = &mut Context::from_waker(Waker::noop());
        if calls_under_way > QUIET_CALLS || !matches!(state.write(unheeded, &self.room), Poll::Ready(Ok(()))) {
            state.is_handed_over = true;
            self.handed_over.notify_one();
        }
    }

    /// Does the link's own part of the writing, until that fails.
    pub(super) async fn run(&self, writer: impl AsyncWrite + Send + 'static) -> io::Result<Infallible> {
        self.state.lock().writer = Some(Box::pin(writer));
        loop {
            let write = poll_fn(|context| {
                let mut state = self.state.lock();
                state.write(context, &self.room).map_ok(|()| state.is_handed_over = false)
            });
            write.await?;
            self.handed_over.notified().await;
            tokio::task::yield_now().await;
        }
    }

    /// Lets go of the socket, and of all who wait to send.
    pub(super) fn close(&self) {
        self.room.close();
        *self.state.lock() = State { writer: None, queue: VecDeque::new(), is_handed_over: true };
    }
}

impl State {
    fn write(&mut self, context: &mut Context<'_>, room: &Semaphore) -> Poll<io::Result<()>> {
        let writer = self.writer.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        while !self.queue.is_empty() {
            let parts: Vec<_> = self.queue.iter().take(PARTS_A_WRITE).map(|part| IoSlice::new(part)).collect();
            let mut written = ready!(writer.as_mut().poll_write_vectored(context, &parts))?;
            if written == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
            room.add_permits(written);
            while let Some(part) = self.queue.pop_front_if(|part| part.len() <= written) {
                written -= part.len();
            }
            self.queue.iter_mut().take(1).for_each(|part| part.advance(written));
        }
        writer.as_mut().poll_flush(context)
    }
}
