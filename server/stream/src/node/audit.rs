//! Holds a disk's files against the manager's list: deletes the replicas that are no longer wanted,
//! and reports those that are missing or too short. No message ever says "delete".

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use wasctl_consensus::Leader;
use wasctl_proto::{ErrorKind, ExtentId, Message, Result, Service};

use super::label::Label;
use super::scrub::Scrubber;
use super::volume::Volume;
use crate::points;
use crate::protocol::{ListedPiece, ManagerRequest};

const LOOK_PERIOD: Duration = Duration::from_secs(1);
const AUDIT_PERIOD: Duration = Duration::from_secs(30);
const INVENTORY_LIMIT: Duration = Duration::from_secs(2);

/// Looks at the label and the free space often, and audits at the start, after replicas were dropped, and now and then.
pub(super) async fn keep_watch(volume: Arc<Volume>, leader: Leader) {
    let (mut due, mut drops) = (Instant::now(), None);
    // The first audit waits out a random part of the gap, so that disks which start together do not ask together.
    let (mut audited, mut part) = (due, volume.id.0 as f64 / u64::MAX as f64);
    let (mut scrubber, id) = (Scrubber::start(volume.clone()), volume.id);
    loop {
        sleep(LOOK_PERIOD).await;
        let space =
            volume.disk.run(move |directory| Ok((!Label::is_gone(directory, id)).then_some(directory.space()?)));
        let space = space.await.ok().flatten();
        *volume.space.lock() = space;
        let Some(briefing) = volume.briefing() else {
            drops = None;
            continue;
        };
        if drops.replace(briefing.drops) != Some(briefing.drops) {
            due = Instant::now();
        }
        if space.is_some() && due.max(audited + briefing.audit_gap.mul_f64(part)) <= Instant::now() {
            match audit(&volume, &leader).await {
                Ok(settled) => {
                    scrubber.consider(&settled, briefing.scrub_period);
                    (audited, part) = (Instant::now(), 1.0);
                    due = audited + AUDIT_PERIOD;
                }
                Err(error) => tracing::debug!(%error, "an audit has to wait"),
            }
        }
    }
}

/// The files are listed before the manager is asked, and a replica is in the manager's list before
/// its file is made. So a file that the list lacks was dropped, unless a mend has brought it back.
/// Yields the pieces whose lengths are settled.
pub(super) async fn audit(volume: &Volume, leader: &Leader) -> Result<Vec<(ExtentId, u64)>> {
    let _alone = volume.auditing.lock().await;
    volume.ledger.lock().begin_audit(volume.claims.held());
    let mut damaged: Vec<ExtentId> = volume.ledger.lock().damaged().collect();
    let (mut files, id) = (volume.list().await?, volume.id);
    // The files of a disk that has taken this one's place are on no list of this one.
    if volume.disk.run(move |directory| Ok(Label::is_gone(directory, id))).await? {
        return Err(ErrorKind::Unavailable.because("the disk is no longer at its path"));
    }
    let is_current = |extent| !volume.ledger.lock().mended_since_audit_began(extent);
    let (mut after, mut settled) = (ExtentId::default(), Vec::new());
    loop {
        let request = Message::pack(&ManagerRequest::Inventory { disk: volume.id, after })?;
        let page: Vec<ListedPiece> =
            leader.call(Service::StreamManager, request, INVENTORY_LIMIT, INVENTORY_LIMIT).await?.unpack()?;
        let Some(last) = page.last() else { break };
        after = last.file;
        damaged.retain(|extent| page.binary_search_by_key(extent, |piece| piece.file).is_err());
        for ListedPiece { file: extent, length } in page {
            let found = files.remove(&extent);
            settled.extend(length.map(|length| (extent, length)));
            match length.filter(|_| found != length && is_current(extent)) {
                Some(length) if found > Some(length) => cut(volume, extent, length).await,
                Some(_) => volume.distrust(extent, &ErrorKind::Damaged.because("its file is missing or too short")),
                None => {}
            }
        }
    }
    for extent in files.into_keys().chain(damaged) {
        volume.host.press(points::AUDIT_BEFORE_DELETE).await?;
        if let Some(_claim) = volume.claims.try_claim(extent)
            && is_current(extent)
            && let Err(error) = volume.remove(extent).await
            && error.kind != ErrorKind::NotFound
        {
            return Err(error);
        }
    }
    Ok(settled)
}

/// A journal's replay brings back appends that a seal had cut off. The replica is none the worse for them.
async fn cut(volume: &Volume, extent: ExtentId, length: u64) {
    let _claim = volume.claims.claim(extent).await;
    let cutting = async {
        let file = volume.existing(extent).await?;
        let shortened = file.clone();
        volume.disk.run(move |_| Ok(shortened.set_length(length.min(shortened.length()?))?)).await?;
        volume.sync(extent, file).await
    };
    if let Err(error) = cutting.await {
        volume.distrust(extent, &error);
    }
}
