//! Keeps the catalogue the same on all joined stamps.
//!
//! Any stamp takes an edit: it fetches what it has missed, edits its own copy, and hands the article to the others.
//! One that was away fetches it later. An edit of a plan, or a deletion, first has to hear from every stamp.

use std::time::Duration;

use bytes::Bytes;
use futures::future::{join_all, try_join_all};
use tokio::time::sleep;
use wasctl_objects::terms::{Article, Digest, Edit, Errand};
use wasctl_proto::{Error, ErrorKind, Result};

use crate::FrontEnd;
use crate::access::KEYS_KEPT;

/// New prices count from this much later, so that every stamp has them by then.
const PRICE_NOTICE: Duration = Duration::from_secs(2);

impl FrontEnd {
    /// Returns once the front ends of every stamp that answers act on the edit. A repeat under the same `nonce`
    /// changes nothing.
    pub async fn edit_catalogue(&self, nonce: u64, edit: Edit) -> Result<()> {
        let stamps = self.partitions.stamps_besides().await?;
        let caught_up = self.catch_up_with(&stamps).await;
        if edit.is_of_plan() || edit.ends().is_some() {
            caught_up.map_err(all_are_needed)?;
        }
        if let Some(errand) = edit.ends().map(Errand::AnyOn) {
            let asking = stamps.iter().map(|stamp| self.partitions.send_errand::<Option<String>>(stamp, &errand));
            edit.refuse_for(try_join_all(asking).await.map_err(all_are_needed)?.into_iter().flatten().next())?;
        }
        let notice = if edit.is_of_plan() && !stamps.is_empty() { PRICE_NOTICE } else { Duration::ZERO };
        let settling = if matches!(edit, Edit::SetGroup { .. }) { KEYS_KEPT } else { notice };
        let errand = Errand::Merge(self.objects.edit_catalogue(nonce, edit, notice).await?);
        let handed = join_all(stamps.iter().map(|stamp| self.partitions.send_errand::<()>(stamp, &errand))).await;
        for error in handed.into_iter().filter_map(Result::err) {
            tracing::warn!(%error, "a stamp will learn of a changed group or plan only when it returns");
        }
        sleep(settling).await;
        Ok(())
    }

    /// Fetches what other stamps have and this one lacks. It fails if any is silent, after hearing the rest.
    pub async fn catch_up_with_catalogue(&self) -> Result<()> {
        self.catch_up_with(&self.partitions.stamps_besides().await?).await
    }

    /// Tries again after catching up, if something was not found: this stamp may just have joined.
    pub(super) async fn with_catalogue<F: Future<Output = Result<()>>>(&self, attempt: impl Fn() -> F) -> Result<()> {
        match Box::pin(attempt()).await {
            Err(error) if error.kind == ErrorKind::NotFound && self.partitions.locator().is_joined().await? => {
                self.catch_up_with(&self.partitions.stamps_besides().await?).await.ok();
                Box::pin(attempt()).await
            }
            outcome => outcome,
        }
    }

    async fn catch_up_with(&self, stamps: &[String]) -> Result<()> {
        let digests = stamps.iter().map(|stamp| self.partitions.send_errand::<Digest>(stamp, &Errand::Digest));
        let mut outcome = Ok(());
        for (stamp, digest) in stamps.iter().zip(join_all(digests).await) {
            let fetched = async { Box::pin(self.fetch_catalogue(stamp, digest?)).await };
            outcome = outcome.and(fetched.await);
        }
        outcome
    }

    async fn fetch_catalogue(&self, stamp: &str, theirs: Digest) -> Result<()> {
        let mut after = Bytes::new();
        while self.objects.catalogue_digest().await? != theirs {
            let page: Vec<Article> = self.partitions.send_errand(stamp, &Errand::Articles(after)).await?;
            let Some(last) = page.last() else { break };
            after = last.key();
            self.objects.merge_catalogue(page).await?;
        }
        Ok(())
    }
}

fn all_are_needed(error: Error) -> Error {
    error.context("this needs every joined stamp; start those that are down, or see `wasctl stamp remove --help`")
}
