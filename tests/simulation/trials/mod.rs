//! Trials: random work under random faults, all chosen by one seed, and checked against models.
//!
//! `one_stamp` and `three_stamps` are the two kinds. `regressions` runs the seeds that have failed before, and `hunt`
//! is the program that looks for new ones.

pub(crate) mod hunt;
mod one_stamp;
mod regressions;
mod three_stamps;

use std::time::Duration;

use futures::StreamExt;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use rand::RngExt;
use tokio::time::{sleep, timeout};
use wasctl_host::sim::World;

/// Declares an enum with no fields, and `ALL`, which lists it.
macro_rules! choices {
    ($name:ident { $($(#[$about:meta])* $choice:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum $name { $($(#[$about])* $choice,)* }

        impl $name {
            pub(super) const ALL: &[Self] = &[$(Self::$choice,)*];
        }
    };
}
use choices;

/// Random choices, drawn from the world's seed.
trait Chance {
    fn world(&self) -> &World;

    fn below(&self, end: usize) -> usize {
        self.world().random(|rng| rng.random_range(0..end))
    }

    fn one_in(&self, cases: usize) -> bool {
        self.below(cases) == 0
    }

    fn pick<T: Clone>(&self, from: &[T]) -> T {
        from[self.below(from.len())].clone()
    }

    async fn pause(&self, most_millis: usize) {
        sleep(Duration::from_millis(self.below(most_millis) as u64)).await;
    }
}

/// As `join_all`, but it polls only what was woken.
async fn together<'a>(work: impl IntoIterator<Item = LocalBoxFuture<'a, ()>>) {
    work.into_iter().collect::<FuturesUnordered<_>>().collect().await
}

/// Panics if `work` takes longer than `limit` in simulated time.
async fn within<T>(limit: Duration, what: &str, work: impl Future<Output = T>) -> T {
    timeout(limit, work).await.unwrap_or_else(|_| panic!("it never came about that {what}"))
}
