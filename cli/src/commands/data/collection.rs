//! The verbs that tables and queues share.

use wasctl_proto::Result;
use wasctl_proto::api::{Collection, CollectionKind, FileStatus};
use wasctl_proto::front::Client;
use wasctl_rows::Collections;
use wasctl_rows::collection::noun;

use crate::input::{Consent, IfNotExists, InAccount};
use crate::output::{Output, Record};
use crate::session::Session;

pub(super) fn named(collection: &InAccount) -> Record {
    Record::new().with("account", &collection.account).with("name", &collection.name)
}

/// As it starts a sentence.
fn subject(kind: CollectionKind, name: &InAccount) -> String {
    format!("{} {name}", if kind == CollectionKind::Table { "Table" } else { "Queue" })
}

pub(super) async fn create(
    session: &Session,
    kind: CollectionKind,
    new: &InAccount,
    how: IfNotExists,
) -> Result<Output> {
    let all = Collections::new(&session.account(&new.account).await?, kind);
    let created = how.created(all.create(&new.name, FileStatus::default()).await)?;
    Ok(Output::created(&subject(kind, new), created, ".", named(new)))
}

/// Each with a client of its account, and its record so far.
pub(super) async fn list(
    session: &Session,
    kind: CollectionKind,
    account: Option<String>,
) -> Result<Vec<(Client, String, Record)>> {
    let mut rows = Vec::new();
    for (account, client) in session.accounts(account).await? {
        for Collection { name, created, .. } in Collections::new(&client, kind).all().await? {
            let record = named(&InAccount { account: account.clone(), name: name.clone() });
            rows.push((client.clone(), name, record.with("created", wasctl_proto::Timestamp(created))));
        }
    }
    Ok(rows)
}

pub(super) async fn delete(
    session: &Session,
    kind: CollectionKind,
    old: &InAccount,
    consent: Consent,
) -> Result<Output> {
    let all = Collections::new(&session.account(&old.account).await?, kind);
    all.get(&old.name).await?;
    consent.ask(&format!("delete the {} {old} and all that it holds", noun(kind)))?;
    all.delete(&old.name, true).await?;
    Ok(Output::said(format!("{} is deleted.", subject(kind, old)), named(old)))
}
