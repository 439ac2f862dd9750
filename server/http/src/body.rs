//! The bodies of requests and responses.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use bytes::{Bytes, BytesMut};
use futures::{Stream, TryStreamExt};
use http_body::{Body, Frame, SizeHint};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Incoming;
use wasctl_host::Host;
use wasctl_proto::{Error, ErrorKind, Result};

use crate::pace::Pace;
use crate::toll::{Booth, Toll};

/// Of a body that was refused, this much is read and thrown away. Many clients look for the answer only once
/// they have sent everything, and would see a broken connection in its place.
const MAX_DISCARDED_BYTES: u64 = 256 << 20;

pub type ResponseBody = UnsyncBoxBody<Bytes, Error>;

pub fn full(bytes: impl Into<Bytes>) -> ResponseBody {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// An error breaks the connection, so that the client cannot take what it has for the whole.
pub fn streamed(chunks: impl Stream<Item = Result<Bytes>> + Send + 'static) -> ResponseBody {
    StreamBody::new(chunks.map_ok(Frame::data)).boxed_unsync()
}

/// Whether the client holds its body back, as it does after `Expect` until the body is first asked for.
#[derive(Clone, Default)]
pub(crate) struct AwaitsLeave(Option<Arc<AtomicBool>>);

impl AwaitsLeave {
    pub(crate) fn of(request: &http::Request<Incoming>) -> Self {
        let waits = request.headers().contains_key(http::header::EXPECT) && !request.body().is_end_stream();
        Self(waits.then(|| Arc::new(true.into())))
    }

    pub(crate) fn holds(&self) -> bool {
        self.0.as_ref().is_some_and(|waits| waits.load(Ordering::Relaxed))
    }

    fn end(&mut self) {
        if let Some(waits) = self.0.take() {
            waits.store(false, Ordering::Relaxed);
        }
    }
}

/// Fails with `Expired` if the client is too slow, and with `Invalid` if it breaks off.
pub struct RequestBody {
    /// Absent after its end or its failure.
    incoming: Option<Incoming>,
    /// What was looked at and is yet to be read.
    peeked: Bytes,
    failure: Option<Error>,
    pace: Pace,
    awaits_leave: AwaitsLeave,
    /// Where to discard what is left unread.
    host: Option<Host>,
    booth: Option<Booth>,
}

impl RequestBody {
    pub(crate) fn new(host: &Host, incoming: Incoming, awaits_leave: AwaitsLeave) -> Self {
        Self::over((!incoming.is_end_stream()).then(|| host.clone()), incoming, awaits_leave)
    }

    fn over(host: Option<Host>, incoming: Incoming, awaits_leave: AwaitsLeave) -> Self {
        let incoming = Some(incoming).filter(|incoming| !incoming.is_end_stream());
        Self { host, incoming, peeked: Bytes::new(), failure: None, pace: Pace::new(), awaits_leave, booth: None }
    }

    /// For before any of it is read. What is discarded pays nothing.
    pub fn pay(&mut self, toll: impl Toll) {
        self.booth = self.incoming.as_ref().map(|_| Booth::new(toll));
    }

    /// The bytes that have come, and are yet to be read.
    fn in_hand(&self) -> usize {
        self.peeked.len() + self.booth.as_ref().map_or(0, Booth::held)
    }

    /// Fails with `TooLarge` as soon as it is sure to be over `limit`.
    pub async fn whole(mut self, limit: usize) -> Result<Bytes> {
        let too_large =
            || ErrorKind::TooLarge.because(format_args!("the body of this request has at most {limit} bytes"));
        if Body::size_hint(&self).lower() > limit as u64 {
            return Err(too_large());
        }
        let mut whole = BytesMut::new();
        while let Some(chunk) = self.try_next().await? {
            if whole.len() + chunk.len() > limit {
                return Err(too_large());
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.freeze())
    }

    /// At least `length` bytes from the start, unless the body ends or fails before. They are still there to be read.
    pub async fn peek(&mut self, length: usize) -> Bytes {
        let mut start = BytesMut::new();
        while start.len() < length
            && let Ok(Some(chunk)) = self.try_next().await
        {
            start.extend_from_slice(&chunk);
        }
        self.peeked = start.freeze();
        self.peeked.clone()
    }

    async fn discard(mut self) {
        let mut discarded = 0;
        while discarded + Body::size_hint(&self).lower() <= MAX_DISCARDED_BYTES
            && let Ok(Some(chunk)) = self.try_next().await
        {
            discarded += chunk.len() as u64;
        }
    }
}

impl Drop for RequestBody {
    fn drop(&mut self) {
        let incoming = self.incoming.take().filter(|incoming| !incoming.is_end_stream() && !self.awaits_leave.holds());
        if let (Some(host), Some(incoming)) = (self.host.take(), incoming) {
            host.spawn(Self::over(None, incoming, AwaitsLeave::default()).discard());
        }
    }
}

impl Stream for RequestBody {
    type Item = Result<Bytes>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Bytes>>> {
        let body = self.get_mut();
        body.awaits_leave.end();
        if !body.peeked.is_empty() {
            return Poll::Ready(Some(Ok(std::mem::take(&mut body.peeked))));
        }
        while let Some(incoming) = &mut body.incoming {
            if let Some(booth) = &mut body.booth
                && let Some(piece) = ready!(booth.poll_piece(context))
            {
                return Poll::Ready(Some(Ok(piece)));
            }
            body.failure = match Pin::new(incoming).poll_frame(context) {
                Poll::Ready(Some(Ok(frame))) => {
                    let Ok(chunk) = frame.into_data() else { continue };
                    body.pace.moved(chunk.len());
                    let Some(booth) = &mut body.booth else { return Poll::Ready(Some(Ok(chunk))) };
                    booth.hold(chunk);
                    continue;
                }
                Poll::Ready(Some(Err(_))) => Some(ErrorKind::Invalid.because("the body of the request was cut off")),
                Poll::Ready(None) => None,
                Poll::Pending => {
                    ready!(body.pace.poll_overdue(context));
                    Some(ErrorKind::Expired.because("the body of the request came too slowly"))
                }
            };
            body.incoming = None;
        }
        Poll::Ready(body.failure.clone().map(Err))
    }
}

impl Body for RequestBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>>>> {
        self.poll_next(context).map_ok(Frame::data)
    }

    fn is_end_stream(&self) -> bool {
        self.in_hand() == 0 && self.failure.is_none() && self.incoming.as_ref().is_none_or(Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let rest = self.incoming.as_ref().map_or(SizeHint::with_exact(0), Incoming::size_hint);
        rest.exact().map_or_else(SizeHint::new, |rest| SizeHint::with_exact(rest + self.in_hand() as u64))
    }
}
