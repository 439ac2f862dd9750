//! Lets a service count the bytes of a body, and hold them back.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;
use wasctl_proto::{Error, Result, TraceId, traced_now};

use crate::ResponseBody;

/// It is dropped with the body.
pub trait Toll: Send + Sync + 'static {
    /// How many of `bytes` go next, which is at least one, and what they wait for.
    fn charge(&mut self, bytes: usize) -> (usize, Option<BoxFuture<'static, ()>>);

    /// The body of a response has failed.
    fn cut_short(&mut self, _error: &Error) {}
}

/// Holds one chunk while it goes through a toll.
pub(crate) struct Booth {
    toll: Box<dyn Toll>,
    held: Bytes,
    /// How much of that has been charged for, and its wait, which is `Shared` only so as to be `Sync`.
    charged: Option<(usize, Option<Shared<BoxFuture<'static, ()>>>)>,
}

impl Booth {
    pub(crate) fn new(toll: impl Toll) -> Self {
        Self { toll: Box::new(toll), held: Bytes::new(), charged: None }
    }

    pub(crate) fn held(&self) -> usize {
        self.held.len()
    }

    /// For when nothing is held.
    pub(crate) fn hold(&mut self, chunk: Bytes) {
        self.held = chunk;
    }

    /// None if nothing is held.
    pub(crate) fn poll_piece(&mut self, context: &mut Context<'_>) -> Poll<Option<Bytes>> {
        if self.held.is_empty() {
            return Poll::Ready(None);
        }
        let (length, wait) = self.charged.get_or_insert_with(|| {
            let (length, wait) = self.toll.charge(self.held.len());
            (length, wait.map(FutureExt::shared))
        });
        if let Some(wait) = wait {
            ready!(wait.poll_unpin(context));
        }
        let piece = self.held.split_to(*length);
        self.charged = None;
        Poll::Ready(Some(piece))
    }
}

/// The body is made as part of its request, though the connection asks for it later.
struct Tolled(ResponseBody, Booth, Option<TraceId>);

pub fn tolled(body: ResponseBody, toll: impl Toll) -> ResponseBody {
    if body.is_end_stream() {
        return body;
    }
    Tolled(body, Booth::new(toll), TraceId::current()).boxed_unsync()
}

impl Body for Tolled {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>>>> {
        let Self(body, booth, trace) = self.get_mut();
        loop {
            if let Some(piece) = ready!(booth.poll_piece(context)) {
                return Poll::Ready(Some(Ok(Frame::data(piece))));
            }
            let frame = ready!(traced_now(*trace, || Pin::new(&mut *body).poll_frame(context)));
            match frame.transpose().inspect_err(|error| booth.toll.cut_short(error))?.map(Frame::into_data) {
                Some(Ok(chunk)) => booth.hold(chunk),
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.1.held() == 0 && self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint().exact().map_or_else(SizeHint::new, |rest| SizeHint::with_exact(rest + self.1.held() as u64))
    }
}
