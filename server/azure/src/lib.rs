//! Azure Storage's REST API for blobs, queues and tables. It authenticates and translates: every rule about
//! data is the object layer's.
//!
//! A request is taken apart as a `call`. `auth` finds what its credential grants, `admission` says what it asks for,
//! and then `blob`, `queue` or `table` carries it out. The answer is a `reply`, or a `fault` with one of Azure's codes.
//! The other modules are what the three services share.

mod admission;
mod auth;
mod blob;
mod call;
mod fault;
mod metadata;
mod multipart;
mod policies;
mod queue;
mod reply;
mod room;
mod secondary;
mod service;
mod table;
#[cfg(test)]
mod tests;
mod time;
mod xml;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use auth::reading_link;
use http::{HeaderName, Method};
use tokio::time::timeout;
use uuid::Uuid;
use wasctl_frontend::rest::{Destination, RestDoor};
use wasctl_frontend::{Entrance, FrontEnd};
use wasctl_http::{Request, RequestBody, Response, Service};
use wasctl_proto::{Door, Error, Result};

use crate::call::Call;
use crate::fault::{Code, Fault, Outcome};
use crate::reply::Reply;
use crate::room::Room;

/// The version whose behaviour is served, whichever one a client names.
const VERSION: &str = "2025-11-05";

/// `door` is the service that a request is for unless its host name says otherwise.
pub fn door(front_end: Arc<FrontEnd>, door: Door) -> Arc<dyn RestDoor> {
    Arc::new(Azure { front_end, door, room: Room::new() })
}

fn fresh_id(front_end: &FrontEnd) -> Uuid {
    let id = front_end.request_id();
    Uuid::from_u64_pair(id.client ^ id.issued.0, id.sequence)
}

struct Azure {
    front_end: Arc<FrontEnd>,
    door: Door,
    room: Room,
}

impl Azure {
    /// A request that is given up is left as if this node had crashed: a change is made whole or not at all, and
    /// nothing more of it is sent, so it cannot undo much later what its client does next.
    async fn dispatch_in_time(&self, call: &Call, body: RequestBody) -> Outcome<Reply> {
        let seconds = call.number_within("timeout", 0..=i32::MAX as u32)?.filter(|seconds| *seconds > 0);
        let work = std::pin::pin!(self.dispatch(call, body));
        let Some(seconds) = seconds else { return work.await };
        timeout(Duration::from_secs(seconds.into()), work).await.unwrap_or_else(|_| {
            Err(Code::OperationTimedOut.because(format_args!(
                "the operation took longer than timeout={seconds}; a change may or may not have been made"
            )))
        })
    }

    async fn dispatch(&self, call: &Call, body: RequestBody) -> Outcome<Reply> {
        if call.method == Method::OPTIONS {
            return Err(Code::CorsPreflightFailure.because("wasctl's Azure API has no CORS rules"));
        }
        let grant = auth::authenticate(&self.front_end, call).await?;
        call.visit()?.admit(&grant.holder, admission::ask_of(call)).await?;
        service::refuse_unimplemented(call)?;
        if let Some(reply) = secondary::screen(&self.front_end, call, &grant).await? {
            return Ok(reply);
        }
        let place = self.room.enter(grant.holder.account.id, call).await?;
        let mut reply = match call.door {
            Door::Queue => queue::answer(&self.front_end, call, &grant, body).await,
            Door::Table => table::answer(&self.front_end, call, &grant, body).await,
            Door::Blob | Door::S3 => Box::pin(blob::answer(&self.front_end, call, &grant, body)).await,
        }?;
        reply.body = place.until_sent(reply.body);
        Ok(reply)
    }
}

#[async_trait]
impl Service for Azure {
    async fn answer(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let echoed = ["x-ms-version", "x-ms-client-request-id"].map(|name| (name, head.headers.get(name).cloned()));
        let reply = match Call::new(self.door, head) {
            Ok(call) => self.dispatch_in_time(&call, body).await.unwrap_or_else(|fault| fault.reply(call.door)),
            Err(fault) => fault.reply(self.door),
        };
        let mut response = reply.with("x-ms-version", VERSION).into_response().await;
        for (name, value) in echoed {
            value.and_then(|value| response.headers_mut().insert(name, value));
        }
        response
    }

    fn busy(&self) -> Response {
        let fault = Code::ServerBusy.because("this node has all the connections that it takes; try again shortly");
        fault.reply(self.door).into_plain_response()
    }

    /// The names of metadata keep their case.
    fn reads_spelling(&self) -> bool {
        true
    }
}

#[async_trait]
impl RestDoor for Azure {
    fn entrance(&self) -> Entrance {
        Entrance::Azure
    }

    fn request_id_header(&self) -> HeaderName {
        const { HeaderName::from_static("x-ms-request-id") }
    }

    async fn destination(&self, request: &mut Request) -> Result<Option<Destination>> {
        let (mut head, ()) = http::Request::new(()).into_parts();
        (head.method, head.uri) = (request.method().clone(), request.uri().clone());
        head.headers.extend(request.headers().get("host").map(|host| (http::header::HOST, host.clone())));
        let call = Call::new(self.door, head).ok().filter(|call| call.method != Method::OPTIONS);
        Ok(call.map(|call| Destination {
            is_read: call.is_read(),
            is_secondary: call.is_secondary,
            door: call.door,
            account: call.account,
        }))
    }

    fn refusal(&self, error: Error) -> Response {
        Fault::from(error).reply(self.door).with("x-ms-version", VERSION).into_plain_response()
    }
}
