//! The visit of an HTTP request. It lasts until both bodies are gone, and counts and paces them.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use http::header::{CONTENT_LENGTH, RETRY_AFTER, TRANSFER_ENCODING};
use http::{Extensions, Method};
use wasctl_http::{Peer, Request, Response, Toll, tolled};
use wasctl_proto::{Error, ErrorKind, Result};

use super::rates::{Direction, Load};
use super::report::Head;
use super::{Ask, Class, Entrance, Outcome, Resource, Visit};
use crate::rest::Failure;
use crate::{FrontEnd, Holder};

/// A door finds it among the extensions of its request.
#[derive(Clone)]
pub struct HttpVisit {
    visit: Arc<Visit<Arc<FrontEnd>>>,
    load: Load,
}

impl HttpVisit {
    pub(crate) fn begin(front_end: &Arc<FrontEnd>, entrance: Entrance, request: &mut Request) -> Self {
        let headers = request.headers();
        let has_body =
            headers.get(CONTENT_LENGTH).is_some_and(|length| length != "0") || headers.contains_key(TRANSFER_ENCODING);
        // Bodies are charged as they pass.
        let bytes_out = (request.method() == Method::GET).then_some(0);
        let load = Load { bytes_in: has_body.then_some(0), bytes_out, can_wait: true };
        let client = request.extensions().get::<Peer>().map(|peer| peer.address);
        let head = Head { method: request.method().clone(), uri: request.uri().clone(), client };
        let visit = Self { visit: Arc::new(Visit::begin(front_end.clone(), entrance, Some(head))), load };
        if has_body {
            request.body_mut().pay(visit.clone().into_toll(Direction::In));
        }
        request.extensions_mut().insert(visit.clone());
        visit
    }

    pub fn of(extensions: &Extensions) -> Result<&Self> {
        extensions.get().ok_or_else(|| ErrorKind::Io.because("the request did not come through the front end"))
    }

    /// Nothing of the account's may be read or changed before this has succeeded.
    pub async fn admit(&self, holder: &Holder, ask: Ask) -> Result<()> {
        let bytes_in = self.load.bytes_in.filter(|_| ask.class != Class::Delete);
        self.visit.admit(holder, ask, Load { bytes_in, ..self.load }).await
    }

    /// For a request whose body says what it is about. It was admitted as a write to the whole account.
    pub fn narrow(&self, class: Class, resource: Resource) {
        if let Some(ask) = &mut self.visit.report.lock().ask {
            (ask.class, ask.resource) = (class, resource);
        }
    }

    /// Notes how the request has ended. The visit goes on with the body of the response.
    pub(crate) fn send(self, mut response: Response) -> Response {
        let (status, failure) = (response.status().as_u16(), response.extensions_mut().remove::<Failure>());
        let outcome = failure.as_ref().and_then(|failure| failure.outcome).unwrap_or(match status {
            ..400 => Outcome::Done,
            401 | 403 | 507 => Outcome::Refused,
            400..=499 | 501 => Outcome::Failed,
            503 => Outcome::Retry,
            _ => Outcome::Broken,
        });
        {
            let mut report = self.visit.report.lock();
            report.status = Some(status);
            report.error = failure.map(|Failure { code, message, .. }| format!("{code}: {message}"));
            report.conclude(outcome);
        }
        if let Some(pause) = self.visit.pause.get() {
            response.headers_mut().insert(RETRY_AFTER, (pause.as_secs_f64().ceil() as u64).into());
        }
        response.map(|body| tolled(body, self.into_toll(Direction::Out)))
    }

    fn into_toll(self, direction: Direction) -> BodyToll {
        BodyToll { visit: self.visit, direction, has_begun: false }
    }
}

struct BodyToll {
    visit: Arc<Visit<Arc<FrontEnd>>>,
    direction: Direction,
    has_begun: bool,
}

impl Toll for BodyToll {
    fn cut_short(&mut self, error: &Error) {
        self.visit.report.lock().cut_short = Some(format!("the response broke off: {error}"));
    }

    fn charge(&mut self, bytes: usize) -> (usize, Option<BoxFuture<'static, ()>>) {
        let (length, wait) = self.visit.tab.get().map_or((bytes, None), |tab| {
            let (length, wait) = tab.take_piece(self.direction, bytes);
            // The first piece was admitted with the request.
            let wait = if std::mem::replace(&mut self.has_begun, true) { wait } else { Duration::ZERO };
            (length, tab.hold_piece(&self.visit.front_end.objects, wait).map(FutureExt::boxed))
        });
        let mut report = self.visit.report.lock();
        match self.direction {
            Direction::In => report.bytes_in += length as u64,
            Direction::Out => report.bytes_out += length as u64,
        }
        (length, wait)
    }
}
