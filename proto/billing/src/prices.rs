//! One version of a plan.

use std::collections::BTreeMap;
use std::ops::Range;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use wasctl_proto::{Error, ErrorKind, Result, api};

use crate::Item;

pub(crate) const PRICE_PLACES: u32 = 9;
const HIGHEST_PRICE: u64 = 1_000_000_000;
const MOST_TIERS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tier {
    /// How much an account uses in a month before this price holds: bytes, objects or requests. What is stored counts
    /// as if it were kept for the whole month.
    pub above: u64,
    /// For each [`Item::unit`].
    pub price: Decimal,
}

/// An item with no tiers is free.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prices {
    currency: String,
    /// Each list starts at zero, and rises.
    tiers: BTreeMap<Item, Vec<Tier>>,
}

impl Prices {
    pub fn new(currency: &str, mut tiers: BTreeMap<Item, Vec<Tier>>) -> Result<Self> {
        if currency.len() != 3 || !currency.bytes().all(|letter| letter.is_ascii_alphabetic()) {
            return Err(ErrorKind::Invalid
                .because(format_args!("{currency:?} is no currency; write three letters, such as EUR or USD")));
        }
        for (item, tiers) in &mut tiers {
            tiers.iter_mut().for_each(|tier| tier.price = tier.price.normalize());
            check(tiers).map_err(|error| error.context(format_args!("the price of {}", item.name())))?;
        }
        tiers.retain(|_, tiers| tiers.iter().any(|tier| !tier.price.is_zero()));
        Ok(Self { currency: currency.to_ascii_uppercase(), tiers })
    }

    pub fn currency(&self) -> &str {
        &self.currency
    }

    pub fn tiers(&self, item: Item) -> &[Tier] {
        self.tiers.get(&item).map_or(&[Tier { above: 0, price: Decimal::ZERO }], Vec::as_slice)
    }

    /// How much of `used` falls into each tier that it reaches, with the tier's price. It counts from the start of the
    /// month, in units of which `scale` make one byte, object or request.
    pub(crate) fn split(&self, item: Item, used: Range<u128>, scale: u128) -> Vec<(u128, Decimal)> {
        let tiers = self.tiers(item);
        let start = |tier: &Tier| u128::from(tier.above).saturating_mul(scale);
        let ends = tiers.iter().skip(1).map(start).chain([u128::MAX]);
        let share =
            |(tier, end): (&Tier, u128)| (used.end.min(end).saturating_sub(used.start.max(start(tier))), tier.price);
        tiers.iter().zip(ends).map(share).filter(|(share, _)| *share > 0).collect()
    }
}

fn check(tiers: &[Tier]) -> Result<()> {
    let fault = if tiers.len() > MOST_TIERS {
        format!("it can have at most {MOST_TIERS} tiers")
    } else if tiers.first().is_some_and(|first| first.above > 0) {
        "its first tier has to start at 0".into()
    } else if !tiers.is_sorted_by(|lower, higher| lower.above < higher.above) {
        "each tier has to start above the one before".into()
    } else if tiers.iter().any(|tier| tier.price.is_sign_negative() || tier.price > HIGHEST_PRICE.into()) {
        format!("it has to be between 0 and {HIGHEST_PRICE}")
    } else if tiers.iter().any(|tier| tier.price.scale() > PRICE_PLACES) {
        format!("it can have at most {PRICE_PLACES} decimal places")
    } else {
        return Ok(());
    };
    Err(ErrorKind::Invalid.because(fault))
}

/// Refuses what it would have to round.
pub(crate) fn decimal(text: &str) -> Result<Decimal> {
    Decimal::from_str_exact(text)
        .map_err(|_| ErrorKind::Invalid.because(format_args!("{text:?} is no decimal number, such as 0.023")))
}

impl TryFrom<&api::Prices> for Prices {
    type Error = Error;

    fn try_from(prices: &api::Prices) -> Result<Self> {
        let mut tiers = BTreeMap::<_, Vec<_>>::new();
        for tier in &prices.tiers {
            let item = api::BillItem::try_from(tier.item).map_err(|_| {
                ErrorKind::Unsupported.because("a price is for an item that this version does not know")
            })?;
            tiers.entry(item.into()).or_default().push(Tier { above: tier.above, price: decimal(&tier.price)? });
        }
        Self::new(&prices.currency, tiers)
    }
}

impl From<&Prices> for api::Prices {
    fn from(prices: &Prices) -> Self {
        let tiers = prices.tiers.iter().flat_map(|(&item, tiers)| {
            let item = api::BillItem::from(item).into();
            tiers.iter().map(move |tier| api::Tier { item, above: tier.above, price: tier.price.to_string() })
        });
        Self { currency: prices.currency.clone(), tiers: tiers.collect() }
    }
}
