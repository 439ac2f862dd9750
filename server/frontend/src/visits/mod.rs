//! Every request of a client, by any door, is one visit.
//!
//! A visit begins before its caller is known. It is admitted, or refused, once the key and the operation are: by the
//! account's state, by what the key allows, and by the rates. When it ends, its [`Report`] goes to the logs, the
//! metrics and the meter.

mod http;
mod native;
mod rates;
mod record;
mod report;

use std::ops::Deref;
use std::sync::OnceLock;
use std::time::Duration;

pub use http::HttpVisit;
use parking_lot::Mutex;
pub(crate) use rates::Buckets;
use rates::{Load, Tab};
pub(crate) use record::Recorder;
use report::Head;
pub(crate) use report::Report;
pub use report::{Ask, Class, Entrance, Outcome, Resource};
use wasctl_proto::{Error, Result};

use crate::{FrontEnd, Holder};

/// It ends when it is dropped. One that HTTP serves outlives its handler, so it owns its front end.
pub(crate) struct Visit<F: Deref<Target = FrontEnd>> {
    front_end: F,
    report: Mutex<Report>,
    /// Set at admission, if any rate is limited.
    tab: OnceLock<Tab>,
    /// Set if a rate refused it: how long that will go on.
    pause: OnceLock<Duration>,
}

impl<F: Deref<Target = FrontEnd>> Visit<F> {
    pub(crate) fn begin(front_end: F, entrance: Entrance, http: Option<Head>) -> Self {
        let report = Mutex::new(Report::new(entrance, http));
        Self { front_end, report, tab: OnceLock::new(), pause: OnceLock::new() }
    }

    async fn admit(&self, holder: &Holder, ask: Ask, load: Load) -> Result<()> {
        let permitted = holder.permit(ask.class, &ask.resource);
        let is_rated = permitted.is_ok() && ask.class != Class::Upkeep;
        let tab = if is_rated { Tab::of(&self.front_end, &holder.account) } else { None };
        self.name(holder, ask, permitted.is_ok() && tab.is_none());
        let Some(tab) = tab else { return permitted };
        if let Err((refusal, pause)) = Box::pin(tab.admit(&self.front_end.objects, load)).await {
            self.pause.get_or_init(|| pause);
            return Err(refusal);
        }
        self.tab.get_or_init(|| tab);
        self.report.lock().is_admitted = true;
        Ok(())
    }

    fn name(&self, holder: &Holder, ask: Ask, is_admitted: bool) {
        let mut report = self.report.lock();
        (report.holder, report.ask, report.is_admitted) = (Some(holder.clone()), Some(ask), is_admitted);
    }

    /// Notes that the reply is ready. A visit that ends without this was given up, or sent elsewhere.
    pub(crate) fn conclude(&self, failure: Option<&Error>) {
        let mut report = self.report.lock();
        report.error = failure.map(ToString::to_string);
        report.is_routine = failure.is_some_and(Error::is_routine);
        report.conclude(failure.map_or(Outcome::Done, |error| Outcome::of(error.kind)));
    }
}

impl<F: Deref<Target = FrontEnd>> Drop for Visit<F> {
    fn drop(&mut self) {
        let report = self.report.get_mut();
        if report.latency.is_zero() {
            report.latency = report.began.elapsed();
        }
        let FrontEnd { host, recorder, traffic, counts, .. } = &*self.front_end;
        recorder.record(host, report);
        traffic.count(report);
        counts.add(report);
    }
}
