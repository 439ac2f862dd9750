//! Makes a client's connection give way after each short burst. Encrypting for a crowd would otherwise keep the
//! node's heartbeats waiting for longer than its lease.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const BURST_BYTES: usize = 64 << 10;

pub(super) struct Fair<S> {
    stream: S,
    read: Burst,
    written: Burst,
}

/// The bytes since the connection last had to wait.
struct Burst(usize);

impl Burst {
    fn poll(
        &mut self,
        context: &mut Context<'_>,
        transfer: impl FnOnce(&mut Context<'_>) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        let outcome = if self.0 < BURST_BYTES {
            transfer(context)
        } else {
            context.waker().wake_by_ref();
            Poll::Pending
        };
        self.0 = if let Poll::Ready(Ok(bytes)) = outcome { self.0 + bytes } else { 0 };
        outcome
    }
}

impl<S> Fair<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream, read: Burst(0), written: Burst(0) }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Fair<S> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (Self { stream, read, .. }, before) = (self.get_mut(), into.filled().len());
        let transfer = |context: &mut Context<'_>| {
            Pin::new(stream).poll_read(context, into).map_ok(|()| into.filled().len() - before)
        };
        read.poll(context, transfer).map_ok(drop)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Fair<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, written, .. } = self.get_mut();
        written.poll(context, |context| Pin::new(stream).poll_write_vectored(context, parts))
    }

    /// A flush means that the queue is empty, which ends the burst.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.written = Burst(0);
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
