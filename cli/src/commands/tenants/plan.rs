//! `plan`: prices, and how their tiers are typed and shown.

use std::collections::BTreeMap;

use wasctl_billing::{Decimal, Item, Prices, Tier};
use wasctl_proto::api::change_plan::Change;
use wasctl_proto::api::{ChangePlan, ListPlans, PlanInfo, PlanPrices};
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Result, Timestamp};

use crate::input::{self, IfNotExists};
use crate::output::{Output, Record, Value};
use crate::session::Session;

const CREATE_HELP: &str = "\
A price is a decimal number, then FROM:PRICE for each further tier. Tiers go by what an account uses in a
calendar month, and each prices only what falls into it. What has no price is free.

Examples:
  wasctl plan create basic --currency EUR --storage 0.02 --bytes-out 0.05
  wasctl plan create bulk --currency USD --storage 0,5GiB:0.023,50TiB:0.021 --writes 0.005,1000000:0.004
  wasctl account set home --plan basic";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a plan: a currency, and prices in tiers
    #[command(after_help = CREATE_HELP)]
    Create {
        /// A name for the plan
        #[arg(value_parser = input::name)]
        name: String,
        /// Three letters, such as EUR
        #[arg(long)]
        currency: String,
        #[command(flatten)]
        rates: Rates,
        #[command(flatten)]
        if_not_exists: IfNotExists,
    },
    /// List the plans, with their present prices
    #[command(after_help = "Example:\n  wasctl plan list")]
    List,
    /// Show a plan, with its earlier prices
    #[command(after_help = "Example:\n  wasctl plan show basic")]
    Show {
        /// The plan, by its name in `wasctl plan list`
        name: String,
    },
    /// Change prices from now on, for every account that has the plan. Those that are not named stay
    #[command(after_help = "Example:\n  wasctl plan set basic --storage 0.018 --reads 0")]
    #[command(mut_group("Rates", |rates| rates.required(true)))]
    Set {
        /// The plan, by its name in `wasctl plan list`
        name: String,
        /// Three letters, such as EUR. No price is converted
        #[arg(long, group = "Rates")]
        currency: Option<String>,
        #[command(flatten)]
        rates: Rates,
    },
    /// Delete a plan that no account has. Bills for the past keep its prices
    #[command(after_help = "Example:\n  wasctl plan delete basic")]
    Delete {
        /// The plan, by its name in `wasctl plan list`
        name: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Rates {
    /// For a GiB that is stored for a month
    #[arg(long, value_name = "PRICE", value_parser = by_size, allow_negative_numbers = true)]
    storage: Option<Tiers>,
    /// For a million objects that are stored for a month
    #[arg(long, value_name = "PRICE", value_parser = by_count, allow_negative_numbers = true)]
    objects: Option<Tiers>,
    /// For a thousand requests that read
    #[arg(long, value_name = "PRICE", value_parser = by_count, allow_negative_numbers = true)]
    reads: Option<Tiers>,
    /// For a thousand requests that write
    #[arg(long, value_name = "PRICE", value_parser = by_count, allow_negative_numbers = true)]
    writes: Option<Tiers>,
    /// For a thousand requests that list
    #[arg(long, value_name = "PRICE", value_parser = by_count, allow_negative_numbers = true)]
    lists: Option<Tiers>,
    /// For a thousand requests that delete
    #[arg(long, value_name = "PRICE", value_parser = by_count, allow_negative_numbers = true)]
    deletes: Option<Tiers>,
    /// For a GiB that clients send
    #[arg(long, value_name = "PRICE", value_parser = by_size, allow_negative_numbers = true)]
    bytes_in: Option<Tiers>,
    /// For a GiB that clients fetch
    #[arg(long, value_name = "PRICE", value_parser = by_size, allow_negative_numbers = true)]
    bytes_out: Option<Tiers>,
}

#[derive(Clone, Debug, PartialEq)]
struct Tiers(Vec<Tier>);

fn by_size(text: &str) -> Result<Tiers, &'static str> {
    tiers(text, input::size).ok_or("write a price such as 0.02, or tiers such as 0.02,1TiB:0.015")
}

fn by_count(text: &str) -> Result<Tiers, &'static str> {
    tiers(text, str::parse).ok_or("write a price such as 0.005, or tiers such as 0.005,1000000:0.004")
}

/// Only the first may lack its start, so that a decimal comma is refused.
fn tiers<E>(text: &str, amount: fn(&str) -> Result<u64, E>) -> Option<Tiers> {
    let tier = |(index, text): (usize, &str)| {
        let (above, price) = text.split_once(':').or((index == 0).then_some(("0", text)))?;
        Some(Tier { above: amount(above.trim()).ok()?, price: Decimal::from_str_exact(price.trim()).ok()? })
    };
    text.split(',').enumerate().map(tier).collect::<Option<_>>().map(Tiers)
}

/// As it would be typed.
fn spelt(item: Item, tiers: &[Tier]) -> String {
    let units = [("PiB", 50), ("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)];
    let binary = units.map(|(unit, bits)| (unit, 1_u64 << bits));
    let decimal = [("PB", 15), ("TB", 12), ("GB", 9), ("MB", 6)].map(|(unit, zeros)| (unit, 10_u64.pow(zeros)));
    let spell = |&Tier { above, price }: &Tier| {
        let fitting = binary.iter().chain(&decimal).filter(|(_, size)| item.is_bytes() && above % size == 0);
        match fitting.max_by_key(|(_, size)| size) {
            _ if above == 0 => price.to_string(),
            Some((unit, size)) => format!("{}{unit}:{price}", above / size),
            None => format!("{above}:{price}"),
        }
    };
    tiers.iter().map(spell).collect::<Vec<_>>().join(",")
}

impl Rates {
    fn over(self, currency: &str, old: Option<&Prices>) -> Result<Prices> {
        let Self { storage, objects, reads, writes, lists, deletes, bytes_in, bytes_out } = self;
        let given = Item::ALL.into_iter().zip([storage, objects, reads, writes, lists, deletes, bytes_in, bytes_out]);
        let chosen = |(item, given): (Item, Option<Tiers>)| {
            Some((item, given.map(|given| given.0).or_else(|| Some(old?.tiers(item).into()))?))
        };
        Prices::new(currency, given.filter_map(chosen).collect::<BTreeMap<_, _>>())
    }
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let client = session.family()?.accounts()?;
        let change = |name: &str, change| {
            client.call(ChangePlan { nonce: rand::random(), name: name.into(), change: Some(change) })
        };
        match self {
            Self::Create { name, currency, rates, if_not_exists } => {
                let prices = rates.over(&currency, None)?;
                let is_new = if_not_exists.created(change(&name, Change::Create((&prices).into())).await)?;
                Ok(Output::created(&format!("Plan {name}"), is_new, ".", described(&find(&client, &name).await?)?))
            }
            Self::List => {
                let plans = client.call(ListPlans { name: None }).await?.plans;
                plans.iter().map(described).collect::<Result<Vec<_>>>().map(Output::list)
            }
            Self::Show { name } => {
                let plan = find(&client, &name).await?;
                let earlier = plan.versions.iter().rev().skip(1).map(|version| with_prices(Record::new(), version));
                Ok(Output::one(described(&plan)?.with("earlier", earlier.collect::<Result<Value>>()?)))
            }
            Self::Set { name, currency, rates } => {
                let old = present(&find(&client, &name).await?)?;
                let new = rates.over(currency.as_deref().unwrap_or(old.currency()), Some(&old))?;
                if new != old {
                    change(&name, Change::Set((&new).into())).await?;
                }
                described(&find(&client, &name).await?).map(Output::one)
            }
            Self::Delete { name } => {
                let plan = described(&find(&client, &name).await?)?;
                change(&name, Change::Delete(true)).await?;
                Ok(Output::said(format!("Plan {name} is deleted."), plan))
            }
        }
    }
}

async fn find(client: &Client, name: &str) -> Result<PlanInfo> {
    Ok(client.call(ListPlans { name: Some(name.into()) }).await?.plans.pop().unwrap_or_default())
}

fn latest(plan: &PlanInfo) -> Result<&PlanPrices> {
    plan.versions.last().ok_or_else(|| ErrorKind::Io.because("the stamp gave a plan with no prices"))
}

fn present(plan: &PlanInfo) -> Result<Prices> {
    Prices::try_from(&latest(plan)?.prices.clone().unwrap_or_default())
}

fn described(plan: &PlanInfo) -> Result<Record> {
    with_prices(Record::new().with("name", &plan.name), latest(plan)?)
}

/// A time in which the plan was deleted has none.
fn with_prices(record: Record, version: &PlanPrices) -> Result<Record> {
    let prices = version.prices.as_ref().map(Prices::try_from).transpose()?;
    let record = record.with("since", Timestamp(version.since)).with("currency", prices.as_ref().map(Prices::currency));
    let price = |item| prices.as_ref().map(|prices| spelt(item, prices.tiers(item)));
    Ok(Item::ALL.into_iter().fold(record, |record, item| record.with(item.name(), price(item))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiers_are_shown_as_they_are_typed() {
        for text in ["0.02", "0,5GiB:0.023,1536GiB:0.022,50TB:0.021", "1,1000:2"] {
            assert_eq!(spelt(Item::Storage, &by_size(text).unwrap().0), text);
        }
        assert_eq!(spelt(Item::Reads, &by_count("0: 0.5, 1048576 :0.4").unwrap().0), "0.5,1048576:0.4");
        assert!(["", "0,02", "1e3", "free", "0.1,1GiB:0.2", "0.1,5:"].map(by_count).iter().all(Result::is_err));
    }
}
