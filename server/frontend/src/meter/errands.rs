//! Finds the stamp that has an account's ledger: its primary, or that on which it was deleted, or that one's heir.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::try_join_all;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use wasctl_billing::Span;
use wasctl_objects::AccountId;
use wasctl_objects::usage::{Counted, Estate, EstatePage};
use wasctl_proto::{ErrorKind, Message, RequestId, Result, Service, Timestamp, decode};

use crate::FrontEnd;

const CALL_LIMIT: Duration = Duration::from_secs(2);
/// How long a look at an open period waits for the levels of this very moment.
const SAMPLE_LIMIT: Duration = Duration::from_millis(500);

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Errand {
    Enter(RequestId, Vec<Counted>),
    Usage { span: Span, containers_from: Option<Bytes> },
    Bill { span: Span, group: Option<String> },
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Question {
    /// Answered by the errand's answer, or by none if the stamp does not have the ledger.
    Ledger {
        account: AccountId,
        name: String,
        errand: Errand,
    },
    Members {
        group: String,
        after: Option<AccountId>,
    },
    Deleted {
        name: String,
        before: Timestamp,
    },
    Estates(Option<Estate>),
    ReadEstate {
        account: AccountId,
        from: Bytes,
    },
    Inherit(Estate, EstatePage),
}

/// Answers other stamps.
pub(super) struct Errands(pub(super) Arc<FrontEnd>);

#[async_trait]
impl wasctl_host::Role for Errands {
    async fn answer(&self, request: Message) -> Result<Message> {
        self.0.answer_question(self.0.unpack_for_stamp(request)?).await
    }
}

impl FrontEnd {
    async fn answer_question(&self, question: Question) -> Result<Message> {
        match question {
            Question::Ledger { account, name, errand } => match self.run_errand(account, &name, errand).await {
                Err(error) if matches!(error.kind, ErrorKind::Moved | ErrorKind::NotFound) => {
                    Message::pack(&None::<()>)
                }
                answer => Message::pack(&Some(answer?.head)),
            },
            Question::Members { group, after } => Message::pack(&self.objects.billed_to(&group, after).await?),
            Question::Deleted { name, before } => Message::pack(&self.objects.deleted_account(&name, before).await?),
            Question::Estates(after) => Message::pack(&self.objects.estates(after).await?),
            Question::ReadEstate { account, from } => Message::pack(&self.objects.read_estate(account, from).await?),
            Question::Inherit(estate, page) => Message::pack(&self.objects.inherit(estate, page).await?),
        }
    }

    async fn run_errand(&self, account: AccountId, name: &str, errand: Errand) -> Result<Message> {
        match errand {
            Errand::Enter(id, counts) => Message::pack(&self.objects.enter_usage(account, id, counts).await?),
            Errand::Usage { span, containers_from } => {
                if span.end > self.now() && containers_from.as_ref().is_none_or(Bytes::is_empty) {
                    timeout(SAMPLE_LIMIT, Box::pin(self.objects.sample_levels(account))).await.ok();
                    self.objects.note_unsampled(account);
                }
                Message::pack(&self.objects.usage(account, span, containers_from).await?)
            }
            Errand::Bill { span, group } => {
                Message::pack(&Box::pin(self.objects.bill(account, name, span, group)).await?)
            }
        }
    }

    pub(super) async fn ask_stamp_about_usage<T: DeserializeOwned>(
        &self,
        stamp: &str,
        question: &Question,
    ) -> Result<T> {
        if stamp == self.partitions.locator().stamp() {
            return Box::pin(self.answer_question(question.clone())).await?.unpack();
        }
        let request = Message::pack(&(stamp, question))?;
        Box::pin(self.partitions.call_stamp(stamp, Service::Meter, request, CALL_LIMIT)).await?.unpack()
    }

    /// Fails if any stamp is silent, since a bill would lack its part.
    pub(super) async fn ask_all_stamps<T: DeserializeOwned>(&self, question: &Question) -> Result<Vec<T>> {
        let mut stamps = self.partitions.stamps_besides().await?;
        stamps.push(self.partitions.locator().stamp().into());
        try_join_all(stamps.iter().map(|stamp| self.ask_stamp_about_usage(stamp, question))).await
    }

    /// `NotFound` means that the account has been deleted, on a stamp that has been lost.
    pub(super) async fn at_ledger<T: DeserializeOwned>(
        &self,
        account: AccountId,
        name: &str,
        errand: Errand,
    ) -> Result<T> {
        let (locator, question) = (self.partitions.locator(), Question::Ledger { account, name: name.into(), errand });
        if let Some(answer) = self.ask_stamp_about_usage::<Option<Bytes>>(locator.stamp(), &question).await? {
            return decode(&answer);
        }
        let (stamps, mut failure) = match locator.place(name).filter(|place| place.account == account) {
            Some(place) => (
                vec![place.primary],
                ErrorKind::Unavailable.because(format_args!("no stamp serves account {name} at the moment")),
            ),
            None => (
                self.partitions.stamps_besides().await?,
                ErrorKind::NotFound.because(format_args!("no stamp has the records of account {name} any more")),
            ),
        };
        for stamp in stamps {
            match self.ask_stamp_about_usage::<Option<Bytes>>(&stamp, &question).await {
                Ok(Some(answer)) => return decode(&answer),
                Ok(None) => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}
