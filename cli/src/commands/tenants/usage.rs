//! `usage`, and the flags that choose a period for it and for `bill`.

use wasctl_billing::{ContainerUsage, Figures, Period};
use wasctl_proto::front::Client;
use wasctl_proto::{Result, Timestamp};

use crate::output::{Output, Record, Size, Value};
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Usage {
    /// The account
    account: String,
    /// Show each container, table and queue too. The period then has to be in whole hours
    #[arg(long)]
    by_container: bool,
    #[command(flatten)]
    when: When,
}

#[derive(clap::Args)]
pub(super) struct When {
    /// A calendar month in UTC, such as 2027-01 (default: this one)
    #[arg(long, value_parser = Period::month, conflicts_with_all = ["from", "to"])]
    month: Option<Period>,
    /// Start at this minute, such as 2027-01-15 or 2027-01-15T09:30+01:00; in UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = Period::time)]
    from: Option<Timestamp>,
    /// End just before this minute (default: the end of this month)
    #[arg(long, value_name = "TIME", value_parser = Period::time)]
    to: Option<Timestamp>,
}

impl When {
    pub(super) fn period(&self) -> Period {
        self.month.unwrap_or(Period { from: self.from, to: self.to })
    }
}

/// The admin's if that is held, since it also reads accounts that have been deleted.
pub(super) async fn reader(session: &Session, account: &str) -> Result<Client> {
    let stamp = session.stamp_of(account)?;
    if stamp.profile.admin_key.is_some() { stamp.accounts() } else { stamp.account(account).await }
}

impl Usage {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let client = reader(session, &self.account).await?;
        let usage = wasctl_billing::usage(&client, &self.account, self.when.period(), self.by_container).await?;
        let record = Record::new().with("account", usage.account).with("from", usage.from).with("to", usage.to);
        let record = with_figures(record, usage.figures);
        let part = |part: ContainerUsage| {
            let name = Some(part.name).filter(|name| !name.is_empty());
            with_figures(Record::new().with("kind", part.kind).with("name", name), part.figures)
        };
        let parts: Value = usage.containers.into_iter().map(part).collect();
        Ok(Output::one(if self.by_container { record.with("containers", parts) } else { record }))
    }
}

fn with_figures(record: Record, figures: Figures) -> Record {
    let large = |number: u128| u64::try_from(number).map_or_else(|_| number.to_string().into(), Value::from);
    record
        .with("stored_bytes", Size(figures.stored_bytes))
        .with("objects", figures.objects)
        .with("byte_hours", large(figures.byte_hours))
        .with("object_hours", large(figures.object_hours))
        .with("requests", figures.requests)
        .with("reads", figures.reads)
        .with("writes", figures.writes)
        .with("lists", figures.lists)
        .with("deletes", figures.deletes)
        .with("bytes_in", Size(figures.bytes_in))
        .with("bytes_out", Size(figures.bytes_out))
}
