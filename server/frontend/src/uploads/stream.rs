//! The stream that takes this node's uploads under one policy.
//!
//! Until the commit of an upload returns, only this stream keeps its extent alive. Afterwards a
//! partition lists it too, and this stream has to let go, or it could never be freed.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use tokio::time::Instant;
use wasctl_objects::blobs::Uploaded;
use wasctl_proto::{Epoch, Error, ErrorKind, ExtentId, Result};
use wasctl_stream::{MAX_EXTENT_BYTES, MAX_RECORD_BYTES, Span, Streams, Writer};

/// The stream lets go of its extents once it has been idle for this long, or busy for that.
const IDLE: Duration = Duration::from_secs(30);
const BUSY: Duration = Duration::from_secs(600);

pub(crate) struct UploadStream {
    streams: Streams,
    name: String,
    policy: String,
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
    /// The extents that stay listed whatever the era, for as long as anything holds them.
    held: BTreeMap<ExtentId, Weak<()>>,
}

/// Bytes that stay where they are while this lives.
pub(crate) struct Upload {
    pub(crate) span: Span,
    hold: Arc<()>,
    _era: OwnedRwLockReadGuard<()>,
}

impl Upload {
    /// For a commit that may be long in coming. A release then does not wait for it, but leaves its extent.
    pub(crate) fn hold(self) -> Uploaded {
        Uploaded { span: self.span, hold: Box::new(self.hold) }
    }
}

impl UploadStream {
    pub(crate) fn new(streams: Streams, name: String, policy: String) -> Self {
        // An earlier run of the node may have left extents in the stream.
        let state = Mutex::new(State {
            era: Arc::default(),
            used: Some((Instant::now(), Instant::now())),
            held: BTreeMap::new(),
        });
        Self { streams, name, policy, writer: Default::default(), releasing: Default::default(), state }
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
        let held = &mut self.state.lock().held;
        let hold = held.get(&span.extent()).and_then(Weak::upgrade).unwrap_or_default();
        held.insert(span.extent(), Arc::downgrade(&hold));
        Ok(Upload { span, hold, _era: era })
    }

    pub(crate) fn is_due(&self) -> bool {
        self.state.lock().used.is_some_and(|(first, last)| first.elapsed() > BUSY || last.elapsed() > IDLE)
    }

    /// Unlists the extents of the uploads so far, once each of those is committed or given up.
    pub(crate) async fn release(&self) -> Result<()> {
        let _releasing = self.releasing.lock().await;
        let used = self.state.lock().used;
        if used.is_none() {
            return Ok(());
        }
        let was_idle = self.state.lock().era.try_write().is_ok();
        let listed = match self.with_writer(async |writer| writer.seal().await.and(writer.extents().await)).await {
            // A policy can be deleted only once no extent has it.
            Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
            listed => listed?,
        };
        let mut sealed: Vec<_> =
            listed.iter().filter(|extent| extent.sealed_length.is_some()).map(|extent| extent.id).collect();
        // Whatever is in a sealed extent began before now, so it holds the era that ends here.
        let era = std::mem::take(&mut self.state.lock().era);
        drop(era.write().await);
        let is_held = {
            let held = &mut self.state.lock().held;
            held.retain(|_, hold| hold.strong_count() > 0);
            sealed.retain(|extent| !held.contains_key(extent));
            !held.is_empty()
        };
        if !sealed.is_empty() {
            self.with_writer(async |writer| writer.unlink(&sealed).await).await?;
        }
        let mut state = self.state.lock();
        state.used =
            if was_idle && !is_held && state.used == used { None } else { Some((Instant::now(), Instant::now())) };
        Ok(())
    }

    /// After a failure the stream is opened anew for the next caller.
    async fn with_writer<T>(&self, work: impl AsyncFnOnce(Writer) -> Result<T>) -> Result<T> {
        let (opening, writer) = self.open().await.map_err(|error| match error.kind {
            ErrorKind::NotFound => error,
            _ => for_client(error),
        })?;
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
        let writer = self.streams.open_blobs(&self.name, Epoch(1), MAX_EXTENT_BYTES, &self.policy).await?;
        *current = (current.0 + 1, Some(writer.clone()));
        Ok((current.0, writer))
    }
}

/// Unless the stamp is full, the client can try again, here or elsewhere.
fn for_client(error: Error) -> Error {
    if error.kind == ErrorKind::NoSpace { error } else { ErrorKind::Unavailable.because(error) }
}
