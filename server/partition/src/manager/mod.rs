//! The partition manager. It runs on every voter, and acts on the one that leads.
//!
//! A server counts its lease from when it sent a heartbeat. The manager counts from when it received it,
//! and answers only after showing that it still leads, so a later manager need only wait out one lease.

mod balance;
mod crowds;
mod garbage;
mod map;
mod reign;
#[cfg(test)]
mod scale;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use balance::{Balancing, Step};
pub use map::PartitionMap;
pub(crate) use map::{Command, Placement, Reshape, no_partition};
use parking_lot::Mutex;
use reign::Reign;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use wasctl_consensus::Replicated;
use wasctl_host::{Host, Role};
use wasctl_proto::{Address, ErrorKind, Message, NodeId, PartitionId, Result, Service};
use wasctl_stream::Streams;

use crate::protocol::{Heartbeat, ManagerRequest, ServerRequest};
use crate::throttle::Outlook;
use crate::{Partitions, points};

pub(crate) const LEASE: Duration = Duration::from_millis(1200);

const WATCH_PERIOD: Duration = Duration::from_millis(100);
/// A manager that was itself held up for this long may have heartbeats waiting unread.
const STALL: Duration = Duration::from_millis(400);

/// Manages the stamp's partitions whenever this node leads, until the host stops.
pub fn start_manager(host: &Host, map: Replicated<PartitionMap>, streams: Streams, partitions: Partitions) {
    let manager =
        Manager { host: host.clone(), map, streams, partitions, reign: Mutex::new(None), born: Notify::new() };
    let manager = Arc::new(manager);
    host.serve(Service::PartitionManager, Door(manager.clone()));
    host.spawn(async move {
        let mut leadership = manager.map.leadership();
        loop {
            let term = *leadership.borrow_and_update();
            tokio::select! {
                biased;
                changed = leadership.changed() => if changed.is_err() { return },
                () = manager.lead(term.unwrap_or_default()), if term.is_some() => {}
            }
            *manager.reign.lock() = None;
        }
    });
}

struct Manager {
    host: Host,
    map: Replicated<PartitionMap>,
    streams: Streams,
    partitions: Partitions,
    reign: Mutex<Option<Reign>>,
    /// New partitions have manifests of their own, so their parents' streams can go.
    born: Notify,
}

impl Manager {
    async fn lead(&self, term: u64) {
        let reign = Reign::new(term);
        // From here on, no eviction that an earlier manager decided on can take effect.
        while self.map.propose(Command::Lead { term }).await.is_err() {
            sleep(WATCH_PERIOD).await;
        }
        *self.reign.lock() = Some(reign);
        tokio::join!(biased; self.watch_leases(), self.balance(), self.sweep_now_and_then(), self.collect_now_and_then());
    }

    fn with_reign<T>(&self, look: impl FnOnce(&mut Reign, &PartitionMap) -> T) -> Result<T> {
        let mut reign = self.reign.lock();
        let reign =
            reign.as_mut().ok_or_else(|| ErrorKind::Moved.because("this node does not manage the partitions"))?;
        Ok(self.map.peek(|map| look(reign, map)))
    }

    async fn heartbeat(&self, heartbeat: Heartbeat) -> Result<(Vec<Placement>, Outlook)> {
        let (term, heard) = self.with_reign(|reign, map| (reign.term, reign.hear(&heartbeat, map.balancing.period)))?;
        heard?;
        let Heartbeat { member, tables, serving, released, company } = heartbeat;
        let (outlook, to_warn) =
            self.with_reign(|reign, map| reign.crowds.hear(&member, company, map.balancing.throttle))?;
        self.nudge(to_warn)?;
        let server = member.id;
        let (known, newborn) = self.map.peek(|map| {
            let unborn = |id: &PartitionId| map.partitions.get(id).is_some_and(|placement| !placement.born);
            let known = map.servers.get(&server) == Some(&member) && tables.iter().all(|&table| map.has_table(table));
            (known, serving.iter().map(|serving| serving.id).filter(unborn).collect::<Vec<_>>())
        });
        if !known {
            self.map.propose(Command::Join { member, tables }).await??;
        }
        if !newborn.is_empty() {
            self.map.propose(Command::Born(newborn.clone())).await??;
            tracing::info!(partitions = ?newborn, "new partitions stand on their own");
            self.born.notify_one();
        }
        if !released.is_empty() {
            self.host.press(points::MOVE_AFTER_RELEASE).await?;
            self.change(Command::Released(released.clone())).await?;
            tracing::info!(partitions = ?released, "released partitions are given to their next servers");
        }
        let placements = self.map.read(|map| map.on(server).cloned().collect()).await?;
        match self.with_reign(|reign, _| reign.term)? == term {
            true => Ok((placements, outlook)),
            false => Err(ErrorKind::Moved.because("the partition manager has changed")),
        }
    }

    /// Commits a command, and tells the servers that it gave something to do.
    async fn change(&self, command: Command) -> Result<Vec<PartitionId>> {
        let duties = |map: &PartitionMap| -> BTreeSet<_> {
            map.partitions.values().map(|placement| (placement.server, placement.id, placement.moving_to)).collect()
        };
        let before = self.map.peek(duties);
        let results = self.map.propose(command).await??;
        let addresses: BTreeSet<_> = self.map.peek(|map| {
            duties(map)
                .difference(&before)
                .filter_map(|(server, ..)| Some(map.servers.get(server)?.address.clone()))
                .collect()
        });
        self.nudge(addresses).map(|()| results)
    }

    fn nudge(&self, addresses: impl IntoIterator<Item = Address>) -> Result<()> {
        for address in addresses {
            let (host, nudge) = (self.host.clone(), Message::pack(&ServerRequest::Nudge)?);
            self.host.spawn(async move { host.call(&address, Service::PartitionServer, nudge, LEASE).await });
        }
        Ok(())
    }

    /// A move to a node that is down would stop the partition until that node's lease had run out.
    fn check(&self, command: &Command) -> Result<()> {
        let Command::Reshape { reshape: Reshape::Move { to, .. }, .. } = command else { return Ok(()) };
        self.with_reign(|reign, map| match map.servers.get(to) {
            Some(member) if !reign.live().contains(to) => {
                let kind = if reign.is_young() { ErrorKind::Unavailable } else { ErrorKind::Conflict };
                Err(kind.because(format_args!("{} is down; start it, or choose another node", member.name)))
            }
            _ => Ok(()),
        })?
    }

    async fn watch_leases(&self) {
        loop {
            let asleep = Instant::now();
            sleep(WATCH_PERIOD).await;
            let condemned = self.with_reign(|reign, map| {
                if asleep.elapsed() > STALL {
                    reign.count_afresh();
                }
                reign
                    .condemn(map)
                    .map(|server| (server, Command::Evict { term: reign.term, server, heirs: reign.live() }))
            });
            let Ok(Some((server, eviction))) = condemned else { continue };
            tracing::warn!(node = %server, "a partition server's lease has run out");
            // An eviction that failed may yet be committed, so the server stays condemned until one succeeds.
            if self.host.press(points::EVICT_BEFORE_COMMIT).await.is_ok() && self.change(eviction).await.is_ok() {
                self.with_reign(|reign, _| reign.evicted(server)).ok();
            }
        }
    }

    /// The live servers that may be given partitions.
    fn takers(reign: &Reign, map: &PartitionMap) -> Vec<NodeId> {
        reign.live().into_iter().filter(|server| !map.draining.contains(server)).collect()
    }

    fn plan(&self) -> Result<Vec<Step>> {
        let now = self.partitions.now();
        self.with_reign(|reign, map| balance::plan(&map.balancing, &reign.loads(map), &Self::takers(reign, map), now))
    }

    async fn balance(&self) {
        let mut looked = Instant::now();
        loop {
            sleep(Duration::from_secs(1)).await;
            let settings = self.map.peek(|map| map.balancing);
            if !settings.enabled || looked.elapsed() < settings.period {
                continue;
            }
            for step in self.plan().unwrap_or_default() {
                let outcome = self.partitions.take_step(&step).await;
                tracing::info!(?step, ?outcome, "the balancer took a step");
            }
            looked = Instant::now();
        }
    }
}

struct Door(Arc<Manager>);

#[async_trait]
impl Role for Door {
    async fn answer(&self, request: Message) -> Result<Message> {
        let manager = &self.0;
        match request.unpack()? {
            ManagerRequest::Heartbeat(heartbeat) => Message::pack(&manager.heartbeat(heartbeat).await?),
            ManagerRequest::Map => Message::pack(&manager.map.read(PartitionMap::routes).await?),
            ManagerRequest::Change(command) => {
                manager.check(&command)?;
                let results = manager.change(command.clone()).await?;
                if let Command::Reshape { reshape, .. } = command {
                    tracing::info!(?reshape, ?results, "recorded");
                }
                Message::pack(&results)
            }
            ManagerRequest::Balancing => Message::pack(&manager.map.read(|map| map.balancing).await?),
            ManagerRequest::Plan => Message::pack(&manager.plan()?),
            ManagerRequest::Refuge(node) => Message::pack(&manager.with_reign(|reign, map| {
                let others: Vec<_> = Manager::takers(reign, map).into_iter().filter(|other| *other != node).collect();
                match map.least_laden(&others) {
                    None if reign.is_young() => {
                        Err(ErrorKind::Unavailable.because("the partition manager has just started"))
                    }
                    refuge => Ok(refuge),
                }
            })??),
            ManagerRequest::Sweep => {
                manager.map.read(|_| ()).await?;
                Message::pack(&manager.sweep().await?)
            }
        }
    }
}
