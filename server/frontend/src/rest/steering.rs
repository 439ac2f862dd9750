//! Takes a request that has come to a door to the stamp that is to answer it.
//!
//! A signed request is passed on as it came, so its signature holds, and that stamp checks it. One header is added,
//! under the key that the stamps share: who the client is, the request's id, and the epoch by which it was sent on.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::{HeaderName, HeaderValue};
use ring::hmac;
use wasctl_http::{Forwarder, Peer, Request, Response, Service};
use wasctl_partition::{Demand, for_client};
use wasctl_proto::{Address, Error, ErrorKind, Result, Secret, TraceId, traced};

use super::{Destination, RestDoor};
use crate::FrontEnd;
use crate::visits::HttpVisit;
use crate::whereabouts::{Search, Wanted, Whereabouts};

const FORWARDED: HeaderName = HeaderName::from_static("wasctl-forwarded");
const REQUEST_ID_BYTES: usize = 36;
/// How long a request waits out a pause before its client is told to try again. SDKs wait for longer.
const SEARCH_LIMIT: Duration = Duration::from_secs(10);
const MOST_NODES_TRIED: usize = 5;

struct Steering {
    front_end: Arc<FrontEnd>,
    forwarder: Arc<Forwarder>,
    door: Arc<dyn RestDoor>,
    key: hmac::Key,
}

/// The door as a service that a listener can serve. `shared` is a secret of all the stamps that are joined.
pub fn steered(
    front_end: Arc<FrontEnd>,
    forwarder: Arc<Forwarder>,
    shared: &Secret,
    door: Arc<dyn RestDoor>,
) -> Arc<dyn Service> {
    Arc::new(Steering {
        front_end,
        forwarder,
        door,
        key: hmac::Key::new(hmac::HMAC_SHA256, shared.expose().as_bytes()),
    })
}

#[async_trait]
impl Service for Steering {
    async fn answer(&self, mut request: Request) -> Response {
        let (sent_by, trace) = self.take_note(&mut request).unzip();
        let trace = trace.unwrap_or_else(|| self.front_end.host.new_trace());
        let mut response = traced(Some(trace), self.visit(request, sent_by)).await;
        let mut id = String::with_capacity(REQUEST_ID_BYTES);
        if let (Ok(()), Ok(id)) = (write!(id, "{trace}"), HeaderValue::try_from(id)) {
            response.headers_mut().insert(self.door.request_id_header(), id);
        }
        response
    }

    fn busy(&self) -> Response {
        self.door.busy()
    }

    fn reads_spelling(&self) -> bool {
        self.door.reads_spelling()
    }
}

impl Steering {
    async fn visit(&self, mut request: Request, sent_by: Option<u64>) -> Response {
        let visit = HttpVisit::begin(&self.front_end, self.door.entrance(), &mut request);
        // A node that has just started does not know yet, and must not take a secondary for the primary meanwhile.
        let answered = match self.front_end.partitions.locator().is_joined().await {
            Ok(false) => Ok(for_client(Demand::Work, self.door.answer(request)).await),
            Ok(true) => for_client(Demand::Work, Box::pin(self.steer(request, sent_by))).await,
            Err(error) => Err(not_begun(error)),
        };
        visit.send(answered.unwrap_or_else(|error| self.door.refusal(error)))
    }

    async fn steer(&self, mut request: Request, sent_by: Option<u64>) -> Result<Response> {
        let Some(to) = self.door.destination(&mut request).await? else { return Ok(self.door.answer(request).await) };
        let wanted = if to.is_secondary { Wanted::Secondary(None) } else { Wanted::Primary };
        let search = Search { account: &to.account, wanted, sent_by, limit: SEARCH_LIMIT };
        match self.front_end.whereabouts(&search).await.map_err(not_begun)? {
            Whereabouts::Primary(_, pass) => {
                let response = self.door.answer(request).await;
                // A read, or a refusal that rests on one, may come from a stamp that has become a secondary meanwhile.
                // A change was checked as it committed, and must not be repeated. A 409 may be one that is in doubt.
                let status = response.status().as_u16();
                if to.is_read || (400..500).contains(&status) && status != 409 {
                    self.front_end.partitions.confirm(pass).await?;
                }
                Ok(response)
            }
            Whereabouts::Secondary(_) | Whereabouts::Nowhere => Ok(self.door.answer(request).await),
            Whereabouts::Elsewhere(nodes, epoch) => self.forward(request, &to, &nodes, epoch).await,
        }
    }

    async fn forward(&self, mut request: Request, to: &Destination, nodes: &[Address], epoch: u64) -> Result<Response> {
        let mut failure = ErrorKind::Unavailable.because("none of its nodes is known");
        self.door.pin(&mut request, &to.account)?;
        self.add_note(&mut request, epoch)?;
        for (host, port) in nodes.iter().take(MOST_NODES_TRIED).filter_map(Address::host_and_port) {
            match self.forwarder.connect(&Address::new(format!("{host}:{}", to.door.port(port)?))).await {
                Ok(onward) if to.is_read => return onward.send(request).await.map_err(not_begun),
                Ok(onward) => return onward.send(request).await.map_err(in_doubt),
                Err(error) => failure = error,
            }
        }
        Err(not_begun(failure.context(format_args!("the stamp of account {} does not answer", to.account))))
    }

    fn add_note(&self, request: &mut Request, epoch: u64) -> Result<()> {
        let Some(Peer { address, is_secure }) = request.extensions().get() else { return Ok(()) };
        let trace = TraceId::current().unwrap_or_else(|| self.front_end.host.new_trace());
        let note = format!("{epoch} {address} {is_secure} {trace}");
        let tag = hex::encode(hmac::sign(&self.key, signed(&note, request).as_bytes()));
        let value = HeaderValue::try_from(format!("{note} {tag}")).map_err(|error| ErrorKind::Io.because(error))?;
        request.headers_mut().insert(FORWARDED, value);
        Ok(())
    }

    /// Puts the client in the place of the node that sent the request on, if one did, and yields that node's epoch,
    /// with the id that it gave the request.
    fn take_note(&self, request: &mut Request) -> Option<(u64, TraceId)> {
        let value = request.headers_mut().remove(FORWARDED)?;
        let (note, tag) = value.to_str().ok()?.rsplit_once(' ')?;
        hmac::verify(&self.key, signed(note, request).as_bytes(), &hex::decode(tag).ok()?).ok()?;
        let [epoch, address, is_secure, trace] = *note.split(' ').collect::<Vec<_>>() else { return None };
        request.extensions_mut().insert(Peer { address: address.parse().ok()?, is_secure: is_secure.parse().ok()? });
        epoch.parse().ok().zip(trace.parse().ok())
    }
}

fn signed(note: &str, request: &Request) -> String {
    format!("{FORWARDED} {note} {} {}", request.method(), request.uri())
}

/// Has the client try again.
fn not_begun(error: Error) -> Error {
    if error.is_transient() { ErrorKind::Moved.because(error) } else { error }
}

fn in_doubt(error: Error) -> Error {
    ErrorKind::Fenced.because(format_args!(
        "the account's stamp did not answer ({error}), so the change may or may not have been made; look before you repeat it"
    ))
}
