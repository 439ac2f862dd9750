//! What the ledger says about a period.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_billing::{Contract, Line, PriceHistory, Quantities, Span, stretches};
use wasctl_partition::RowRange;
use wasctl_proto::{ErrorKind, Result, Timestamp, decode};

use super::ledger::{Ledger, Meter, PRESENT, key};
use super::{Closing, Subject};
use crate::encoding::store;
use crate::tally::Level;
use crate::terms::{self, PlanVersion};

/// A period is over this long after its end, which leaves room for clocks that differ.
const SETTLING: Duration = Duration::from_secs(2);
const CLOSED: &str = "uc";
const PAGE_METERS: usize = 250;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consumption {
    /// At the end of the period, or now.
    pub level: Level,
    pub used: Quantities,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct UsagePage {
    pub total: Consumption,
    /// Those with anything to show.
    pub parts: Vec<(Subject, Consumption)>,
    pub next: Option<Bytes>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Statement {
    pub lines: Vec<Line>,
    pub is_closed: bool,
}

impl Ledger<'_> {
    /// Whether the period is over. If so, this takes the ledger's time past its end, so that no later entry or change
    /// of terms falls within it, whatever the clock of the node that makes it.
    async fn pass_end(&mut self, span: &Span) -> Result<bool> {
        let is_over = span.end.plus(SETTLING) <= self.now;
        if is_over && self.present(None).await?.is_none_or(|reading| reading.at < span.end) {
            self.update(None, |_| ()).await?;
        }
        Ok(is_over)
    }

    async fn consumption(&mut self, meter: Meter<'_>, span: &Span) -> Result<Consumption> {
        let (start, end) = (self.reading(meter, span.start).await?, self.reading(meter, span.end).await?);
        Ok(Consumption { level: end.level, used: end.used.since(&start.used) })
    }

    pub(super) async fn usage(&mut self, span: Span, containers_from: Option<Bytes>) -> Result<UsagePage> {
        self.pass_end(&span).await?;
        let mut usage = UsagePage { total: self.consumption(None, &span).await?, parts: Vec::new(), next: None };
        let Some(from) = containers_from else { return Ok(usage) };
        let rows = RowRange::with_prefix(PRESENT).after(&key(PRESENT, None)?).after(&from);
        let page = self.tx.scan(&self.home, rows, PAGE_METERS).await?;
        for (key, _) in &page.rows {
            let subject: Option<Subject> = decode(&key[PRESENT.len()..])?;
            let consumption = self.consumption(subject.as_ref(), &span).await?;
            usage.parts.extend(subject.filter(|_| consumption != Consumption::default()).zip(Some(consumption)));
        }
        usage.next = page.rows.last().filter(|_| page.more).map(|(key, _)| key.clone());
        Ok(usage)
    }

    /// With the closing that has to be witnessed, if the period is over but not closed. `is_witnessed` says that it has
    /// been.
    pub(super) async fn bill(
        &mut self,
        name: &str,
        span: Span,
        group: Option<String>,
        is_witnessed: bool,
    ) -> Result<(Statement, Option<Closing>)> {
        let was_closed = self.get(CLOSED.into()).await?.is_some_and(|until: Timestamp| span.end <= until);
        let (is_closed, is_over) = (was_closed || is_witnessed, self.pass_end(&span).await?);
        if is_closed && !was_closed {
            store(self.tx, &self.home, CLOSED, &span.end)?;
        }
        let (contracts, plans) = self.contracts().await?;
        let mut lines = Vec::new();
        for stretch in stretches(span.start..span.end.min(self.now.next()), &contracts, &plans)? {
            if group.is_none() || stretch.group == group.as_deref() {
                let mut readings = [Quantities::default(); 3];
                for (reading, time) in readings.iter_mut().zip(stretch.times()) {
                    *reading = self.reading(None, time).await?.used;
                }
                lines.extend(stretch.lines(name, &readings)?);
            }
        }
        let closing = (is_over && !is_closed).then(|| Closing::new(self.account, name, span.end, &contracts));
        Ok((Statement { lines, is_closed }, closing))
    }

    /// The last contract of a deleted account goes on, for the requests that were yet to be entered.
    async fn contracts(&mut self) -> Result<(Vec<Contract>, BTreeMap<String, PriceHistory>)> {
        let (mut contracts, mut plans) = (Vec::new(), BTreeMap::new());
        for period in terms::history(self.tx, self.account).await? {
            let Some(terms) = period.terms else { continue };
            if let Some(name) = terms.plan.as_ref().filter(|name| !plans.contains_key(*name)) {
                let unheard = || ErrorKind::Busy.because(format_args!("this stamp has yet to hear of plan {name}"));
                let versions = terms::plan(self.tx, name).await?.ok_or_else(unheard)?.versions.into_iter();
                let read =
                    |version: PlanVersion| Ok((version.since, version.prices.as_deref().map(decode).transpose()?));
                plans.insert(name.clone(), versions.map(read).collect::<Result<_>>()?);
            }
            contracts.push(Contract { since: period.since, group: terms.payer, plan: terms.plan });
        }
        Ok((contracts, plans))
    }
}
