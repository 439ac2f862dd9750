//! Answers `Service::Diagnostics`: what a node knows by itself, for `wasctl logs` and `wasctl doctor`.
//!
//! It needs no other node, and it serves from the start of the process, before any recovery.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use wasctl_host::Host;
use wasctl_logs::{Search, Series};
use wasctl_proto::{Address, Credential, ErrorKind, Handler, Message, Result, Secret, Service};

use crate::{Checkup, NodeDirectory, at_path, control};

/// Threads that a disk which hangs can hold.
const READS_AT_ONCE: usize = 4;
const TURN_LIMIT: Duration = Duration::from_secs(4);
const PEER_LIMIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Log {
    Events,
    /// Those that failed or were slow.
    Requests,
}

/// Beside each is its reply.
#[derive(Serialize, Deserialize)]
pub enum Question {
    /// `Page`
    Search(Log, Search),
    /// `Timestamp`, by the calendar of the node's machine
    Time,
    /// `Checkup`
    Checkup,
    /// `Vec<Result<()>>`: whether it reaches each of these nodes
    Reach(Vec<Address>),
}

impl NodeDirectory {
    pub fn log(&self, log: Log) -> Series {
        Series::at(self.path().join(if log == Log::Events { "node.log" } else { "requests.log" }))
    }
}

struct Diagnostics {
    host: Host,
    admin: Credential,
    directory: NodeDirectory,
    turns: Arc<Semaphore>,
}

pub(super) fn serve(host: &Host, directory: NodeDirectory, admin_key: Secret) {
    let (admin, turns) = (Credential::Admin(admin_key), Semaphore::new(READS_AT_ONCE).into());
    host.serve_clients(Service::Diagnostics, Arc::new(Diagnostics { host: host.clone(), admin, directory, turns }));
}

impl Diagnostics {
    async fn read<T: Serialize>(
        &self,
        work: impl FnOnce(NodeDirectory) -> Result<T> + Send + 'static,
    ) -> Result<Message> {
        let turn = tokio::time::timeout(TURN_LIMIT, self.turns.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| ErrorKind::Busy.because("the node's disk is slow to answer"))?;
        let directory = self.directory.clone();
        let read = spawn_blocking(move || {
            let _turn = turn;
            Message::pack(&work(directory)?)
        });
        read.await.map_err(|error| ErrorKind::Unavailable.because(error))?
    }

    async fn reach(&self, node: &Address) -> Result<()> {
        let request = control::Request::Describe.addressed(None)?;
        self.host.call(node, Service::NodeControl, request, PEER_LIMIT).await.map(drop)
    }
}

#[async_trait]
impl Handler for Diagnostics {
    async fn admit(&self, caller: &Credential, _: Service) -> Result<()> {
        if *caller == self.admin { Ok(()) } else { Err(ErrorKind::Denied.because("this needs the stamp's admin key")) }
    }

    async fn handle(&self, caller: &Credential, service: Service, request: Message) -> Result<Message> {
        self.admit(caller, service).await?;
        match request.unpack()? {
            Question::Search(log, search) => {
                self.read(move |node| node.log(log).search(&search).map_err(at_path(node.log(log).path()))).await
            }
            Question::Time => Message::pack(&self.host.wall_time()),
            Question::Checkup => self.read(|node| Checkup::of_node(&node)).await,
            Question::Reach(nodes) => {
                Message::pack(&join_all(nodes.iter().map(|node| self.reach(node)).collect::<Vec<_>>()).await)
            }
        }
    }
}
