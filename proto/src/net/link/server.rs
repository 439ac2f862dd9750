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
use crate::net::intake::{Guest, SENDING_LIMIT, SMALL_BYTES};
use crate::net::{WIRE_VERSION, no_credential, other_version};
use crate::{Credential, Error, ErrorKind, Message, Result, Service, traced};

const MAX_GREETING_BYTES: u64 = 1024;
const GREETING_LIMIT: Duration = Duration::from_secs(10);
/// The bytes of requests that one link may have under way. Past it, the link is not read.
const BUDGET_BYTES: usize = 64 << 20;
/// What a request counts for at least, which bounds their number too.
const LEAST_CHARGE_BYTES: usize = 32 << 10;
/// A stranger is told why this often, and then cut off.
const MOST_REFUSALS: usize = 256;

struct Link {
    guest: Arc<Guest>,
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
    guest: Arc<Guest>,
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
    let link = Open(Arc::new(Link { guest, service, caller, outbox: Outbox::new() }));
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
    /// Refuses requests until the caller is admitted, and yields the header of the first that is not.
    async fn admit(&self, reader: &mut (impl AsyncRead + Unpin)) -> Result<(&Credential, Header)> {
        for _ in 0..MOST_REFUSALS {
            let header = Header::read(reader).await?;
            let refusal = match &self.caller {
                Ok(caller) => match self.guest.admit(caller, self.service).await {
                    Ok(()) => return Ok((caller, header)),
                    Err(refusal) => refusal,
                },
                Err(refusal) => refusal.clone(),
            };
            self.refuse(header, reader, refusal).await?;
        }
        Err(closed())
    }

    async fn refuse(&self, header: Header, reader: &mut (impl AsyncRead + Unpin), refusal: Error) -> Result<()> {
        self.outbox.send(frame::encode(header.call, None, self.service, Err(refusal)), 0).await;
        header.skip_content(reader).await
    }

    async fn receive(self: &Arc<Self>, reader: &mut (impl AsyncRead + Unpin)) -> Result<Infallible> {
        let budget = Arc::new(Semaphore::new(BUDGET_BYTES));
        let (caller, first) = self.admit(reader).await?;
        let mut next = Some(first);
        loop {
            let header = match next.take() {
                Some(header) => header,
                None => Header::read(reader).await?,
            };
            let (call, trace, size) = (header.call, header.trace, header.size());
            let charge = size.max(LEAST_CHARGE_BYTES);
            let permit = budget.clone().acquire_many_owned(charge as u32).await.map_err(|_| closed())?;
            let room = match self.guest.room(caller, size).await {
                Ok(room) => room,
                Err(refusal) => {
                    self.refuse(header, reader, refusal).await?;
                    continue;
                }
            };
            let content = header.read_content(reader, self.service);
            let request = if size > SMALL_BYTES && room.is_some() {
                timeout(SENDING_LIMIT, content).await.map_err(|_| closed())??
            } else {
                content.await?
            };
            let link = self.clone();
            tokio::spawn(async move {
                let reply = frame::encode(call, None, link.service, traced(trace, link.handle(request)).await);
                drop(room);
                // Each call under way holds the link, as does its reader.
                link.outbox.send(reply, Arc::strong_count(&link) - 1).await;
                drop(permit);
            });
        }
    }

    async fn handle(&self, request: Result<Message>) -> Result<Message> {
        let caller = self.caller.as_ref().map_err(Clone::clone)?;
        self.guest.handler().handle(caller, self.service, request?).await?.within_limit()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_fuzzed_greeting_claims_no_credential_that_it_does_not_spell() {
        for input in wasctl_fuzz::mutants(3000, &["wasctl-link 1 1 account key home\n", "wasctl-link 1 16 node key\n"])
        {
            if let Some((_, Ok(caller))) = greeting(&mut &*input).await {
                assert!(input.text().contains(&format!(" {}\n", caller.to_header())));
            }
        }
    }
}
