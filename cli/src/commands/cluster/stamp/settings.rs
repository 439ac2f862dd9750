//! A stamp's settings: the flags of `stamp set`, and the fields of `stamp show`.

use std::time::Duration;

use clap::builder::BoolishValueParser;
use wasctl_proto::Result;
use wasctl_proto::api::{ListStamps, SetSettings, SetStampLimit, StampSettings};

use crate::input;
use crate::output::{Output, Record, Size};
use crate::session::Stamp;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub(crate) struct Settings {
    /// How long a disk may be away before its copies are rebuilt elsewhere
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    repair_delay: Option<Duration>,
    /// How long after its seal an extent may be erasure-coded
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    cold_after: Option<Duration>,
    /// How often each copy is read back and checked
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    scrub_period: Option<Duration>,
    /// Whether partitions are split, merged and moved without being asked
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    balance: Option<bool>,
    /// How often the balancer looks at the load
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    balance_period: Option<Duration>,
    /// Split a partition that gets more requests a second than this
    #[arg(long, value_name = "N")]
    split_requests: Option<u64>,
    /// Merge neighbours that together get fewer requests a second than this
    #[arg(long, value_name = "N")]
    merge_requests: Option<u64>,
    /// Split a partition that has more bytes of rows than this
    #[arg(long, value_name = "SIZE", value_parser = input::size)]
    split_size: Option<u64>,
    /// How many calls a machine runs at once, for each core, for accounts that crowd others out, or off to hold none back
    #[arg(long, value_name = "N|off", value_parser = |text: &str| if text == "off" { Ok(0) } else { text.parse::<u32>() })]
    throttle: Option<u32>,
    /// Move accounts to other stamps of the region while it is fuller than this (100: never)
    #[arg(long, value_name = "PERCENT", value_parser = |text: &str| text.trim_end_matches('%').parse::<u32>())]
    migrate_above: Option<u32>,
}

impl Settings {
    pub(super) async fn apply(self, stamp: &Stamp) -> Result<Output> {
        let admin = stamp.admin()?;
        if let Some(migrate_above_percent) = self.migrate_above {
            admin.call(SetStampLimit { name: stamp.name.clone(), migrate_above_percent }).await?;
        }
        shown(Record::new(), stamp, &admin.call(SetSettings { settings: self.into() }).await?).await
    }
}

impl From<Settings> for StampSettings {
    fn from(settings: Settings) -> Self {
        let millis = |time: Option<Duration>| time.map(input::millis);
        Self {
            repair_delay_millis: millis(settings.repair_delay),
            cold_after_millis: millis(settings.cold_after),
            scrub_period_millis: millis(settings.scrub_period),
            balance: settings.balance,
            balance_period_millis: millis(settings.balance_period),
            split_requests: settings.split_requests,
            merge_requests: settings.merge_requests,
            split_bytes: settings.split_size,
            throttle: settings.throttle,
        }
    }
}

/// Adds the settings to the record.
pub(super) async fn shown(record: Record, stamp: &Stamp, settings: &StampSettings) -> Result<Output> {
    let joined = stamp.admin()?.call(ListStamps {}).await?.stamps.into_iter().find(|info| info.name == stamp.name);
    let record = record
        .with("repair_delay_seconds", settings.repair_delay_millis.map(Duration::from_millis))
        .with("cold_after_seconds", settings.cold_after_millis.map(Duration::from_millis))
        .with("scrub_period_seconds", settings.scrub_period_millis.map(Duration::from_millis))
        .with("balance", settings.balance)
        .with("balance_period_seconds", settings.balance_period_millis.map(Duration::from_millis))
        .with("split_requests", settings.split_requests)
        .with("merge_requests", settings.merge_requests)
        .with("split_size_bytes", settings.split_bytes.map(Size))
        .with("throttle", settings.throttle)
        .with("migrate_above_percent", joined.map(|info| info.migrate_above_percent));
    Ok(Output::one(record))
}
