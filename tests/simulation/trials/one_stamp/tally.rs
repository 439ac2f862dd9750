//! How often each workload, operation, fault and pressure point came about.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use wasctl_host::Point;
use wasctl_host::sim::{World, mishaps};

use super::faults::Fault;
use super::operator::Operation;
use super::users::Workload;

/// As text, a count and a name on each line.
pub(crate) struct Tally(BTreeMap<String, u64>);

pub(super) fn points() -> impl Iterator<Item = Point> {
    [wasctl_consensus::points::ALL, wasctl_stream::points::ALL, wasctl_partition::points::ALL].concat().into_iter()
}

pub(crate) fn label(kind: &str, what: impl fmt::Debug) -> String {
    format!("{kind} {}", format!("{what:?}").trim_matches('"'))
}

impl Default for Tally {
    /// Everything that a long run has to reach, at zero.
    fn default() -> Self {
        let mut labels = vec![label("path", "session lost")];
        labels.extend(["node joined", "node removed", "disk replaced"].map(|what| label("operation", what)));
        labels.extend(Workload::ALL.iter().map(|workload| label("workload", workload)));
        labels.extend(Operation::ALL.iter().map(|operation| label("operation", operation)));
        labels.extend(Fault::ALL.iter().map(|fault| label("fault", fault)));
        Self::of(labels)
    }
}

impl Tally {
    pub(crate) fn of(labels: Vec<String>) -> Self {
        Self(labels.into_iter().map(|label| (label, 0)).collect())
    }

    pub(crate) fn add(&mut self, label: String, count: u64) {
        *self.0.entry(label).or_default() += count;
    }

    pub(super) fn add_points(&mut self, world: &World) {
        for &mishap in mishaps::ALL {
            self.add(label("mishap", mishap.name), world.reached(mishap).reached);
        }
        for point in points() {
            let state = world.reached(point);
            self.add(label("path", point.name), state.reached);
            if point.waits {
                self.add(label("fired", point.name), state.fired);
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(label, count)| self.add(label, count));
    }

    pub(crate) fn never_reached(&self) -> Vec<&str> {
        self.0.iter().filter(|(_, count)| **count == 0).map(|(label, _)| label.as_str()).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(label, count)| writeln!(f, "{count:>10} {label}"))
    }
}

impl FromStr for Tally {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let entry = |line: &str| {
            let (count, label) = line.trim_start().split_once(' ')?;
            Some((label.to_owned(), count.parse().ok()?))
        };
        text.lines()
            .map(|line| entry(line).ok_or_else(|| format!("{line:?} is no count")))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}
