//! What stamps ask each other about terms, and what this node last heard of groups' members elsewhere.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::join_all;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use wasctl_proto::{ErrorKind, Message, Result, Service};

use super::{Amounts, Article, Roll, TermsChange};
use crate::Gated;
use crate::usage::Closing;

const MOST_NODES_TRIED: usize = 3;
const CALL_LIMIT: Duration = Duration::from_millis(1500);
/// A change waits until every front end acts on it.
const CHANGE_LIMIT: Duration = Duration::from_secs(6);
/// Shares that are wanted are asked for again at this age, so that a steady caller never has to wait.
const SHARES_DUE: Duration = Duration::from_secs(1);
const SHARES_STALE: Duration = Duration::from_millis(2500);
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const MOST_GROUPS_KEPT: usize = 1 << 14;

/// Each is safe to repeat. Beside each is its reply.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    /// `Digest`
    Digest,
    /// `Vec<Article>`: a page, after this key
    Articles(Bytes),
    /// `()`
    Merge(Article),
    /// `Option<String>`: an account that is on it
    AnyOn(Roll),
    /// `Share`, of this group
    Share(String),
    /// `Option<Digest>`
    Witness(Closing),
    /// The account's terms and what it uses, after any change. The epoch is that by which it is sent here.
    Account { name: String, change: Option<(u64, Box<TermsChange>)>, epoch: u64 },
}

/// What a group's members on one stamp use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Share {
    /// Each with what it stores.
    pub members: Vec<(String, Amounts)>,
    /// Of them all.
    pub rates: Amounts,
}

impl Share {
    pub fn total(&self) -> Amounts {
        let mut total = self.rates;
        self.members.iter().for_each(|(_, stored)| total += *stored);
        total
    }
}

/// A group's shares on the other stamps.
#[derive(Clone, Default)]
pub struct Elsewhere {
    pub shares: BTreeMap<String, Arc<Share>>,
    /// The stamps whose shares are as last heard.
    pub silent: Vec<String>,
    pub total: Amounts,
}

#[derive(Default)]
struct Heard {
    latest: watch::Sender<Elsewhere>,
    /// When `latest` was asked for.
    asked: Option<Instant>,
    is_asking: bool,
}

#[derive(Default)]
pub(crate) struct Hearsay(Mutex<BTreeMap<String, Heard>>);

impl Gated {
    pub fn other_stamps(&self) -> Vec<String> {
        let locator = self.locator();
        locator.stamps().into_iter().filter(|stamp| stamp != locator.stamp()).collect()
    }

    /// As [`Gated::other_stamps`], for work that must not miss one.
    pub async fn stamps_besides(&self) -> Result<Vec<String>> {
        if self.locator().is_joined().await? && self.locator().stamps().is_empty() {
            return Err(ErrorKind::Unavailable.because("this stamp has yet to hear from the stamps that it joins"));
        }
        Ok(self.other_stamps())
    }

    /// Tries a few of the stamp's nodes, each for `limit`.
    pub async fn call_stamp(
        &self,
        stamp: &str,
        service: Service,
        request: Message,
        limit: Duration,
    ) -> Result<Message> {
        let mut failure = ErrorKind::Unavailable.because("none of its nodes is known");
        for node in self.locator().addresses(stamp).iter().take(MOST_NODES_TRIED) {
            match self.host().call(node, service, request.clone(), limit).await {
                Err(error) if error.is_transient() => failure = error,
                outcome => return outcome,
            }
        }
        Err(ErrorKind::Unavailable.because(format_args!("stamp {stamp} does not answer: {failure}")))
    }

    /// The request names the stamp, since an address may have passed to another.
    pub async fn send_errand<T: DeserializeOwned>(&self, stamp: &str, errand: &Errand) -> Result<T> {
        let limit = if matches!(errand, Errand::Account { change: Some(_), .. }) { CHANGE_LIMIT } else { CALL_LIMIT };
        Box::pin(self.call_stamp(stamp, Service::Terms, Message::pack(&(stamp, errand))?, limit)).await?.unpack()
    }

    /// What the group's members use on other stamps, as last heard. It never waits, and has them asked again if due.
    pub fn group_elsewhere(&self, group: &str) -> Amounts {
        self.follow_group(group).map_or_else(Amounts::default, |(latest, _)| latest.borrow().total)
    }

    /// As [`Gated::group_elsewhere`], but it waits a moment for news if that is stale, unless a stamp is silent.
    pub async fn group_elsewhere_soon(&self, group: &str) -> Amounts {
        let Some((mut latest, is_worth_waiting)) = self.follow_group(group) else { return Amounts::default() };
        if is_worth_waiting {
            timeout(LONGEST_WAIT, latest.changed()).await.ok();
        }
        latest.borrow().total
    }

    /// None on a lone stamp. It says whether news is worth waiting for.
    fn follow_group(&self, group: &str) -> Option<(watch::Receiver<Elsewhere>, bool)> {
        let mut groups = self.hearsay().0.lock();
        if !groups.contains_key(group) {
            if self.locator().stamps().is_empty() {
                return None;
            }
            if groups.len() >= MOST_GROUPS_KEPT {
                groups.pop_first();
            }
            groups.insert(group.into(), Heard::default());
        }
        let heard = groups.get_mut(group)?;
        let age = heard.asked.map_or(Duration::MAX, |asked| asked.elapsed());
        if age >= SHARES_DUE && !std::mem::replace(&mut heard.is_asking, true) {
            self.host().spawn(self.clone().hear_again(group.into()));
        }
        let is_worth_waiting = age > SHARES_STALE && heard.latest.borrow().silent.is_empty();
        Some((heard.latest.subscribe(), is_worth_waiting))
    }

    async fn hear_again(self, group: String) {
        let asked = Instant::now();
        let news = self.ask_elsewhere(&group).await;
        if let Some(heard) = self.hearsay().0.lock().get_mut(&group) {
            (heard.asked, heard.is_asking) = (Some(asked), false);
            heard.latest.send_replace(news);
        }
    }

    /// Asks every other stamp now. One that is silent still stores what it did, but for accounts that have left it.
    pub async fn ask_elsewhere(&self, group: &str) -> Elsewhere {
        let (stamps, errand) = (self.other_stamps(), Errand::Share(group.into()));
        let answers = join_all(stamps.iter().map(|stamp| self.send_errand::<Share>(stamp, &errand))).await;
        let last = self.hearsay().0.lock().get(group).map(|heard| heard.latest.borrow().clone()).unwrap_or_default();
        let mut news = Elsewhere::default();
        for (stamp, answer) in stamps.into_iter().zip(answers) {
            let mut share = answer.unwrap_or_else(|_| {
                news.silent.push(stamp.clone());
                let members = last.shares.get(&stamp).map(|share| share.members.clone()).unwrap_or_default();
                Share { members, rates: Amounts::default() }
            });
            share.members.retain(|(name, _)| self.locator().place(name).is_none_or(|place| place.primary == stamp));
            news.total += share.total();
            news.shares.insert(stamp, share.into());
        }
        news
    }
}
