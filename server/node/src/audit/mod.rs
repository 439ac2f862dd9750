//! The audit trail: every admin call that changes something, or that would have.
//!
//! A call with the admin key is recorded before it begins, and again with its outcome. So one whose node stops
//! midway still has a record.

mod deeds;
mod scribe;
mod trail;

use std::sync::Arc;

use async_trait::async_trait;
use deeds::Deed;
pub(crate) use scribe::Scribe;
use trail::{Key, Record};
use wasctl_proto::api::Operator;
use wasctl_proto::{Credential, Error, ErrorKind, Handler, Message, Result, Secret, Service};

const LONGEST_NAME: usize = 100;
const LONGEST_TEXT: usize = 600;
/// A request can take a hundred times its size once it is decoded, and the front end has not weighed one whose key
/// it refuses. No admin's call is this long.
const LONGEST_DENIED_BYTES: usize = 64 << 10;

/// Passes calls on to the admin service or the front end, and records those that are an admin's.
pub(crate) struct Audited {
    pub(crate) handler: Arc<dyn Handler>,
    pub(crate) scribe: Scribe,
    pub(crate) admin_key: Secret,
}

#[async_trait]
impl Handler for Audited {
    /// A caller who is turned away here has not yet said what it wants.
    async fn admit(&self, caller: &Credential, service: Service) -> Result<()> {
        let outcome = self.handler.admit(caller, service).await;
        if is_denied(&outcome) && (service == Service::Admin || matches!(caller, Credential::Admin(_))) {
            let record = self.record(caller, None, Deed { action: "connect", subject: String::new() });
            self.conclude(self.scribe.key(), record, &outcome, false).await;
        }
        outcome
    }

    async fn handle(&self, caller: &Credential, service: Service, request: Message) -> Result<Message> {
        if matches!(caller, Credential::Admin(key) if *key == self.admin_key) {
            return Box::pin(self.handle_for_admin(caller, service, request)).await;
        }
        let head = Message { head: request.head.clone(), ..Message::default() };
        let outcome = self.handler.handle(caller, service, request).await;
        let is_settled = !outcome.as_ref().is_err_and(Error::is_transient);
        let counts = match service {
            Service::Admin => is_settled,
            _ => is_denied(&outcome) && head.head.len() <= LONGEST_DENIED_BYTES,
        };
        if counts && let Some(mut record) = self.describe(caller, service, &head) {
            if !is_denied(&outcome) {
                record.credential = "invitation".into();
            }
            Box::pin(self.conclude(self.scribe.key(), record, &outcome, true)).await;
        }
        outcome
    }
}

impl Audited {
    async fn handle_for_admin(&self, caller: &Credential, service: Service, request: Message) -> Result<Message> {
        let Some(record) = self.describe(caller, service, &request) else {
            return self.handler.handle(caller, service, request).await;
        };
        let key = self.scribe.key();
        self.scribe.write(key.clone(), record.clone()).await;
        let outcome = self.handler.handle(caller, service, request).await;
        // A fault that has just been set could strike the record, and the reply with it.
        let waits = !record.action.starts_with("fault");
        self.conclude(key, record, &outcome, waits).await;
        outcome
    }

    /// None for a call that changes nothing, or is not an admin's.
    fn describe(&self, caller: &Credential, service: Service, request: &Message) -> Option<Record> {
        let deed = deeds::of(service, request)?;
        Some(self.record(caller, request.to_proto::<Operator>().ok().and_then(|stated| stated.operator), deed))
    }

    fn record(&self, caller: &Credential, operator: Option<String>, Deed { action, subject }: Deed) -> Record {
        let credential = match caller {
            Credential::Admin(key) if *key == self.admin_key => "admin".into(),
            Credential::Admin(_) => "wrong admin key".into(),
            Credential::Account { name, .. } => format!("account {}", cut(name, LONGEST_NAME)),
            Credential::Node(_) => "node".into(),
        };
        let (operator, subject) = (operator.map(|name| cut(&name, LONGEST_NAME)), cut(&subject, LONGEST_TEXT));
        Record { credential, operator, action: action.into(), subject, outcome: None }
    }

    async fn conclude<T: Sync>(&self, key: Key, record: Record, outcome: &Result<T>, waits: bool) {
        if is_denied(outcome) && !self.scribe.allows_denial() {
            return;
        }
        let error = outcome.as_ref().err().map(|error| error.kind.because(cut(&error.message, LONGEST_TEXT)));
        let Record { credential, operator, action, subject, .. } = &record;
        tracing::info!(credential, operator, error = error.as_ref().map(Error::to_string), "audit: {action} {subject}");
        let record = Record { outcome: Some(error.map_or(Ok(()), Err)), ..record };
        match waits {
            true => self.scribe.write(key, record).await,
            false => drop(self.scribe.hand_in(key, record)),
        }
    }
}

fn is_denied<T>(outcome: &Result<T>) -> bool {
    outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Denied)
}

fn cut(text: &str, most_bytes: usize) -> String {
    let mut kept: String = text.char_indices().take_while(|(at, _)| *at < most_bytes).map(|(_, c)| c).collect();
    if kept.len() < text.len() {
        kept.push('…');
    }
    kept
}
