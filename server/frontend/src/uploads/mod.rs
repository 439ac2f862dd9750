//! Large writes go straight to the stream layer, under their container's policy, and a commit then points to them.
//!
//! The node has one `stream` for each policy. A native client sends the bytes ahead, and gets a ticket to put in its
//! change. The blob layer does both within one request, through the `intake`.

mod intake;
mod stream;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use rand::RngExt;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep};
use wasctl_host::Host;
use wasctl_objects::AccountId;
use wasctl_proto::front::TICKET_LIFETIME;
use wasctl_proto::{Epoch, ErrorKind, NodeId, Result};
use wasctl_stream::{DEFAULT_POLICY, Streams};

pub(crate) use self::intake::Intake;
use self::stream::{Upload, UploadStream};

const STREAMS: &str = "upload/";
const MAX_TICKETS: usize = 1 << 16;
/// An account holds at most one ticket for this many that are free: about a thousand, and fewer as others take theirs.
const FREE_FOR_EACH_HELD: usize = 64;
const TICK: Duration = Duration::from_secs(5);

pub(crate) struct Uploads {
    host: Host,
    streams: Streams,
    /// A policy's name after this makes the name of its stream.
    prefix: String,
    by_policy: Mutex<BTreeMap<String, Arc<UploadStream>>>,
    /// Set once the streams that earlier runs of the node left are among those.
    adopted: OnceCell<()>,
    tickets: Mutex<BTreeMap<(AccountId, u64), Ticket>>,
}

struct Ticket {
    upload: Upload,
    policy: String,
    issued: Instant,
}

fn prefix_of(node: NodeId) -> String {
    format!("{STREAMS}{node}/")
}

impl Uploads {
    pub(crate) fn start(host: &Host, node: NodeId, streams: Streams) -> Arc<Self> {
        let uploads = Arc::new(Self {
            host: host.clone(),
            streams,
            prefix: prefix_of(node),
            by_policy: Mutex::default(),
            adopted: OnceCell::new(),
            tickets: Mutex::default(),
        });
        host.spawn(uploads.clone().expire_tickets());
        host.spawn(uploads.clone().keep_releasing());
        uploads
    }

    /// A container that has come from another stamp may name a policy that this one lacks.
    pub(crate) async fn store(&self, policy: &str, data: Bytes) -> Result<Upload> {
        match self.stream(policy).store(data.clone()).await {
            Err(error) if error.kind == ErrorKind::NotFound => self.stream(DEFAULT_POLICY).store(data).await,
            stored => stored,
        }
    }

    /// Stores the data, and gives a ticket for it. A client never gets to name an extent.
    ///
    /// An account that holds its share gets a ticket for nothing. Its change is then told to send the data again, as
    /// when a ticket has run out, so uploads that are never committed stop nobody's writes.
    pub(crate) async fn issue(&self, account: AccountId, policy: String, data: Bytes) -> Result<u64> {
        let upload = if self.has_room_for(account) { Some(self.store(&policy, data).await?) } else { None };
        let ticket = self.host.random(|rng| rng.random());
        if let Some(upload) = upload {
            self.tickets.lock().insert((account, ticket), Ticket { upload, policy, issued: Instant::now() });
        }
        Ok(ticket)
    }

    fn has_room_for(&self, account: AccountId) -> bool {
        let tickets = self.tickets.lock();
        let held = tickets.range((account, 0)..=(account, u64::MAX)).count();
        held * FREE_FOR_EACH_HELD < MAX_TICKETS.saturating_sub(tickets.len())
    }

    /// An upload counts as gone if its container has been given another policy since.
    pub(crate) fn redeem(&self, account: AccountId, policy: &str, ticket: u64) -> Result<Upload> {
        let found = self.tickets.lock().remove(&(account, ticket)).filter(|ticket| ticket.policy == policy);
        found
            .map(|ticket| ticket.upload)
            .ok_or_else(|| ErrorKind::Moved.because("the upload is gone; send its data again"))
    }

    /// Unlists the extents of finished uploads: all of them, or those of the streams that are due.
    pub(crate) async fn release(&self, all: bool) -> Result<()> {
        self.adopted.get_or_try_init(|| self.adopt()).await?;
        let (streams, mut outcome) = (self.by_policy.lock().values().cloned().collect::<Vec<_>>(), Ok(()));
        for stream in streams {
            if all || stream.is_due() {
                outcome = outcome.and(stream.release().await);
            }
        }
        outcome
    }

    /// Deletes the streams of nodes that have left the stamp. The commit of an upload that only they listed fails.
    pub(crate) async fn release_for_removed_nodes(&self) -> Result<()> {
        let mut after = STREAMS.to_owned();
        loop {
            let mut page = self.streams.streams(&after).await?;
            page.retain(|stream| stream.name.starts_with(STREAMS));
            let Some(last) = page.last() else { return Ok(()) };
            after.clone_from(&last.name);
            let kept: Vec<_> = self.streams.members().await?.iter().map(|member| prefix_of(member.id)).collect();
            for stream in page.iter().filter(|stream| !kept.iter().any(|prefix| stream.name.starts_with(prefix))) {
                self.streams.delete(&stream.name, Epoch(u64::MAX)).await?;
            }
        }
    }

    fn stream(&self, policy: &str) -> Arc<UploadStream> {
        let new = || UploadStream::new(self.streams.clone(), format!("{}{policy}", self.prefix), policy.into()).into();
        self.by_policy.lock().entry(policy.into()).or_insert_with(new).clone()
    }

    async fn adopt(&self) -> Result<()> {
        let mut after = self.prefix.clone();
        loop {
            let page = self.streams.streams(&after).await?;
            for stream in page.iter().filter(|stream| stream.extents > 0) {
                stream.name.strip_prefix(&self.prefix).map(|policy| self.stream(policy));
            }
            match page.last().filter(|last| last.name.starts_with(&self.prefix)) {
                Some(last) => after.clone_from(&last.name),
                None => return Ok(()),
            }
        }
    }

    async fn expire_tickets(self: Arc<Self>) {
        loop {
            sleep(TICK).await;
            self.tickets.lock().retain(|_, ticket| ticket.issued.elapsed() < TICKET_LIFETIME);
        }
    }

    async fn keep_releasing(self: Arc<Self>) {
        loop {
            sleep(TICK).await;
            if let Err(error) = self.release(false).await {
                tracing::info!(%error, "cannot release the extents of finished uploads for now");
            }
        }
    }
}
