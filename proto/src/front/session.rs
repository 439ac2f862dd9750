//! Renews a client's session in the background, and tells the stamp which files the client has open.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Client;
use crate::api::{BeginSession, EndSession, OpenFiles, RenewSession};
use crate::{ErrorKind, Result};

/// How long a session outlives its last renewal.
pub const SESSION_LEASE: Duration = Duration::from_secs(20);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const LEARN_ENDPOINTS_EVERY: Duration = Duration::from_secs(4);

/// Keeps a client's locks, and the files that it has open, for as long as it is not dropped.
///
/// If the stamp ends the session, a new one takes its place, with another id.
pub struct Session {
    client: Client,
    id: Arc<Mutex<u64>>,
    renewal: AbortOnDropHandle<()>,
}

impl Session {
    /// `open` gives the numbers of the inodes that the client has open. It has to wait for the answer to
    /// any create of a file with no name, which nothing else would keep.
    pub async fn begin(
        client: &Client,
        open: impl Fn() -> BoxFuture<'static, Vec<u64>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let id = Arc::new(Mutex::new(register(client).await?));
        let upkeep = join(renew(client.clone(), id.clone(), Box::new(open)), follow_endpoints(client.clone()));
        Ok(Self { client: client.clone(), id, renewal: AbortOnDropHandle::new(tokio::spawn(upkeep.map(drop))) })
    }

    pub fn id(&self) -> u64 {
        *self.id.lock()
    }

    /// Frees what hangs from the session now, rather than when its lease runs out.
    pub async fn end(&self) -> Result<()> {
        self.renewal.abort();
        self.client.call(EndSession { session: self.id() }).await.map(drop)
    }
}

async fn register(client: &Client) -> Result<u64> {
    let session = client.draw();
    client.call(BeginSession { session }).await?;
    Ok(session)
}

async fn renew(client: Client, id: Arc<Mutex<u64>>, open: Box<dyn Fn() -> BoxFuture<'static, Vec<u64>> + Send + Sync>) {
    let mut census = None;
    loop {
        let session = *id.lock();
        let answer = match census.take() {
            // The census can wait for the next renewal. The renewal cannot wait.
            Some(census) => timeout(RENEW_EVERY, open()).await.ok().map(|numbers| OpenFiles { census, numbers }),
            None => None,
        };
        let answered = answer.is_some();
        match client.call(RenewSession { session, open: answer }).await {
            Ok(renewed) => census = renewed.census,
            Err(error) if error.kind == ErrorKind::Expired => {
                tracing::warn!("the stamp ended this client's session, and its locks with it");
                if let Ok(session) = register(&client).await {
                    *id.lock() = session;
                }
            }
            Err(error) => tracing::debug!(%error, "cannot renew the session"),
        }
        if answered || census.is_none() {
            sleep(RENEW_EVERY).await;
        }
    }
}

async fn follow_endpoints(client: Client) {
    loop {
        sleep(LEARN_ENDPOINTS_EVERY).await;
        client.learn_endpoints().await.ok();
    }
}
