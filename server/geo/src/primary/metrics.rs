//! How the accounts that this node ships are doing. It is by secondary stamp, since accounts have no bound.

use std::collections::BTreeMap;
use std::time::Duration;

use wasctl_host::metrics::{Metric, Readings};

use crate::{Geo, Phase};

const LAG: Metric =
    Metric("wasctl_shipping_lag_seconds", "How far a secondary is behind, for the account that is worst.");
const ACCOUNTS: Metric =
    Metric("wasctl_shipping_accounts", "Accounts that this node ships: waiting, seeding or shipping.");

impl Geo {
    pub(crate) fn read_gauges(&self, readings: &mut Readings) {
        let (now, mut lags) = (self.0.host.wall_time(), BTreeMap::<String, Duration>::new());
        for ((_, stamp), gauge) in &*self.0.gauges.lock() {
            let Some(gauge) = gauge.upgrade() else { continue };
            let shipment = &gauge.reading.borrow().shipment;
            for (phase, name) in
                [(Phase::Waiting, "waiting"), (Phase::Seeding, "seeding"), (Phase::Shipping, "shipping")]
            {
                readings.flag(ACCOUNTS, &[("to", stamp), ("phase", name)], shipment.phase == phase);
            }
            if let Some(as_of) = shipment.as_of {
                let worst = lags.entry(stamp.clone()).or_default();
                *worst = now.since(as_of).max(*worst);
            }
        }
        lags.iter().for_each(|(stamp, lag)| readings.gauge(LAG, &[("to", stamp)], lag.as_secs_f64()));
    }
}
