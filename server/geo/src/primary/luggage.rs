//! Gets the bytes that rows point to onto the secondary, and points the rows there.
//!
//! Bytes are sent only if they are in none of three places: among those that this node remembers sending, in the old
//! version of a row that has changed, or, when a copy is seeded again, in the same row of its last moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::join;
use futures::{StreamExt, TryStreamExt, stream};
use wasctl_objects::{Container, replica};
use wasctl_partition::{Blob, Change, PartitionName, Row};
use wasctl_proto::{Error, ErrorKind, Result, Timestamp};
use wasctl_stream::{DEFAULT_POLICY, Span};

use super::link::Link;
use super::places::SpanMap;
use super::status::Gauge;
use crate::Geo;
use crate::protocol::Request;

/// Small spans are sent together, up to this size, and become one record.
const PARCEL_BYTES: usize = 1 << 20;
const PARCELS_AT_ONCE: usize = 32;
const READS_AT_ONCE: usize = 8;
const DIGESTS_AT_ONCE: usize = 8;

type RowAddress = (PartitionName, Bytes);
/// From the primary's spans to the secondary's, for one batch of rows. That is for one copy, which is numbered 0 here.
type Found = SpanMap<Span, { usize::MAX }>;

/// What the secondary had before the changes, at one of its own moments.
#[derive(Clone, Copy)]
pub(super) enum Before {
    Nothing,
    /// The old rows of the changes.
    Base(Timestamp),
    /// Rows that may or may not be like the new ones.
    Likeness(Timestamp),
}

pub(super) struct Luggage<'a> {
    geo: &'a Geo,
    link: &'a Link,
    gauge: &'a Gauge,
    before: Before,
    /// The primary's moment at which policies are read.
    at: Timestamp,
    /// The blobs of the old rows that have gone by, each with its row and its place in that.
    old: SpanMap<(Arc<RowAddress>, usize), { 1 << 13 }>,
    /// Rows come container by container.
    policy: Option<(Container, Arc<str>)>,
}

fn spans(row: &Option<Row>) -> impl Iterator<Item = (usize, Span)> {
    let blobs = row.iter().flat_map(|row| &row.blobs);
    blobs.enumerate().filter_map(|(place, blob)| Some((place, blob.span().filter(|span| !span.is_empty())?)))
}

fn address(change: &Change) -> RowAddress {
    (change.name.clone(), change.key.clone())
}

/// Lost bytes are not passed over: the secondary's last moment may have the only good version of their file.
fn explain(error: Error) -> Error {
    match error.kind {
        ErrorKind::Damaged => error.context(
            "the primary has lost bytes; delete or rewrite the files that `wasctl fsck` names, and delete their snapshots",
        ),
        _ => error,
    }
}

/// Runs of items that weigh no more than `most` together, but for an item that does so alone.
pub(super) fn in_lots<T>(items: Vec<T>, most: usize, weight: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let (mut lots, mut total) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        total += weight(&item);
        match lots.last_mut().filter(|_| total <= most) {
            Some(lot) => lot.push(item),
            None => {
                total = weight(&item);
                lots.push(vec![item]);
            }
        }
    }
    lots
}

impl<'a> Luggage<'a> {
    pub(super) fn new(geo: &'a Geo, link: &'a Link, gauge: &'a Gauge, before: Before, at: Timestamp) -> Self {
        Self { geo, link, gauge, before, at, old: SpanMap::default(), policy: None }
    }

    /// Notes the old rows of a page, before any part of it is carried.
    pub(super) fn survey(&mut self, page: &[Change]) {
        for change in page.iter().filter(|change| spans(&change.old).next().is_some()) {
            let row = Arc::new(address(change));
            spans(&change.old).for_each(|(place, span)| self.old.insert(0, span, (row.clone(), place)));
        }
    }

    /// Afterwards the changes have no old rows, and their blobs are the secondary's.
    pub(super) async fn carry(&mut self, changes: &mut [Change]) -> Result<()> {
        let (mut found, copy) = (Found::default(), self.link.copy.identity);
        {
            let places = self.geo.0.places.lock();
            for (_, here) in changes.iter().flat_map(|change| spans(&change.new)) {
                places.find(copy, here).into_iter().for_each(|there| found.insert(0, here, there));
            }
        }
        match self.before {
            Before::Nothing => {}
            Before::Base(at) => self.find_in_old_rows(changes, at, &mut found).await?,
            Before::Likeness(at) => self.find_by_hash(changes, at, &mut found).await?,
        }
        let sent = self.send_the_rest(changes, &found).await?;
        for change in changes {
            change.old = None;
            for blob in change.new.iter_mut().flat_map(|row| &mut row.blobs) {
                *blob = match blob.span().filter(|span| !span.is_empty()) {
                    None => Blob::Attached(Bytes::new()),
                    Some(here) => {
                        let place = found.find(0, here).or_else(|| sent.find(0, here));
                        let (_, there, part) = place.ok_or_else(|| ErrorKind::Io.because("a blob was not sent"))?;
                        Blob::Stored(there.slice(part))
                    }
                };
            }
        }
        Ok(())
    }

    fn remember(&self, here: Span, there: Span) {
        self.geo.0.places.lock().insert(self.link.copy.identity, here, there);
    }

    /// The blobs that the secondary has in these rows.
    async fn locate(&self, at: Timestamp, mut rows: Vec<RowAddress>) -> Result<BTreeMap<RowAddress, Vec<Span>>> {
        rows.sort();
        rows.dedup();
        if rows.is_empty() {
            return Ok(BTreeMap::new());
        }
        let spans: Vec<Vec<Span>> = self.link.ask(&Request::Locate { at, rows: rows.clone() }).await?;
        Ok(rows.into_iter().zip(spans).collect())
    }

    async fn find_in_old_rows(&self, changes: &[Change], at: Timestamp, found: &mut Found) -> Result<()> {
        let missing =
            changes.iter().flat_map(|change| spans(&change.new)).filter(|(_, here)| found.find(0, *here).is_none());
        let old: Vec<_> = missing.filter_map(|(_, here)| Some((here, self.old.find(0, here)?))).collect();
        let theirs = self.locate(at, old.iter().map(|(_, (_, (row, _), _))| RowAddress::clone(row)).collect()).await?;
        for (here, (outer, (row, place), part)) in old {
            if let Some(there) =
                theirs.get(&**row).and_then(|spans| spans.get(*place)).filter(|there| there.len() == outer.len())
            {
                self.remember(outer, *there);
                found.insert(0, here, there.slice(part));
            }
        }
        Ok(())
    }

    /// Both stamps read the bytes, and only their hashes travel.
    async fn find_by_hash(&self, changes: &[Change], at: Timestamp, found: &mut Found) -> Result<()> {
        let blobs =
            changes.iter().flat_map(|change| spans(&change.new).map(|(place, here)| (address(change), place, here)));
        let missing: Vec<_> = blobs.filter(|(_, _, here)| found.find(0, *here).is_none()).collect();
        let theirs = self.locate(at, missing.iter().map(|(row, ..)| row.clone()).collect()).await?;
        let pair = |(row, place, here): (RowAddress, usize, Span)| {
            Some((here, *theirs.get(&row)?.get(place).filter(|there| there.len() == here.len())?))
        };
        let lots =
            in_lots(missing.into_iter().filter_map(pair).collect(), PARCEL_BYTES, |(here, _)| here.len() as usize);
        let comparing: Vec<_> = lots.into_iter().map(|lot| self.compare(lot)).collect();
        for (here, there) in stream::iter(comparing).buffered(DIGESTS_AT_ONCE).try_concat().await? {
            self.remember(here, there);
            found.insert(0, here, there);
        }
        Ok(())
    }

    /// The pairs whose bytes are the same.
    async fn compare(&self, pairs: Vec<(Span, Span)>) -> Result<Vec<(Span, Span)>> {
        let (here, there): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let _room = self.link.room(here.iter().map(|span| span.len() as usize).sum()).await?;
        let request = Request::Digest(there);
        let (ours, theirs) = join(self.geo.digests(&here), self.link.ask::<Vec<Option<u128>>>(&request)).await;
        let same = ours.into_iter().zip(theirs?).map(|(ours, theirs)| ours.is_some() && ours == theirs);
        Ok(pairs.into_iter().zip(same).filter_map(|(pair, same)| same.then_some(pair)).collect())
    }

    async fn send_the_rest(&mut self, changes: &[Change], found: &Found) -> Result<Found> {
        let mut missing = BTreeMap::new();
        for change in changes {
            for (_, here) in spans(&change.new).filter(|(_, here)| found.find(0, *here).is_none()).collect::<Vec<_>>() {
                missing.insert(here, self.policy_of(&change.name).await?);
            }
        }
        // Bytes that rows share are sent once, so that they share them there too.
        let mut joined = Vec::<(Arc<str>, Span)>::new();
        for (span, policy) in missing {
            match joined.last_mut().and_then(|(_, last)| Some((last.join(&span)?, last))) {
                Some((both, last)) => *last = both,
                None => joined.push((policy, span)),
            }
        }
        joined.sort();
        let parcels = joined
            .chunk_by(|one, other| one.0 == other.0)
            .flat_map(|alike| in_lots(alike.to_vec(), PARCEL_BYTES, |(_, span)| span.len() as usize));
        let sending: Vec<_> = parcels.map(|parcel| self.send(parcel)).collect();
        let mut sent = Found::default();
        for (here, there) in stream::iter(sending).buffer_unordered(PARCELS_AT_ONCE).try_concat().await? {
            sent.insert(0, here, there);
        }
        Ok(sent)
    }

    async fn policy_of(&mut self, name: &PartitionName) -> Result<Arc<str>> {
        let Some(container) = replica::container_of(name) else { return Ok(DEFAULT_POLICY.into()) };
        if let Some((_, policy)) = self.policy.as_ref().filter(|(last, _)| *last == container) {
            return Ok(policy.clone());
        }
        let policy = replica::policy_at(&self.geo.0.partitions, container, Some(self.at)).await?;
        Ok(self.policy.insert((container, policy.into())).1.clone())
    }

    /// All of a parcel has one policy. Yields where each span is now.
    async fn send(&self, parcel: Vec<(Arc<str>, Span)>) -> Result<Vec<(Span, Span)>> {
        let policy = parcel.first().map_or(DEFAULT_POLICY, |(policy, _)| policy).to_owned();
        let _room = self.link.room(parcel.iter().map(|(_, span)| span.len() as usize).sum()).await?;
        let reading: Vec<_> = parcel.iter().map(|(_, span)| self.geo.0.streams.read(*span)).collect();
        let parts: Vec<Bytes> = stream::iter(reading).buffered(READS_AT_ONCE).try_collect().await.map_err(explain)?;
        let data = match <[Bytes; 1]>::try_from(parts) {
            Ok([only]) => only,
            Err(parts) => parts.concat().into(),
        };
        let (length, request) = (data.len(), Request::Store { epoch: self.link.epoch, policy: policy.clone() });
        let (record, has_policy): (Span, bool) = self.link.send(&request, data).await?;
        self.gauge.note(|shipment| {
            shipment.sent_bytes += length as u64;
            match has_policy {
                true => shipment.lacking_policies.remove(&policy),
                false => shipment.lacking_policies.insert(policy),
            };
        });
        let mut end = 0;
        let place = |(_, here): (_, Span)| {
            end += here.len();
            let there = record.slice(end - here.len()..end);
            self.remember(here, there);
            (here, there)
        };
        Ok(parcel.into_iter().map(place).collect())
    }
}
