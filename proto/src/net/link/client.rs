//! The calling end of links.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::frame::{self, Header, broken, closed};
use super::outbox::Outbox;
use super::{GREETING, READ_BUFFER_BYTES, tune};
use crate::net::{CONNECT_LIMIT, Trust, WIRE_VERSION, is_loopback, unsendable_credential};
use crate::{Address, Credential, ErrorKind, Message, Network, Result, Service, TraceId, answer_within};

/// One link for each node and service, made when first needed and again after it breaks.
pub struct Links {
    credential: Credential,
    trust: Trust,
    links: Mutex<HashMap<(Address, Service), Kept>>,
}

/// A link, and the task that keeps its connection.
type Kept = (Arc<Link>, AbortOnDropHandle<()>);

struct Link {
    service: Service,
    outbox: Outbox,
    /// Once the link has ended, why it did.
    calls: Mutex<Result<Calls>>,
}

#[derive(Default)]
struct Calls {
    last: u64,
    waiting: HashMap<u64, oneshot::Sender<Result<Message>>>,
}

/// Forgets a call when its caller stops waiting.
struct Waiting<'a>(&'a Link, u64);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.take_caller(self.1);
    }
}

impl Links {
    pub fn new(credential: Credential, trust: Trust) -> Arc<Self> {
        Arc::new(Self { credential, trust, links: Mutex::default() })
    }

    fn link(&self, to: &Address, service: Service) -> Arc<Link> {
        let key = (to.clone(), service);
        let mut links = self.links.lock();
        if let Some((link, _)) = links.get(&key).filter(|(link, _)| link.calls.lock().is_ok()) {
            return link.clone();
        }
        let link = Arc::new(Link { service, outbox: Outbox::new(), calls: Mutex::new(Ok(Calls::default())) });
        let (kept, to, credential, trust) = (link.clone(), to.clone(), self.credential.clone(), self.trust.clone());
        let keeper = tokio::spawn(async move {
            let Err(error) = kept.connect(&to, &credential, &trust).await;
            *kept.calls.lock() = Err(error.context(to));
            kept.outbox.close();
        });
        links.insert(key, (link.clone(), AbortOnDropHandle::new(keeper)));
        link
    }
}

#[async_trait]
impl Network for Links {
    async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message> {
        answer_within(limit, to, self.link(to, service).exchange(request.within_limit()?)).await
    }
}

impl Link {
    async fn exchange(&self, request: Message) -> Result<Message> {
        let (caller, reply) = oneshot::channel();
        let (call, under_way) = {
            let mut calls = self.calls.lock();
            let calls = calls.as_mut().map_err(|error| error.clone())?;
            calls.last += 1;
            calls.waiting.insert(calls.last, caller);
            (calls.last, calls.waiting.len())
        };
        let _waiting = Waiting(self, call);
        self.outbox.send(frame::encode(call, TraceId::current(), self.service, Ok(request)), under_way).await;
        reply.await.unwrap_or_else(|_| Err(self.calls.lock().as_ref().err().cloned().unwrap_or_else(closed)))
    }

    fn take_caller(&self, call: u64) -> Option<oneshot::Sender<Result<Message>>> {
        self.calls.lock().as_mut().ok()?.waiting.remove(&call)
    }

    async fn connect(&self, to: &Address, credential: &Credential, trust: &Trust) -> Result<Infallible> {
        let claim = credential.to_header();
        if claim.contains('\n') {
            return Err(unsendable_credential());
        }
        let greeting = format!("{GREETING} {WIRE_VERSION} {} {claim}\n", i32::from(self.service));
        let deadline = Instant::now() + CONNECT_LIMIT;
        let late = |_| ErrorKind::Unavailable.because("no answer to a new connection");
        let socket = timeout_at(deadline, TcpStream::connect(to.as_str())).await.map_err(late)?;
        let socket = socket.and_then(tune).map_err(broken)?;
        if is_loopback(to) {
            return self.carry(socket, &greeting).await;
        }
        self.carry(timeout_at(deadline, trust.secure_link(socket)).await.map_err(late)??, &greeting).await
    }

    async fn carry(&self, stream: impl AsyncRead + AsyncWrite + Send + 'static, greeting: &str) -> Result<Infallible> {
        let (reader, mut writer) = tokio::io::split(stream);
        writer.write_all(greeting.as_bytes()).await.map_err(broken)?;
        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, reader);
        let receive = async {
            loop {
                let header = Header::read(&mut reader).await?;
                let call = header.call;
                let reply = header.read_content(&mut reader, self.service).await?;
                if let Some(caller) = self.take_caller(call) {
                    caller.send(reply).ok();
                }
            }
        };
        tokio::select! {
            biased;
            ended = self.outbox.run(writer) => ended.map_err(broken),
            ended = receive => ended,
        }
    }
}
