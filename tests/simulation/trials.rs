//! The trials that run with every change.

use crate::trial;

#[test]
#[cfg(tokio_unstable)]
fn a_seed_replays_exactly() {
    let [first, second] = [1000, 1000].map(trial::run);
    assert_eq!((first.fingerprint, first.tally.to_string()), (second.fingerprint, second.tally.to_string()));
}
