//! The trials that run with every change. `scripts/simulate --seed SEED` replays one with its log.

use super::one_stamp;

/// Add each seed that has ever failed. It keeps its shape, workloads and faults, but any change to the
/// code shifts their timing, so the cause also gets a test of its own.
const HAVE_FAILED: [u64; 20] =
    [6, 9, 25, 32, 47, 53, 55, 56, 67, 84, 89, 2035, 2289, 2553, 2591, 2622, 3194, 10567, 42452, 43221];

fn run_all(seeds: impl IntoIterator<Item = u64>) {
    for seed in seeds {
        println!("seed {seed}");
        one_stamp::run(seed);
    }
}

// Two tests, so that two cores share the work.
#[test]
fn the_first_half_of_the_seeds_that_have_failed_pass() {
    run_all(HAVE_FAILED.into_iter().step_by(2));
}

#[test]
fn the_second_half_of_the_seeds_that_have_failed_pass() {
    run_all(HAVE_FAILED.into_iter().skip(1).step_by(2));
}

#[test]
#[cfg(tokio_unstable)]
fn a_seed_replays_exactly() {
    let [first, second] = [3, 3].map(one_stamp::run);
    assert_eq!((first.fingerprint, first.tally.to_string()), (second.fingerprint, second.tally.to_string()));
}
