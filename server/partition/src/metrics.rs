//! What a partition server says of itself. It is by table, since partitions come and go without bound.

use wasctl_host::Host;
use wasctl_host::metrics::{Latency, Metric, Readings};

use crate::{PartitionStats, Table};

const REQUESTS: Metric =
    Metric("wasctl_partition_request_duration_seconds", "The time that a partition takes to answer, with its commit.");
const LOADS: Metric = Metric("wasctl_partition_load_duration_seconds", "The time to load a partition.");
const SERVED: Metric = Metric("wasctl_partition_served", "Partitions that this node serves.");
const LIVE: Metric = Metric("wasctl_partition_live_bytes", "The rows and blobs of this node's partitions.");
const MEMORY: Metric = Metric("wasctl_partition_memory_bytes", "The memory tables of this node's partitions.");
const LOG: Metric = Metric("wasctl_partition_log_bytes", "The commit log that loading them again would replay.");
const CHECKPOINTS: Metric = Metric("wasctl_partition_checkpoints", "The checkpoints of this node's partitions.");

pub(crate) struct Times {
    pub(crate) requests: Latency,
    pub(crate) loads: Latency,
}

impl Times {
    pub(crate) fn new(host: &Host, table: Table) -> Self {
        let latency = |metric| host.metrics().latency(metric, &[("table", &table.to_string())]);
        Self { requests: latency(REQUESTS), loads: latency(LOADS) }
    }
}

/// Every one of `tables` gets its series, also with no partition here.
pub(crate) fn read(
    readings: &mut Readings,
    tables: impl Iterator<Item = Table>,
    served: impl Iterator<Item = (Table, PartitionStats)>,
) {
    let none = tables.map(|table| (table, 0, PartitionStats::default()));
    for (table, count, stats) in none.chain(served.map(|(table, stats)| (table, 1, stats))) {
        let table = table.to_string();
        for (metric, value) in [
            (SERVED, count),
            (LIVE, stats.live_bytes),
            (MEMORY, stats.memory_bytes),
            (LOG, stats.log_bytes),
            (CHECKPOINTS, stats.checkpoints),
        ] {
            readings.gauge(metric, &[("table", &table)], value as f64);
        }
    }
}
