//! The leader's watch over limits. It also fetches the changes of the catalogue that the stamp has missed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;
use wasctl_frontend::Reading;
use wasctl_host::metrics::Metric;
use wasctl_host::{Host, Role};
use wasctl_objects::terms::Measure;
use wasctl_proto::{Message, Result, Service};

use crate::{Node, counted};

const PERIOD: Duration = Duration::from_secs(5);
/// For a stamp that has not yet heard from those that it joins.
const FIRST_PERIOD: Duration = Duration::from_millis(500);
const ASK_LIMIT: Duration = Duration::from_secs(1);
/// From this part of a hard level on, a limit has a gauge.
const NEAR: f64 = 0.8;
const MOST_SENTENCES: usize = 20;

const USED: Metric =
    Metric("wasctl_limit_used_ratio", "The part of a hard level that is used, from 0.8 or the warning level on.");
const WARNING: Metric = Metric("wasctl_limit_warning", "1 while a warning level is reached.");

/// It is a cheap handle: clone it freely.
#[derive(Clone, Default)]
pub(crate) struct Alarms {
    /// Those at or near a level. Empty unless this node leads.
    readings: Arc<Mutex<Vec<Reading>>>,
    /// Says that an admin has changed something.
    pub(crate) news: Arc<Notify>,
}

fn ratio(reading: &Reading) -> Option<f64> {
    reading.limit.hard.map(|hard| if hard == 0 { 1.0 } else { reading.used as f64 / hard as f64 })
}

impl Alarms {
    pub(crate) fn start(host: &Host) -> Self {
        let alarms = Self::default();
        host.serve(Service::Alarms, alarms.clone());
        let readings = alarms.readings.clone();
        host.metrics().gauges(move |gauges| {
            for reading in readings.lock().iter() {
                let labels = [("scope", reading.scope()), ("name", &*reading.name), ("limit", reading.measure.name())];
                ratio(reading).into_iter().for_each(|ratio| gauges.gauge(USED, &labels, ratio));
                if let Some(warning) = reading.limit.warning {
                    gauges.flag(WARNING, &labels, reading.used >= warning);
                }
            }
        });
        alarms
    }

    fn publish(&self, mut readings: Vec<Reading>) {
        readings.retain(|reading| reading.reached().is_some() || ratio(reading).is_some_and(|ratio| ratio >= NEAR));
        *self.readings.lock() = readings;
    }
}

/// The level that was last logged as reached, for each limit.
#[derive(Default)]
struct Logged(BTreeMap<(bool, String, Measure), u64>);

impl Logged {
    /// Those that have crossed a level. One that hovers about it has not, until it has been a tenth below.
    fn crossings<'a>(&mut self, readings: &'a [Reading]) -> Vec<&'a Reading> {
        let (before, mut crossings) = (std::mem::take(&mut self.0), Vec::new());
        for reading in readings {
            let (key, limit) = ((reading.is_group, reading.name.clone(), reading.measure), reading.limit);
            let old = before.get(&key).copied();
            let stands =
                |old: &u64| reading.used >= old - old / 10 && [limit.warning, limit.hard].contains(&Some(*old));
            let new = old.filter(stands).max(reading.reached().map(|(level, _)| level));
            crossings.extend((new != old).then_some(reading));
            self.0.extend(new.map(|level| (key, level)));
        }
        crossings
    }
}

#[async_trait]
impl Role for Alarms {
    async fn answer(&self, _: Message) -> Result<Message> {
        let readings = self.readings.lock();
        let mut reached = readings.iter().filter(|reading| reading.reached().is_some());
        let mut sentences: Vec<_> = reached.by_ref().take(MOST_SENTENCES).map(ToString::to_string).collect();
        let others = Some(reached.count()).filter(|others| *others > 0);
        sentences.extend(others.map(|others| format!("{} reached as well", counted(others, "other level"))));
        Message::pack(&sentences)
    }
}

/// Which levels are reached, as the leader last found. None if it cannot be asked.
pub(crate) async fn sentences(node: &Node) -> Vec<String> {
    let reply = node.leader.call(Service::Alarms, Message::default(), ASK_LIMIT, ASK_LIMIT).await;
    reply.and_then(|reply| reply.unpack()).unwrap_or_default()
}

struct ClearOnDrop<'a>(&'a Alarms);

impl Drop for ClearOnDrop<'_> {
    fn drop(&mut self) {
        self.0.readings.lock().clear();
    }
}

/// On a lone stamp only an admin can set a limit, so one that has none does nothing until an admin acts.
pub(crate) async fn keep_watch(node: &Node) {
    let ClearOnDrop(alarms) = &ClearOnDrop(&node.alarms);
    let mut logged = Logged::default();
    loop {
        let is_joined = node.is_joined().await.unwrap_or(true);
        if is_joined {
            Box::pin(node.front_end.catch_up_with_catalogue()).await.ok();
        }
        let readings = Box::pin(node.front_end.readings()).await;
        let period = match &readings {
            Ok(readings) if readings.is_empty() && !is_joined => Duration::MAX,
            _ if is_joined && node.location.guide().roster().stamps.is_empty() => FIRST_PERIOD,
            _ => PERIOD,
        };
        if let Ok(readings) = readings {
            for reading in logged.crossings(&readings) {
                match reading.reached() {
                    Some(_) => tracing::warn!("{reading}"),
                    None => tracing::info!("{reading}"),
                }
            }
            alarms.publish(readings);
        }
        timeout(period, alarms.news.notified()).await.ok();
    }
}

#[cfg(test)]
mod tests {
    use wasctl_objects::terms::Limit;

    use super::*;

    #[test]
    fn a_level_is_logged_once_however_use_hovers_about_it() {
        let (mut logged, limit) = (Logged::default(), Limit { warning: Some(100), hard: Some(200) });
        let crosses = |used: &u64| {
            let reading = Reading { is_group: false, name: "a".into(), measure: Measure::Requests, limit, used: *used };
            !logged.crossings(&[reading]).is_empty()
        };
        let crossings = [50, 100, 150, 99, 101, 200, 195, 201, 89, 95, 102].into_iter().filter(crosses);
        assert_eq!(Vec::from_iter(crossings), [100, 200, 89, 102]);
    }
}
