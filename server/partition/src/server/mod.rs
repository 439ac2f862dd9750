//! The partition server: keeps its lease, and loads what the manager gives it. `answer` serves the requests.
//!
//! The answer to each heartbeat lists the server's partitions. That is all there is to a split, a merge or a move:
//! what is no longer listed is closed, and what is new is loaded.

mod answer;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};
use wasctl_host::Host;
use wasctl_proto::{Epoch, Error, ErrorKind, PartitionId, Result, Service};
use wasctl_stream::{Member, Streams};

use self::answer::Door;
pub(crate) use self::answer::REQUEST_LIMIT;
use crate::engine::{Context, Partition, Room};
use crate::manager::{LEASE, Placement};
use crate::metrics::{self, Times};
use crate::protocol::{Heartbeat, ManagerRequest, Serving};
use crate::store::Reader;
use crate::throttle::Throttle;
use crate::{Partitions, Procedure, Table, Tuning};

const HEARTBEAT_PERIOD: Duration = Duration::from_millis(300);
const HEARTBEAT_RETRY: Duration = Duration::from_millis(20);
const RELOAD_PAUSE: Duration = Duration::from_millis(200);
/// How long a request waits for its partition to load.
const LOAD_LIMIT: Duration = Duration::from_secs(3);

/// Serves the partitions that the manager gives to this node, until the host stops. Every node of a stamp
/// has to bring the same tables.
pub fn start_server(
    host: &Host,
    member: Member,
    streams: Streams,
    partitions: &Partitions,
    procedures: Vec<(Table, Arc<dyn Procedure>)>,
    tuning: Tuning,
) {
    let nudged = Arc::new(Notify::new());
    let context = Context {
        host: host.clone(),
        throttle: Throttle::start(host, tuning.cores, nudged.clone()),
        reader: Reader::new(streams.clone(), tuning.cache_bytes),
        streams,
        partitions: partitions.clone(),
        tuning,
        room: Room::default(),
        inheriting: Default::default(),
        lease: watch::Sender::default(),
    };
    let server = Arc::new(Server {
        context: context.into(),
        member,
        times: procedures.iter().map(|(table, _)| (*table, Times::new(host, *table))).collect(),
        procedures: procedures.into_iter().collect(),
        slots: watch::Sender::default(),
        nudged,
    });
    partitions.attach(&server);
    host.serve(Service::PartitionServer, Door(server.clone()));
    let context = server.context.clone();
    host.spawn(async move { context.room.watch(&context.streams).await });
    let measured = server.clone();
    host.metrics().gauges(move |readings| {
        let served = measured.serving().into_iter().map(|partition| (partition.table, partition.stats()));
        metrics::read(readings, measured.times.keys().copied(), served);
    });
    host.spawn(server.keep_lease());
}

pub(crate) struct Server {
    context: Arc<Context>,
    member: Member,
    procedures: BTreeMap<Table, Arc<dyn Procedure>>,
    times: BTreeMap<Table, Times>,
    slots: watch::Sender<BTreeMap<PartitionId, Slot>>,
    nudged: Arc<Notify>,
}

/// A partition that the manager has given to this server. Dropping it stops the serving at once.
struct Slot {
    placement: Placement,
    /// While there is none, why the last load failed, if it did.
    loaded: Result<Arc<Partition>, Option<Error>>,
    keeper: AbortHandle,
}

impl Drop for Slot {
    fn drop(&mut self) {
        tracing::info!(partition = %self.placement.id, "letting go of a partition");
        self.keeper.abort();
        self.loaded.iter().for_each(|partition| partition.close());
    }
}

impl Server {
    pub(crate) fn throttle(&self) -> &Arc<Throttle> {
        &self.context.throttle
    }

    async fn keep_lease(self: Arc<Self>) {
        let mut released = Vec::new();
        loop {
            let serving = self.serving().into_iter().map(|partition| Serving {
                id: partition.id,
                stats: partition.stats(),
                divisible: partition.middle_of_load().is_some(),
                throttled: partition.throttled(),
            });
            let tables = self.procedures.keys().copied().collect();
            let heartbeat = Heartbeat {
                member: self.member.clone(),
                tables,
                serving: serving.collect(),
                released: released.clone(),
                company: self.throttle().company(),
            };
            let sent = self.context.host.lease_time();
            let request = ManagerRequest::Heartbeat(heartbeat);
            let Ok((placements, outlook)) =
                self.context.partitions.ask_manager_within(&request, LEASE / 2, LEASE / 2).await
            else {
                sleep(HEARTBEAT_RETRY).await;
                continue;
            };
            // What is no longer ours is closed before the lease is renewed, and before its children load.
            let to_release = self.obey(placements);
            self.context.lease.send_replace(sent + LEASE);
            self.throttle().hear(outlook);
            // A partition that has just been closed for a move is served nowhere until the manager hears of it.
            let has_news = !to_release.is_empty() && to_release != released;
            released = to_release;
            if !has_news {
                timeout(HEARTBEAT_PERIOD, self.nudged.notified()).await.ok();
            }
        }
    }

    /// Yields the partitions that are waiting to move.
    fn obey(self: &Arc<Self>, placements: Vec<Placement>) -> Vec<(PartitionId, Epoch)> {
        let (leaving, staying): (Vec<_>, Vec<_>) =
            placements.into_iter().partition(|placement| placement.moving_to.is_some());
        self.slots.send_modify(|slots| {
            slots.retain(|id, slot| {
                staying.iter().any(|placement| (placement.id, placement.epoch) == (*id, slot.placement.epoch))
            });
            for placement in staying {
                slots.entry(placement.id).or_insert_with(|| {
                    let keeper = self.context.host.spawn(self.clone().keep_loaded(placement.clone())).abort_handle();
                    Slot { placement, loaded: Err(None), keeper }
                });
            }
        });
        leaving.iter().map(|placement| (placement.id, placement.epoch)).collect()
    }

    async fn keep_loaded(self: Arc<Self>, mut placement: Placement) {
        let (id, epoch) = (placement.id, placement.epoch);
        let publish = |loaded| {
            self.slots.send_modify(|slots| {
                if let Some(slot) = slots.get_mut(&id).filter(|slot| slot.placement.epoch == epoch) {
                    slot.loaded = loaded;
                }
            });
        };
        let Some(procedure) = self.procedures.get(&placement.table) else {
            let refusal = format!("this node does not know the table {}; upgrade it", placement.table);
            return publish(Err(Some(ErrorKind::Unsupported.because(refusal))));
        };
        loop {
            let began = Instant::now();
            match Partition::load(self.context.clone(), procedure.clone(), &placement).await {
                Ok(loaded) => {
                    tracing::info!(partition = %id, %epoch, table = %placement.table, "serving a partition");
                    self.times.get(&placement.table).inspect(|times| times.loads.observe(began.elapsed()));
                    placement.born = true;
                    publish(Ok(loaded.0.clone()));
                    self.nudged.notify_one();
                    loaded.0.closed().await;
                    publish(Err(None));
                }
                Err(error) => {
                    tracing::warn!(partition = %id, %error, "cannot load a partition");
                    if error.kind == ErrorKind::Damaged {
                        // A server that has lost the partition finds its streams deleted, and must not call that damage.
                        let now = self.context.host.lease_time();
                        self.context.lease.subscribe().wait_for(|until| *until > now).await.ok();
                    }
                    publish(Err(Some(error)));
                }
            }
            sleep(RELOAD_PAUSE).await;
        }
    }

    pub(crate) fn serving(&self) -> Vec<Arc<Partition>> {
        self.slots.borrow().values().filter_map(|slot| slot.loaded.as_ref().ok().cloned()).collect()
    }

    /// Waits a while for a partition that is loading.
    async fn find(&self, wanted: impl Fn(&Placement) -> bool) -> Result<Arc<Partition>> {
        let look = |slots: &BTreeMap<_, Slot>| {
            slots.values().find(|slot| wanted(&slot.placement)).map(|slot| slot.loaded.clone())
        };
        let mut found = look(&self.slots.borrow());
        if let Some(Err(None)) = found {
            timeout(LOAD_LIMIT, self.slots.subscribe().wait_for(|slots| !matches!(look(slots), Some(Err(None)))))
                .await
                .ok();
            found = look(&self.slots.borrow());
        }
        match found {
            Some(Ok(partition)) => Ok(partition),
            Some(Err(Some(error))) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::Unsupported) => Err(error),
            Some(Err(error)) => {
                let cause = error.map_or_else(|| "it is still loading".into(), |error| error.message);
                Err(ErrorKind::Moved
                    .because(format_args!("{} cannot serve a partition yet: {cause}", self.member.name)))
            }
            None => {
                self.nudged.notify_one();
                Err(ErrorKind::Moved.because(format_args!("{} does not have that partition", self.member.name)))
            }
        }
    }
}
