//! Every request of a client, by any door, is one visit.
//!
//! A visit begins before its caller is known. It is admitted, or refused, once the key and the operation are: by the
//! account's state, by what the key allows, and by the rates. When it ends, whoever watches gets its [`Report`].

mod confinement;
mod holder;
mod hooks;
mod http;
mod native;
mod rates;
mod record;
mod report;

use std::ops::Deref;
use std::sync::OnceLock;
use std::time::Duration;

pub(crate) use confinement::Confinement;
pub use holder::Holder;
pub use http::HttpVisit;
use parking_lot::Mutex;
pub(crate) use rates::Buckets;
use rates::{Load, Tab};
pub(crate) use record::Recorder;
pub use report::{Ask, Class, Entrance, Outcome, Report, Resource};
use wasctl_proto::{Error, Result};

use crate::FrontEnd;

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
    pub(crate) fn begin(front_end: F, entrance: Entrance) -> Self {
        Self { front_end, report: Mutex::new(Report::new(entrance)), tab: OnceLock::new(), pause: OnceLock::new() }
    }

    async fn admit(&self, holder: &Holder, ask: Ask, load: Load) -> Result<()> {
        let (permitted, is_upkeep) = (holder.permit(ask.class, &ask.resource), ask.class == Class::Upkeep);
        self.name(holder, ask);
        permitted?;
        if !is_upkeep && let Some(tab) = Tab::of(&self.front_end, &holder.account) {
            Box::pin(tab.admit(&self.front_end.objects, load)).await.map_err(|(error, pause)| {
                self.pause.get_or_init(|| pause);
                error
            })?;
            self.tab.get_or_init(|| tab);
        }
        self.report.lock().is_admitted = true;
        Ok(())
    }

    fn name(&self, holder: &Holder, ask: Ask) {
        let mut report = self.report.lock();
        (report.holder, report.ask) = (Some(holder.clone()), Some(ask));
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
        self.front_end.visit_ended(report);
    }
}
