use futures::future::join_all;
use wasctl_proto::api::{AuditOutcome, AuditRecord, ReadAudit};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use crate::exit::Exit;
use crate::input;
use crate::output::{Output, Record, note};
use crate::session::{Session, Stamp};

#[derive(clap::Args)]
pub(crate) struct Audit {
    /// Only records that have this text, in any case
    text: Option<String>,
    /// From this time on: 2h (ago), 2027-01-31 or "2027-01-31 14:00"
    #[arg(long, value_name = "TIME", value_parser = input::moment)]
    since: Option<jiff::Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = input::moment)]
    until: Option<jiff::Timestamp>,
}

impl Audit {
    /// A stamp that does not answer is named, and makes the command fail after the records of the others.
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        if self.since.zip(self.until).is_some_and(|(since, until)| since > until) {
            return Err(ErrorKind::Invalid.because("--since is later than --until; swap them"));
        }
        let mut stamps = session.all_stamps().await?;
        if stamps.iter().any(|stamp| stamp.profile.admin_key.is_some()) {
            stamps.retain(|stamp| stamp.profile.admin_key.is_some());
        }
        let (mut records, mut exit) = (Vec::new(), Exit::Done);
        for (stamp, answer) in stamps.iter().zip(join_all(stamps.iter().map(|stamp| self.read(stamp))).await) {
            match answer {
                Ok(own) => records.extend(own.into_iter().map(|record| (&stamp.name, record))),
                Err(error) if error.is_transient() && stamps.len() > 1 => {
                    note(format!("The records of stamp {} are missing: {error}", stamp.name));
                    exit = Exit::Unreachable;
                }
                Err(error) => return Err(error),
            }
        }
        records.sort_by_key(|(_, record)| record.time);
        Ok(Output::list(records.into_iter().map(|(stamp, record)| described(stamp, record))).with_exit(exit))
    }

    async fn read(&self, stamp: &Stamp) -> Result<Vec<AuditRecord>> {
        let (admin, mut records) = (stamp.admin()?, Vec::new());
        let nanos = |time: jiff::Timestamp| u64::try_from(time.as_nanosecond().max(0)).unwrap_or(u64::MAX);
        let (since, until) = (self.since.map_or(0, nanos), self.until.map(nanos));
        loop {
            let (text, after) = (self.text.clone().unwrap_or_default(), records.last().cloned());
            let page = admin.call(ReadAudit { since, until, text, after }).await?.records;
            if page.is_empty() {
                return Ok(records);
            }
            records.extend(page);
        }
    }
}

fn described(stamp: &str, record: AuditRecord) -> Record {
    let outcome = match record.outcome() {
        AuditOutcome::Unknown => "unknown",
        AuditOutcome::Done => "done",
        AuditOutcome::Denied => "denied",
        AuditOutcome::Refused => "refused",
        AuditOutcome::Failed => "failed",
    };
    Record::new()
        .with("time", Timestamp(record.time))
        .with("stamp", stamp)
        .detail("node", record.node)
        .with("credential", record.credential)
        .with("operator", record.operator)
        .with("outcome", outcome)
        .with("action", record.action)
        .with("subject", record.subject)
        .detail("error", record.error)
}
