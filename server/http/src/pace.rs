//! Cuts off clients that send or take bytes too slowly. Only time spent waiting for the client counts.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};

/// The longest silence, and the most waiting that a client can have in hand.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
/// The waiting that each byte earns, so a client has to average 1,000 bytes a second.
const EARNED_BY_A_BYTE: Duration = Duration::from_millis(1);

pub(crate) struct Pace {
    in_hand: Duration,
    waiting: Option<Pin<Box<Sleep>>>,
}

impl Pace {
    pub(crate) fn new() -> Self {
        Self { in_hand: PATIENCE, waiting: None }
    }

    /// For when the client is not ready. This is ready once it has taken too long.
    pub(crate) fn poll_overdue(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.waiting.get_or_insert_with(|| Box::pin(sleep(self.in_hand))).as_mut().poll(context)
    }

    pub(crate) fn moved(&mut self, bytes: usize) {
        let left = self.waiting.take().map_or(self.in_hand, |wait| wait.deadline().duration_since(Instant::now()));
        self.in_hand = PATIENCE.min(left + EARNED_BY_A_BYTE * u32::try_from(bytes).unwrap_or(u32::MAX));
    }
}

/// A connection whose writes fail once the client falls behind.
pub(crate) struct Paced<S> {
    stream: S,
    pace: Pace,
}

impl<S> Paced<S> {
    pub(crate) fn new(stream: S) -> Self {
        Self { stream, pace: Pace::new() }
    }

    fn judge(&mut self, context: &mut Context<'_>, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if written.is_pending() {
            ready!(self.pace.poll_overdue(context));
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        written.map_ok(|bytes| {
            self.pace.moved(bytes);
            bytes
        })
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Paced<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, into)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Paced<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.judge(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
