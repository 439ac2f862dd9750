//! Answers for the usage and the bills of accounts and groups, wherever their ledgers are.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use wasctl_billing::{HOUR, Item, MINUTE, Period, Span};
use wasctl_objects::AccountId;
use wasctl_objects::terms::Billed;
use wasctl_objects::usage::{self, Consumption, Statement, Subject};
use wasctl_proto::api::get_bill::Payer;
use wasctl_proto::api::{BillPage, ContainerFigures, GetBill, GetUsage, UsageFigures, UsagePage};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::errands::{Errand, Question};
use crate::FrontEnd;
use crate::access::Identity;
use crate::relay;

/// Fewer than a stamp gives members at a time.
const PAGE_ACCOUNTS: usize = 100;
const PAGE_LINES: usize = 10_000;
const ACCOUNTS_AT_ONCE: usize = 16;

impl FrontEnd {
    pub(crate) async fn usage(&self, caller: Identity, call: GetUsage) -> Result<UsagePage> {
        let GetUsage { account: name, period, containers_from } = call;
        let span = Period::from(period).resolve(self.now(), if containers_from.is_some() { HOUR } else { MINUTE })?;
        let (account, period) = (self.account_meant(caller, &name, span.end).await?, Period::from(span.clone()).into());
        let page: usage::UsagePage = self.at_ledger(account, &name, Errand::Usage { span, containers_from }).await?;
        let containers = page.parts.into_iter().map(to_container).collect();
        Ok(UsagePage { period, figures: to_figures(page.total), containers, next: page.next })
    }

    pub(crate) async fn bill(&self, caller: Identity, call: GetBill) -> Result<BillPage> {
        let span = Period::from(call.period).resolve(self.now(), MINUTE)?;
        let (period, is_closed) = (Period::from(span.clone()).into(), span.end <= self.now());
        let mut page = BillPage { period, is_closed, ..BillPage::default() };
        match call.payer.ok_or_else(|| ErrorKind::Invalid.because("a bill is for an account or for a group"))? {
            Payer::Account(name) => {
                let account = self.account_meant(caller, &name, span.end).await?;
                add(&mut page, self.at_ledger(account, &name, Errand::Bill { span, group: None }).await?);
            }
            Payer::Group(group) => {
                caller.require_admin()?;
                self.bill_members(&group, span, call.from_account.map(AccountId), &mut page).await?;
            }
        }
        Ok(page)
    }

    /// Of all that have ever been in the group, on any stamp.
    async fn bill_members(&self, group: &str, span: Span, after: Option<AccountId>, page: &mut BillPage) -> Result<()> {
        let listed: Vec<Vec<Billed>> = self.ask_all_stamps(&Question::Members { group: group.into(), after }).await?;
        let overlaps = |closed: &Span| closed.start < span.end && span.start < closed.end;
        let closed = listed.iter().flatten().filter(|member| member.closed.as_ref().is_some_and(overlaps));
        let closed: BTreeSet<_> = closed.map(|member| member.id).collect();
        let members: BTreeMap<_, _> = listed.into_iter().flatten().map(|member| (member.id, member.name)).collect();
        if members.is_empty() && after.is_none() {
            return self.objects.group(group).await.map(drop);
        }
        let (last, errand) = (members.keys().next_back().copied(), Errand::Bill { span, group: Some(group.into()) });
        let ask = |(account, name): (AccountId, String)| {
            let errand = errand.clone();
            async move { (account, self.at_ledger(account, &name, errand).await, name) }
        };
        let asking: Vec<_> = members.into_iter().take(PAGE_ACCOUNTS).map(ask).collect();
        let mut statements = stream::iter(asking).buffered(ACCOUNTS_AT_ONCE);
        while page.lines.len() < PAGE_LINES
            && let Some((account, statement, name)) = statements.next().await
        {
            match statement {
                // Its ledger was lost with a stamp. If it was on a closed bill for this time, this is another bill.
                Err(error) if error.kind == ErrorKind::NotFound && closed.contains(&account) => {
                    page.is_closed = false;
                    page.lost.push(name);
                }
                Err(error) if error.kind == ErrorKind::NotFound => {}
                statement => add(page, statement?),
            }
            page.next = (Some(account) != last).then_some(account.0);
        }
        Ok(())
    }

    /// To the admin a name means the last account to have had it before the period ended, so that a bill stays as it is
    /// when the name is used again.
    async fn account_meant(&self, caller: Identity, name: &str, end: Timestamp) -> Result<AccountId> {
        if let Identity::Account(own) = caller {
            return match self.objects.account_by_id(own).await? {
                Some(account) if account.name == name => Ok(own),
                _ => Err(ErrorKind::Denied.because("an account's key reads only its own usage and bill")),
            };
        }
        let living = match Box::pin(self.at_primary(name, relay::Errand::Get, None)).await {
            Ok(account) if account.created < end => return Ok(account.id),
            Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
            found => found.map(|account| account.id),
        };
        let question = Question::Deleted { name: name.into(), before: end };
        let deleted = self.ask_all_stamps::<Option<AccountId>>(&question).await?.into_iter().flatten();
        deleted.max_by_key(|account| (account.0 < end.0, *account)).map_or(living, Ok)
    }
}

fn add(page: &mut BillPage, statement: Statement) {
    page.is_closed &= statement.is_closed;
    page.lines.extend(statement.lines.into_iter().map(Into::into));
}

fn to_container((subject, consumption): (Subject, Consumption)) -> ContainerFigures {
    let (kind, name) = match subject {
        Subject::Container(name) => ("container", name),
        Subject::Table(name) => ("table", name),
        Subject::Queue(name) => ("queue", name),
        Subject::Account | Subject::Numbered(_) => ("account", String::new()),
    };
    ContainerFigures { kind: kind.into(), name, figures: to_figures(consumption) }
}

fn to_figures(Consumption { level, used }: Consumption) -> UsageFigures {
    let count = |item| u64::try_from(used[item]).unwrap_or(u64::MAX);
    UsageFigures {
        stored_bytes: level.bytes,
        objects: level.objects,
        byte_seconds: used[Item::Storage].to_string(),
        object_seconds: used[Item::Objects].to_string(),
        reads: count(Item::Reads),
        writes: count(Item::Writes),
        lists: count(Item::Lists),
        deletes: count(Item::Deletes),
        bytes_in: count(Item::BytesIn),
        bytes_out: count(Item::BytesOut),
    }
}
