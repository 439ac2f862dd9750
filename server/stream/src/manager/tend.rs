//! Carries out the steps that `plan` gives for an extent.

use std::time::Duration;

use futures::future::{join_all, try_join_all};
use serde::de::DeserializeOwned;
use tokio::time::sleep;
use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::Manager;
use super::decide::plan::{Case, Effort, Step};
use super::decide::view::{Site, View};
use super::state::{Command, Extent, Layout, Piece, PieceState};
use crate::coding::Stripe;
use crate::protocol::{Mend, NodeRequest};
use crate::{Code, DiskId, points};

/// A change of code, the longest way, takes about ten.
const MOST_STEPS: usize = 32;
const WORK_LIMIT: Duration = Duration::from_secs(20);
const SLOWEST_BYTES_A_SECOND: u64 = 1 << 20;
const WATCH_PERIOD: Duration = Duration::from_millis(500);

impl Manager {
    /// Takes steps until none is left.
    pub(super) async fn tend(&self, id: ExtentId, effort: Effort) -> Result<()> {
        let _claim = self.tending.claim(id).await;
        // The files that this call has written, and so checked, in full.
        let mut proven = Vec::new();
        for _ in 0..MOST_STEPS {
            let view = self.view()?;
            let next = self.state.peek(|state| {
                let extent = state.catalogue.get(id)?;
                Some((extent.clone(), Case::new(state, extent, &view, effort)?.next_step()?))
            });
            let Some((extent, step)) = next else { return Ok(()) };
            tracing::debug!(extent = %id, ?step);
            match step {
                Step::Seal => self.seal(id).await?,
                Step::Rearrange(layout) => self.rearrange(&extent, layout).await?,
                Step::Mend(pieces) => {
                    self.mend(&extent, &view, &pieces).await?;
                    proven.extend(
                        pieces
                            .iter()
                            .filter(|piece| piece.state == PieceState::Lacking)
                            .map(|piece| (piece.file, piece.disk)),
                    );
                }
                Step::Trim(layout) => self.trim(&extent, &view, layout, &proven).await?,
                Step::Draft(code, disks) => self.draft(&extent, code, disks).await?,
                Step::Adopt(draft) => self.adopt(&extent, &view, draft).await?,
            }
        }
        Err(ErrorKind::Unavailable.because(format_args!("extent {id} does not come to rest")))
    }

    pub(super) async fn rearrange(&self, extent: &Extent, layout: Layout) -> Result<()> {
        self.propose(Command::Rearrange { extent: extent.id, revision: extent.revision, layout }).await.map(drop)
    }

    /// Records those that succeed, even if others fail.
    async fn mend(&self, extent: &Extent, view: &View, pieces: &[Piece]) -> Result<()> {
        let mends = pieces.iter().map(|piece| async move {
            let (length, fragment) = (extent.file_length(piece.file), extent.fragment(piece.file));
            let mend =
                Mend { extent: extent.id, length, sealed: true, source: view.locate(extent, Some(piece)), fragment };
            self.work_at::<()>(site(view, piece)?, &NodeRequest::Mend(mend), extent.file_length(extent.id)).await?;
            self.liveness.lock().set_damaged(piece.disk, piece.file, false);
            Ok(piece)
        });
        let outcomes: Vec<Result<&Piece>> = join_all(mends.collect::<Vec<_>>()).await;
        let mut layout = extent.layout.clone();
        for piece in layout.pieces.iter_mut().filter(|piece| outcomes.contains(&Ok(piece))) {
            piece.state = PieceState::Settled;
        }
        if layout != extent.layout {
            self.host.press(points::MEND_BEFORE_COMMIT).await?;
            self.rearrange(extent, layout).await?;
        }
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }

    /// Reads pieces back, and yields how many are damaged.
    pub(super) async fn check(&self, extent: &Extent, view: &View, pieces: &[Piece]) -> Result<u64> {
        let checks = pieces.iter().map(|piece| async move {
            let length = extent.file_length(piece.file);
            let is_good: bool =
                self.work_at(site(view, piece)?, &NodeRequest::Check(piece.file, length), length).await?;
            if !is_good {
                self.liveness.lock().set_damaged(piece.disk, piece.file, true);
            }
            Ok(u64::from(!is_good))
        });
        try_join_all(checks.collect::<Vec<_>>()).await.map(|damaged: Vec<u64>| damaged.iter().sum())
    }

    /// A piece goes only once another with the same bytes has just been read or written in full.
    async fn trim(&self, extent: &Extent, view: &View, layout: Layout, proven: &[(ExtentId, DiskId)]) -> Result<()> {
        let dropped = || extent.in_use().filter(|piece| !layout.pieces.contains(piece));
        let is_proven =
            |file| layout.pieces.iter().any(|kept| kept.file == file && proven.contains(&(file, kept.disk)));
        let takes_over =
            |kept: &Piece| layout.stripe != extent.layout.stripe || dropped().any(|gone| gone.file == kept.file);
        let unproven: Vec<Piece> =
            layout.pieces.iter().filter(|kept| takes_over(kept) && !is_proven(kept.file)).copied().collect();
        if self.check(extent, view, &unproven).await? > 0 {
            return Ok(());
        }
        self.host.press(points::TRIM_BEFORE_DROP).await?;
        self.rearrange(extent, layout).await
    }

    async fn draft(&self, extent: &Extent, code: Code, disks: Vec<DiskId>) -> Result<()> {
        let first = self.propose(Command::TakeIds(code.fragments())).await?;
        let draft = Stripe { code, first, length: extent.file_length(extent.id) };
        let mut layout = Layout { draft: Some(draft), ..extent.layout.clone() };
        layout.pieces.extend(draft.files().zip(disks).map(|(file, disk)| Piece {
            file,
            disk,
            state: PieceState::Lacking,
        }));
        self.rearrange(extent, layout).await
    }

    /// Fragments are made from unchecked ranges of the replicas. If they fail the proof, a replica is
    /// rotten: the draft is given up, and the replicas are checked so that the next one is good.
    async fn adopt(&self, extent: &Extent, view: &View, draft: Stripe) -> Result<()> {
        let (fragments, replicas): (Vec<Piece>, Vec<Piece>) =
            extent.layout.pieces.iter().partition(|piece| draft.index(piece.file).is_some());
        let prove = NodeRequest::Prove(extent.id, draft, view.stripe_places(extent, &draft, None));
        let prover = fragments.first().ok_or_else(|| ErrorKind::Io.because("a draft has no fragments"))?;
        match self.work_at(site(view, prover)?, &prove, 3 * draft.length).await {
            Ok(()) => {
                self.host.press(points::CODE_BEFORE_DROP).await?;
                self.rearrange(extent, Layout { pieces: fragments, stripe: Some(draft), draft: None }).await
            }
            Err(error) if error.kind == ErrorKind::Damaged => {
                self.host.reach(points::CODE_DISPROVED);
                self.rearrange(extent, Layout { pieces: replicas.clone(), stripe: None, draft: None }).await?;
                if self.check(extent, view, &replicas).await? > 0 { Ok(()) } else { Err(error) }
            }
            Err(error) => Err(error),
        }
    }

    /// Has a disk do work on about `bytes`, and waits for as long as that may take or the disk is up.
    pub(super) async fn work_at<T: DeserializeOwned>(
        &self,
        site: &Site,
        request: &NodeRequest,
        bytes: u64,
    ) -> Result<T> {
        let (place, limit) = (site.place(), WORK_LIMIT + Duration::from_secs(bytes / SLOWEST_BYTES_A_SECOND));
        let goes_down = async {
            loop {
                sleep(WATCH_PERIOD).await;
                if self.view()?.sites.get(&site.disk).is_none_or(|site| site.is_down_for(Duration::ZERO)) {
                    return Err(ErrorKind::Unavailable.because("it is down"));
                }
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = request.ask(&self.host, &place, limit) => outcome,
            outcome = goes_down => outcome,
        };
        outcome.map_err(|error| error.context(format_args!("node {}", site.member.name)))
    }
}

fn site<'a>(view: &'a View, piece: &Piece) -> Result<&'a Site> {
    view.sites
        .get(&piece.disk)
        .ok_or_else(|| ErrorKind::Unavailable.because(format_args!("disk {} is gone", piece.disk)))
}
