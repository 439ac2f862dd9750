//! Asks an account's stamps themselves how their copies are. That needs no majority, so it works in a disaster.

use std::time::Duration;

use futures::future::join_all;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use wasctl_proto::{Backoff, ErrorKind, Result, Timestamp};

use super::Location;
use crate::account::no_secondary;
use crate::porter::Request;
use crate::{Account, Link};

const SURVEY_LIMIT: Duration = Duration::from_secs(3);

/// What an account's stamps say of it.
pub struct Condition {
    pub primary_answers: bool,
    pub copies: Vec<Copy>,
}

pub struct Copy {
    pub stamp: String,
    pub answers: bool,
    pub lag: Option<Duration>,
    pub kept_until: Option<Timestamp>,
    pub problem: Option<String>,
}

impl Location {
    pub async fn survey(&self, account: &Account) -> Condition {
        let links = self.ask_briefly::<Vec<Link>>(&account.primary, Request::Links(account.id));
        let (links, held) = tokio::join!(links, self.ask_secondaries(account));
        let copy = |(stamp, held): (&String, Option<Option<Timestamp>>)| {
            let link = links.iter().flatten().find(|link| link.stamp == *stamp);
            let (answers, kept_until) = (held.is_some(), held.flatten());
            let lag = link.and_then(|link| link.lag).or(kept_until.map(|kept| self.host.wall_time().since(kept)));
            let problem = link.and_then(|link| link.trouble.clone().or(link.caution.clone()));
            Copy { stamp: stamp.clone(), answers, lag, kept_until, problem }
        };
        Condition { primary_answers: links.is_some(), copies: account.secondaries.iter().zip(held).map(copy).collect() }
    }

    /// The secondary with the latest whole copy, among those that answer. Only `wanted` counts, if it is given.
    pub async fn freshest(&self, name: &str, wanted: Option<&str>) -> Result<String> {
        self.guide.refresh().await;
        let mut account = self.guide.known_chart(|chart| chart.account(name).cloned())??;
        if let Some(stamp) = wanted.filter(|wanted| !account.secondaries.contains(*wanted)) {
            // The order itself is refused, or has nothing to do.
            return Ok(stamp.into());
        }
        account.secondaries.retain(|stamp| wanted.is_none_or(|wanted| wanted == stamp));
        let held = self.ask_secondaries(&account).await;
        let whole = held.into_iter().zip(&account.secondaries).filter_map(|(held, stamp)| Some((held??, stamp)));
        let refusal = match whole.max() {
            Some((_, stamp)) => return Ok(stamp.clone()),
            None if account.secondaries.is_empty() => no_secondary(),
            None => {
                ErrorKind::Conflict.because("no secondary that answers has a whole copy; see `wasctl account show`")
            }
        };
        Err(refusal.context(format_args!("cannot fail {name} over")))
    }

    /// For each secondary that answers, the time before which it has everything, if it has a whole copy.
    async fn ask_secondaries(&self, account: &Account) -> Vec<Option<Option<Timestamp>>> {
        let asking = account.secondaries.iter().map(|stamp| self.ask_briefly(stamp, Request::KeptUntil(account.id)));
        join_all(asking.collect::<Vec<_>>()).await
    }

    /// A stamp that is known to be down gets one try.
    async fn ask_briefly<T: DeserializeOwned>(&self, stamp: &str, request: Request) -> Option<T> {
        let (roster, mut backoff) = (self.guide.roster(), Backoff::within(SURVEY_LIMIT));
        let ask = async {
            loop {
                let answer = request.ask(&self.host, &roster, stamp).await.ok();
                if answer.is_some() || !roster.is_up(stamp) || !backoff.wait().await {
                    return answer;
                }
            }
        };
        timeout(SURVEY_LIMIT, ask).await.ok().flatten()
    }
}
