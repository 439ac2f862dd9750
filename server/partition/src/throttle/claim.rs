//! Tells the calls that are made for a client from the stamp's own, which are never held back.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::Throttle;

/// What kind of request a client has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Demand {
    Work,
    /// It may rest in its partition until there is something for it, which is no load on anyone.
    Watch,
    /// It keeps a client's session, or lets go of something. It passes as the stamp's own calls do.
    Upkeep,
}

struct Request {
    demand: Demand,
    has_begun: AtomicBool,
    /// The throttle that has given it a place, and is told of the thread's time that it takes.
    placed_by: OnceLock<Arc<Throttle>>,
}

tokio::task_local! {
    static REQUEST: Request;
}

/// Lets the throttle delay the calls that `work` makes in its own task. The first of them may also fail with
/// `Throttled`, so a request that gets that has done nothing.
pub fn for_client<F: Future + Unpin>(demand: Demand, mut work: F) -> impl Future<Output = F::Output> {
    let mut spent = Duration::ZERO;
    let timed = poll_fn(move |context| {
        let began = Instant::now();
        let polled = work.poll_unpin(context);
        spent += began.elapsed();
        REQUEST.with(|request| request.placed_by.get().map(|throttle| throttle.charge(std::mem::take(&mut spent))));
        polled
    });
    REQUEST.scope(Request { demand, has_begun: AtomicBool::new(false), placed_by: OnceLock::new() }, timed)
}

/// Says that this task's request has done what it cannot do again, so that none of its calls is refused.
pub fn note_begun() {
    Claim::next();
}

/// A request that is refused is not charged, or refusals could keep every place empty.
pub(super) fn note_placed(throttle: &Arc<Throttle>) {
    REQUEST.try_with(|request| request.placed_by.set(throttle.clone()).ok()).ok();
}

/// What a client's call carries from throttle to throttle.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) demand: Demand,
    pub(crate) may_be_refused: bool,
    pub(crate) was_delayed: bool,
    /// It has passed the throttle of another node, and may hold a place there.
    pub(crate) was_sent: bool,
}

impl Claim {
    /// For the next step of the request that this task works on, if that is a client's.
    pub(crate) fn next() -> Option<Self> {
        let claim = |request: &Request| Self {
            demand: request.demand,
            may_be_refused: !request.has_begun.swap(true, Ordering::Relaxed),
            was_delayed: false,
            was_sent: false,
        };
        REQUEST.try_with(claim).ok().filter(|claim| claim.demand != Demand::Upkeep)
    }
}
