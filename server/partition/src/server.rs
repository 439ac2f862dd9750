//! The partition server: keeps its lease, loads what the manager gives it, and answers for it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};
use wasctl_host::{Host, Role};
use wasctl_proto::{Epoch, Error, ErrorKind, Message, PartitionId, Result, Service};
use wasctl_stream::{Member, Streams};

use crate::engine::{Context, Partition, Room, Snapshot, conflict};
use crate::manager::{LEASE, Placement};
use crate::metrics::{self, Times};
use crate::protocol::{Chore, Heartbeat, ManagerRequest, Request, ServerRequest, Serving, Survey, View, When};
use crate::store::Reader;
use crate::throttle::{Claim, Demand, Seat, Throttle};
use crate::transaction::{Apply, Call, execute};
use crate::{NameRange, PartitionName, Partitions, Procedure, Table, Tuning};

const HEARTBEAT_PERIOD: Duration = Duration::from_millis(300);
const HEARTBEAT_RETRY: Duration = Duration::from_millis(20);
const RELOAD_PAUSE: Duration = Duration::from_millis(200);
/// How long a request waits for its partition to load, and how long it may take in all.
const LOAD_LIMIT: Duration = Duration::from_secs(3);
pub(crate) const REQUEST_LIMIT: Duration = Duration::from_secs(10);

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
    let context = Context {
        host: host.clone(),
        reader: Reader::new(streams.clone(), tuning.cache_bytes),
        streams,
        partitions: partitions.clone(),
        tuning,
        room: Room::default(),
        inheriting: Default::default(),
        lease: watch::Sender::default(),
    };
    let nudged = Arc::new(Notify::new());
    let server = Arc::new(Server {
        context: context.into(),
        member,
        times: procedures.iter().map(|(table, _)| (*table, Times::new(host, *table))).collect(),
        procedures: procedures.into_iter().collect(),
        slots: watch::Sender::default(),
        throttle: Throttle::start(host, nudged.clone()),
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
    pub(crate) throttle: Arc<Throttle>,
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
                company: self.throttle.company(),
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
            self.throttle.hear(outlook);
            if std::mem::replace(&mut released, to_release) == released || released.is_empty() {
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

    /// For a client's call on its way to another node. A crowd costs this one as much as that one.
    pub(crate) async fn seat_outgoing(&self, name: &PartitionName, bytes: usize, claim: &mut Claim) -> Result<Seat> {
        // Only its server can tell when a watch is resting.
        match self.procedures.get(&name.table).and_then(|procedure| procedure.owner(name)) {
            Some(owner) if claim.demand == Demand::Work => self.throttle.seat_call((owner, name), bytes, claim).await,
            _ => Ok(Seat::default()),
        }
    }

    async fn seat(&self, partition: &Partition, name: &PartitionName, bytes: usize, mut claim: Claim) -> Result<Seat> {
        let owner = partition.procedure.owner(name);
        let seat = match owner {
            Some(owner) => self.throttle.seat_call((owner, name), bytes, &mut claim).await,
            None => Ok(Seat::default()),
        };
        if claim.was_delayed || seat.is_err() {
            partition.count_throttled();
        }
        seat.inspect(|_| self.throttle.count_served(owner, name, claim.was_delayed))
    }

    /// Safe to cancel. It is boxed because it can call itself, by way of another partition.
    pub(crate) fn handle<'a>(
        &'a self,
        name: &'a PartitionName,
        request: Request,
        data: Bytes,
    ) -> BoxFuture<'a, Result<Message>> {
        let work = async move {
            let partition =
                self.find(|placement| placement.table == name.table && placement.names.contains(&name.bytes)).await?;
            partition.count_request(&name.bytes);
            match request {
                Request::Call { id, resent, pinned, claim, head } => {
                    let seat = match claim {
                        Some(claim) => self.seat(&partition, name, head.len() + data.len(), claim).await?,
                        None => Seat::default(),
                    };
                    let call = Call { id, resent, pinned, seat, message: Message { head, data } };
                    execute(&partition, &*partition.procedure, name, call).await
                }
                Request::Apply(changes, guard) => {
                    let apply = Apply { changes, guard: guard.map(|guard| *guard) };
                    Box::pin(execute(&partition, &apply, name, Call::default())).await
                }
                Request::Cancel(cancel) => Box::pin(execute(&partition, &cancel, name, Call::default())).await,
                request => Box::pin(take_part(&partition, &name.bytes, request)).await,
            }
        };
        let too_long =
            |_| Err(ErrorKind::Unavailable.because(format_args!("a partition took over {REQUEST_LIMIT:?} to answer")));
        let (began, times) = (Instant::now(), self.times.get(&name.table));
        let note_time = move |_: &_| times.into_iter().for_each(|times| times.requests.observe(began.elapsed()));
        timeout(REQUEST_LIMIT, work).map(move |outcome| outcome.unwrap_or_else(too_long)).inspect(note_time).boxed()
    }

    async fn do_chore(&self, id: PartitionId, chore: Chore) -> Result<Message> {
        let partition = self.find(|placement| placement.id == id).await?;
        let work = async {
            match chore {
                Chore::Stats => partition.confirm_lease().await.and_then(|()| Message::pack(&partition.stats())),
                Chore::Checkpoint => Message::pack(&partition.checkpoint().await?),
                Chore::Compact => Message::pack(&partition.compact().await?),
                Chore::FindMiddle => match partition.middle_of_moments().or_else(|| partition.middle_of_load()) {
                    None => Message::pack(&partition.middle_of_rows().await?),
                    middle => Message::pack(&middle),
                },
                Chore::Tidy => Message::pack(&partition.tidy().await?),
                Chore::Weigh(names) => Message::pack(&partition.weigh(&names).await?),
                Chore::Evacuate { victims, policy, rows, most_bytes, frees } => {
                    Message::pack(&partition.evacuate(&victims, &policy, &rows, most_bytes, frees).await?)
                }
                Chore::Audit => Message::pack(&partition.audit().await?),
            }
        };
        let outcome = tokio::select! {
            biased;
            () = partition.closed() => Err(ErrorKind::Unavailable.because(format_args!("partition {id} was closed"))),
            outcome = work => outcome,
        };
        match outcome {
            Err(error) if error.kind == ErrorKind::Fenced => Err(ErrorKind::Unavailable.because(error)),
            Err(error) => partition.confirm_lease().await.and(Err(error)),
            reply => reply,
        }
    }
}

/// Answers a request that comes from the layer itself.
async fn take_part(partition: &Arc<Partition>, name: &Bytes, request: Request) -> Result<Message> {
    let view = |snapshot: &Snapshot| View { run: partition.run, at: snapshot.at };
    match request {
        Request::Call { .. } | Request::Apply(..) | Request::Cancel(_) => {
            Err(ErrorKind::Invalid.because("a call needs a procedure"))
        }
        Request::Pin(lifetime) => {
            let at = partition.change(|state| state.pin(lifetime))?;
            partition.synced(at).await.and_then(|()| Message::pack(&(at, &partition.names.end)))
        }
        Request::Get(moment, key) => {
            let snapshot = snapshot(partition, name, moment).await?;
            let (row, newest) = partition.get(&snapshot, &key).await?;
            partition.synced(newest).await.and_then(|()| Message::pack(&(view(&snapshot), row)))
        }
        Request::Scan(moment, range, limit) => {
            let snapshot = snapshot(partition, name, moment).await?;
            let (found, newest) = partition.scan(&snapshot, &range, limit).await?;
            partition.synced(newest).await.and_then(|()| Message::pack(&(view(&snapshot), found)))
        }
        Request::Note(moment) => {
            let snapshot = snapshot(partition, name, moment).await?;
            Message::pack(&(view(&snapshot), partition.note(&snapshot, name)?))
        }
        Request::LendTurn(owner) => Message::pack(&partition.lend_turn(name, owner).await?),
        Request::Validate(validate) => Message::pack(&partition.validate(name, validate).await?),
        Request::Prepare(prepare) => Message::pack(&partition.prepare(name, prepare).await?),
        Request::Resolve(owner, verdict) => Message::pack(&partition.resolve(name, owner, verdict).await?),
        Request::Verdict(owner) => Message::pack(&partition.verdict(name, owner).await?),
        Request::Survey(end, survey) => {
            let names = NameRange { start: name.clone(), end }.intersect(&partition.names);
            Box::pin(answer_survey(partition, &names, survey)).await
        }
        Request::TimeOf(moment) => {
            let at = partition.time_of(&moment, name);
            partition.confirm_lease().await.and_then(|()| Message::pack(&at))
        }
        Request::Changes(range, from, to) => Message::pack(&Box::pin(partition.changes(&range, from, to)).await?),
        Request::Rows(keys, at) => Message::pack(&Box::pin(partition.rows(&keys, at)).await?),
    }
}

async fn answer_survey(partition: &Partition, names: &NameRange, survey: Survey) -> Result<Message> {
    let end = &partition.names.end;
    match survey {
        Survey::Promise(moment) => Message::pack(&(partition.promise(moment, names).await?, end)),
        Survey::Keep(moment) => Message::pack(&(partition.keep(*moment).await?, end)),
        Survey::Release(which) => Message::pack(&(partition.release(&which, names).await?, end)),
        Survey::Moments(prefix) => Message::pack(&(partition.moments(&prefix, names).await?, end)),
        Survey::Changed(kinds, since) => Message::pack(&(partition.changed_since(names, &kinds, since).await?, end)),
        Survey::Tallies => Message::pack(&partition.tallies(names).await?),
        Survey::Total(ranges) => Message::pack(&(partition.total(names, &ranges).await?, end)),
        Survey::PinTallies(lifetime) => Message::pack(&((names, partition.pin_tallies(names, lifetime).await?), end)),
        Survey::ForgetNotes => Message::pack(&(partition.forget_notes(names).await?, end)),
    }
}

async fn snapshot(partition: &Partition, name: &Bytes, moment: When) -> Result<Snapshot> {
    match moment {
        When::Again(View { run, at }) if run == partition.run => Ok(Snapshot { at, doubtful: Vec::new() }),
        When::Again(_) => Err(conflict()),
        When::Now => partition.until_free(name).await.map(|()| partition.look(|state| state.snapshot())),
        When::Pinned(at) => partition.snapshot_at(name, at).await,
    }
}

struct Door(Arc<Server>);

#[async_trait]
impl Role for Door {
    async fn answer(&self, request: Message) -> Result<Message> {
        let (server, clock) = (&self.0, self.0.context.partitions.clock());
        let reply = match request.unpack()? {
            ServerRequest::Name(name, seen, inner) => {
                clock.observe(seen);
                server.handle(&name, inner, request.data).await?
            }
            ServerRequest::Partition(id, chore) => Box::pin(server.do_chore(id, chore)).await?,
            ServerRequest::Busiest => Message::pack(&server.throttle.busiest())?,
            ServerRequest::Nudge => {
                server.nudged.notify_one();
                Message::default()
            }
        };
        Ok(Message::pack(&(clock.now(), &reply.head))?.with_data(reply.data))
    }
}
