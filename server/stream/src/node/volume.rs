//! One disk's pieces, replicas and fragments alike: appends and reads.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hashlink::LruCache;
use parking_lot::Mutex;
use rand::RngExt;
use tokio::time::Instant;
use wasctl_host::{Disk, File, Host, Space};
use wasctl_proto::{Error, ErrorKind, ExtentId, MAX_MESSAGE_BYTES, Result};

use super::NodeSetup;
use super::journal::{self, Journal};
use super::label::Label;
use super::ledger::Ledger;
use super::schedule::Schedule;
use crate::allowance::Allowance;
use crate::block::{self, BLOCK_BYTES, extent_of, file_name};
use crate::claims::Claims;
use crate::metrics::Activity;
use crate::protocol::{Append, Briefing, DiskBeat, FETCH_BYTES, Urgency};
use crate::suspects::Suspects;
use crate::topology::Incarnation;
use crate::{DiskId, Span, points};

/// How many files each disk keeps open.
pub const OPEN_FILES: usize = 256;
const DAMAGE_REPORTS_A_BEAT: usize = 256;
/// How long a disk is given no new pieces after a write has failed.
const AILING: Duration = Duration::from_secs(10);

pub(super) struct Volume {
    pub(super) id: DiskId,
    pub(super) host: Host,
    pub(super) disk: Disk,
    pub(super) incarnation: Incarnation,
    pub(super) ledger: Arc<Mutex<Ledger>>,
    /// Held while a piece is measured, mended or deleted.
    pub(super) claims: Claims,
    pub(super) auditing: tokio::sync::Mutex<()>,
    /// None while the disk does not answer. Appends count against it until the next look.
    pub(super) space: Mutex<Option<Space>>,
    pub(super) schedule: Schedule,
    pub(super) suspects: Suspects,
    pub(super) activity: Activity,
    briefing: Mutex<Option<Briefing>>,
    used_before: bool,
    write_failed: Mutex<Option<Instant>>,
    /// Only files whose names are durable, unless their extent takes no appends.
    files: Mutex<LruCache<ExtentId, Arc<dyn File>>>,
    journal: Journal,
}

impl Volume {
    pub(super) async fn open(host: &Host, setup: &NodeSetup, disk: Disk, label: Label) -> Result<Arc<Self>> {
        let file = journal::recover(host, &disk, setup.journal_disk.as_ref(), label, setup.journal_bytes).await?;
        let (space, files) = disk.run(|directory| Ok((directory.space()?, directory.list()?))).await?;
        let ledger = Arc::<Mutex<Ledger>>::default();
        Ok(Arc::new(Self {
            id: label.id,
            host: host.clone(),
            journal: Journal::new(host, disk.clone(), file, label.salt, setup.journal_bytes, ledger.clone()),
            activity: Activity::of_disk(host, disk.path()),
            disk,
            incarnation: Incarnation(host.random(|rng| rng.random())),
            ledger,
            claims: Claims::default(),
            auditing: tokio::sync::Mutex::default(),
            space: Mutex::new(Some(space)),
            briefing: Mutex::default(),
            schedule: Schedule::default(),
            suspects: Suspects::default(),
            used_before: files.iter().any(|(name, _)| extent_of(name).is_some()),
            write_failed: Mutex::default(),
            files: Mutex::new(LruCache::new(OPEN_FILES)),
        }))
    }

    pub(super) fn beat(&self) -> Option<DiskBeat> {
        let space = (*self.space.lock())?;
        Some(DiskBeat {
            id: self.id,
            incarnation: self.incarnation,
            path: self.disk.path().into(),
            device: space.device,
            total_bytes: space.total,
            free_bytes: space.free,
            used_before: self.used_before,
            ailing: self.write_failed.lock().is_some_and(|failed| failed.elapsed() < AILING),
            damaged: self.ledger.lock().damaged().take(DAMAGE_REPORTS_A_BEAT).collect(),
        })
    }

    pub(super) fn brief(&self, briefings: &[(DiskId, Briefing)]) {
        let briefing = briefings.iter().find(|(disk, _)| *disk == self.id).map(|(_, briefing)| *briefing);
        if let Some(briefing) = briefing {
            self.ledger.lock().raise_oldest_open(briefing.oldest_open);
        }
        *self.briefing.lock() = briefing;
    }

    /// None unless the manager accepted the disk in the last heartbeat.
    pub(super) fn briefing(&self) -> Option<Briefing> {
        *self.briefing.lock()
    }

    /// Notes a failure that is this disk's own.
    pub(super) fn note_write_failure(&self, error: &Error) {
        if error.kind == ErrorKind::Io {
            *self.write_failed.lock() = Some(Instant::now());
        }
    }

    pub(super) fn take_space(&self, bytes: u64, allowance: Allowance) -> Result<()> {
        let mut space = self.space.lock();
        let Some(space) = &mut *space else { return Ok(()) };
        if allowance != Allowance::Upkeep && space.free < allowance.kept(space.total) {
            return Err(ErrorKind::NoSpace.because(format_args!("{} is full", self.disk.path().display())));
        }
        space.free = space.free.saturating_sub(bytes);
        Ok(())
    }

    pub(super) async fn append(&self, append: Append, blocks: Bytes) -> Result<()> {
        let Append { extent, incarnation, offset, acknowledged, allowance, keep_cached } = append;
        if incarnation != self.incarnation {
            return Err(
                ErrorKind::Sealed.because(format_args!("extent {extent} was placed before its disk was last opened"))
            );
        }
        if !block::blocks(extent, offset, &blocks).last().is_some_and(|block| block.last && block.end == blocks.len()) {
            return Err(ErrorKind::Unavailable.because("an append was damaged on its way"));
        }
        self.take_space(blocks.len() as u64, allowance)?;
        self.ledger.lock().begin_append(extent, acknowledged)?;
        let _turn = self.schedule.turn(Urgency::Foreground).await?;
        self.host.press(points::APPEND_BEFORE_WRITE).await?;
        let range = offset..offset + blocks.len() as u64;
        let file = match self.cached(extent) {
            Some(file) => file,
            None => self.create(extent).await?,
        };
        if blocks.len() <= self.journal.largest_append {
            self.journal.append(extent, file, offset, blocks).await?;
        } else {
            let writer = file.clone();
            self.disk.run(move |_| Ok(writer.write_at(offset, &blocks)?)).await?;
            self.sync(extent, file.clone()).await?;
            // Pages that are used again at once cost far less than fresh ones.
            if !keep_cached {
                self.disk.run(move |_| Ok(file.forget_cached()?)).await?;
            }
        }
        self.host.press(points::APPEND_AFTER_SYNC).await?;
        self.ledger.lock().end_append(extent, range)
    }

    pub(super) async fn read(&self, span: Span, urgency: Urgency) -> Result<Bytes> {
        let wanted = span.block_count();
        if wanted * BLOCK_BYTES > MAX_MESSAGE_BYTES {
            return Err(ErrorKind::TooLarge.because("no record is that long"));
        }
        let _turn = self.schedule.turn(urgency).await?;
        self.serve(span.extent(), span.offset(), wanted * BLOCK_BYTES, wanted..=wanted).await
    }

    pub(super) async fn fetch(&self, extent: ExtentId, offset: u64, urgency: Urgency) -> Result<Bytes> {
        let _turn = self.schedule.turn(urgency).await?;
        self.serve(extent, offset, FETCH_BYTES, 1..=usize::MAX).await
    }

    pub(super) async fn raw(&self, extent: ExtentId, offset: u64, length: usize) -> Result<Bytes> {
        let (_turn, file) = (self.schedule.turn(Urgency::Background).await?, self.existing(extent).await?);
        self.disk.run(move |_| Ok(file.read_at(offset, length.min(FETCH_BYTES))?.into())).await
    }

    /// Some number of good blocks, out of `length` bytes. The manager is told if there are too few.
    async fn serve(
        &self,
        extent: ExtentId,
        offset: u64,
        length: usize,
        wanted: RangeInclusive<usize>,
    ) -> Result<Bytes> {
        let (began, file) = (Instant::now(), self.existing(extent).await?);
        let read = self.disk.run(move |_| {
            let mut bytes = file.read_at(offset, length)?;
            let blocks = block::blocks(extent, offset, &bytes).take(*wanted.end());
            let (count, end) = blocks.fold((0, 0), |(count, _), block| (count + 1, block.end));
            if !wanted.contains(&count) {
                return Err(ErrorKind::Damaged.because(format_args!("the block at {} is bad", offset + end as u64)));
            }
            bytes.truncate(end);
            Ok(bytes.into())
        });
        let read = read.await.inspect_err(|error| self.distrust(extent, error));
        self.activity.reads.ended(began, &read, Bytes::len);
        read
    }

    pub(super) fn distrust(&self, extent: ExtentId, why: &Error) {
        if !why.is_transient() {
            tracing::warn!(disk = %self.disk.path().display(), %extent, %why, "a replica is damaged");
            self.ledger.lock().found_damaged(extent);
            self.host.reach(points::PIECE_DAMAGED);
        }
    }

    pub(super) async fn length(&self, extent: ExtentId) -> Result<u64> {
        let file = self.existing(extent).await?;
        self.disk.run(move |_| Ok(file.length()?)).await
    }

    /// The replicas' files, with their lengths.
    pub(super) async fn list(&self) -> Result<BTreeMap<ExtentId, u64>> {
        let files = self.disk.run(|directory| Ok(directory.list()?)).await?;
        Ok(files.into_iter().filter_map(|(name, length)| Some((extent_of(&name)?, length))).collect())
    }

    pub(super) async fn sync(&self, extent: ExtentId, file: Arc<dyn File>) -> Result<()> {
        self.disk.run(move |_| Ok(file.sync()?)).await.inspect_err(|_| self.ledger.lock().sync_failed(extent))
    }

    fn cached(&self, extent: ExtentId) -> Option<Arc<dyn File>> {
        self.files.lock().get(&extent).cloned()
    }

    pub(super) async fn existing(&self, extent: ExtentId) -> Result<Arc<dyn File>> {
        if let Some(file) = self.cached(extent) {
            return Ok(file);
        }
        let file = self.reopen(extent).await?;
        if !self.ledger.lock().is_taking(extent) {
            self.files.lock().insert(extent, file.clone());
        }
        Ok(file)
    }

    /// The file that has the piece's name now. One that is held open may have been deleted or replaced.
    pub(super) async fn reopen(&self, extent: ExtentId) -> Result<Arc<dyn File>> {
        self.disk.run(move |directory| Ok(directory.open(&file_name(extent))?)).await
    }

    /// Opens the replica's file afresh, making it if there is none, with its name durable.
    pub(super) async fn create(&self, extent: ExtentId) -> Result<Arc<dyn File>> {
        let create = self.disk.run(move |directory| {
            let file = directory.create(&file_name(extent))?;
            directory.sync()?;
            Ok(file)
        });
        let file = create.await?;
        self.files.lock().insert(extent, file.clone());
        Ok(file)
    }

    pub(super) async fn remove(&self, extent: ExtentId) -> Result<()> {
        self.ledger.lock().done(extent);
        let removed = self.disk.run(move |directory| Ok(directory.remove(&file_name(extent))?)).await;
        self.files.lock().remove(&extent);
        removed
    }
}
