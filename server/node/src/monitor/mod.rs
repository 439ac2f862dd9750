//! What a node tells Prometheus and load balancers.

mod endpoint;
mod stamp;

use std::time::Duration;

pub(crate) use endpoint::Endpoint;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};
use wasctl_host::metrics::Metric;
use wasctl_proto::api::{GetTraffic, StampStatus, TrafficHistory};
use wasctl_proto::{Result, Secret};

use crate::{Node, StampIdentity, status};

const INFO: Metric = Metric("wasctl_node_info", "Always 1. Its labels say which node this is.");
const READY: Metric = Metric("wasctl_node_ready", "Whether a load balancer should send this node clients.");

/// It outlasts an election.
const READY_LIMIT: Duration = Duration::from_secs(3);
const READY_KEPT: Duration = Duration::from_millis(500);
/// Prometheus waits for ten seconds.
const STATUS_LIMIT: Duration = Duration::from_secs(6);
const STATUS_KEPT: Duration = Duration::from_secs(2);

pub(crate) struct Monitor {
    stamp: String,
    key: Secret,
    ready: Recent<bool>,
    status: Recent<Option<StampStatus>>,
}

impl Monitor {
    pub(crate) fn new(stamp: &StampIdentity) -> Self {
        let (ready, status) = (Recent(Mutex::new(None)), Recent(Mutex::new(None)));
        Self { stamp: stamp.name.clone(), key: stamp.admin_key.for_metrics(), ready, status }
    }
}

impl Node {
    /// It reaches a leader that has a majority, and is not being drained.
    pub(crate) async fn is_ready(&self) -> bool {
        let ask = async {
            let quorum = timeout(READY_LIMIT, self.registry.quorum()).await;
            matches!(quorum, Ok(Ok(quorum)) if !quorum.retiring.contains(&self.me.id))
        };
        self.monitor.ready.or(READY_KEPT, ask).await
    }

    pub(crate) fn traffic(&self, wanted: GetTraffic) -> Result<TrafficHistory> {
        Ok(TrafficHistory { node: self.me.name.clone(), ..self.front_end.traffic(wanted)? })
    }

    /// The leader adds the gauges of the whole stamp, if it still has a majority.
    pub(crate) async fn metrics(&self) -> String {
        let (monitor, leads) = (&self.monitor, self.group.leadership().borrow().is_some());
        let gather = async { timeout(STATUS_LIMIT, Box::pin(status::gather(self, &monitor.stamp))).await.ok()?.ok() };
        let status = async { if leads { monitor.status.or(STATUS_KEPT, gather).await } else { None } };
        let (is_ready, status) = tokio::join!(self.is_ready(), status);
        let mut readings = self.host.metrics().read();
        let (me, version) = (&self.me, env!("CARGO_PKG_VERSION"));
        let place = [("name", &*me.name), ("rack", &me.rack), ("data_centre", &me.data_centre), ("version", version)];
        readings.gauge(INFO, &place, 1.0);
        readings.flag(READY, &[], is_ready);
        if let Some(status) = status {
            stamp::read(&mut readings, self, &status);
        }
        readings.into_text()
    }
}

/// An answer that all who ask within a short time share, so that asking often costs the stamp nothing more.
struct Recent<T>(Mutex<Option<(Instant, T)>>);

impl<T: Clone> Recent<T> {
    async fn or(&self, kept: Duration, fetch: impl Future<Output = T>) -> T {
        let mut known = self.0.lock().await;
        match &*known {
            Some((since, value)) if since.elapsed() < kept => value.clone(),
            _ => {
                let value = fetch.await;
                known.insert((Instant::now(), value)).1.clone()
            }
        }
    }
}
