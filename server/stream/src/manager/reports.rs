//! Answers to questions about streams, extents and disks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::Manager;
use super::decide::census::{self, Census};
use super::decide::placement;
use super::decide::plan::{Case, Effort};
use super::decide::view::{Site, View};
use super::liveness::Liveness;
use super::state::{Extent, Held, Piece, PieceState, Stream, StreamState};
use crate::allowance::Allowance;
use crate::block::file_name;
use crate::protocol::{ListedPiece, NodeRequest};
use crate::{
    Capacity, CopyHealth, CopyReport, DEFAULT_POLICY, DiskId, DiskReport, DiskUsage, ExtentReport, Listed, NodeReport,
    StreamReport, StreamSummary, Survey, Target,
};

const PAGE: usize = 2000;
/// While more pieces than this are out of reach, a survey goes by the supervisor's last census.
const MOST_COUNTED: usize = 50_000;
const QUESTION_LIMIT: Duration = Duration::from_millis(700);

impl StreamState {
    pub(super) fn listed(&self, stream: &Stream) -> Vec<Listed> {
        let extents = stream.extents.iter().filter_map(|id| self.catalogue.get(*id));
        extents.map(|extent| Listed { id: extent.id, sealed_length: extent.sealed_length }).collect()
    }

    pub(super) fn stream_report(&self, name: &str) -> Result<StreamReport> {
        let stream = self
            .streams
            .get(name)
            .ok_or_else(|| ErrorKind::NotFound.because(format_args!("there is no stream {name}")))?;
        Ok(StreamReport { name: name.into(), epoch: stream.owner.epoch, extents: self.listed(stream) })
    }

    pub(super) fn stream_page(&self, after: &str) -> Vec<StreamSummary> {
        let streams = self.streams.range::<str, _>((Bound::Excluded(after), Bound::Unbounded)).take(PAGE);
        let summaries = streams.map(|(name, stream)| StreamSummary {
            name: name.to_string(),
            epoch: stream.owner.epoch,
            extents: stream.extents.len() as u64,
            sealed_bytes: stream.sealed_bytes,
            tail: self.tail(stream).map(|extent| extent.id),
        });
        summaries.collect()
    }

    /// A disk that is not known gets an error, since an empty list would have its files deleted.
    pub(super) fn inventory(&self, disk: DiskId, after: ExtentId) -> Result<Vec<ListedPiece>> {
        self.roster.disks_of(Target::Disk(disk))?;
        let listed = self.catalogue.on_disk(disk, after.next()).take(10 * PAGE).map(|(file, extent)| {
            let mut pieces = extent.layout.pieces.iter();
            let is_settled =
                pieces.any(|piece| (piece.file, piece.disk, piece.state) == (file, disk, PieceState::Settled));
            ListedPiece { file, length: is_settled.then(|| extent.file_length(file)) }
        });
        Ok(listed.collect())
    }

    fn extent_report(&self, extent: &Extent, view: &View) -> Option<ExtentReport> {
        let case = Case::new(self, extent, view, Effort::default())?;
        let copies = extent.in_use().filter_map(|piece| {
            let member = &view.sites.get(&piece.disk)?.member;
            Some(CopyReport {
                node: member.id,
                node_name: member.name.clone(),
                disk: piece.disk,
                path: self.roster.disks.get(&piece.disk)?.path.join(file_name(piece.file)),
                fragment: extent.fragment(piece.file).map(|(_, index)| index),
                health: view.health(piece),
            })
        });
        Some(ExtentReport {
            id: extent.id,
            sealed: extent.sealed_length.is_some(),
            length: extent.sealed_length.unwrap_or_default(),
            policy: extent.policy.to_string(),
            code: extent.layout.stripe.map(|stripe| stripe.code),
            wanted: case.wanted(),
            margin: case.margin(),
            copies: copies.collect(),
            streams: self.listers(extent.id).map(|name| name.to_string()).collect(),
        })
    }

    /// Disks that are directories of one file system count once.
    pub(super) fn capacity(&self, view: &View) -> Result<Capacity> {
        let policy = self.roster.policy(DEFAULT_POLICY)?.1;
        let copies = policy.wanted(view.nodes) as u64;
        let devices =
            view.sites.values().filter_map(|site| site.beat().map(|beat| ((site.member.machine(), beat.device), beat)));
        let devices: BTreeMap<_, _> = devices.collect();
        let free = devices.values().map(|beat| beat.free_bytes.saturating_sub(Allowance::Users.kept(beat.total_bytes)));
        // Room on too few disks for a write is no room.
        let is_spent = |allowance| {
            placement::for_new_extent(view, policy, allowance, 0, None, &[])
                .is_err_and(|error| error.kind == ErrorKind::NoSpace)
        };
        Ok(Capacity {
            total_bytes: devices.values().map(|beat| beat.total_bytes / copies).sum(),
            free_bytes: if is_spent(Allowance::Users) { 0 } else { free.sum::<u64>() / copies },
            reserve_is_low: is_spent(Allowance::Collection),
        })
    }
}

impl Manager {
    pub(super) async fn extent_page(&self, from: ExtentId, most: usize) -> Result<Vec<ExtentReport>> {
        let view = &*self.full_view().await?;
        let page = self.state.read(|state| {
            let extents = state.catalogue.starting_at(from).take(most.min(PAGE));
            extents.filter_map(|extent| state.extent_report(extent, view)).collect::<Vec<_>>()
        });
        let mut page = page.await?;
        let measures = page.iter_mut().filter(|report| !report.sealed).map(|report| async move {
            let copies = report.copies.iter().filter(|copy| copy.health == CopyHealth::Good);
            let sites: Vec<&Site> = copies.filter_map(|copy| view.sites.get(&copy.disk)).collect();
            let lengths = self.ask_each(&sites, &NodeRequest::Length(report.id)).await;
            report.length = lengths.into_values().min().unwrap_or_default();
        });
        join_all(measures.collect::<Vec<_>>()).await;
        Ok(page)
    }

    pub(super) async fn survey(&self) -> Result<Survey> {
        let view = self.full_view().await?;
        let up: Vec<&Site> = view.sites.values().filter(|site| site.beat().is_some()).collect();
        let stored = self.ask_each(&up, &NodeRequest::StoredBytes).await;
        // This one has heard from the present run of every node that answered.
        let view = self.view()?;
        let progress = self.progress.lock().clone();
        let survey = self.state.read(|state| {
            let policy = state.roster.policy(DEFAULT_POLICY)?.1;
            let copies = policy.wanted(view.nodes);
            let Census { degraded, unavailable, margin } = if census::out_of_reach(state, &view) <= MOST_COUNTED {
                census::take(state, &view, |_, _| {})
            } else {
                let cause = "many disks have just gone, and their extents are being counted; ask again in a moment";
                progress.census.ok_or_else(|| ErrorKind::Unavailable.because(cause))?
            };
            Ok(Survey {
                nodes: node_reports(state, &view, &self.liveness, &stored),
                copies,
                writable: placement::for_new_extent(&view, policy, Allowance::Users, 0, None, &[]).is_ok(),
                extents: state.catalogue.len() as u64,
                degraded_extents: degraded,
                unavailable_extents: unavailable,
                margin: margin.min(copies - 1),
                vital_machines: vital_machines(state, &view),
                backlog: progress.backlog,
                last_error: progress.last_error,
            })
        });
        survey.await?
    }

    /// The answers of those disks that give one in time.
    async fn ask_each(&self, sites: &[&Site], request: &NodeRequest) -> BTreeMap<DiskId, u64> {
        let asks = sites.iter().map(|site| async move {
            Some((site.disk, request.ask(&self.host, &site.place(), QUESTION_LIMIT).await.ok()?))
        });
        join_all(asks.collect::<Vec<_>>()).await.into_iter().flatten().collect()
    }
}

/// Looks only at the oldest extents and at open ones. Those from before the stamp had more machines are among them.
fn vital_machines(state: &StreamState, view: &View) -> Vec<String> {
    let mut nodes: BTreeMap<&str, usize> = BTreeMap::new();
    state.roster.members.values().for_each(|member| *nodes.entry(member.machine()).or_default() += 1);
    if nodes.len() == 1 || nodes.len() == state.roster.members.len() {
        return Vec::new();
    }
    let machine = |piece: &Piece| view.sites.get(&piece.disk).map(|site| site.member.machine());
    let open = state.catalogue.open().filter_map(|id| state.catalogue.get(id));
    let extents = state.catalogue.starting_at(ExtentId(0)).take(PAGE).chain(open.take(PAGE));
    let mut vital = BTreeSet::new();
    for extent in extents.filter(|extent| extent.margin(|_| true) > Some(0)) {
        let shared = extent.in_use().filter_map(machine).filter(|holder| nodes.get(holder) > Some(&1));
        let can_lose = |lost| extent.margin(|piece| piece.state != PieceState::Lacking && machine(piece) != Some(lost));
        vital.extend(BTreeSet::from_iter(shared).into_iter().filter(|&holder| can_lose(holder).is_none()));
    }
    vital.into_iter().map(Into::into).collect()
}

pub(super) fn node_reports(
    state: &StreamState,
    view: &View,
    liveness: &Mutex<Liveness>,
    stored: &BTreeMap<DiskId, u64>,
) -> Vec<NodeReport> {
    let disk_report = |site: &Site| DiskReport {
        id: site.disk,
        path: state.roster.disks.get(&site.disk).map(|record| record.path.clone()).unwrap_or_default(),
        replicas: state.catalogue.held(site.disk).map_or(0, Held::pieces) as u64,
        draining: site.draining,
        slow: site.slow,
        usage: site.beat().map(|beat| DiskUsage {
            device: beat.device,
            total_bytes: beat.total_bytes,
            free_bytes: beat.free_bytes,
            // A disk that is slow to answer is taken to hold what it should.
            stored_bytes: stored
                .get(&site.disk)
                .copied()
                .unwrap_or_else(|| state.catalogue.held(site.disk).map_or(0, |held| held.bytes)),
        }),
    };
    let open_pieces =
        state.catalogue.open().filter_map(|id| state.catalogue.get(id)).flat_map(|extent| &extent.layout.pieces);
    let spent = open_pieces.filter(|piece| view.health(piece) == CopyHealth::Lacking);
    let unheard = view.sites.values().filter(|site| site.beat().is_some() && !stored.contains_key(&site.disk));
    let sites = spent.filter_map(|piece| view.sites.get(&piece.disk)).chain(unheard);
    let recovering: BTreeSet<_> = sites.map(|site| site.member.id).collect();
    let reports = state.roster.members.values().map(|member| {
        let faults = liveness.lock().node(member.id).map(<[_]>::to_vec);
        NodeReport {
            member: (**member).clone(),
            up: faults.is_some(),
            recovering: recovering.contains(&member.id),
            draining: state.roster.draining.contains(&Target::Node(member.id)),
            disks: view.sites.values().filter(|site| site.member.id == member.id).map(disk_report).collect(),
            faults: faults.unwrap_or_default(),
        }
    });
    reports.collect()
}
