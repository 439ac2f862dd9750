//! What a container keeps of its blobs: the flags of `container set`, and the fields of `container show`.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, SpanRound, Unit};
use wasctl_proto::api::{ContainerRules, GetRules, RetentionPeriod, SetRules, Versioning};
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Result};

use crate::input::{self, Consent, InAccount};
use crate::output::Record;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Switch {
    #[value(alias = "enabled")]
    On,
    #[value(alias = "suspended")]
    Off,
}

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Keeping {
    /// Keep what is overwritten or deleted. Turning it off suspends it: the versions so far stay
    #[arg(long)]
    versioning: Option<Switch>,
    /// Protect each blob and version for this long after it was written, or "none"
    #[arg(long, value_name = "TIME", value_parser = retention)]
    retention: Option<Duration>,
    /// Lock the retention for ever, after which it can only be extended
    #[arg(long)]
    lock: bool,
    /// Protect every blob and version until this is turned off
    #[arg(long)]
    legal_hold: Option<Switch>,
}

fn retention(text: &str) -> Result<Duration, &'static str> {
    match text {
        "none" | "off" => Ok(Duration::ZERO),
        _ => Some(input::duration(text)?).filter(|time| time.as_secs() > 0).ok_or("give at least 1s, or none"),
    }
}

fn length(period: RetentionPeriod) -> Duration {
    Duration::from_millis(period.millis)
}

/// As it would be typed.
fn in_days(period: RetentionPeriod) -> String {
    let days = SpanRound::new().largest(Unit::Day).relative(SpanRelativeTo::days_are_24_hours());
    let span = Span::try_from(length(period)).and_then(|span| span.round(days));
    span.map_or_else(|_| format!("{}s", period.millis / 1000), |span| format!("{span:#}"))
}

fn versioning(rules: &ContainerRules) -> &'static str {
    match rules.versioning() {
        Versioning::Off => "off",
        Versioning::Enabled => "on",
        Versioning::Suspended => "suspended",
    }
}

impl Keeping {
    pub(super) fn is_given(self) -> bool {
        self.versioning.is_some() || self.retention.is_some() || self.lock || self.legal_hold.is_some()
    }

    /// Says what now holds.
    pub(super) async fn apply(self, client: &Client, container: &InAccount, consent: Consent) -> Result<Vec<String>> {
        let old = client.call(GetRules { container: container.name.clone() }).await?.retention;
        let millis = self.retention.map(input::millis).or(old.filter(|_| self.lock).map(|old| old.millis));
        if self.lock && millis.unwrap_or(0) == 0 {
            return Err(ErrorKind::Invalid.because("there is no retention to lock; give one with --retention"));
        }
        let locked = old.filter(|old| old.locked);
        let retention = millis.map(|millis| RetentionPeriod { millis, locked: self.lock || locked.is_some() });
        if let Some(new) = retention.filter(|new| new.locked && locked.is_none_or(|old| old.millis < new.millis)) {
            consent.ask(&format!(
                "lock a retention of {} on container {container}. For that long after a blob is written, nobody can \
                 delete it, the container or the account, and this cannot be undone",
                in_days(new)
            ))?;
        }
        let wanted =
            self.versioning.map(|switch| if switch == Switch::On { Versioning::Enabled } else { Versioning::Off });
        let (versioning, legal_hold) = (wanted.map(Into::into), self.legal_hold.map(|switch| switch == Switch::On));
        let rules =
            client.call(SetRules { container: container.name.clone(), versioning, retention, legal_hold }).await?;
        let of_retention = rules.retention.map_or("no retention".into(), |period| {
            format!("{} retention of {}", if period.locked { "a locked" } else { "an unlocked" }, in_days(period))
        });
        let said = [
            wanted.map(|_| format!("Versioning is {} in container {container}.", self::versioning(&rules))),
            retention.map(|_| format!("Container {container} has {of_retention}.")),
            legal_hold.map(|is_held| {
                format!("Container {container} is under {} legal hold.", if is_held { "a" } else { "no" })
            }),
        ];
        Ok(said.into_iter().flatten().collect())
    }
}

pub(super) fn describe(rules: &ContainerRules, record: Record) -> Record {
    let record = record
        .with("versioning", versioning(rules))
        .with("retention_seconds", rules.retention.map(length))
        .with("retention_locked", rules.retention.is_some_and(|period| period.locked))
        .with("legal_hold", rules.legal_hold)
        .with("object_lock", rules.object_lock);
    match rules.default_retention {
        Some(period) => {
            record.with("default_retention_seconds", length(period)).with("default_retention_locked", period.locked)
        }
        None => record,
    }
}
