//! Large writes go straight to the stream layer, and a commit then points to them.
//!
//! Until that commit returns, only this node's upload stream keeps their extent alive. Afterwards a
//! partition lists it too, and the upload stream has to let go, or it could never be freed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use rand::RngExt;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use tokio::time::{Instant, sleep};
use wasctl_host::Host;
use wasctl_objects::AccountId;
use wasctl_proto::{Epoch, Error, ErrorKind, NodeId, Result};
use wasctl_stream::{DEFAULT_POLICY, MAX_EXTENT_BYTES, MAX_RECORD_BYTES, Span, Streams, Writer};

const TICKET_LIFETIME: Duration = Duration::from_secs(30);
const MAX_TICKETS: usize = 1 << 16;
const TICK: Duration = Duration::from_secs(5);
/// The stream lets go of its extents once it has been idle for this long, or busy for that.
const IDLE: Duration = Duration::from_secs(30);
const BUSY: Duration = Duration::from_secs(600);

pub(crate) struct Uploads {
    host: Host,
    streams: Streams,
    name: String,
    /// With the number of times that the stream has been opened. Locked while it is being opened.
    writer: tokio::sync::Mutex<(u64, Option<Writer>)>,
    /// Locked for the length of a release.
    releasing: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

struct State {
    /// Each upload since the last release holds this for reading.
    era: Arc<RwLock<()>>,
    /// The times of the first and the latest of those.
    used: Option<(Instant, Instant)>,
    tickets: BTreeMap<(AccountId, u64), (Upload, Instant)>,
}

/// Bytes that stay where they are while this lives.
pub(crate) struct Upload {
    span: Span,
    _era: OwnedRwLockReadGuard<()>,
}

impl Upload {
    pub(crate) fn span(&self) -> Span {
        self.span
    }
}

impl Uploads {
    pub(crate) fn start(host: &Host, node: NodeId, streams: Streams) -> Arc<Self> {
        // An earlier run of the node may have left extents in the stream.
        let used = Some((Instant::now(), Instant::now()));
        let uploads = Arc::new(Self {
            host: host.clone(),
            streams,
            name: format!("upload/{node}"),
            writer: tokio::sync::Mutex::default(),
            releasing: tokio::sync::Mutex::default(),
            state: Mutex::new(State { era: Arc::default(), used, tickets: BTreeMap::new() }),
        });
        host.spawn(uploads.clone().expire_tickets());
        host.spawn(uploads.clone().keep_releasing());
        uploads
    }

    pub(crate) async fn store(&self, data: Bytes) -> Result<Upload> {
        if !(1..=MAX_RECORD_BYTES).contains(&data.len()) {
            return Err(ErrorKind::TooLarge.because(format_args!("one write holds 1 to {MAX_RECORD_BYTES} bytes")));
        }
        let era = {
            let (mut state, now) = (self.state.lock(), Instant::now());
            state.used = Some((state.used.map_or(now, |(first, _)| first), now));
            state.era.clone().try_read_owned().map_err(|error| ErrorKind::Unavailable.because(error))?
        };
        let span = self.with_writer(async |writer| writer.append(data).await).await?;
        Ok(Upload { span, _era: era })
    }

    /// Stores the data, and gives a ticket for it. A client never gets to name an extent.
    pub(crate) async fn issue(&self, account: AccountId, data: Bytes) -> Result<u64> {
        if self.state.lock().tickets.len() >= MAX_TICKETS {
            return Err(ErrorKind::Unavailable.because("too many uploads await their commits"));
        }
        let (upload, ticket) = (self.store(data).await?, self.host.random(|rng| rng.random()));
        self.state.lock().tickets.insert((account, ticket), (upload, Instant::now()));
        Ok(ticket)
    }

    pub(crate) fn redeem(&self, account: AccountId, ticket: u64) -> Result<Upload> {
        let found = self.state.lock().tickets.remove(&(account, ticket));
        found
            .map(|(upload, _)| upload)
            .ok_or_else(|| ErrorKind::Moved.because("the upload is gone; send its data again"))
    }

    /// Unlists the extents of the uploads so far, once each of those is committed or given up.
    pub(crate) async fn release(&self) -> Result<()> {
        let _releasing = self.releasing.lock().await;
        let used = self.state.lock().used;
        let was_idle = self.state.lock().era.try_write().is_ok();
        let listed = self.with_writer(async |writer| writer.seal().await.and(writer.extents().await)).await?;
        let sealed: Vec<_> =
            listed.iter().filter(|extent| extent.sealed_length.is_some()).map(|extent| extent.id).collect();
        // Whatever is in a sealed extent began before now, so it holds the era that ends here.
        let era = std::mem::take(&mut self.state.lock().era);
        drop(era.write().await);
        if !sealed.is_empty() {
            self.with_writer(async |writer| writer.unlink(&sealed).await).await?;
        }
        let mut state = self.state.lock();
        state.used = if was_idle && state.used == used { None } else { Some((Instant::now(), Instant::now())) };
        Ok(())
    }

    /// After a failure the stream is opened anew for the next caller.
    async fn with_writer<T>(&self, work: impl AsyncFnOnce(Writer) -> Result<T>) -> Result<T> {
        let (opening, writer) = self.open().await.map_err(for_client)?;
        let outcome = work(writer).await;
        if outcome.is_err() {
            let mut current = self.writer.lock().await;
            if current.0 == opening {
                current.1 = None;
            }
        }
        outcome.map_err(for_client)
    }

    async fn open(&self) -> Result<(u64, Writer)> {
        let mut current = self.writer.lock().await;
        if let (opening, Some(writer)) = &*current {
            return Ok((*opening, writer.clone()));
        }
        let writer = self.streams.open_blobs(&self.name, Epoch(1), MAX_EXTENT_BYTES, DEFAULT_POLICY).await?;
        *current = (current.0 + 1, Some(writer.clone()));
        Ok((current.0, writer))
    }

    async fn expire_tickets(self: Arc<Self>) {
        loop {
            sleep(TICK).await;
            self.state.lock().tickets.retain(|_, (_, issued)| issued.elapsed() < TICKET_LIFETIME);
        }
    }

    async fn keep_releasing(self: Arc<Self>) {
        loop {
            sleep(TICK).await;
            let is_due =
                self.state.lock().used.is_some_and(|(first, last)| first.elapsed() > BUSY || last.elapsed() > IDLE);
            if is_due && let Err(error) = self.release().await {
                tracing::info!(%error, "cannot release the extents of finished uploads for now");
            }
        }
    }
}

/// Unless the stamp is full, the client can try again, here or elsewhere.
fn for_client(error: Error) -> Error {
    if error.kind == ErrorKind::NoSpace { error } else { ErrorKind::Unavailable.because(error) }
}
