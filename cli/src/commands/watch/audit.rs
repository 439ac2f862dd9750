//! `audit`: the trail of admin calls, merged from all stamps.

use futures::TryStreamExt;
use wasctl_proto::api::{AuditOutcome, AuditRecord, ReadAudit};
use wasctl_proto::{Result, Timestamp};

use crate::commands::ask_each;
use crate::input::Window;
use crate::output::{Output, Record};
use crate::session::{Session, Stamp, pages};

#[derive(clap::Args)]
pub(crate) struct Audit {
    /// Only records that have this text, in any case
    text: Option<String>,
    #[command(flatten)]
    window: Window,
}

impl Audit {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let nanos = |time: jiff::Timestamp| u64::try_from(time.as_nanosecond().max(0)).unwrap_or(u64::MAX);
        let [since, until] = self.window.bounds()?.map(|time| time.map(nanos));
        let search = ReadAudit { since: since.unwrap_or(0), until, text: self.text.unwrap_or_default(), after: None };
        let stamps = session.operated_stamps().await?;
        let (trails, exit) = ask_each(&stamps, "records", |stamp| read(stamp, search.clone())).await?;
        let mut records = Vec::new();
        for (stamp, trail) in trails {
            records.extend(trail.into_iter().map(|record| (&stamp.name, record)));
        }
        records.sort_by_key(|(_, record)| record.time);
        Ok(Output::list(records.into_iter().map(|(stamp, record)| described(stamp, record))).with_exit(exit))
    }
}

async fn read(stamp: &Stamp, search: ReadAudit) -> Result<Vec<AuditRecord>> {
    let after = move |last: Option<&AuditRecord>| ReadAudit { after: last.cloned(), ..search.clone() };
    pages(stamp.admin()?, after, |page| page.records).try_collect().await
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
