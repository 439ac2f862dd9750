//! HTTP on loopback: who gets in, and the headers that keep a page from loading or running anything.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{Method, Request, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use wasctl_proto::{Error, ErrorKind, Result, Secret};

use crate::login::{Login, is_for_loopback};
use crate::pages;
use crate::query::Query;
use crate::source::{Source, Target};

const MOST_CONNECTIONS: usize = 128;
const HEAD_LIMIT: Duration = Duration::from_secs(10);
/// A connection carries one request.
const CONNECTION_LIMIT: Duration = Duration::from_secs(60);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const HTML: &str = "text/html; charset=utf-8";
const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

type Response = http::Response<Full<Bytes>>;

pub struct Console {
    listener: TcpListener,
    address: SocketAddr,
    site: Arc<Site>,
}

struct Site {
    login: Login,
    source: Source,
}

impl Console {
    /// With port 0, on any that is free.
    pub async fn bind(port: u16, target: Target) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| match error.kind() {
            std::io::ErrorKind::AddrInUse => {
                ErrorKind::Conflict.because(format_args!("port {port} is in use; choose another, or leave out --port"))
            }
            _ => Error::from(error).context(format_args!("cannot listen on port {port}")),
        })?;
        let site = Arc::new(Site { login: Login::new(), source: Source::new(target) });
        Ok(Self { address: listener.local_addr()?, listener, site })
    }

    /// It logs one browser in.
    pub fn link(&self) -> Secret {
        let (base, ticket) = (&self.site.login.base, self.site.login.ticket.borrow());
        Secret::new(&format!("http://{}{base}login?ticket={}", self.address, ticket.expose()))
    }

    /// Serves until it is dropped. Whenever the link has been used, `on_login` is given the next.
    pub async fn serve(&self, mut on_login: impl FnMut(Secret)) -> Infallible {
        let (mut connections, mut tickets) = (JoinSet::new(), self.site.login.ticket.subscribe());
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                    Ok((socket, _)) => {
                        connections.spawn(timeout(CONNECTION_LIMIT, self.site.clone().converse(socket)));
                    }
                    Err(_) => sleep(ACCEPT_PAUSE).await,
                },
                Some(_) = connections.join_next() => {}
                Ok(()) = tickets.changed() => on_login(self.link()),
            }
        }
    }
}

impl Site {
    async fn converse(self: Arc<Self>, socket: TcpStream) {
        let site = &*self;
        let answer = move |request: Request<Incoming>| async move {
            Ok::<_, Infallible>(site.answer(request.into_parts().0).await)
        };
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_LIMIT).keep_alive(false);
        http.serve_connection(TokioIo::new(socket), service_fn(answer)).await.ok();
    }

    async fn answer(&self, request: Parts) -> Response {
        if !is_for_loopback(&request.headers) {
            return notice(
                StatusCode::MISDIRECTED_REQUEST,
                "Wrong address",
                "Reach the console as 127.0.0.1 or localhost.",
            );
        }
        if ![Method::GET, Method::HEAD].contains(&request.method) {
            let refusal = notice(StatusCode::METHOD_NOT_ALLOWED, "Read-only", "The console changes nothing.");
            return with(refusal, header::ALLOW, "GET, HEAD");
        }
        let page = match request.uri.path() {
            "/console.css" => return respond(StatusCode::OK, "text/css; charset=utf-8", include_str!("console.css")),
            "/icon.svg" => return respond(StatusCode::OK, "image/svg+xml", include_str!("icon.svg")),
            path => path.strip_prefix(&self.login.base),
        };
        let query = Query::parse(request.uri.query().unwrap_or_default());
        let enter = || with(respond(StatusCode::SEE_OTHER, HTML, ""), header::LOCATION, "overview");
        match (page, self.login.admits(&request.headers)) {
            (Some("" | "login"), true) => enter(),
            (Some(page), true) => {
                let (status, html) = Box::pin(pages::render(&self.source, page, &query)).await;
                respond(status, HTML, html.into_string())
            }
            (Some("login"), false) => match self.login.redeem(query.get("ticket").unwrap_or_default()) {
                Some(cookie) => with(enter(), header::SET_COOKIE, &cookie),
                None => stranger(),
            },
            _ => stranger(),
        }
    }
}

fn stranger() -> Response {
    let advice = "Open the last link that `wasctl console` printed in its terminal. Each link works once.";
    notice(StatusCode::FORBIDDEN, "Log in", advice)
}

fn notice(status: StatusCode, title: &str, text: &str) -> Response {
    respond(status, HTML, pages::notice(title, text).into_string())
}

fn respond(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ]
    .into_iter()
    .fold(response, |response, (name, value)| with(response, name, value))
}

fn with(mut response: Response, name: header::HeaderName, value: &str) -> Response {
    response.headers_mut().extend(HeaderValue::try_from(value).map(|value| (name, value)));
    response
}
