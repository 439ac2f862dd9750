//! Takes connections, up to a limit, and speaks HTTP on each.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use http::header::CONNECTION;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use wasctl_host::Host;

use crate::body::AwaitsLeave;
use crate::pace::{PATIENCE, Paced};
use crate::{Peer, RequestBody, Service};

/// Over all the listeners of a node.
pub(crate) const MAX_CONNECTIONS: usize = 1024;
/// An eighth as many more are kept for this long, to be told that the node is busy. Further ones are closed.
const REFUSAL_LIMIT: Duration = Duration::from_secs(5);
const MAX_HEAD_BYTES: usize = 64 << 10;
pub(crate) const MAX_HEADERS: usize = 256;
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// Accepting fails while the process has no descriptor to spare.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// What the listeners of a node share. While nobody is connected, it has no timer and no buffer.
pub struct Server {
    host: Host,
    tls: Option<TlsAcceptor>,
    connections: Semaphore,
    refusals: Semaphore,
}

impl Server {
    /// It keeps within `descriptors`.
    pub fn new(host: &Host, tls: Option<TlsAcceptor>, descriptors: usize) -> Arc<Self> {
        let most = MAX_CONNECTIONS.min(descriptors / 9 * 8);
        let (connections, refusals) = (Semaphore::new(most), Semaphore::new(most / 8));
        Arc::new(Self { host: host.clone(), tls, connections, refusals })
    }

    /// Answers on `listener` until the host stops.
    pub fn serve(self: &Arc<Self>, listener: TcpListener, service: Arc<dyn Service>) {
        let server = self.clone();
        self.host.spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((socket, _)) => drop(server.host.spawn(server.clone().greet(socket, service.clone()))),
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(ACCEPT_PAUSE).await;
                    }
                }
            }
        });
    }

    async fn greet(self: Arc<Self>, socket: TcpStream, service: Arc<dyn Service>) {
        let Ok(address) = socket.set_nodelay(true).and_then(|()| socket.peer_addr()) else { return };
        self.admit(socket, Peer { address: address.ip().to_canonical(), is_secure: self.tls.is_some() }, service).await;
    }

    pub(crate) async fn admit(&self, socket: impl Connection, peer: Peer, service: Arc<dyn Service>) {
        if let Ok(_place) = self.connections.try_acquire() {
            self.secure(socket, peer, &*service, false).await;
        } else if let Ok(_place) = self.refusals.try_acquire() {
            timeout(REFUSAL_LIMIT, Box::pin(self.secure(socket, peer, &*service, true))).await.ok();
        }
    }

    async fn secure(&self, socket: impl Connection, peer: Peer, service: &dyn Service, is_busy: bool) {
        let socket = Paced::new(socket);
        let Some(tls) = &self.tls else { return self.converse(socket, peer, service, is_busy).await };
        if let Ok(Ok(stream)) = timeout(HANDSHAKE_LIMIT, Box::pin(tls.accept(socket))).await {
            Box::pin(self.converse(stream, peer, service, is_busy)).await;
        }
    }

    async fn converse(&self, stream: impl Connection, peer: Peer, service: &dyn Service, is_busy: bool) {
        let answer = |mut request: http::Request<Incoming>| async move {
            let awaits_leave = AwaitsLeave::of(&request);
            request.extensions_mut().insert(peer);
            let request = request.map(|incoming| RequestBody::new(&self.host, incoming, awaits_leave.clone()));
            let mut response = if is_busy { service.busy() } else { service.answer(request).await };
            // What comes next could be that body or a new request, and one must not be taken for the other.
            if awaits_leave.holds() {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        };
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_header_size(MAX_HEAD_BYTES);
        // Without `half_close`, a client that hangs up would cancel its request part of the way through.
        http.half_close(true).keep_alive(!is_busy).max_headers(MAX_HEADERS);
        http.preserve_header_case(service.reads_spelling());
        if let Err(error) = http.serve_connection(TokioIo::new(stream), service_fn(answer)).await {
            tracing::debug!(%error, %peer.address, "a connection failed");
        }
    }
}

pub(crate) trait Connection: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Connection for S {}
