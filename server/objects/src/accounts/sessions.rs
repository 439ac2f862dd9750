//! Sessions: the lease of a client, from which its locks and its open files hang.
//!
//! A session lives while it has a row. Renewals commit nothing: they keep a note alive. Whoever is
//! held up by a session deletes its row if the note has run out, which can only be said once the
//! note's server, and the stamp, have been serving the account for a whole lease.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasctl_partition::{PartitionName, RowRange, Transaction};
use wasctl_proto::api::{RenewSession, SessionRenewed};
use wasctl_proto::front::SESSION_LEASE;
use wasctl_proto::{ErrorKind, Message, RequestId, Result, decode, encode};

use crate::encoding::{key, numbers, store};
use crate::{AccountId, Gated, Objects, accounts, ask};

const MAX_SESSIONS: usize = 4096;
const MAX_OPEN_FILES: usize = 1 << 20;
/// Over all of an account's sessions, since their notes are in one server's memory.
const MAX_OPEN_FILES_IN_ALL: usize = 2 * MAX_OPEN_FILES;
/// An answer with no more than these is taken without adding up the others.
const FEW_OPEN_FILES: usize = 1 << 10;
const ROW: u8 = b's';
const CENSUS_LIFETIME: Duration = Duration::from_secs(60);
/// How long one call waits for sessions to answer a census, and how many such calls are made.
const CENSUS_WAIT: Duration = Duration::from_secs(3);
const CENSUS_TRIES: usize = 10;

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Begin(u64),
    Renew(u64, Option<Answer>),
    End(u64),
    StartCensus,
    CountCensus(u64),
}

/// A session's note: the last census that it answered.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Answer {
    census: u64,
    open: Vec<u64>,
}

fn note_name(account: AccountId, session: u64) -> PartitionName {
    accounts::TABLE.name(key(accounts::OWN, &[account.0, session]))
}

async fn call<T: serde::de::DeserializeOwned>(
    partitions: &Gated,
    account: AccountId,
    id: Option<RequestId>,
    request: Request,
) -> Result<T> {
    ask(partitions, &account.name(), id, &accounts::Request::Session(account, request)).await
}

impl Objects {
    pub async fn begin_session(&self, account: AccountId, id: RequestId, session: u64) -> Result<()> {
        call(&self.partitions, account, Some(id), Request::Begin(session)).await
    }

    pub async fn renew_session(&self, account: AccountId, renewal: RenewSession) -> Result<SessionRenewed> {
        let answer = renewal.open.map(|open| Answer { census: open.census, open: open.numbers });
        if answer.as_ref().is_some_and(|answer| answer.open.len() > MAX_OPEN_FILES) {
            return Err(ErrorKind::TooLarge.because(format_args!("a session has at most {MAX_OPEN_FILES} files open")));
        }
        let census = call(&self.partitions, account, None, Request::Renew(renewal.session, answer)).await?;
        Ok(SessionRenewed { census })
    }

    pub async fn end_session(&self, account: AccountId, id: RequestId, session: u64) -> Result<()> {
        call(&self.partitions, account, Some(id), Request::End(session)).await
    }
}

/// The numbers of all inodes that have been open, in some session, from before this call to its end.
pub(crate) async fn open_files(partitions: &Gated, account: AccountId) -> Result<BTreeSet<u64>> {
    let census = call(partitions, account, None, Request::StartCensus).await?;
    for _ in 0..CENSUS_TRIES {
        if let Some(open) = call(partitions, account, None, Request::CountCensus(census)).await? {
            return Ok(open);
        }
    }
    Err(ErrorKind::Unavailable.because("a client has not said which files it has open"))
}

pub(crate) async fn run(tx: &mut Transaction, account: AccountId, request: Request) -> Result<Message> {
    match request {
        Request::Begin(session) => Message::pack(&begin(tx, account, session).await?),
        Request::Renew(session, answer) => Message::pack(&renew(tx, account, session, answer).await?),
        Request::End(session) => {
            if tx.get(&account.name(), key(ROW, &[session])).await?.is_some() {
                tx.delete(&account.name(), key(ROW, &[session]));
            }
            Message::pack(&())
        }
        Request::StartCensus => {
            current_census(tx, account).await?;
            let census = tx.timestamp().0;
            tx.set_note(&account.name(), encode(&census)?, CENSUS_LIFETIME);
            Message::pack(&census)
        }
        Request::CountCensus(census) => Message::pack(&count(tx, account, census).await?),
    }
}

async fn begin(tx: &mut Transaction, account: AccountId, session: u64) -> Result<()> {
    accounts::require(tx, account).await?;
    if living(tx, account).await?.len() >= MAX_SESSIONS {
        return Err(
            ErrorKind::TooLarge.because(format_args!("an account has at most {MAX_SESSIONS} mounts and uploads"))
        );
    }
    store(tx, &account.name(), key(ROW, &[session]), &())?;
    tx.set_note(&note_name(account, session), encode(&Answer::default())?, SESSION_LEASE);
    Ok(())
}

async fn renew(tx: &mut Transaction, account: AccountId, session: u64, new: Option<Answer>) -> Result<Option<u64>> {
    if tx.get(&account.name(), key(ROW, &[session])).await?.is_none() {
        return Err(ErrorKind::Expired.because("the session has ended"));
    }
    let name = note_name(account, session);
    let old = tx.note(&name).await?.value;
    let old = if old.is_empty() { Answer::default() } else { decode(&old)? };
    if let Some(more) = new.as_ref().map(|new| new.open.len()).filter(|count| *count > FEW_OPEN_FILES) {
        let held: usize = living(tx, account).await?.iter().map(|answer| answer.open.len()).sum();
        if held + more > MAX_OPEN_FILES_IN_ALL + old.open.len() {
            return Err(ErrorKind::TooLarge
                .because(format_args!("an account's mounts have at most {MAX_OPEN_FILES_IN_ALL} files open in all")));
        }
    }
    let answer = new.filter(|new| new.census >= old.census).unwrap_or(old);
    tx.set_note(&name, encode(&answer)?, SESSION_LEASE);
    Ok(current_census(tx, account).await?.filter(|&census| census > answer.census))
}

async fn current_census(tx: &mut Transaction, account: AccountId) -> Result<Option<u64>> {
    let note = tx.note(&account.name()).await?.value;
    (!note.is_empty()).then(|| decode(&note)).transpose()
}

async fn count(tx: &mut Transaction, account: AccountId, census: u64) -> Result<Option<BTreeSet<u64>>> {
    let answers = living(tx, account).await?;
    if answers.iter().all(|answer| answer.census >= census) {
        return Ok(Some(answers.into_iter().flat_map(|answer| answer.open).collect()));
    }
    match CENSUS_WAIT.checked_sub(tx.waited()).filter(|left| !left.is_zero()) {
        Some(left) => Err(tx.wait(left)),
        None => Ok(None),
    }
}

/// The notes of the sessions that live. The others are ended.
async fn living(tx: &mut Transaction, account: AccountId) -> Result<Vec<Answer>> {
    let mut answers = Vec::new();
    for (row, _) in tx.scan(&account.name(), RowRange::with_prefix(vec![ROW]), MAX_SESSIONS).await?.rows {
        let [session] = numbers(&row)?;
        answers.extend(note_or_end(tx, account, session).await?);
    }
    Ok(answers)
}

/// Whether the session lives. If this says no and the transaction commits, it never will again.
pub(crate) async fn is_alive(tx: &mut Transaction, account: AccountId, session: u64) -> Result<bool> {
    Ok(tx.get(&account.name(), key(ROW, &[session])).await?.is_some()
        && note_or_end(tx, account, session).await?.is_some())
}

async fn note_or_end(tx: &mut Transaction, account: AccountId, session: u64) -> Result<Option<Answer>> {
    let note = tx.note(&note_name(account, session)).await?;
    if !note.value.is_empty() {
        return decode(&note.value).map(Some);
    }
    if note.kept_for < SESSION_LEASE || has_just_arrived(tx, account).await? {
        return Ok(Some(Answer::default()));
    }
    tx.delete(&account.name(), key(ROW, &[session]));
    Ok(None)
}

/// Notes do not travel between stamps, and none is renewed during a pause.
async fn has_just_arrived(tx: &mut Transaction, account: AccountId) -> Result<bool> {
    let entry = accounts::Entry::find(tx, account).await?;
    Ok(entry.is_some_and(|entry| tx.timestamp().since(entry.standing.arrived) < SESSION_LEASE))
}

pub(crate) async fn end_all(tx: &mut Transaction, account: AccountId) -> Result<()> {
    for (row, _) in tx.scan(&account.name(), RowRange::with_prefix(vec![ROW]), MAX_SESSIONS).await?.rows {
        tx.delete(&account.name(), row);
    }
    Ok(())
}
