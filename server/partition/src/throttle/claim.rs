//! Tells the calls that are made for a client from the stamp's own, which are never held back.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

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
}

tokio::task_local! {
    static REQUEST: Request;
}

/// Lets the throttle delay the calls that `work` makes in its own task. The first of them may also fail with
/// `Throttled`, so a request that gets that has done nothing.
pub fn for_client<F: Future>(demand: Demand, work: F) -> impl Future<Output = F::Output> {
    REQUEST.scope(Request { demand, has_begun: AtomicBool::new(false) }, work)
}

/// What a client's call carries from throttle to throttle.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) demand: Demand,
    pub(crate) may_be_refused: bool,
    pub(crate) was_delayed: bool,
}

impl Claim {
    /// For the next step of the request that this task works on, if that is a client's.
    pub(crate) fn next() -> Option<Self> {
        let claim = |request: &Request| Self {
            demand: request.demand,
            may_be_refused: !request.has_begun.swap(true, Ordering::Relaxed),
            was_delayed: false,
        };
        REQUEST.try_with(claim).ok().filter(|claim| claim.demand != Demand::Upkeep)
    }
}
