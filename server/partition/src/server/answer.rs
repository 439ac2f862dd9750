//! What a partition server does with each request: finds the partition, passes the throttle, and calls the engine.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::time::{Instant, timeout};
use wasctl_host::Role;
use wasctl_proto::{ErrorKind, Message, PartitionId, Result};

use super::Server;
use crate::engine::{Partition, Snapshot, conflict};
use crate::protocol::{Chore, Request, ServerRequest, Survey, View, When, Work};
use crate::throttle::{Claim, Demand, Seat, Way};
use crate::transaction::{Apply, Call, execute};
use crate::{NameRange, PartitionName};

/// How long a request may take in all.
pub(crate) const REQUEST_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Door(pub(super) Arc<Server>);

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
            ServerRequest::Busiest => Message::pack(&server.throttle().busiest())?,
            ServerRequest::Nudge => {
                server.nudged.notify_one();
                Message::default()
            }
        };
        Ok(Message::pack(&(clock.now(), &reply.head))?.with_data(reply.data))
    }
}

impl Server {
    /// Safe to cancel. It is boxed because it can call itself, by way of another partition.
    pub(crate) fn handle<'a>(
        &'a self,
        name: &'a PartitionName,
        work: Work,
        data: Bytes,
    ) -> BoxFuture<'a, Result<Message>> {
        let answer = async move {
            let partition =
                self.find(|placement| placement.table == name.table && placement.names.contains(&name.bytes)).await?;
            partition.count_request(&name.bytes);
            match work {
                Work::Call { id, resent, pinned, claim, head } => {
                    let seat = match claim {
                        Some(claim) => self.seat(&partition, name, head.len() + data.len(), claim).await?,
                        None => Seat::default(),
                    };
                    let call = Call { id, resent, pinned, seat, message: Message { head, data } };
                    execute(&partition, &*partition.procedure, name, call).await
                }
                Work::Own(request) => Box::pin(answer_own(&partition, name, request)).await,
            }
        };
        let too_long =
            |_| Err(ErrorKind::Unavailable.because(format_args!("a partition took over {REQUEST_LIMIT:?} to answer")));
        let (began, times) = (Instant::now(), self.times.get(&name.table));
        let note_time = move |_: &_| times.into_iter().for_each(|times| times.requests.observe(began.elapsed()));
        timeout(REQUEST_LIMIT, answer).map(move |outcome| outcome.unwrap_or_else(too_long)).inspect(note_time).boxed()
    }

    /// For a client's call on its way to another node. A flood of those loads this node as much as that one.
    pub(crate) async fn seat_outgoing(&self, name: &PartitionName, bytes: usize, claim: &mut Claim) -> Result<Seat> {
        // Only its server can tell when a watch is resting.
        match self.procedures.get(&name.table).and_then(|procedure| procedure.owner(name)) {
            Some(owner) if claim.demand == Demand::Work => {
                claim.was_sent = true;
                self.throttle().seat_call((owner, name), Way::Out, bytes, claim).await
            }
            _ => Ok(Seat::default()),
        }
    }

    async fn seat(&self, partition: &Partition, name: &PartitionName, bytes: usize, mut claim: Claim) -> Result<Seat> {
        let (owner, way) = (partition.procedure.owner(name), if claim.was_sent { Way::In } else { Way::Within });
        let seat = match owner {
            Some(owner) => self.throttle().seat_call((owner, name), way, bytes, &mut claim).await,
            None => Ok(Seat::default()),
        };
        if claim.was_delayed || seat.is_err() {
            partition.count_throttled();
        }
        seat.inspect(|_| self.throttle().count_served(owner, name, claim.was_delayed))
    }

    async fn do_chore(&self, id: PartitionId, chore: Chore) -> Result<Message> {
        let partition = self.find(|placement| placement.id == id).await?;
        let work = async {
            match chore {
                Chore::Stats => partition.confirm_lease().await.and_then(|()| Message::pack(&partition.stats())),
                Chore::Checkpoint => Message::pack(&partition.checkpoint().await?),
                Chore::Compact => Message::pack(&partition.compact().await?),
                Chore::FindMiddle => Message::pack(&partition.middle().await?),
                Chore::Tidy => Message::pack(&partition.tidy().await?),
                Chore::Weigh(names) => Message::pack(&partition.weigh(&names).await?),
                Chore::Evacuate(order) => Message::pack(&partition.evacuate(&order).await?),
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
async fn answer_own(partition: &Arc<Partition>, home: &PartitionName, request: Request) -> Result<Message> {
    let name = &home.bytes;
    let view = |snapshot: &Snapshot| View { run: partition.run, at: snapshot.at };
    match request {
        Request::Apply(changes, guard) => {
            let apply = Apply { changes, guard: guard.map(|guard| *guard) };
            Box::pin(execute(partition, &apply, home, Call::default())).await
        }
        Request::Cancel(cancel) => Box::pin(execute(partition, &cancel, home, Call::default())).await,
        Request::Get(when, key) => {
            let snapshot = snapshot(partition, name, when).await?;
            let (row, newest) = partition.get(&snapshot, &key).await?;
            partition.synced(newest).await.and_then(|()| Message::pack(&(view(&snapshot), row)))
        }
        Request::Scan(when, range, limit) => {
            let snapshot = snapshot(partition, name, when).await?;
            let (found, newest) = partition.scan(&snapshot, &range, limit).await?;
            partition.synced(newest).await.and_then(|()| Message::pack(&(view(&snapshot), found)))
        }
        Request::Note(when) => {
            let snapshot = snapshot(partition, name, when).await?;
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
        Survey::Pin(lifetime) => Message::pack(&(partition.pin(lifetime).await?, end)),
    }
}

async fn snapshot(partition: &Partition, name: &Bytes, when: When) -> Result<Snapshot> {
    match when {
        When::Again(View { run, at }) if run == partition.run => Ok(Snapshot::sure_at(at)),
        When::Again(_) => Err(conflict()),
        When::Now => partition.until_free(name).await.map(|()| partition.look(|state| state.snapshot())),
        When::Pinned(at) => partition.snapshot_at(name, at).await,
    }
}
