//! The public services over gRPC, one call to a request.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tonic::body::Body;
use tonic::codegen::http;
use tonic::metadata::MetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Server};
use tonic::{Code, Request, Response, Status};

use super::intake::{Guest, SENDING_LIMIT, SMALL_BYTES};
use super::seated::Seated;
use super::{
    CONNECT_LIMIT, KEEPALIVE, NODE_NAME, WIRE_VERSION, checksum, damaged, is_loopback, no_credential, other_version,
    tls, unreachable, unsendable_credential,
};
use crate::api::node_client::NodeClient;
use crate::api::node_server::{Node, NodeServer};
use crate::api::{Failure, Frame};
use crate::{
    Address, Credential, Error, ErrorKind, MAX_MESSAGE_BYTES, Message, Network, Result, Service, Share, TraceId,
    answer_within, traced,
};

const VERSION_HEADER: &str = "wasctl-version";
const CREDENTIAL_HEADER: &str = "authorization";
const TRACE_HEADER: &str = "wasctl-request";
const MAX_FRAME_BYTES: usize = MAX_MESSAGE_BYTES + (64 << 10);
const CALLS_A_CONNECTION: u32 = 16;
// HTTP/2's defaults halve the throughput of large messages. A stranger can make the node hold one window.
const HTTP2_FRAME_BYTES: u32 = 256 << 10;
const HTTP2_WINDOW_BYTES: u32 = 1 << 20;
const FRONT_END_PATH: &str = "/wasctl.v1.Node/FrontEnd";
/// How a call is refused before it has been read. Any other such refusal means `Unavailable`.
const REFUSALS: [(ErrorKind, Code); 3] = [
    (ErrorKind::Denied, Code::Unauthenticated),
    (ErrorKind::Busy, Code::ResourceExhausted),
    (ErrorKind::Unsupported, Code::Unimplemented),
];

/// A client of front ends and of the admin service.
pub struct Grpc {
    credential: Credential,
    authority: String,
    channels: Mutex<HashMap<Address, Channel>>,
}

impl Grpc {
    pub fn new(credential: Credential, authority: String) -> Arc<Self> {
        Arc::new(Self { credential, authority, channels: Mutex::default() })
    }

    fn channel(&self, to: &Address) -> Result<Channel> {
        if let Some(channel) = self.channels.lock().get(to) {
            return Ok(channel.clone());
        }
        let mut endpoint = Endpoint::from_shared(format!("{}://{to}", if is_loopback(to) { "http" } else { "https" }))
            .map_err(|_| ErrorKind::Invalid.because("not an address of the form host:port").context(to))?;
        if !is_loopback(to) {
            let authority = Certificate::from_pem(&self.authority);
            let tls = ClientTlsConfig::new().domain_name(NODE_NAME).ca_certificate(authority).timeout(CONNECT_LIMIT);
            endpoint = endpoint.tls_config(tls).map_err(|error| tls::unusable(unreachable(&error)))?;
        }
        let endpoint = endpoint.connect_timeout(CONNECT_LIMIT).http2_keep_alive_interval(KEEPALIVE);
        Ok(self.channels.lock().entry(to.clone()).or_insert_with(|| endpoint.connect_lazy()).clone())
    }
}

#[async_trait]
impl Network for Grpc {
    async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message> {
        let mut request = Request::new(to_frame(service, Ok(request.within_limit()?)));
        let mut claim = MetadataValue::try_from(self.credential.to_header()).map_err(|_| unsendable_credential())?;
        claim.set_sensitive(true);
        request.metadata_mut().insert(CREDENTIAL_HEADER, claim);
        request.metadata_mut().insert(VERSION_HEADER, MetadataValue::from_static(WIRE_VERSION));
        if let Some(trace) = TraceId::current().and_then(|trace| trace.to_string().parse().ok()) {
            request.metadata_mut().insert(TRACE_HEADER, trace);
        }
        let mut client = NodeClient::new(self.channel(to)?).max_decoding_message_size(MAX_FRAME_BYTES);
        let call = async {
            let reply = match service {
                Service::FrontEnd => client.front_end(request).await,
                Service::Admin => client.admin(request).await,
                _ => return Err(ErrorKind::Unsupported.because("nodes call each other over links only")),
            };
            from_frame(reply.map_err(|status| from_status(&status, to))?.into_inner(), service)
        };
        answer_within(limit, to, call).await
    }
}

pub(super) async fn serve<S>(connections: mpsc::Receiver<Seated<S>>) -> Result<()>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let service = Admission(NodeServer::new(Dispatcher).max_decoding_message_size(MAX_FRAME_BYTES));
    Server::builder()
        .max_frame_size(HTTP2_FRAME_BYTES)
        .initial_stream_window_size(HTTP2_WINDOW_BYTES)
        .initial_connection_window_size(HTTP2_WINDOW_BYTES)
        .max_concurrent_streams(CALLS_A_CONNECTION)
        .serve_with_incoming(service, ReceiverStream::new(connections).map(Ok::<_, Infallible>))
        .await
        .map_err(|error| ErrorKind::Io.because(error))
}

/// Checks a call's credential, and finds room for it, before its body is read.
#[derive(Clone)]
struct Admission(NodeServer<Dispatcher>);

#[derive(Clone)]
struct Admitted {
    guest: Arc<Guest>,
    caller: Credential,
    /// For the largest request that there can be, until this one has been read.
    room: Option<Arc<Share>>,
}

impl tonic::codegen::Service<http::Request<Body>> for Admission {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let (mut server, (mut parts, body)) = (self.0.clone(), request.into_parts());
        Box::pin(async move {
            match admit(&parts).await {
                Ok(admitted) => parts.extensions.insert(admitted),
                Err(refusal) => return Ok(to_status(refusal).into_http()),
            };
            let answer = timeout(SENDING_LIMIT, server.call(http::Request::from_parts(parts, body))).await;
            answer.unwrap_or_else(|_| Ok(Status::unavailable("the call took too long").into_http()))
        })
    }
}

async fn admit(request: &http::request::Parts) -> Result<Admitted> {
    let header = |name| request.headers.get(name).and_then(|value| value.to_str().ok());
    if header(VERSION_HEADER) != Some(WIRE_VERSION) {
        return Err(other_version());
    }
    let caller = header(CREDENTIAL_HEADER).and_then(Credential::from_header).ok_or_else(no_credential)?;
    let guest = request.extensions.get::<Arc<Guest>>().ok_or_else(no_credential)?.clone();
    guest.admit(&caller, if request.uri.path() == FRONT_END_PATH { Service::FrontEnd } else { Service::Admin }).await?;
    let room = guest.room(&caller, MAX_FRAME_BYTES).await?.map(Arc::new);
    Ok(Admitted { guest, caller, room })
}

fn to_status(refusal: Error) -> Status {
    let code = REFUSALS.iter().find(|(kind, _)| *kind == refusal.kind).map_or(Code::Unavailable, |(_, code)| *code);
    Status::new(code, refusal.message)
}

fn from_status(status: &Status, from: &Address) -> Error {
    match REFUSALS.iter().find(|(_, code)| *code == status.code()) {
        Some((kind, _)) => kind.because(status.message()),
        None => unreachable(status).context(from),
    }
}

/// Passes the calls that were admitted to the handler.
struct Dispatcher;

impl Dispatcher {
    async fn answer(&self, service: Service, mut request: Request<Frame>) -> Result<Response<Frame>, Status> {
        let reply = tokio::spawn(async move {
            let Admitted { guest, caller, room } = request.extensions_mut().remove().ok_or_else(no_credential)?;
            let trace = request.metadata().get(TRACE_HEADER).and_then(|trace| trace.to_str().ok()?.parse().ok());
            let request = from_frame(request.into_inner(), service)?;
            let mut room = room.and_then(Arc::into_inner);
            room.iter_mut().for_each(|room| room.shrink_to(request.size().max(SMALL_BYTES)));
            traced(trace, guest.handler().handle(&caller, service, request)).await?.within_limit()
        });
        Ok(Response::new(to_frame(service, reply.await.map_err(|_| Status::unavailable("the node is stopping"))?)))
    }
}

#[tonic::async_trait]
impl Node for Dispatcher {
    async fn front_end(&self, request: Request<Frame>) -> Result<Response<Frame>, Status> {
        self.answer(Service::FrontEnd, request).await
    }

    async fn admin(&self, request: Request<Frame>) -> Result<Response<Frame>, Status> {
        self.answer(Service::Admin, request).await
    }
}

fn to_frame(service: Service, content: Result<Message>) -> Frame {
    match content {
        Ok(message) => {
            Frame { checksum: checksum(service, &message), head: message.head, data: message.data, failure: None }
        }
        Err(error) => {
            Frame { failure: Some(Failure { kind: error.kind.into(), message: error.message }), ..Frame::default() }
        }
    }
}

fn from_frame(frame: Frame, service: Service) -> Result<Message> {
    if let Some(failure) = frame.failure {
        return Err(failure.kind().because(failure.message));
    }
    let message = Message { head: frame.head, data: frame.data };
    if checksum(service, &message) == frame.checksum { Ok(message) } else { Err(damaged()) }
}
