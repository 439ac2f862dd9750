//! Finds the leader of the stamp's own group, from any node.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep};
use wasctl_host::Host;
use wasctl_proto::{Address, Backoff, ErrorKind, Message, Result, Service};

use crate::group::not_leader;
use crate::peers::{Channel, Request, View};

const VIEW_LIMIT: Duration = Duration::from_millis(500);
/// However many calls fail, the voters are asked no more often than this.
const SEARCH_GAP: Duration = Duration::from_millis(20);
/// The voters are also asked this often, so that they cannot all be replaced unnoticed.
const REFRESH_PERIOD: Duration = Duration::from_secs(5);

/// Calls a service on whichever node leads the group. It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Leader(Arc<Shared>);

struct Shared {
    host: Host,
    leader: watch::Sender<Option<Address>>,
    voters: watch::Sender<Vec<Address>>,
    search: Mutex<Search>,
}

#[derive(Default)]
struct Search {
    ended: Option<Instant>,
    term: u64,
    voters_index: Option<u64>,
    /// Where it was told to start. They are asked until another node answers, since this one's log may be far older.
    first: Vec<Address>,
}

impl Leader {
    /// `voters` is where to start asking: at least one of them has to know the group as it is now.
    pub fn new(host: Host, voters: Vec<Address>) -> Self {
        let search = Mutex::new(Search { first: voters.clone(), ..Search::default() });
        let (leader, voters) = (watch::Sender::new(None), watch::Sender::new(voters));
        let this = Self(Arc::new(Shared { host: host.clone(), leader, voters, search }));
        let refresher = this.clone();
        host.spawn(async move {
            loop {
                sleep(REFRESH_PERIOD).await;
                refresher.search().await;
            }
        });
        this
    }

    /// The voters as last heard of, for a node to keep for its next start.
    pub fn voters(&self) -> watch::Receiver<Vec<Address>> {
        self.0.voters.subscribe()
    }

    /// Has the next search ask `voter` too, in case all that this node knows of have moved.
    pub fn also_ask(&self, voter: Address) {
        self.0.voters.send_if_modified(|voters| {
            let is_new = !voters.contains(&voter);
            voters.extend(is_new.then_some(voter));
            is_new
        });
    }

    /// Sends `request` until it is answered, or refused with an error that is not transient. It may be
    /// carried out more than once. A try is given up after `each_try`, or when another node is seen to lead.
    pub async fn call(
        &self,
        service: Service,
        request: Message,
        each_try: Duration,
        in_all: Duration,
    ) -> Result<Message> {
        let mut backoff = Backoff::within(in_all);
        let mut leaders = self.0.leader.subscribe();
        let mut failure = ErrorKind::Unavailable.because(not_leader());
        loop {
            let leader = leaders.borrow_and_update().clone();
            if let Some(leader) = leader {
                let limit = each_try.min(backoff.remaining());
                tokio::select! {
                    biased;
                    outcome = self.0.host.call(&leader, service, request.clone(), limit) => match outcome {
                        Err(error) if error.is_transient() => failure = ErrorKind::Unavailable.because(error),
                        outcome => return outcome,
                    },
                    _ = leaders.changed() => continue,
                }
            }
            self.search().await;
            let moved = leaders.has_changed().unwrap_or_default() && !backoff.remaining().is_zero();
            if !moved && !backoff.wait().await {
                return Err(failure);
            }
        }
    }

    /// Asks all voters, and believes the latest term among the first majority that answers.
    async fn search(&self) {
        let mut search = self.0.search.lock().await;
        if search.ended.is_some_and(|ended| ended.elapsed() < SEARCH_GAP) {
            return;
        }
        // A new voter knows the group from its own log, even if all that it was told of are gone.
        if let Ok(own) = self.view_of(self.0.host.address()).await {
            self.learn_voters(&mut search, &own);
        }
        let mut voters = self.0.voters.borrow().clone();
        let mut wanted = voters.len() / 2 + 1;
        voters.extend(Vec::from_iter(search.first.iter().filter(|first| !voters.contains(first)).cloned()));
        let ask = |voter| self.view_of(voter).map(move |answer| (voter, answer));
        let mut answers: FuturesUnordered<_> = voters.iter().map(ask).collect();
        while wanted > 0
            && let Some((voter, answer)) = answers.next().await
        {
            let Ok(view) = answer else { continue };
            wanted -= 1;
            if voter != self.0.host.address() {
                search.first.clear();
            }
            self.learn_voters(&mut search, &view);
            if view.leader.is_some() && view.term >= search.term {
                search.term = view.term;
                self.0.leader.send_if_modified(|known| std::mem::replace(known, view.leader.clone()) != view.leader);
            }
        }
        search.ended = Some(Instant::now());
    }

    fn learn_voters(&self, search: &mut Search, view: &View) {
        if view.voters_index > search.voters_index {
            search.voters_index = view.voters_index;
            self.0.voters.send_replace(view.voters.clone());
        }
    }

    async fn view_of(&self, voter: &Address) -> Result<View> {
        let request = Channel::default().pack(None, &Request::View)?;
        self.0.host.call(voter, Service::Raft, request, VIEW_LIMIT).await?.unpack()
    }
}
