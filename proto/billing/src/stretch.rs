//! Cuts a period wherever the month, the payer, the plan or its prices change, and prices each part.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use wasctl_proto::{ErrorKind, Result, Timestamp};

use crate::bill::{AMOUNT_PLACES, too_large};
use crate::period::month_of;
use crate::prices::PRICE_PLACES;
use crate::{Charge, Item, Line, Prices, Quantities, Span};

const QUANTITY_PLACES: u32 = 9;
const MOST_STRETCHES: usize = 1000;

/// Who pays for an account, and by which plan, until the next one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contract {
    pub since: Timestamp,
    /// None if the account pays for itself.
    pub group: Option<String>,
    pub plan: Option<String>,
}

/// The versions of a plan, oldest first. It has no prices while it is deleted.
pub type PriceHistory = Vec<(Timestamp, Option<Prices>)>;

/// A time in which nothing changes that a bill depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch<'a> {
    pub span: Span,
    /// That which it lies in.
    pub month: Span,
    pub group: Option<&'a str>,
    pub plan: Option<(&'a str, &'a Prices)>,
}

/// They cover `span` from the first contract on. Nothing that happens after its end has a bearing on them.
pub fn stretches<'a>(
    span: Span,
    contracts: &'a [Contract],
    plans: &'a BTreeMap<String, PriceHistory>,
) -> Result<Vec<Stretch<'a>>> {
    let mut stretches = Vec::<Stretch>::new();
    let mut start = contracts.first().map_or(span.end, |first| first.since.max(span.start));
    while start < span.end {
        let (contract, next_contract) = at(contracts, start, |contract| contract.since);
        let plan = contract.and_then(|contract| contract.plan.as_deref());
        let versions = plan.and_then(|plan| plans.get(plan)).map_or(&[][..], Vec::as_slice);
        let (version, next_version) = at(versions, start, |(since, _)| *since);
        let (group, month) = (contract.and_then(|contract| contract.group.as_deref()), month_of(start)?);
        let plan = plan.zip(version.and_then(|(_, prices)| prices.as_ref()));
        let end = [next_contract, next_version].into_iter().flatten().fold(span.end.min(month.end), Ord::min);
        match stretches.last_mut() {
            Some(last) if (&last.month, last.group, last.plan) == (&month, group, plan) => last.span.end = end,
            _ => stretches.push(Stretch { span: start..end, month, group, plan }),
        }
        if stretches.len() > MOST_STRETCHES {
            return Err(ErrorKind::TooLarge.because(format_args!(
                "the month, the payer or the prices change over {MOST_STRETCHES} times in the period; ask for a shorter one"
            )));
        }
        start = end;
    }
    Ok(stretches)
}

/// The entry of a history that holds at `time`, and when the next one begins.
fn at<T>(history: &[T], time: Timestamp, since: impl Fn(&T) -> Timestamp) -> (Option<&T>, Option<Timestamp>) {
    let (begun, later) = history.split_at(history.partition_point(|entry| since(entry) <= time));
    (begun.last(), later.first().map(since))
}

impl Stretch<'_> {
    /// When the meter has to be read for [`Stretch::lines`].
    pub fn times(&self) -> [Timestamp; 3] {
        [self.month.start, self.span.start, self.span.end]
    }

    /// Tiers go by all that the account has used since the month began, whoever paid for that and by whatever plan.
    /// So the bills for the parts of a month add up to that for the whole.
    pub fn lines(&self, account: &str, [month, start, end]: &[Quantities; 3]) -> Result<Vec<Line>> {
        let (before, after, mut lines) = (start.since(month), end.since(month), Vec::new());
        for item in Item::ALL.into_iter().filter(|&item| after[item] > before[item]) {
            let scale = if item.is_held() { self.month.end.since(self.month.start).as_secs().into() } else { 1 };
            let unit = item.unit_size() * scale;
            let line = |used, charge| -> Result<Line> {
                let quantity = rounded(used, 10_u128.pow(QUANTITY_PLACES), unit, QUANTITY_PLACES)?.normalize();
                let (account, group) = (account.into(), self.group.map(Into::into));
                Ok(Line { account, group, from: self.span.start, to: self.span.end, item, used, quantity, charge })
            };
            let Some((plan, prices)) = self.plan else {
                lines.push(line(after[item] - before[item], None)?);
                continue;
            };
            for (used, price) in prices.split(item, before[item]..after[item], scale) {
                let mut whole = price;
                whole.rescale(PRICE_PLACES);
                let divisor = unit * 10_u128.pow(PRICE_PLACES - AMOUNT_PLACES);
                let amount = rounded(used, whole.mantissa().unsigned_abs(), divisor, AMOUNT_PLACES)?;
                let charge = Charge { plan: plan.into(), currency: prices.currency().into(), price, amount };
                lines.push(line(used, Some(charge))?);
            }
        }
        Ok(lines)
    }
}

/// `count * factor / divisor` in the last of so many places, with a half rounded up. It is worked out in integers, since
/// a decimal would round the product.
fn rounded(count: u128, factor: u128, divisor: u128, places: u32) -> Result<Decimal> {
    let exact = || {
        let rest = (count % divisor).checked_mul(factor)?.checked_add(divisor / 2)? / divisor;
        let mantissa = (count / divisor).checked_mul(factor)?.checked_add(rest)?;
        Decimal::try_from_i128_with_scale(mantissa.try_into().ok()?, places).ok()
    };
    exact().ok_or_else(too_large)
}
