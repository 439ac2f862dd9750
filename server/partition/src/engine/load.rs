//! Loads a partition from its streams, or at its first load from those of its parents.
//!
//! The order is: fence the last owner, read the last manifest, replay the log after it, find the transactions that
//! are unfinished, confirm the lease. A child of a split or a merge then writes its first manifest, and only then serves.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::try_join_all;
use parking_lot::Mutex;
use rand::RngExt;
use tokio::sync::{Notify, watch};
use wasctl_proto::{Epoch, ErrorKind, ExtentId, PartitionId, Result, Timestamp};

use super::log::{self, Log, Pinning};
use super::manifest::{Manifest, Writers, ids};
use super::state::Listing;
use super::tallies::Tallies;
use super::upkeep::{Upkeep, UpkeepLock};
use super::{Context, Partition, State};
use crate::manager::Placement;
use crate::name::{KeyRange, NameRange, Space};
use crate::row::{Entry, Row};
use crate::store::{Cursor, Layers, Memtable, Reading};
use crate::{Procedure, points};

/// A log in more pieces than this, one from each load, is checkpointed however short it is.
const MOST_LOG_EXTENTS: usize = 8;

/// What was found in streams.
#[derive(Default)]
struct Recovered {
    /// A compaction writes this again, so it must not claim the commits that are only in `memtable`.
    manifest: Manifest,
    memtable: Memtable,
    tallies: Tallies,
    /// No commit that was found is later.
    latest: Timestamp,
    log_bytes: usize,
    /// The extents that replayed commits point into.
    pointed: BTreeSet<ExtentId>,
}

impl Recovered {
    /// Adds what one partition's streams hold for these names.
    async fn add(&mut self, context: &Context, from: &Writers, manifest: Manifest, names: &NameRange) -> Result<()> {
        let Manifest { checkpoints, checkpointed, horizon, outcome_floor, pins, mut keeps } = manifest;
        let (whole, mut replayed) = (&mut self.manifest, checkpointed);
        self.tallies.read(context, &checkpoints, names).await?;
        whole.checkpoints.extend(checkpoints);
        whole.pins.add_all(pins);
        for extent in from.log.found() {
            let length = extent.sealed_length.ok_or_else(|| ErrorKind::Io.because("a commit log was left unsealed"))?;
            let mut records = context.streams.scan(extent.id, 0, length);
            while let Some((record, bytes)) = records.next().await? {
                self.log_bytes += bytes.len();
                for mut commit in log::parse(record, &bytes)? {
                    if commit.at <= replayed {
                        context.host.reach(points::LOAD_SKIPPED_COMMIT);
                        continue;
                    }
                    replayed = commit.at;
                    commit.count(&mut self.tallies, |name| names.contains(name));
                    match commit.pin {
                        Some(Pinning::Pin(pin)) => whole.pins.add(pin),
                        Some(Pinning::Keep(kept)) => keeps.add(*kept),
                        Some(Pinning::Release(names)) => keeps.release(&names, commit.at),
                        None => {}
                    }
                    for entry in commit.entries.into_iter().filter(|entry| names.contains(&entry.key.name)) {
                        self.pointed.extend(entry.version.row.iter().flat_map(Row::spans).map(|span| span.extent()));
                        self.memtable.insert(entry);
                    }
                }
            }
        }
        self.latest = self.latest.max(replayed);
        whole.keeps.inherit(keeps, names);
        whole.checkpointed = whole.checkpointed.max(checkpointed);
        whole.horizon = whole.horizon.max(horizon);
        whole.outcome_floor = whole.outcome_floor.max(outcome_floor);
        Ok(())
    }

    /// Takes over the parents' extents by their ids. Yields those that the blob stream has gained.
    ///
    /// None of this counts until the first manifest is written, and the parents' streams are kept until
    /// then, so after a crash it is simply done again.
    async fn inherit(&mut self, context: &Context, own: &Writers, placement: &Placement) -> Result<Vec<ExtentId>> {
        let opening = placement.parents.iter().map(|&parent| Writers::open(&context.streams, parent, Epoch(u64::MAX)));
        let parents = {
            let _turn = context.inheriting.lock().await;
            try_join_all(opening).await?
        };
        let mut blobs = BTreeSet::new();
        for (&id, parent) in placement.parents.iter().zip(parents) {
            let mut manifest =
                Manifest::read(&context.streams, &parent.metadata).await?.ok_or_else(|| no_manifest(id))?;
            let clipping = manifest.checkpoints.iter().map(|whole| whole.clip(&context.reader, &placement.names));
            let clipped = try_join_all(clipping).await?;
            manifest.checkpoints = clipped.into_iter().filter(|part| !part.is_empty()).map(Arc::new).collect();
            self.add(context, &parent, manifest, &placement.names).await?;
            blobs.extend(ids(parent.blobs.found()));
        }
        let rows: BTreeSet<_> = self.manifest.checkpoints.iter().flat_map(|checkpoint| checkpoint.extents()).collect();
        let (rows, blobs) = (Vec::from_iter(rows), Vec::from_iter(blobs.union(&self.pointed).copied()));
        if !placement.parents.is_empty() {
            futures::try_join!(own.rows.link(&rows), own.blobs.link(&blobs))?;
            tracing::info!(partition = %placement.id, "took over its parents' extents");
            let is_split = placement.parents.len() == 1;
            context
                .host
                .press(if is_split { points::SPLIT_BEFORE_MANIFEST } else { points::MERGE_BEFORE_MANIFEST })
                .await?;
        }
        Ok(blobs)
    }
}

fn no_manifest(partition: PartitionId) -> wasctl_proto::Error {
    ErrorKind::Damaged.because(format_args!("the metadata stream of partition {partition} is empty"))
}

/// Closes a partition whose owner lets go of it, also by being cancelled.
pub(crate) struct Loaded(pub(crate) Arc<Partition>);

impl Drop for Loaded {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Partition {
    pub(crate) async fn load(
        context: Arc<Context>,
        procedure: Arc<dyn Procedure>,
        placement: &Placement,
    ) -> Result<Loaded> {
        let writers = Writers::open(&context.streams, placement.id, placement.epoch).await?;
        let loaded_at = context.host.lease_time();
        context.host.press(points::LOAD_AFTER_FENCE).await?;
        let mut recovered = Recovered::default();
        let mut linked: Vec<ExtentId> = ids(writers.blobs.found()).collect();
        let manifest = Manifest::read(&context.streams, &writers.metadata).await?;
        let is_new = manifest.is_none();
        match manifest {
            Some(manifest) => recovered.add(&context, &writers, manifest, &placement.names).await?,
            None if placement.born => return Err(no_manifest(placement.id)),
            None => linked.extend(recovered.inherit(&context, &writers, placement).await?),
        }
        let in_pieces = writers.log.found().len() > MOST_LOG_EXTENTS;
        let log_tail = ids(writers.log.found()).max().unwrap_or_default();

        let Recovered { manifest, memtable, tallies, latest, log_bytes, pointed } = recovered;
        let clock = context.partitions.clock().clone();
        clock.observe(latest);
        let checkpoints = manifest.checkpoints.clone();
        let layers = Layers { memtable: memtable.into(), frozen: None, checkpoints, horizon: manifest.horizon };
        let (log, flights) = Log::new(writers.log.clone(), log_bytes);
        let mut state = State::new(clock, layers, log, loaded_at);
        (state.keeps, state.tallies) = (manifest.keeps.clone(), tallies);
        (state.outcome_floor, state.pins) = (manifest.outcome_floor, manifest.pins.clone());
        let used = state.latest;
        state.tallies.loaded = used;
        state.listed.extend(linked.into_iter().map(|extent| (extent, Listing { used, linked: true })));
        pointed.into_iter().for_each(|extent| state.use_extent(extent, used));
        for entry in unresolved(&context, &state.layers.clone(), &placement.names, used).await? {
            state.mirror(&entry)?;
        }

        let partition = Arc::new(Self {
            id: placement.id,
            epoch: placement.epoch,
            table: placement.table,
            names: placement.names.clone(),
            procedure,
            run: context.host.random(|rng| rng.random()),
            state: Mutex::new(state),
            synced: watch::Sender::new(Some(used)),
            closing: Notify::new(),
            changed: Notify::new(),
            checkpoint_due: Notify::new(),
            turns: Default::default(),
            blobs: writers.blobs.clone().into(),
            upkeep: UpkeepLock::new(Upkeep::new(writers, manifest)),
            collecting: Default::default(),
            context,
        });
        let loaded = Loaded(partition.clone());
        let this = partition.clone();
        partition.spawn(async move { this.land(flights, log_tail).await.map_err(|error| this.fail(error)) });
        // A server that lost this partition long ago must not take streams that were since deleted for new ones.
        partition.confirm_lease().await?;
        if is_new {
            partition.checkpoint().await?;
        }
        partition.spawn(partition.clone().keep_up(in_pieces));
        partition.spawn(partition.clone().follow_up());
        partition.spawn(partition.clone().keep_releasing_adrift());
        Ok(loaded)
    }
}

/// The intents and decisions of transactions that are not finished.
async fn unresolved(context: &Context, layers: &Layers, names: &NameRange, at: Timestamp) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (space, found) in [(Space::Intents, points::LOAD_FOUND_INTENT), (Space::Decisions, points::LOAD_FOUND_DECISION)]
    {
        let range = KeyRange::of_names(space, names);
        let mut cursor = Cursor::new(&context.reader, layers.memtables(), &layers.checkpoints, &range, Reading::At(at));
        while let Some(entry) = cursor.next().await? {
            if entry.version.row.is_some() {
                context.host.reach(found);
                entries.push(entry);
            }
        }
    }
    Ok(entries)
}
