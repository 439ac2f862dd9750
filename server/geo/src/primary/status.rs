//! How far each secondary has come. Only the node that ships an account knows, so the others ask it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};
use wasctl_objects::{AccountId, replica};
use wasctl_proto::{Backoff, ErrorKind, Result, Service, Timestamp};

use crate::Geo;
use crate::protocol::Request;

const REPORT_LIMIT: Duration = Duration::from_secs(3);
/// The node that ships may be replaced during a flush, so it is given this long at first, then twice as long.
const FIRST_FLUSH_TRY: Duration = Duration::from_secs(3);
const REPLY_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// The secondary has not been reached yet, or the last try failed.
    #[default]
    Waiting,
    /// The whole account is being copied.
    Seeding,
    Shipping,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shipment {
    pub stamp: String,
    pub phase: Phase,
    /// The secondary has all that was acknowledged before this. None until it has a whole moment.
    pub as_of: Option<Timestamp>,
    pub lag: Option<Duration>,
    /// These three count from when the shipper last started. The bytes are those of blobs.
    pub sent_rows: u64,
    pub sent_bytes: u64,
    /// Bytes of these policies are under the secondary's default, since it has none of the name.
    pub lacking_policies: BTreeSet<String>,
    pub error: Option<String>,
}

#[derive(Default)]
pub(super) struct Reading {
    pub(super) shipment: Shipment,
    /// The secondary shows all that was committed before this.
    pub(super) covered: Option<Instant>,
    /// Counts the steps forward that no failure takes back.
    pub(super) headway: u64,
}

/// A shipper's link to those who ask after it.
#[derive(Default)]
pub(crate) struct Gauge {
    pub(super) reading: watch::Sender<Reading>,
    pub(super) hurry: Notify,
}

pub(crate) type Gauges = Mutex<BTreeMap<(AccountId, String), Weak<Gauge>>>;

impl Gauge {
    pub(super) fn note(&self, change: impl FnOnce(&mut Shipment)) {
        self.reading.send_modify(|reading| change(&mut reading.shipment));
    }
}

impl Geo {
    /// One for each secondary of an account whose primary this stamp is.
    pub async fn shipments(&self, account: AccountId) -> Result<Vec<Shipment>> {
        if self.ledger(account).await?.routes().all(|(_, route)| route.nodes.is_empty()) {
            return Ok(Vec::new());
        }
        self.ask_shipper(account, Request::Report, REPORT_LIMIT).await
    }

    /// Returns once the secondary shows all that was committed before this call, with the time that it stands for.
    pub async fn flush(&self, account: AccountId, stamp: &str, limit: Duration) -> Result<Timestamp> {
        let (mut backoff, mut each) = (Backoff::within(limit), FIRST_FLUSH_TRY);
        loop {
            if !self.ledger(account).await?.routes().any(|(to, route)| to == stamp && !route.nodes.is_empty()) {
                return Err(ErrorKind::NotFound.because(format_args!("the account is not shipped to stamp {stamp}")));
            }
            let (began, limit) = (Instant::now(), each.min(backoff.remaining()));
            match self.ask_shipper(account, Request::Flush { stamp: stamp.into(), limit }, limit + REPLY_TIME).await {
                Err(error) if error.is_transient() && backoff.wait().await => each = each.max(2 * began.elapsed()),
                flushed => return flushed,
            }
        }
    }

    /// The caller has just read the ledger, so this node knows who serves it.
    async fn ask_shipper<T: DeserializeOwned>(
        &self,
        account: AccountId,
        request: Request,
        limit: Duration,
    ) -> Result<T> {
        let node = self.0.partitions.server_of(&replica::name(account));
        let node = node.ok_or_else(|| ErrorKind::Unavailable.because("no node ships the account yet"))?;
        self.0.host.call(&node, Service::Geo, request.pack(account)?, limit).await?.unpack()
    }

    pub(super) fn new_gauge(&self, account: AccountId, stamp: &str) -> Arc<Gauge> {
        let (gauge, mut gauges) = (Arc::default(), self.0.gauges.lock());
        gauges.retain(|_, gauge| gauge.strong_count() > 0);
        gauges.insert((account, stamp.into()), Arc::downgrade(&gauge));
        gauge
    }

    fn gauge(&self, account: AccountId, stamp: &str) -> Option<Arc<Gauge>> {
        self.0.gauges.lock().get(&(account, stamp.into()))?.upgrade()
    }

    pub(crate) async fn report(&self, account: AccountId) -> Result<Vec<Shipment>> {
        let ledger = self.ledger(account).await?;
        let shipments = ledger.routes().filter(|(_, route)| !route.nodes.is_empty()).map(|(stamp, route)| {
            let known = self.gauge(account, stamp).map(|gauge| gauge.reading.borrow().shipment.clone());
            let shipment = known.unwrap_or_default();
            let last_known = route.base.filter(|_| shipment.phase == Phase::Waiting).map(|base| base.origin.as_of);
            let as_of = shipment.as_of.or(last_known);
            let lag = as_of.map(|as_of| self.0.host.wall_time().since(as_of));
            Shipment { stamp: stamp.clone(), as_of, lag, ..shipment }
        });
        Ok(shipments.collect())
    }

    pub(crate) async fn flush_here(&self, account: AccountId, stamp: String, limit: Duration) -> Result<Timestamp> {
        let called = Instant::now();
        let Some(gauge) = self.gauge(account, &stamp) else {
            return Err(ErrorKind::Unavailable.because("the account's shipper has not started yet"));
        };
        let mut readings = gauge.reading.subscribe();
        gauge.hurry.notify_one();
        drop(gauge);
        let covered = readings.wait_for(|reading| reading.covered.is_some_and(|covered| covered > called));
        let is_covered = timeout(limit, covered).await.is_ok_and(|covered| covered.is_ok());
        let Shipment { as_of, error, .. } = readings.borrow().shipment.clone();
        as_of.filter(|_| is_covered).ok_or_else(|| {
            let cause = error.unwrap_or_else(|| "there is still more to send".into());
            ErrorKind::Unavailable.because(format_args!("stamp {stamp} has not caught up: {cause}"))
        })
    }
}
