//! Asks any stamp for usage and bills: as the admin for those of anyone, or as an account for its own.

use bytes::Bytes;
use wasctl_proto::api::{self, GetBill, GetUsage, get_bill};
use wasctl_proto::front::Client;
use wasctl_proto::{Error, Result, Timestamp};

use crate::bill::whole;
use crate::{Bill, HOUR, Period, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payer<'a> {
    /// All that it used, whoever pays for that.
    Account(&'a str),
    /// What each account used while the group paid for it.
    Group(&'a str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Usage {
    pub account: String,
    pub from: Timestamp,
    pub to: Timestamp,
    pub figures: Figures,
    pub containers: Vec<ContainerUsage>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerUsage {
    /// `container`, `table` or `queue`, or `account` for the requests that were for none of them.
    pub kind: String,
    pub name: String,
    pub figures: Figures,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// As at the end of the period, or as now. So are the objects.
    pub stored_bytes: u64,
    pub objects: u64,
    /// Rounded down, as are the object-hours. A bill goes by the second.
    pub byte_hours: u128,
    pub object_hours: u128,
    pub requests: u64,
    pub reads: u64,
    pub writes: u64,
    pub lists: u64,
    pub deletes: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
}

pub async fn usage(client: &Client, account: &str, period: Period, by_container: bool) -> Result<Usage> {
    let ask = |period, containers_from| client.call(GetUsage { account: account.into(), period, containers_from });
    let mut page = ask(period.into(), by_container.then(Bytes::new)).await?;
    let (span, figures, mut containers) = (span_of(page.period), page.figures.clone().try_into()?, Vec::new());
    loop {
        for api::ContainerFigures { kind, name, figures } in page.containers {
            containers.push(ContainerUsage { kind, name, figures: figures.try_into()? });
        }
        if page.next.is_none() {
            containers.sort_by(|one, other| (&one.kind, &one.name).cmp(&(&other.kind, &other.name)));
            return Ok(Usage { account: account.into(), from: span.start, to: span.end, figures, containers });
        }
        page = ask(page.period, page.next).await?;
    }
}

pub async fn bill(client: &Client, payer: Payer<'_>, period: Period) -> Result<Bill> {
    let payer = match payer {
        Payer::Account(name) => get_bill::Payer::Account(name.into()),
        Payer::Group(name) => get_bill::Payer::Group(name.into()),
    };
    let mut call = GetBill { payer: Some(payer), period: period.into(), from_account: None };
    let (mut lines, mut lost, mut is_closed) = (Vec::new(), Vec::new(), true);
    loop {
        let page = client.call(call.clone()).await?;
        is_closed &= page.is_closed;
        lost.extend(page.lost);
        for line in page.lines {
            lines.push(line.try_into()?);
        }
        if page.next.is_none() {
            return Ok(Bill { lost, ..Bill::new(span_of(page.period), is_closed, lines)? });
        }
        (call.period, call.from_account) = (page.period, page.next);
    }
}

fn span_of(period: api::Period) -> Span {
    Timestamp(period.from())..Timestamp(period.to())
}

impl TryFrom<api::UsageFigures> for Figures {
    type Error = Error;

    fn try_from(figures: api::UsageFigures) -> Result<Self> {
        let api::UsageFigures { stored_bytes, objects, reads, writes, lists, deletes, bytes_in, bytes_out, .. } =
            figures;
        let hours = |seconds: &str| whole(seconds).map(|seconds| seconds / u128::from(HOUR.as_secs()));
        Ok(Self {
            stored_bytes,
            objects,
            byte_hours: hours(&figures.byte_seconds)?,
            object_hours: hours(&figures.object_seconds)?,
            requests: [reads, writes, lists, deletes].into_iter().fold(0, u64::saturating_add),
            reads,
            writes,
            lists,
            deletes,
            bytes_in,
            bytes_out,
        })
    }
}
