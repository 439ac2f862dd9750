//! The answering end of a link.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::frame::{self, Header, closed};
use super::outbox::Outbox;
use super::{GREETING, READ_BUFFER_BYTES};
use crate::net::{WIRE_VERSION, no_credential, other_version, within_limit};
use crate::{Credential, ErrorKind, Handler, Message, Result, Service};

const MAX_GREETING_BYTES: u64 = 1024;
const GREETING_LIMIT: Duration = Duration::from_secs(10);
/// The bytes of requests that one link may have under way. Past it, the link is not read.
const BUDGET_BYTES: usize = 64 << 20;
/// What a request counts for at least, which bounds their number too.
const LEAST_CHARGE_BYTES: usize = 32 << 10;

struct Link {
    handler: Arc<dyn Handler>,
    service: Service,
    /// If the caller is refused, each of its calls is told why.
    caller: Result<Credential>,
    outbox: Outbox,
}

/// Closes the link, though some of its calls may still be running.
struct Open(Arc<Link>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.outbox.close();
    }
}

/// Serves a connection until it ends.
pub(in crate::net) async fn answer(
    stream: impl AsyncRead + AsyncWrite + Send + 'static,
    handler: Arc<dyn Handler>,
    may_be_node: bool,
) {
    let (reader, writer) = tokio::io::split(stream);
    let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, reader);
    let Ok(Some((service, caller))) = timeout(GREETING_LIMIT, greeting(&mut reader)).await else { return };
    let caller = caller.and_then(|caller| match caller {
        Credential::Node(_) if !may_be_node => {
            Err(ErrorKind::Denied.because("a node has to show a certificate from the stamp's authority"))
        }
        caller => Ok(caller),
    });
    let link = Open(Arc::new(Link { handler, service, caller, outbox: Outbox::new() }));
    tokio::select! {
        biased;
        _ = link.0.outbox.run(writer) => {}
        _ = link.0.receive(&mut reader) => {}
    }
}

/// None if this is no link at all.
async fn greeting(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<(Service, Result<Credential>)> {
    let mut line = String::new();
    reader.take(MAX_GREETING_BYTES).read_line(&mut line).await.ok()?;
    let [GREETING, version, service, claim] = *line.strip_suffix('\n')?.splitn(4, ' ').collect::<Vec<_>>() else {
        return None;
    };
    Some(match service.parse().ok().and_then(|number: i32| Service::try_from(number).ok()) {
        Some(service) if version == WIRE_VERSION => (service, Credential::from_header(claim).ok_or_else(no_credential)),
        _ => (Service::FrontEnd, Err(other_version())),
    })
}

impl Link {
    async fn receive(self: &Arc<Self>, reader: &mut (impl AsyncRead + Unpin)) -> Result<Infallible> {
        let budget = Arc::new(Semaphore::new(BUDGET_BYTES));
        loop {
            let header = Header::read(reader).await?;
            let (call, charge) = (header.call, header.size().max(LEAST_CHARGE_BYTES));
            let permit = budget.clone().acquire_many_owned(charge as u32).await.map_err(|_| closed())?;
            let (link, request) = (self.clone(), header.read_content(reader, self.service).await?);
            tokio::spawn(async move {
                let reply = frame::encode(call, link.service, link.handle(request).await);
                // Each call under way holds the link, as does its reader.
                link.outbox.send(reply, Arc::strong_count(&link) - 1).await;
                drop(permit);
            });
        }
    }

    async fn handle(&self, request: Result<Message>) -> Result<Message> {
        let caller = self.caller.as_ref().map_err(Clone::clone)?;
        within_limit(self.handler.handle(caller, self.service, request?).await?)
    }
}
