//! Accounts' terms, groups, and the catalogue, over all joined stamps.
//!
//! `contract` answers the calls. An account's terms are changed at its primary, the `catalogue` of groups and plans is
//! copied to every stamp, and `readings` compares what is used with the limits.

mod catalogue;
mod contract;
mod readings;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use readings::Reading;
use tokio::time::sleep;
use wasctl_objects::terms::{Amounts, Errand, Terms, TermsChange};
use wasctl_proto::{ErrorKind, Message, Result};

use crate::FrontEnd;
use crate::access::KEYS_KEPT;
use crate::whereabouts::{Search, Wanted, Whereabouts};

const SEARCH_LIMIT: Duration = Duration::from_millis(500);

/// Answers other stamps.
pub(crate) struct Errands(pub(crate) Arc<FrontEnd>);

#[async_trait]
impl wasctl_host::Role for Errands {
    async fn answer(&self, request: Message) -> Result<Message> {
        let (front_end, objects) = (&self.0, &self.0.objects);
        match front_end.unpack_for_stamp(request)? {
            Errand::Digest => Message::pack(&objects.catalogue_digest().await?),
            Errand::Articles(after) => Message::pack(&objects.articles(after).await?),
            Errand::Merge(article) => Message::pack(&objects.merge_catalogue(vec![article]).await?),
            Errand::AnyOn(roll) => {
                Message::pack(&front_end.partitions.now_on(roll).await?.pop().map(|member| member.name))
            }
            Errand::Share(group) => Message::pack(&front_end.share(&group).await?),
            Errand::Witness(closing) => Message::pack(&objects.witness_closing(closing).await?),
            Errand::Account { name, change, epoch } => {
                Message::pack(&Box::pin(front_end.terms_at_primary(&name, change, Some(epoch))).await?)
            }
        }
    }
}

impl FrontEnd {
    /// Makes the change, which comes with its nonce, or else yields the account's terms and what it uses.
    async fn terms_at_primary(
        &self,
        name: &str,
        change: Option<(u64, Box<TermsChange>)>,
        sent_by: Option<u64>,
    ) -> Result<Option<(Terms, Option<Amounts>)>> {
        self.access.forget(name);
        let search = Search { account: name, wanted: Wanted::Primary, sent_by, limit: SEARCH_LIMIT };
        match (Box::pin(self.whereabouts(&search)).await?, change) {
            (Whereabouts::Primary(account, _), None) => {
                Ok(Some((account.terms.clone(), self.used_if_known(account.id).await)))
            }
            (Whereabouts::Primary(..), Some((nonce, change))) => {
                self.with_catalogue(|| self.objects.change_terms(name, nonce, (*change).clone())).await?;
                sleep(KEYS_KEPT).await;
                Ok(None)
            }
            (Whereabouts::Elsewhere(_, epoch), change) => {
                let place = self.partitions.locator().place(name).ok_or_else(|| no_account(name))?;
                self.partitions.send_errand(&place.primary, &Errand::Account { name: name.into(), change, epoch }).await
            }
            _ => Err(no_account(name)),
        }
    }
}

fn no_account(name: &str) -> wasctl_proto::Error {
    ErrorKind::NotFound.because(format_args!("there is no account {name:?}; see `wasctl account list`"))
}
