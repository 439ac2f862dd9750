//! A bill's lines, and their totals.

use std::collections::BTreeMap;

use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};
use wasctl_proto::{Error, ErrorKind, Result, Timestamp, api};

use crate::prices::decimal;
use crate::{Item, Span};

pub(crate) const AMOUNT_PLACES: u32 = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bill {
    pub from: Timestamp,
    pub to: Timestamp,
    /// Whether the period is over, and every stamp has agreed that the bill will never change.
    pub is_closed: bool,
    /// The accounts that it lacks, though they were on a closed bill for this time: their stamp was lost.
    pub lost: Vec<String>,
    pub lines: Vec<Line>,
    /// One for each currency.
    pub totals: Vec<Total>,
}

/// What one account used of one item, within one month, under one payer and at one price.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub account: String,
    /// That which pays, unless the account does.
    pub group: Option<String>,
    pub from: Timestamp,
    pub to: Timestamp,
    pub item: Item,
    /// Exactly: byte-seconds, object-seconds, requests or bytes.
    pub used: u128,
    /// The same in [`Item::unit`], to nine places. It is only for show.
    pub quantity: Decimal,
    /// None while the account had no plan.
    pub charge: Option<Charge>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    pub plan: String,
    pub currency: String,
    pub price: Decimal,
    /// To six places.
    pub amount: Decimal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Total {
    pub currency: String,
    /// The sum of the lines.
    pub amount: Decimal,
    /// The same in the currency's smallest coin, with a half rounded up.
    pub due: Decimal,
}

impl Bill {
    pub fn new(span: Span, is_closed: bool, lines: Vec<Line>) -> Result<Self> {
        let mut sums = BTreeMap::<&str, i128>::new();
        for Charge { currency, amount, .. } in lines.iter().filter_map(|line| line.charge.as_ref()) {
            let (sum, mut amount) = (sums.entry(currency).or_default(), *amount);
            amount.rescale(AMOUNT_PLACES);
            *sum = sum.checked_add(amount.mantissa()).ok_or_else(too_large)?;
        }
        let totals = sums.into_iter().map(|(currency, sum)| Total::new(currency, sum)).collect::<Result<_>>()?;
        Ok(Self { from: span.start, to: span.end, is_closed, lost: Vec::new(), lines, totals })
    }
}

impl Total {
    fn new(currency: &str, sum: i128) -> Result<Self> {
        let amount = Decimal::try_from_i128_with_scale(sum, AMOUNT_PLACES).map_err(|_| too_large())?;
        let mut due = amount.round_dp_with_strategy(places(currency), RoundingStrategy::MidpointAwayFromZero);
        due.rescale(places(currency));
        Ok(Self { currency: currency.into(), amount, due })
    }
}

/// How many decimal places a sum of money has.
fn places(currency: &str) -> u32 {
    match currency {
        "BIF" | "CLP" | "DJF" | "GNF" | "ISK" | "JPY" | "KMF" | "KRW" | "PYG" | "RWF" | "UGX" | "VND" | "VUV"
        | "XAF" | "XOF" | "XPF" => 0,
        "BHD" | "IQD" | "JOD" | "KWD" | "LYD" | "OMR" | "TND" => 3,
        _ => 2,
    }
}

pub(crate) fn too_large() -> Error {
    ErrorKind::TooLarge.because("an amount is too large to be worked out exactly; check the plan's prices")
}

pub(crate) fn whole(text: &str) -> Result<u128> {
    text.parse().map_err(|_| ErrorKind::Invalid.because(format_args!("{text:?} is no whole number")))
}

impl From<Line> for api::BillLine {
    fn from(line: Line) -> Self {
        Self {
            account: line.account,
            group: line.group,
            from: line.from.0,
            to: line.to.0,
            item: api::BillItem::from(line.item).into(),
            used: line.used.to_string(),
            quantity: line.quantity.to_string(),
            charge: line.charge.map(|Charge { plan, currency, price, amount }| api::Charge {
                plan,
                currency,
                price: price.to_string(),
                amount: amount.to_string(),
            }),
        }
    }
}

impl TryFrom<api::BillLine> for Line {
    type Error = Error;

    fn try_from(line: api::BillLine) -> Result<Self> {
        let charge = |api::Charge { plan, currency, price, amount }| -> Result<_> {
            Ok(Charge { plan, currency, price: decimal(&price)?, amount: decimal(&amount)? })
        };
        Ok(Self {
            item: line.item().into(),
            used: whole(&line.used)?,
            quantity: decimal(&line.quantity)?,
            account: line.account,
            group: line.group,
            from: Timestamp(line.from),
            to: Timestamp(line.to),
            charge: line.charge.map(charge).transpose()?,
        })
    }
}
