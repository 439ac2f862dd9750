use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::metadata::MetadataValue;
use tonic::transport::Endpoint;
use tonic::{Code, Status};

use super::*;
use crate::api::node_client::NodeClient;
use crate::{Address, Credential, Error, Network};

const CONNECT_LIMIT: Duration = Duration::from_secs(3);

/// One connection for each node and service, made when first needed and again after it breaks.
pub struct GrpcNetwork {
    credential: Credential,
    trust: Trust,
    connections: Mutex<HashMap<(Address, Service), Arc<Connection>>>,
    next_call: AtomicU64,
}

struct Connection {
    requests: mpsc::Sender<Frame>,
    calls: Arc<Calls>,
    _driver: AbortOnDropHandle<()>,
}

/// The calls that await a reply or, once the connection has ended, why it did.
type Calls = Mutex<Result<HashMap<u64, oneshot::Sender<Frame>>>>;

/// Forgets a call when its caller stops waiting.
struct Waiting<'a> {
    calls: &'a Calls,
    call: u64,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Ok(calls) = &mut *self.calls.lock() {
            calls.remove(&self.call);
        }
    }
}

impl GrpcNetwork {
    pub fn new(credential: Credential, trust: Trust) -> Arc<Self> {
        Arc::new(Self { credential, trust, connections: Mutex::default(), next_call: AtomicU64::new(0) })
    }

    fn connection(&self, to: &Address, service: Service) -> Arc<Connection> {
        let key = (to.clone(), service);
        let mut connections = self.connections.lock();
        if let Some(connection) = connections.get(&key).filter(|connection| connection.calls.lock().is_ok()) {
            return connection.clone();
        }
        let connection = Arc::new(Connection::open(to.clone(), service, self.credential.clone(), self.trust.clone()));
        connections.insert(key, connection.clone());
        connection
    }
}

#[async_trait]
impl Network for GrpcNetwork {
    async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message> {
        let frame = to_frame(self.next_call.fetch_add(1, Ordering::Relaxed), service, Ok(within_limit(request)?));
        match tokio::time::timeout(limit, self.connection(to, service).exchange(frame)).await {
            Ok(reply) => from_frame(reply?, service),
            Err(_) => Err(ErrorKind::Unavailable.because(format_args!("{to} did not answer within {limit:.1?}"))),
        }
    }
}

impl Connection {
    fn open(to: Address, service: Service, credential: Credential, trust: Trust) -> Self {
        let (requests, outgoing) = mpsc::channel(QUEUED_FRAMES);
        let calls = Arc::new(Mutex::new(Ok(HashMap::new())));
        let driver = tokio::spawn({
            let calls = calls.clone();
            async move {
                let Err(error) = drive(&to, service, &credential, &trust, outgoing, &calls).await;
                *calls.lock() = Err(error.context(to));
            }
        });
        Self { requests, calls, _driver: AbortOnDropHandle::new(driver) }
    }

    async fn exchange(&self, request: Frame) -> Result<Frame> {
        let (sender, mut reply) = oneshot::channel();
        self.calls.lock().as_mut().map_err(|error| error.clone())?.insert(request.call, sender);
        let _waiting = Waiting { calls: &self.calls, call: request.call };
        // If the connection ends, `reply` says so, whether or not the request got into the queue.
        let reply = tokio::select! {
            biased;
            _ = self.requests.send(request) => reply.await,
            ended = &mut reply => ended,
        };
        reply.map_err(|_| self.calls.lock().as_ref().err().cloned().unwrap_or_else(closed))
    }
}

async fn drive(
    to: &Address,
    service: Service,
    credential: &Credential,
    trust: &Trust,
    outgoing: mpsc::Receiver<Frame>,
    calls: &Calls,
) -> Result<Infallible> {
    let mut request = tonic::Request::new(ReceiverStream::new(outgoing));
    let mut claim = MetadataValue::try_from(credential.to_header())
        .map_err(|_| ErrorKind::Denied.because("the key or the account name holds characters that none can have"))?;
    claim.set_sensitive(true);
    request.metadata_mut().insert(CREDENTIAL_HEADER, claim);
    request.metadata_mut().insert(VERSION_HEADER, MetadataValue::from_static(WIRE_VERSION));
    request.metadata_mut().insert(SERVICE_HEADER, i32::from(service).into());

    let endpoint = endpoint(to, trust)?
        .max_frame_size(HTTP2_FRAME_BYTES)
        .initial_stream_window_size(HTTP2_WINDOW_BYTES)
        .initial_connection_window_size(HTTP2_WINDOW_BYTES)
        .http2_keep_alive_interval(KEEPALIVE)
        .keep_alive_timeout(KEEPALIVE);
    let channel = tokio::time::timeout(CONNECT_LIMIT, endpoint.connect())
        .await
        .map_err(|_| ErrorKind::Unavailable.because("no answer to a new connection"))?
        .map_err(|error| ErrorKind::Unavailable.because(root_cause(&error)))?;
    let mut client = NodeClient::new(channel).max_decoding_message_size(MAX_FRAME_BYTES);
    let mut replies = client.exchange(request).await.map_err(from_status)?.into_inner();
    loop {
        let reply = replies.message().await.map_err(from_status)?.ok_or_else(closed)?;
        if let Some(caller) = calls.lock().as_mut().ok().and_then(|calls| calls.remove(&reply.call)) {
            caller.send(reply).ok();
        }
    }
}

fn endpoint(to: &Address, trust: &Trust) -> Result<Endpoint> {
    let at = |scheme| {
        Endpoint::from_shared(format!("{scheme}://{to}"))
            .map_err(|_| ErrorKind::Invalid.because("not an address of the form host:port"))
    };
    if is_loopback(to) {
        return at("http");
    }
    at("https")?.tls_config(trust.for_client()).map_err(|error| {
        ErrorKind::Invalid.because(root_cause(&error)).context("the stamp's certificate cannot be used")
    })
}

fn closed() -> Error {
    ErrorKind::Unavailable.because("the connection closed")
}

fn from_status(status: Status) -> Error {
    match status.code() {
        Code::Unauthenticated => ErrorKind::Denied.because(status.message()),
        Code::FailedPrecondition => ErrorKind::Unsupported.because(status.message()),
        _ => ErrorKind::Unavailable.because(root_cause(&status)),
    }
}

fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
