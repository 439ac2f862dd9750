//! The records, as part of the stamp's replicated state.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use wasctl_consensus::{Machine, Replicated};
use wasctl_host::Role;
use wasctl_proto::api::{AuditOutcome, AuditRecord};
use wasctl_proto::{Error, ErrorKind, Message, Result, Timestamp};

const KEPT_RECORDS: usize = 10_000;
const KEPT_DENIALS: usize = 1000;
const PAGE_RECORDS: usize = 1000;

/// When a call arrived, and at which node.
pub(super) type Key = (Timestamp, String);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(super) credential: String,
    pub(super) operator: Option<String>,
    pub(super) action: String,
    pub(super) subject: String,
    /// None until the call has ended.
    pub(super) outcome: Option<Result<()>>,
}

impl Record {
    pub(super) fn is_denied(&self) -> bool {
        self.error().is_some_and(|error| error.kind == ErrorKind::Denied)
    }

    fn error(&self) -> Option<&Error> {
        self.outcome.as_ref()?.as_ref().err()
    }

    fn verdict(&self) -> (AuditOutcome, &'static str) {
        use ErrorKind::{Damaged, Denied, Expired, Fenced, Io};
        match (&self.outcome, self.error()) {
            (None, _) => (AuditOutcome::Unknown, "unknown"),
            (_, None) => (AuditOutcome::Done, "done"),
            (_, Some(Error { kind: Denied, .. })) => (AuditOutcome::Denied, "denied"),
            (_, Some(error)) if error.is_transient() || matches!(error.kind, Io | Fenced | Damaged | Expired) => {
                (AuditOutcome::Failed, "failed")
            }
            _ => (AuditOutcome::Refused, "refused"),
        }
    }

    /// `text` is in lower case.
    fn mentions(&self, node: &str, text: &str) -> bool {
        let Self { credential, action, subject, .. } = self;
        let operator = self.operator.as_deref().unwrap_or_default();
        let (verdict, error) = (self.verdict().1, self.error().map_or("", |error| &error.message));
        let line = || format!("{node}\n{credential}\n{operator}\n{action} {subject}\n{verdict}\n{error}");
        text.is_empty() || line().to_lowercase().contains(text)
    }

    pub(super) fn described(self, (time, node): Key) -> AuditRecord {
        let (outcome, error) = (self.verdict().0.into(), self.error().map(ToString::to_string));
        let Self { credential, operator, action, subject, .. } = self;
        AuditRecord { time: time.0, node, credential, operator, action, subject, outcome, error }
    }
}

/// Denials are kept apart, so that whoever lacks the key cannot push out the records of those who have it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Trail {
    records: BTreeMap<Key, Record>,
    denials: BTreeMap<Key, Record>,
}

impl Machine for Trail {
    const SECTION: &'static str = "audit";
    /// A repeat changes nothing.
    type Command = Vec<(Key, Record)>;
    type Reply = ();

    fn apply(&mut self, records: Self::Command) {
        for (key, record) in records {
            let known = self.records.get(&key).or(self.denials.get(&key));
            if known.is_some_and(|known| known.outcome.is_some()) {
                continue;
            }
            self.records.remove(&key);
            let (kept, most) = match record.is_denied() {
                true => (&mut self.denials, KEPT_DENIALS),
                false => (&mut self.records, KEPT_RECORDS),
            };
            kept.insert(key, record);
            if kept.len() > most {
                kept.pop_first();
            }
        }
    }
}

impl Trail {
    fn page(&self, Search { from, until, text }: &Search) -> Vec<(Key, Record)> {
        let (mut found, text) = (Vec::new(), text.to_lowercase());
        for kept in [&self.records, &self.denials] {
            let within = kept.range((from.clone(), Bound::Unbounded)).take_while(|((time, _), _)| time < until);
            found.extend(within.filter(|((_, node), record)| record.mentions(node, &text)).take(PAGE_RECORDS));
        }
        found.sort_by_key(|(key, _)| *key);
        found.into_iter().take(PAGE_RECORDS).map(|(key, record)| (key.clone(), record.clone())).collect()
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Search {
    pub(super) from: Bound<Key>,
    pub(super) until: Timestamp,
    pub(super) text: String,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// `()`
    Append(Vec<(Key, Record)>),
    /// `Vec<(Key, Record)>`
    Read(Search),
}

/// Answers for the trail while this node leads.
pub(super) struct Keeper {
    pub(super) trail: Replicated<Trail>,
    /// Told whenever an admin may have changed something.
    pub(super) news: Arc<Notify>,
}

#[async_trait]
impl Role for Keeper {
    async fn answer(&self, request: Message) -> Result<Message> {
        match request.unpack()? {
            Request::Append(records) => {
                if records.iter().any(|(_, record)| record.outcome.is_some() && !record.is_denied()) {
                    self.news.notify_one();
                }
                Message::pack(&self.trail.propose(records).await?)
            }
            Request::Read(search) => Message::pack(&self.trail.read(|trail| trail.page(&search)).await?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(time: u64, outcome: Option<Result<()>>) -> Vec<(Key, Record)> {
        let (credential, action, subject) = ("admin".into(), "group create".into(), format!("g{time}"));
        vec![((Timestamp(time), "n1".into()), Record { credential, operator: None, action, subject, outcome })]
    }

    fn found(trail: &Trail, text: &str) -> Vec<u64> {
        let search = Search { from: Bound::Unbounded, until: Timestamp(u64::MAX), text: text.into() };
        trail.page(&search).into_iter().map(|((time, _), _)| time.0).collect()
    }

    #[test]
    fn an_outcome_stays_though_the_beginning_is_repeated() {
        let mut trail = Trail::default();
        [None, Some(Ok(())), None].into_iter().for_each(|outcome| trail.apply(record(1, outcome)));
        assert_eq!((found(&trail, "DONE"), found(&trail, "unknown")), (vec![1], vec![]));
    }

    #[test]
    fn the_trail_is_bounded_and_denials_push_out_only_denials() {
        let (mut trail, last) = (Trail::default(), KEPT_RECORDS as u64);
        (0..=last).for_each(|time| trail.apply(record(time, Some(Ok(())))));
        (last + 1..3 * last).for_each(|time| trail.apply(record(time, Some(Err(ErrorKind::Denied.because("no"))))));
        assert_eq!((trail.records.len(), trail.denials.len()), (KEPT_RECORDS, KEPT_DENIALS));
        assert_eq!(found(&trail, ""), Vec::from_iter(1..=PAGE_RECORDS as u64));
    }
}
