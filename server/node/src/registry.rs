//! The operator's part of the stamp's replicated state: jobs, invitations, and nodes on their way out.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use wasctl_consensus::{Group, Leader, Machine, Replicated};
use wasctl_host::{Host, Role};
use wasctl_proto::{Error, ErrorKind, Message, NodeId, Result, Secret, Service, Timestamp};

use crate::jobs::{Job, Progress, State};

const MOST_UNFINISHED_JOBS: usize = 32;
const KEPT_JOBS: usize = 100;
const KEPT_INVITATIONS: usize = 256;
/// The ids below this are for the nodes that a stamp is founded with.
const FIRST_JOINED_ID: u64 = 1024;
const EACH_TRY: Duration = Duration::from_secs(2);
const LIMIT: Duration = Duration::from_secs(5);

/// The state itself. The [`Registry`] is the way to it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Agenda {
    pub(crate) jobs: BTreeMap<u64, Job>,
    /// Nodes that are drained or being drained, and so are not to vote.
    pub(crate) retiring: BTreeSet<NodeId>,
    /// Each with the time at which it runs out, oldest first.
    invitations: VecDeque<(Secret, Timestamp)>,
    joined: u64,
}

/// A repeat changes nothing, or nothing that matters. The reply is the id of the job or the node, if any.
#[derive(Serialize, Deserialize)]
pub(crate) enum Command {
    Submit(Box<Job>),
    Advance(u64, Progress),
    End(u64, Progress, State, Timestamp),
    Cancel(u64),
    Retire(NodeId, bool),
    Invite(Secret, Timestamp),
    Enrol,
}

impl Machine for Agenda {
    const SECTION: &'static str = "registry";
    type Command = Command;
    type Reply = Result<u64>;

    fn apply(&mut self, command: Command) -> Result<u64> {
        match command {
            Command::Submit(job) => return self.submit(*job),
            Command::Advance(id, progress) => self.change(id, |job| job.progress = progress)?,
            Command::End(id, progress, state, now) => {
                self.change(id, |job| (job.progress, job.state, job.ended) = (progress, state, Some(now)))?;
            }
            Command::Cancel(id) => self.change(id, |job| job.state = State::Cancelling)?,
            Command::Retire(node, true) => drop(self.retiring.insert(node)),
            Command::Retire(node, false) => drop(self.retiring.remove(&node)),
            Command::Invite(key, expires) => {
                self.invitations.push_back((key, expires));
                self.invitations.drain(..self.invitations.len().saturating_sub(KEPT_INVITATIONS));
            }
            Command::Enrol => {
                self.joined += 1;
                return Ok(FIRST_JOINED_ID + self.joined);
            }
        }
        Ok(0)
    }
}

impl Agenda {
    fn submit(&mut self, job: Job) -> Result<u64> {
        if let Some(repeated) = self.jobs.values().find(|other| other.nonce == job.nonce) {
            return Ok(repeated.id);
        }
        if self.jobs.values().filter(|job| job.ended.is_none()).count() >= MOST_UNFINISHED_JOBS {
            return Err(ErrorKind::Conflict.because(format_args!(
                "{MOST_UNFINISHED_JOBS} jobs are unfinished; wait for some, or cancel them (see `wasctl job list`)"
            )));
        }
        let id = self.jobs.last_key_value().map_or(1, |(last, _)| last + 1);
        self.jobs.insert(id, Job { id, ..job });
        if self.jobs.len() > KEPT_JOBS {
            self.jobs.extract_if(.., |_, job| job.ended.is_some()).next();
        }
        Ok(id)
    }

    /// A job that has ended stays as it is.
    fn change(&mut self, id: u64, change: impl FnOnce(&mut Job)) -> Result<()> {
        let job = self.jobs.get_mut(&id).ok_or_else(|| no_job(id))?;
        if job.ended.is_none() {
            change(job);
        }
        Ok(())
    }
}

fn no_job(id: u64) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no job {id}; see `wasctl job list`"))
}

/// Who votes, as the leader knows it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Quorum {
    pub(crate) leader: NodeId,
    pub(crate) voters: BTreeSet<NodeId>,
    pub(crate) retiring: BTreeSet<NodeId>,
}

#[derive(Serialize, Deserialize)]
enum Request {
    Apply(Command),
    Jobs,
    Job(u64),
    IsInvited(Secret),
    Quorum,
}

/// Reaches the agenda on whichever node leads, and answers for it when this one does.
#[derive(Clone)]
pub(crate) struct Registry {
    pub(crate) agenda: Replicated<Agenda>,
    /// Wakes the runner of jobs.
    pub(crate) news: Arc<Notify>,
    host: Host,
    leader: Leader,
    group: Group,
    me: NodeId,
}

impl Registry {
    pub(crate) fn start(host: &Host, leader: &Leader, group: &Group, agenda: Replicated<Agenda>, me: NodeId) -> Self {
        let registry =
            Self { agenda, news: Arc::default(), host: host.clone(), leader: leader.clone(), group: group.clone(), me };
        host.serve(Service::Registry, registry.clone());
        registry
    }

    pub(crate) async fn apply(&self, command: Command) -> Result<u64> {
        self.ask(Request::Apply(command)).await
    }

    /// Without their findings, which can be long.
    pub(crate) async fn jobs(&self) -> Result<Vec<Job>> {
        self.ask(Request::Jobs).await
    }

    pub(crate) async fn job(&self, id: u64) -> Result<Job> {
        self.ask(Request::Job(id)).await
    }

    pub(crate) async fn is_invited(&self, key: &Secret) -> Result<bool> {
        self.ask(Request::IsInvited(key.clone())).await
    }

    pub(crate) async fn quorum(&self) -> Result<Quorum> {
        self.ask(Request::Quorum).await
    }

    async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.leader.call(Service::Registry, Message::pack(&request)?, EACH_TRY, LIMIT).await?.unpack()
    }
}

#[async_trait]
impl Role for Registry {
    async fn answer(&self, request: Message) -> Result<Message> {
        match request.unpack()? {
            Request::Apply(command) => {
                let reply = self.agenda.propose(command).await;
                self.news.notify_one();
                Message::pack(&reply??)
            }
            Request::Jobs => Message::pack(
                &self.agenda.read(|agenda| agenda.jobs.values().map(Job::brief).collect::<Vec<_>>()).await?,
            ),
            Request::Job(id) => Message::pack(
                &self.agenda.read(|agenda| agenda.jobs.get(&id).cloned()).await?.ok_or_else(|| no_job(id))?,
            ),
            Request::IsInvited(key) => {
                let now = self.host.wall_time();
                let good = |(invited, expires): &(Secret, Timestamp)| *invited == key && now < *expires;
                Message::pack(&self.agenda.read(|agenda| agenda.invitations.iter().any(good)).await?)
            }
            Request::Quorum => {
                let retiring = self.agenda.read(|agenda| agenda.retiring.clone()).await?;
                Message::pack(&Quorum { leader: self.me, voters: self.group.voters(), retiring })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jobs::Work;

    fn submit(agenda: &mut Agenda, nonce: u64) -> Result<u64> {
        agenda.apply(Command::Submit(Box::new(Job::new(nonce, Work::Collect, "gc".into(), None, Timestamp(1)))))
    }

    fn end(agenda: &mut Agenda, id: u64) {
        agenda.apply(Command::End(id, Progress::default(), State::Done, Timestamp(2))).unwrap();
    }

    #[test]
    fn a_repeated_submission_is_one_job_and_an_ended_job_stays_ended() {
        let mut agenda = Agenda::default();
        assert_eq!([7, 7, 8].map(|nonce| submit(&mut agenda, nonce).unwrap()), [1, 1, 2]);
        end(&mut agenda, 1);
        agenda.apply(Command::Cancel(1)).unwrap();
        assert_eq!(agenda.jobs[&1].state, State::Done);
    }

    #[test]
    fn old_jobs_are_forgotten_but_never_an_unfinished_one() {
        let mut agenda = Agenda::default();
        submit(&mut agenda, 0).unwrap();
        for nonce in 1..3 * KEPT_JOBS as u64 {
            let id = submit(&mut agenda, nonce).unwrap();
            assert_eq!(id, nonce + 1);
            end(&mut agenda, id);
        }
        assert_eq!((agenda.jobs.len(), agenda.jobs[&1].state), (KEPT_JOBS, State::Running));
        let admitted = (1000..2000).take_while(|&nonce| submit(&mut agenda, nonce).is_ok()).count();
        assert_eq!(admitted, MOST_UNFINISHED_JOBS - 1);
    }
}
