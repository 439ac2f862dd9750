//! Reading an extent from wherever it is: from any replica, or from fragments.
//!
//! Each offset of an extent is written once, so any replica whose blocks pass their checksums has the
//! right bytes. A fragment that cannot be read is computed from the others.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, timeout};
use wasctl_host::Host;
use wasctl_proto::{Error, ErrorKind, ExtentId, Message, Result};

use crate::block::{self, BLOCK_BYTES, PAYLOAD_BYTES};
use crate::coding::{Stripe, combine};
use crate::protocol::{FETCH_BYTES, Location, NodeRequest, Urgency};
use crate::suspects::Suspects;
use crate::topology::Place;
use crate::{Span, points};

/// How long a piece has to itself before another is tried.
const HEAD_START: Duration = Duration::from_millis(500);
const READ_LIMIT: Duration = Duration::from_secs(10);
/// A user's read is slow if it takes longer than this, and than its bytes would at this rate.
const PROMPT: Duration = Duration::from_millis(50);
const PROMPT_BYTES_A_SECOND: f64 = (20 << 20) as f64;

#[derive(Clone, Copy)]
pub(crate) struct Fetcher<'a> {
    pub(crate) host: &'a Host,
    pub(crate) suspects: &'a Suspects,
    pub(crate) urgency: Urgency,
}

impl Fetcher<'_> {
    pub(crate) async fn span(self, at: &Location, span: Span) -> Result<Bytes> {
        match at {
            Location::Replicas(places) => self.span_of_file(places, span).await,
            Location::Fragments(stripe, _) => {
                let end = stripe.length.min(span.offset() + (span.block_count() * BLOCK_BYTES) as u64);
                span.extract(&self.bytes(span.extent(), at, span.offset()..end).await?).ok_or_else(lost)
            }
        }
    }

    /// Some good blocks from `offset` on: at least one.
    pub(crate) async fn blocks(self, extent: ExtentId, at: &Location, offset: u64) -> Result<Bytes> {
        let good = |bytes: Bytes| {
            Some(bytes.slice(..block::good_length(extent, offset, &bytes))).filter(|good| !good.is_empty())
        };
        match at {
            Location::Replicas(places) => {
                self.race(places, |urgency| NodeRequest::Fetch { extent, offset, urgency }, good).await
            }
            Location::Fragments(stripe, _) => {
                good(self.bytes(extent, at, offset..stripe.length.min(offset + FETCH_BYTES as u64)).await?)
                    .ok_or_else(lost)
            }
        }
    }

    /// A range of the extent, with no regard for where its blocks start, and so unchecked.
    async fn bytes(self, extent: ExtentId, at: &Location, range: Range<u64>) -> Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        match at {
            Location::Replicas(places) => {
                let length = (range.end - range.start) as usize;
                let request = |_| NodeRequest::Raw { extent, offset: range.start, length };
                self.race(places, request, |bytes| (bytes.len() == length).then_some(bytes)).await
            }
            Location::Fragments(stripe, places) => {
                let run = stripe.run();
                let parts = (range.start / run..range.end.div_ceil(run)).map(|index| {
                    let within = range.start.saturating_sub(index * run)..run.min(range.end - index * run);
                    self.fragment(stripe, places, index as usize, within)
                });
                let parts = join_all(parts).await.into_iter().collect::<Result<Vec<Bytes>>>()?;
                Ok(if let [part] = &parts[..] { part.clone() } else { parts.concat().into() })
            }
        }
    }

    /// The blocks of fragment `index` of `stripe` from `offset` on, made from the extent as it is kept now.
    pub(crate) async fn fragment_blocks(
        self,
        extent: ExtentId,
        at: &Location,
        stripe: &Stripe,
        index: usize,
        offset: u64,
    ) -> Result<Bytes> {
        let start = offset / BLOCK_BYTES as u64 * PAYLOAD_BYTES as u64;
        let range = start..stripe.run().min(start + FETCH_BYTES as u64);
        let bytes = match at {
            Location::Fragments(_, places) => self.fragment(stripe, places, index, range).await?,
            Location::Replicas(_) => {
                let (code, length) = (stripe.code, (range.end - range.start) as usize);
                let mut terms = Vec::new();
                let recipe = code.recipe(index, |other| other < code.data_fragments()).unwrap_or(vec![(index, 1)]);
                for (source, factor) in recipe {
                    let clip = |offset: u64| stripe.length.min(source as u64 * stripe.run() + offset);
                    let mut bytes = Vec::from(self.bytes(extent, at, clip(range.start)..clip(range.end)).await?);
                    bytes.resize(length, 0);
                    terms.push((bytes, factor));
                }
                combine(length, terms.iter().map(|(bytes, factor)| (&bytes[..], *factor))).into()
            }
        };
        Ok(block::frame_singly(stripe.file(index), offset, &bytes))
    }

    /// A range of one fragment, rebuilt from just that range of others if it is slow, away or damaged.
    async fn fragment(self, stripe: &Stripe, places: &[Vec<Place>], index: usize, range: Range<u64>) -> Result<Bytes> {
        let suspects = [self.suspects.list(), self.suspects.slow()].concat();
        let is_prompt = |index: usize| places[index].iter().any(|place| !suspects.contains(&place.address));
        if let Ok(bytes) = self.solve(stripe, places, index, &range, is_prompt, HEAD_START).await {
            return Ok(bytes);
        }
        self.solve(stripe, places, index, &range, |_| true, READ_LIMIT).await
    }

    async fn solve(
        self,
        stripe: &Stripe,
        places: &[Vec<Place>],
        wanted: usize,
        range: &Range<u64>,
        may_ask: impl Fn(usize) -> bool,
        limit: Duration,
    ) -> Result<Bytes> {
        let mut answers: BTreeMap<usize, Result<Bytes>> = BTreeMap::new();
        loop {
            let usable = |index: usize| {
                !places[index].is_empty() && may_ask(index) && answers.get(&index).is_none_or(Result::is_ok)
            };
            let Some(recipe) = usable(wanted).then(|| vec![(wanted, 1)]).or_else(|| stripe.code.recipe(wanted, usable))
            else {
                return Err(answers
                    .into_values()
                    .filter_map(Result::err)
                    .find(Error::is_transient)
                    .unwrap_or_else(lost));
            };
            let asks = recipe.iter().filter(|(index, _)| !answers.contains_key(index)).map(|&(index, _)| async move {
                let read = timeout(limit, self.stored_fragment(stripe, &places[index], index, range.clone())).await;
                (index, read.unwrap_or_else(|_| Err(self.too_slow(&places[index]))))
            });
            let asked = join_all(asks.collect::<Vec<_>>()).await;
            answers.extend(asked);
            let terms = recipe.iter().map(|(index, factor)| Some((answers.get(index)?.as_ref().ok()?, *factor)));
            match terms.collect::<Option<Vec<(&Bytes, u8)>>>().as_deref() {
                Some([(bytes, 1)]) => return Ok(Bytes::clone(bytes)),
                Some(terms) => {
                    self.host.reach(points::READ_RECONSTRUCTED);
                    let terms = terms.iter().map(|(bytes, factor)| (&bytes[..], *factor));
                    return Ok(combine((range.end - range.start) as usize, terms).into());
                }
                None => {}
            }
        }
    }

    pub(crate) async fn stored_fragment(
        self,
        stripe: &Stripe,
        places: &[Place],
        index: usize,
        range: Range<u64>,
    ) -> Result<Bytes> {
        let whole = Span::of_record(stripe.file(index), 0, stripe.run() as usize);
        self.span_of_file(places, whole.slice(range.start as u32..range.end as u32)).await
    }

    async fn span_of_file(self, places: &[Place], span: Span) -> Result<Bytes> {
        self.race(places, |urgency| NodeRequest::Read(span, urgency), |framed| span.extract(&framed)).await
    }

    /// Asks one place after another, without giving up on those that are slow, until `check` likes a reply.
    async fn race<T>(
        self,
        places: &[Place],
        request: impl Fn(Urgency) -> NodeRequest,
        check: impl Fn(Bytes) -> Option<T>,
    ) -> Result<T> {
        let (suspects, slow) = (self.suspects.list(), self.suspects.slow());
        let mut order: Vec<&Place> = places.iter().collect();
        order.sort_by_key(|Place { address, .. }| {
            (suspects.contains(address), slow.contains(address), address != self.host.address())
        });

        let (request, mut failure) = (&request(self.urgency), lost());
        let mut asked = FuturesUnordered::new();
        for (index, &place) in order.iter().enumerate() {
            asked.push(async move { (place, self.ask(place, request).await) });
            let is_last = index + 1 == order.len();
            loop {
                let next = if is_last { Ok(asked.next().await) } else { timeout(HEAD_START, asked.next()).await };
                match next {
                    Ok(Some((place, Ok(reply)))) => match check(reply.data) {
                        Some(found) => {
                            if place != order[0] {
                                self.host.reach(points::READ_ELSEWHERE);
                            }
                            return Ok(found);
                        }
                        None => failure = ErrorKind::Unavailable.because("a reply was damaged on its way"),
                    },
                    Ok(Some((place, Err(error)))) if error.is_transient() => {
                        self.suspects.add(&place.address);
                        failure = error;
                    }
                    Ok(_) => {}
                    Err(_) => {
                        self.suspects.add(&place.address);
                        self.suspects.add_slow(&place.address);
                    }
                }
                if !is_last || asked.is_empty() {
                    break;
                }
            }
        }
        Err(failure)
    }

    async fn ask(self, place: &Place, request: &NodeRequest) -> Result<Message> {
        let asked = Instant::now();
        let reply = request.send(self.host, place, Bytes::new(), READ_LIMIT).await?;
        let prompt = PROMPT + Duration::from_secs_f64(reply.data.len() as f64 / PROMPT_BYTES_A_SECOND);
        if self.urgency != Urgency::Background && asked.elapsed() > prompt {
            self.suspects.add_slow(&place.address);
        }
        Ok(reply)
    }

    fn too_slow(self, places: &[Place]) -> Error {
        places.iter().for_each(|place| self.suspects.add(&place.address));
        ErrorKind::Unavailable.because("a fragment's node did not answer in time")
    }
}

fn lost() -> Error {
    ErrorKind::Damaged.because("no good copy of the bytes is left")
}
