//! The public services over gRPC, one call to a request.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::metadata::MetadataValue;
use tonic::transport::server::Connected;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Server};
use tonic::{Request, Response, Status};

use super::*;
use crate::api::node_client::NodeClient;
use crate::api::node_server::{Node, NodeServer};
use crate::api::{Failure, Frame};
use crate::{Credential, Handler, Network};

const VERSION_HEADER: &str = "wasctl-version";
const CREDENTIAL_HEADER: &str = "authorization";
const MAX_FRAME_BYTES: usize = MAX_MESSAGE_BYTES + (64 << 10);
const CALLS_A_CONNECTION: u32 = 16;
// HTTP/2's defaults halve the throughput of large messages.
const HTTP2_FRAME_BYTES: u32 = 1 << 20;
const HTTP2_WINDOW_BYTES: u32 = 8 << 20;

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
        let mut request = Request::new(to_frame(service, Ok(within_limit(request)?)));
        let mut claim = MetadataValue::try_from(self.credential.to_header()).map_err(|_| {
            ErrorKind::Denied.because("the key or the account name holds characters that none can have")
        })?;
        claim.set_sensitive(true);
        request.metadata_mut().insert(CREDENTIAL_HEADER, claim);
        request.metadata_mut().insert(VERSION_HEADER, MetadataValue::from_static(WIRE_VERSION));
        let mut client = NodeClient::new(self.channel(to)?).max_decoding_message_size(MAX_FRAME_BYTES);
        let call = async {
            let reply = match service {
                Service::FrontEnd => client.front_end(request).await,
                Service::Admin => client.admin(request).await,
                _ => return Err(ErrorKind::Unsupported.because("nodes call each other over links only")),
            };
            from_frame(reply.map_err(|status| unreachable(&status).context(to))?.into_inner(), service)
        };
        within(limit, to, call).await
    }
}

pub(super) async fn serve<S>(connections: mpsc::Receiver<S>, handler: Arc<dyn Handler>) -> Result<()>
where
    S: AsyncRead + AsyncWrite + Connected + Unpin + Send + 'static,
{
    let service = NodeServer::new(Door(handler)).max_decoding_message_size(MAX_FRAME_BYTES);
    Server::builder()
        .max_frame_size(HTTP2_FRAME_BYTES)
        .initial_stream_window_size(HTTP2_WINDOW_BYTES)
        .initial_connection_window_size(HTTP2_WINDOW_BYTES)
        .max_concurrent_streams(CALLS_A_CONNECTION)
        .serve_with_incoming(service, ReceiverStream::new(connections).map(Ok::<_, Infallible>))
        .await
        .map_err(|error| ErrorKind::Io.because(error))
}

struct Door(Arc<dyn Handler>);

impl Door {
    async fn answer(&self, service: Service, request: Request<Frame>) -> Result<Response<Frame>, Status> {
        let handler = self.0.clone();
        let reply = tokio::spawn(async move {
            let header = |name| request.metadata().get(name).and_then(|value| value.to_str().ok());
            if header(VERSION_HEADER) != Some(WIRE_VERSION) {
                return Err(other_version());
            }
            let caller = header(CREDENTIAL_HEADER).and_then(Credential::from_header).ok_or_else(no_credential)?;
            within_limit(handler.handle(&caller, service, from_frame(request.into_inner(), service)?).await?)
        });
        Ok(Response::new(to_frame(service, reply.await.map_err(|_| Status::unavailable("the node is stopping"))?)))
    }
}

#[tonic::async_trait]
impl Node for Door {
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
