//! Measures what only snapshots keep, so that it counts among their container's bytes.
//!
//! Each snapshot answers for what it has and the next one lacks, or for the newest, what the container lacks now.
//! The result is a row beside the snapshot's own, which goes with it. It is measured again only once the next snapshot
//! is another, so a pass reads the rows that have changed since the newest.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use wasctl_partition::{Row, RowRange, Share, Side, TallyWatch, Weight};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::calls::{ask_top, ranges};
use super::{MAX_SNAPSHOTS, Request, SNAPSHOT, SNAPSHOT_MOMENTS, TOP, moment_name, row_key};
use crate::encoding::{from_row, key, numbers};
use crate::files::tree::Tree;
use crate::tally::{Figures, Tally};
use crate::{AccountId, Container, Gated};

const KEPT: u8 = b'u';
const TICK: Duration = Duration::from_secs(1);
/// A container rests for this many times as long as it took to measure.
const REST: u32 = 20;
const RETRY_PAUSE: Duration = Duration::from_secs(5);
const CONTAINERS_AT_ONCE: usize = 4;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Kept {
    bytes: u64,
    metadata: u64,
    /// The id of the snapshot that it was compared with, unless that was the container itself.
    next: Option<u64>,
    began: Timestamp,
}

impl Kept {
    fn figures(self) -> Figures {
        Figures { metadata: self.metadata.cast_signed(), ..Figures::of_bytes(self.bytes) }
    }
}

/// For a row of the top directory.
pub(crate) fn weigh(account: AccountId, key: &[u8], value: &Bytes) -> Option<Share> {
    let [container, _] = numbers(key).ok()?;
    match *key.first()? {
        SNAPSHOT => Some(Figures::of_row(key.len() + value.len()).towards(Tally::Snapshots(container), account)),
        KEPT => {
            let kept: Kept = from_row(&Row::new(value.clone())).ok()?;
            Some(kept.figures().towards(Tally::Kept(container), account))
        }
        _ => None,
    }
}

impl Tree<'_> {
    /// The snapshot's row has to have been read.
    pub(super) async fn forget_snapshot(&mut self, container: u64, id: u64) -> Result<()> {
        self.delete(TOP, row_key(container, id));
        self.delete_unread(TOP, key(KEPT, &[container, id])).await
    }

    /// Each snapshot's id, oldest first, with what it is known to keep.
    pub(super) async fn list_kept(&mut self, container: u64) -> Result<Vec<(u64, Kept)>> {
        let mut known = BTreeMap::new();
        for (key, row) in self.scan(TOP, RowRange::with_prefix(key(KEPT, &[container])), MAX_SNAPSHOTS).await?.rows {
            known.insert(numbers::<2>(&key)?[1], from_row(&row)?);
        }
        let snapshots = self.container_snapshots(container).await?;
        Ok(snapshots.iter().map(|snapshot| (snapshot.id, known.remove(&snapshot.id).unwrap_or_default())).collect())
    }

    /// Leaves out what has been overtaken. No quota refuses the rest, which is stored already.
    pub(super) async fn note_kept(&mut self, container: u64, measured: BTreeMap<u64, Kept>) -> Result<()> {
        let known = self.list_kept(container).await?;
        for (place, &(id, old)) in known.iter().enumerate() {
            let next = known.get(place + 1).map(|(next, _)| *next);
            let is_news = |new: &&Kept| new.next == next && (old.next != next || old.began < new.began);
            if let Some(&new) = measured.get(&id).filter(is_news) {
                self.store(TOP, key(KEPT, &[container, id]), &new)?;
                self.tx.spare(Weight::from(new.figures()) - old.figures().into());
            }
        }
        Ok(())
    }
}

/// Looks after the containers that are written in this node's partitions. It asks nobody while none of those has a
/// snapshot.
pub(crate) async fn keep_measuring(partitions: Gated) {
    let (mut watch, mut due) = (TallyWatch::default(), BTreeSet::new());
    let mut resting = BTreeMap::<Container, Instant>::new();
    loop {
        sleep(TICK).await;
        due.extend(changed_containers(&partitions, &mut watch));
        resting.retain(|_, until| *until > Instant::now());
        let ready: Vec<_> = due.extract_if(.., |container| !resting.contains_key(container)).collect();
        let timed = |container| {
            let (partitions, began) = (&partitions, Instant::now());
            async move { (container, Box::pin(measure(partitions, container)).await.map(|()| began.elapsed())) }
        };
        let mut outcomes = stream::iter(ready).map(timed).buffer_unordered(CONTAINERS_AT_ONCE);
        while let Some((container, outcome)) = outcomes.next().await {
            if let Err(error) = &outcome {
                tracing::info!(%error, "cannot measure what snapshots keep for now");
                due.insert(container);
            }
            resting.insert(container, Instant::now() + outcome.map_or(RETRY_PAUSE, |took| took * REST));
        }
    }
}

/// Those whose snapshots have come or gone, and those with snapshots whose files were written.
fn changed_containers(partitions: &Gated, watch: &mut TallyWatch) -> BTreeSet<Container> {
    let (mut changed, mut written) = (BTreeSet::new(), BTreeSet::new());
    for name in partitions.tallies_changed(watch) {
        match Tally::parse(&name) {
            Some((account, Tally::Snapshots(number))) => changed.insert(Container { account, number }),
            Some((account, Tally::Files(number))) => written.insert(Container { account, number }),
            _ => false,
        };
    }
    if !written.is_empty() {
        let kept = partitions.names_kept_here(SNAPSHOT_MOMENTS);
        let kept = kept.iter().filter_map(|names| numbers(&names.start).ok());
        let kept = kept.map(|[account, number]| Container { account: AccountId(account), number });
        changed.extend(kept.filter(|container| written.contains(container)));
    }
    changed
}

async fn measure(partitions: &Gated, container: Container) -> Result<()> {
    let Container { account, number } = container;
    if !partitions.is_primary(account).await? {
        return Ok(());
    }
    let (began, ranges) = (partitions.now(), ranges(container));
    let known: Vec<(u64, Kept)> = ask_top(partitions, account, None, Request::ListKept { container: number }).await?;
    let moments = partitions.moments(&ranges, SNAPSHOT_MOMENTS).await?;
    let times: BTreeMap<_, _> = moments.into_iter().map(|moment| (moment.name, moment.at)).collect();
    let time_of = |id| {
        let gone = || ErrorKind::Expired.because("a snapshot has just been deleted");
        times.get(&moment_name(account, id)).copied().ok_or_else(gone)
    };
    let mut measured = BTreeMap::new();
    for (place, &(id, old)) in known.iter().enumerate() {
        let next = known.get(place + 1).map(|(next, _)| *next);
        if next.is_some() && next == old.next {
            continue;
        }
        let later = next.map(time_of).transpose()?.map_or(Side::Now, Side::At);
        let outlived = partitions.outlived(&ranges, time_of(id)?, later).await?;
        let new = Kept { bytes: outlived.blob_bytes, metadata: outlived.row_bytes, next, began };
        if (new.figures(), new.next) != (old.figures(), old.next) {
            measured.insert(id, new);
        }
    }
    if measured.is_empty() {
        return Ok(());
    }
    ask_top(partitions, account, None, Request::NoteKept { container: number, measured }).await
}
