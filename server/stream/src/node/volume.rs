//! One disk's pieces, replicas and fragments alike: appends and reads.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hashlink::LruCache;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;
use wasctl_host::{Disk, File, Host, Space};
use wasctl_proto::{Error, ErrorKind, ExtentId, MAX_MESSAGE_BYTES, Result};

use super::journal::{self, Journal};
use super::label::Label;
use super::ledger::Ledger;
use super::schedule::Schedule;
use super::{NodeSetup, extent_of, file_name};
use crate::allowance::Allowance;
use crate::block::{self, BLOCK_BYTES};
use crate::claims::Claims;
use crate::metrics::Activity;
use crate::protocol::{Append, DiskBeat, FETCH_BYTES, Orders, Urgency};
use crate::suspects::Suspects;
use crate::topology::Incarnation;
use crate::{DiskId, Settings, Span, points};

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
    /// The manager's count of the pieces taken from this disk. None until the manager has accepted the disk.
    pub(super) drops: watch::Sender<Option<u64>>,
    pub(super) scrub_period: Mutex<Duration>,
    pub(super) audit_gap: Mutex<Duration>,
    pub(super) schedule: Schedule,
    pub(super) suspects: Suspects,
    pub(super) activity: Activity,
    used_before: bool,
    write_failed: Mutex<Option<Instant>>,
    /// Only files whose names are durable, unless their extent takes no appends.
    files: Mutex<LruCache<ExtentId, Arc<dyn File>>>,
    journal: Journal,
}

impl Volume {
    pub(super) async fn open(
        host: &Host,
        setup: &NodeSetup,
        disk: Disk,
        incarnation: Incarnation,
    ) -> Result<Arc<Self>> {
        let node = setup.member.id;
        let label = disk.run(move |directory| Label::read(directory, node)).await?.ok_or_else(|| {
            ErrorKind::NotFound.because("it is empty or not mounted; mount it, or add it as a new disk")
        })?;
        let file = journal::recover(host, &disk, setup.journal_disk.as_ref(), label, setup.journal_bytes).await?;
        let (space, files) = disk.run(|directory| Ok((directory.space()?, directory.list()?))).await?;
        let ledger = Arc::<Mutex<Ledger>>::default();
        Ok(Arc::new(Self {
            id: label.id,
            host: host.clone(),
            journal: Journal::new(host, disk.clone(), file, label.salt, setup.journal_bytes, ledger.clone()),
            activity: Activity::of_disk(host, disk.path()),
            disk,
            incarnation,
            ledger,
            claims: Claims::default(),
            auditing: tokio::sync::Mutex::default(),
            space: Mutex::new(Some(space)),
            drops: watch::Sender::new(None),
            scrub_period: Mutex::new(Settings::default().scrub_period),
            audit_gap: Mutex::default(),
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
            path: self.disk.path().into(),
            device: space.device,
            total_bytes: space.total,
            free_bytes: space.free,
            used_before: self.used_before,
            ailing: self.write_failed.lock().is_some_and(|failed| failed.elapsed() < AILING),
            damaged: self.ledger.lock().damaged().take(DAMAGE_REPORTS_A_BEAT).collect(),
        })
    }

    pub(super) fn obey(&self, orders: &Orders) {
        self.ledger.lock().raise_oldest_open(orders.oldest_open);
        *self.scrub_period.lock() = orders.scrub_period;
        *self.audit_gap.lock() = orders.audit_gap;
        let drops = orders.drops.iter().find(|(disk, _)| *disk == self.id).map(|(_, drops)| *drops);
        self.drops.send_if_modified(|known| std::mem::replace(known, drops) != drops);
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
                ErrorKind::Sealed.because(format_args!("extent {extent} was placed before this node restarted"))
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
        let file = self.disk.run(move |directory| Ok(directory.open(&file_name(extent))?)).await?;
        if !self.ledger.lock().is_taking(extent) {
            self.files.lock().insert(extent, file.clone());
        }
        Ok(file)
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
