//! Passes a request on to another server as it came, and streams both bodies.

use std::time::Duration;

use http::header::{AUTHORIZATION, CONNECTION, EXPECT};
use http::{HeaderMap, HeaderValue};
use http_body_util::BodyExt;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use wasctl_host::Host;
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, Error, ErrorKind, Result};

use crate::listen::{Connection, MAX_HEADERS};
use crate::{Request, RequestBody, Response};

const CONNECT_LIMIT: Duration = Duration::from_secs(2);
/// A server whose machine has gone is given up after three probes, each after this much silence.
const PROBE_PERIOD: Duration = Duration::from_secs(5);

pub struct Forwarder {
    host: Host,
    tls: TlsConnector,
}

/// A connection for one request, of which nothing has been sent yet.
pub struct Onward(http1::SendRequest<RequestBody>);

impl Forwarder {
    /// `tls` is for every address but a loopback one.
    pub fn new(host: &Host, tls: TlsConnector) -> Self {
        Self { host: host.clone(), tls }
    }

    pub async fn connect(&self, to: &Address) -> Result<Onward> {
        let connect = async {
            let socket = TcpStream::connect(to.as_str()).await.map_err(broken)?;
            let probes =
                socket2::TcpKeepalive::new().with_time(PROBE_PERIOD).with_interval(PROBE_PERIOD).with_retries(3);
            let tuned = socket2::SockRef::from(&socket);
            socket.set_nodelay(true).and_then(|()| tuned.set_tcp_keepalive(&probes)).map_err(broken)?;
            if is_loopback(to) {
                return self.speak(socket).await;
            }
            let name = to.host_and_port().map_or(to.as_str(), |(host, _)| host).trim_matches(['[', ']']).to_owned();
            let stream = self.tls.connect(ServerName::try_from(name).map_err(broken)?, socket).await;
            self.speak(stream.map_err(broken)?).await
        };
        timeout(CONNECT_LIMIT, connect)
            .await
            .unwrap_or_else(|late| Err(broken(late)))
            .map_err(|error| error.context(to))
    }

    async fn speak(&self, stream: impl Connection) -> Result<Onward> {
        let mut http = http1::Builder::new();
        http.preserve_header_case(true).max_headers(4 * MAX_HEADERS);
        let (sender, connection) = http.handshake(TokioIo::new(stream)).await.map_err(broken)?;
        // It ends with the response, or when that is no longer wanted.
        self.host.spawn(connection);
        Ok(Onward(sender))
    }
}

impl Onward {
    /// After an error the other server may or may not have carried the request out.
    pub async fn send(mut self, mut request: Request) -> Result<Response> {
        let headers = request.headers_mut();
        // The body follows at once, and a server that refuses it has to read it all the same.
        if !is_signed(headers, "expect") {
            headers.remove(EXPECT);
        }
        if !is_signed(headers, "connection") {
            headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        let mut response = self.0.send_request(request).await.map_err(broken)?;
        response.headers_mut().remove(CONNECTION);
        Ok(response.map(|body| body.map_err(broken).boxed_unsync()))
    }
}

fn is_signed(headers: &HeaderMap, name: &str) -> bool {
    let authorization = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    authorization.is_some_and(|text| text.split(['=', ';', ',']).any(|part| part == name))
}

fn broken(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Unavailable.because(cause)
}
