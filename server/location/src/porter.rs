//! The calls that any node answers for its stamp, from both ends.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rand::seq::SliceRandom;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use wasctl_consensus::Replicated;
use wasctl_host::{Host, Role};
use wasctl_proto::{Address, ErrorKind, Message, Result, Service};

use crate::guide::Greeting;
use crate::{Charter, Guide, Post, Roster, Site};

const PING_LIMIT: Duration = Duration::from_secs(1);
const QUESTION_LIMIT: Duration = Duration::from_secs(4);
/// A post that takes longer is broken off, and goes on when it is sent again.
const POST_LIMIT: Duration = Duration::from_secs(20);
/// A last round that takes longer than this holds the account's users up too much.
const FLUSH_LIMIT: Duration = Duration::from_secs(4);
const MEASURE_LIMIT: Duration = Duration::from_secs(25);
const REPLY_TIME: Duration = Duration::from_secs(2);

/// Beside each is its reply.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// `()`
    Ping,
    /// `Greeted`
    Greet(Greeting),
    /// `Edition`, of the node's chart
    Edition,
    /// `Chart`
    Chart,
    /// `Charter`, from the stamp's leader, and with its seed if that is asked for
    Charter {
        seed: bool,
    },
    /// `Roster`, from the stamp's leader
    Keep(Box<Charter>),
    /// The rest are the methods of a [`Site`]. A post's reply says whether it is done.
    Assume(Post),
    Nodes,
    Space,
    Accounts,
    Measure(Vec<u64>),
    Links(u64),
    Flush(u64, String),
    KeptUntil(u64),
}

impl Request {
    /// It names the stamp, since an address may have passed to another.
    pub(crate) fn to(&self, stamp: &str) -> Result<Message> {
        Message::pack(&(stamp, self))
    }

    fn limit(&self) -> Duration {
        match self {
            Self::Ping | Self::Greet(_) | Self::Edition => PING_LIMIT,
            Self::Assume(_) => POST_LIMIT + REPLY_TIME,
            Self::Flush(..) => FLUSH_LIMIT + PING_LIMIT,
            Self::Measure(_) | Self::Accounts | Self::Chart => MEASURE_LIMIT + REPLY_TIME,
            _ => QUESTION_LIMIT,
        }
    }

    pub(crate) async fn send<T: DeserializeOwned>(&self, host: &Host, stamp: &str, node: &Address) -> Result<T> {
        host.call(node, Service::Stamp, self.to(stamp)?, self.limit()).await?.unpack()
    }

    /// Tries once, at a node that answers. It is drawn at random, since one that is cut off from its stamp answers too.
    pub(crate) async fn ask<T: DeserializeOwned>(&self, host: &Host, roster: &Roster, stamp: &str) -> Result<T> {
        let mut seats = roster.stamp(stamp)?.nodes.clone();
        host.random(|rng| seats.shuffle(rng));
        seats.sort_by_key(|seat| !seat.up);
        for seat in seats {
            if Self::Ping.send::<()>(host, stamp, &seat.address).await.is_ok() {
                let reply = self.send(host, stamp, &seat.address).await;
                return reply.map_err(|error| error.context(format_args!("stamp {stamp}")));
            }
        }
        Err(ErrorKind::Unavailable.because(format_args!("no node of stamp {stamp} answers")))
    }
}

pub(crate) struct Porter {
    pub(crate) guide: Guide,
    pub(crate) site: Arc<dyn Site>,
    pub(crate) charter: Replicated<Charter>,
}

#[async_trait]
impl Role for Porter {
    async fn answer(&self, request: Message) -> Result<Message> {
        let (Self { guide, site, charter }, (stamp, request)) = (self, request.unpack::<(String, Request)>()?);
        if stamp != guide.stamp() {
            return Err(ErrorKind::Unavailable.because(format_args!("the node is not one of stamp {stamp}")));
        }
        match request {
            Request::Ping => Message::pack(&()),
            Request::Greet(greeting) => Message::pack(&guide.greeted(greeting)?),
            Request::Edition => Message::pack(&guide.best_chart(crate::Chart::edition)),
            Request::Chart => guide.best_chart(Message::pack),
            Request::Charter { seed } => {
                let copy = |kept: &Charter| Charter {
                    roster: kept.roster.clone(),
                    seed: kept.seed.as_ref().filter(|_| seed).cloned(),
                };
                Message::pack(&charter.read(copy).await?)
            }
            Request::Keep(offered) => {
                let kept = charter.read(|kept| kept.roster.clone()).await?;
                let is_news = offered.roster.edition() > kept.edition();
                Message::pack(&if is_news { charter.propose(*offered).await? } else { kept })
            }
            Request::Assume(post) => {
                Message::pack(&timeout(POST_LIMIT, site.assume(post)).await.ok().transpose()?.is_some())
            }
            Request::Nodes => Message::pack(&site.nodes().await?),
            Request::Space => Message::pack(&site.space().await?),
            Request::Accounts => Message::pack(&site.accounts().await?),
            Request::Measure(accounts) => Message::pack(&site.measure(accounts, MEASURE_LIMIT).await?),
            Request::Links(account) => Message::pack(&site.links(account).await?),
            Request::Flush(account, to) => Message::pack(&site.flush(account, &to, FLUSH_LIMIT).await?),
            Request::KeptUntil(account) => Message::pack(&site.kept_until(account).await?),
        }
    }
}
