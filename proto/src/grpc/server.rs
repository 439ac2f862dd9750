use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};

use super::*;
use crate::api::node_server::{Node, NodeServer};
use crate::{Credential, Handler};

/// The bytes of requests that one stream may have under way. Past it, the stream is not read.
const BUDGET_BYTES: usize = 64 << 20;
/// What a request counts for at least, which bounds their number too.
const LEAST_CHARGE_BYTES: usize = 32 << 10;

/// Answers calls on `listener` until the future is dropped. Only a loopback listener may go without `tls`.
pub async fn serve(listener: TcpListener, handler: Arc<dyn Handler>, tls: Option<Trust>) -> Result<()> {
    let mut server = Server::builder();
    if let Some(trust) = &tls {
        server = server.tls_config(trust.for_server()).map_err(|error| ErrorKind::Invalid.because(error))?;
    } else if !listener.local_addr()?.ip().is_loopback() {
        return Err(ErrorKind::Invalid.because("a node that listens beyond loopback needs an address beyond loopback"));
    }
    let door = Door { handler, tls: tls.is_some() };
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    server
        .max_frame_size(HTTP2_FRAME_BYTES)
        .initial_stream_window_size(HTTP2_WINDOW_BYTES)
        .initial_connection_window_size(HTTP2_WINDOW_BYTES)
        .max_concurrent_streams(1)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_keepalive_timeout(Some(KEEPALIVE))
        .serve_with_incoming(NodeServer::new(door).max_decoding_message_size(MAX_FRAME_BYTES), incoming)
        .await
        .map_err(|error| ErrorKind::Io.because(error))
}

struct Door {
    handler: Arc<dyn Handler>,
    tls: bool,
}

type Replies = mpsc::Sender<Result<Frame, Status>>;

#[tonic::async_trait]
impl Node for Door {
    type ExchangeStream = ReceiverStream<Result<Frame, Status>>;

    async fn exchange(&self, request: Request<Streaming<Frame>>) -> Result<Response<Self::ExchangeStream>, Status> {
        let header = |name| request.metadata().get(name).and_then(|value| value.to_str().ok());
        if header(VERSION_HEADER) != Some(WIRE_VERSION) {
            return Err(Status::failed_precondition(format!(
                "this node speaks wire version {WIRE_VERSION}; use a wasctl of the same release as the stamp"
            )));
        }
        let service = header(SERVICE_HEADER)
            .and_then(|number| Service::try_from(number.parse::<i32>().ok()?).ok())
            .ok_or_else(|| Status::failed_precondition("this node has no such service"))?;
        let caller = header(CREDENTIAL_HEADER)
            .and_then(Credential::from_header)
            .ok_or_else(|| Status::unauthenticated("the request carries no credential"))?;
        if self.tls && matches!(caller, Credential::Node(_)) && request.peer_certs().is_none() {
            return Err(Status::unauthenticated("a node has to show a certificate from the stamp's authority"));
        }
        let (replies, outgoing) = mpsc::channel(QUEUED_FRAMES);
        tokio::spawn(answer(self.handler.clone(), Arc::new(caller), service, request.into_inner(), replies));
        Ok(Response::new(ReceiverStream::new(outgoing)))
    }
}

async fn answer(
    handler: Arc<dyn Handler>,
    caller: Arc<Credential>,
    service: Service,
    mut requests: Streaming<Frame>,
    replies: Replies,
) {
    let budget = Arc::new(Semaphore::new(BUDGET_BYTES));
    while let Ok(Some(frame)) = requests.message().await {
        let charge = (frame.head.len() + frame.data.len()).clamp(LEAST_CHARGE_BYTES, BUDGET_BYTES);
        let Ok(permit) = budget.clone().acquire_many_owned(charge as u32).await else { return };
        let (handler, caller, replies) = (handler.clone(), caller.clone(), replies.clone());
        tokio::spawn(async move {
            let call = frame.call;
            let reply = async { within_limit(handler.handle(&caller, service, from_frame(frame, service)?).await?) };
            replies.send(Ok(to_frame(call, service, reply.await))).await.ok();
            drop(permit);
        });
    }
}
