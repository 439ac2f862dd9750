//! Azure Storage's REST API for blobs, queues and tables. It authenticates and translates: every rule about
//! data is the object layer's.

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

use async_trait::async_trait;
pub use auth::reading_link;
use http::Method;
use uuid::Uuid;
use wasctl_frontend::{FrontEnd, Steerable};
use wasctl_http::{Request, RequestBody, Response, Service};
use wasctl_proto::Door;

use crate::call::Call;
use crate::fault::{Code, Outcome};
use crate::reply::Reply;
use crate::room::Room;

/// The version whose behaviour is served, whichever one a client names.
const VERSION: &str = "2025-11-05";

/// `door` is the service that a request is for unless its host name says otherwise.
pub fn door(front_end: Arc<FrontEnd>, door: Door) -> Arc<dyn Steerable> {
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
    async fn dispatch(&self, call: &Call, body: RequestBody) -> Outcome<Reply> {
        if call.method == Method::OPTIONS {
            return Err(Code::CorsPreflightFailure.because("wasctl's Azure API has no CORS rules"));
        }
        let grant = auth::authenticate(&self.front_end, call).await?;
        service::refuse_unimplemented(call)?;
        if let Some(reply) = secondary::screen(&self.front_end, call, &grant).await? {
            return Ok(reply);
        }
        let place = self.room.enter(call).await?;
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
            Ok(call) => self.dispatch(&call, body).await.unwrap_or_else(|fault| fault.reply(call.door)),
            Err(fault) => fault.reply(self.door),
        };
        let reply = reply.with("x-ms-request-id", fresh_id(&self.front_end));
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
}
