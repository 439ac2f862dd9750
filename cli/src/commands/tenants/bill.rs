//! `bill`: what an account or a group owes for a period.

use wasctl_billing::{Charge, Line, Payer, Total};
use wasctl_proto::{ErrorKind, Result};

use super::usage::{When, reader};
use crate::output::{Output, Record, Value, note};
use crate::session::Session;

pub(super) const HELP: &str = "\
Examples:
  wasctl bill home
  wasctl bill --group acme --month 2027-01 --csv > acme.csv
  wasctl bill home --from 2027-01-15 --to 2027-02-15 --json | jq -r '.totals[].due'";

const COLUMNS: [&str; 12] =
    ["account", "group", "plan", "from", "to", "item", "used", "quantity", "unit", "price", "amount", "currency"];

#[derive(clap::Args)]
pub(crate) struct Bill {
    /// All that it used, whoever pays for that. It may have been deleted
    #[arg(required_unless_present = "group")]
    account: Option<String>,
    /// What each account used while this group paid for it
    #[arg(long, conflicts_with = "account")]
    group: Option<String>,
    #[command(flatten)]
    when: When,
    /// Print the lines as CSV, with no totals
    #[arg(long)]
    csv: bool,
}

impl Bill {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        if self.csv && session.json {
            return Err(ErrorKind::Invalid.because("choose one of --csv and --json"));
        }
        let (client, payer) = match (&self.group, self.account.as_deref().unwrap_or_default()) {
            (Some(group), _) => (session.family()?.accounts()?, Payer::Group(group)),
            (None, account) => (reader(session, account).await?, Payer::Account(account)),
        };
        let bill = wasctl_billing::bill(&client, payer, self.when.period()).await?;
        if let Some(Line { account, .. }) = bill.lines.iter().find(|line| line.charge.is_none()) {
            note(format!(
                "note: what {account} used while it had no plan has no price; see `wasctl account set {account} --plan`"
            ));
        }
        if !bill.lost.is_empty() {
            note(format!("warning: the bill lacks accounts that were lost with a stamp: {}", bill.lost.join(", ")));
        }
        let lines = bill.lines.iter().map(|line| described(line, self.csv || session.json));
        if self.csv {
            return Ok(Output::csv(&COLUMNS, lines.collect()));
        }
        let total = |Total { currency, amount, due }: &Total| {
            Record::new().with("currency", currency).with("amount", amount.to_string()).with("due", due.to_string())
        };
        let (Payer::Account(name) | Payer::Group(name)) = payer;
        Ok(Output::one(
            Record::new()
                .with(if self.group.is_some() { "group" } else { "account" }, name)
                .with("from", bill.from)
                .with("to", bill.to)
                .with("closed", bill.is_closed)
                .with("lost", bill.lost.iter().collect::<Value>())
                .with("lines", lines.collect::<Value>())
                .with("totals", bill.totals.iter().map(total).collect::<Value>()),
        ))
    }
}

/// Numbers are text, so that no reader of the JSON rounds them.
fn described(line: &Line, is_for_programs: bool) -> Record {
    let charged = |field: fn(&Charge) -> String| line.charge.as_ref().map(field);
    let record = Record::new()
        .with("account", &line.account)
        .with("group", line.group.as_ref())
        .with("plan", charged(|charge| charge.plan.clone()))
        .with("from", line.from)
        .with("to", line.to)
        .with("item", line.item.name());
    let record = if is_for_programs { record.with("used", line.used.to_string()) } else { record };
    record
        .with("quantity", line.quantity.to_string())
        .with("unit", line.item.unit())
        .with("price", charged(|charge| charge.price.to_string()))
        .with("amount", charged(|charge| charge.amount.to_string()))
        .with("currency", charged(|charge| charge.currency.clone()))
}
