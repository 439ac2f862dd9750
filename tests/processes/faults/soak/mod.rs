//! Faults at random, one after another, under users who check all that they were promised. `scripts/soak` runs it
//! for a given time. Without that it takes one fault, so that it is known to work.

mod gauges;
mod troubles;
mod users;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use gauges::Gauges;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use troubles::{Chaos, LASTING, TROUBLES};
use users::Users;

use super::site::Site;
use crate::harness::{soak_time, wait_until};

const DISK_MEBIBYTES: u64 = 2048;

/// Tells the users to stop, also when the soak fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

#[test]
fn nothing_acknowledged_is_lost_and_nothing_leaks() {
    let time = soak_time();
    let seed = env::var("WASCTL_SOAK_SEED").map_or(1, |seed| seed.parse().expect("a seed is a number"));
    eprintln!("soaking for {time:?}, with seed {seed}");
    let site =
        Site::up_after("aabc", |site, node| site.make_disk(&format!("{node}/disk"), DISK_MEBIBYTES, !time.is_zero()));
    let mounts = [site.path("was"), site.mount("")];
    let users = Users::new(&site, &mounts, seed);
    let [first, second] = mounts.each_ref().map(|mount| site.mount_process(mount));
    let mut gauges =
        Gauges::of([(LASTING, site.pid(LASTING)), ("the first mount", first), ("the second mount", second)]);
    let mut chaos = Chaos::new(&site, [first, second], SmallRng::seed_from_u64(seed));

    let (started, stopping, mut taken) = (Instant::now(), AtomicBool::new(false), BTreeMap::<_, u32>::new());
    thread::scope(|scope| {
        let _stop = Stop(&stopping);
        let workers = users.start(scope, &stopping);
        let mut deck = TROUBLES.iter().rev().copied().collect::<Vec<_>>();
        while let Some((name, trouble)) = deck.pop() {
            eprintln!("{:>5}s  {name}", started.elapsed().as_secs());
            trouble(&mut chaos);
            chaos.heal();
            *taken.entry(name).or_default() += 1;
            let before = users.progress();
            wait_until("every user has gone on", || {
                assert!(!workers.iter().any(|worker| worker.is_finished()), "a user has failed");
                users.progress().iter().zip(before).all(|(now, before)| *now > before)
            });
            gauges.sample();
            if started.elapsed() >= time {
                break;
            }
            if deck.is_empty() {
                deck = TROUBLES.to_vec();
                deck.shuffle(&mut chaos.random);
            }
        }
    });

    users.drain();
    wait_until("garbage is collected", || site.run("gc").code == 0);
    // What is checked has to come from the disks.
    site.kill(site.nodes);
    site.nodes.iter().for_each(|node| site.start(node));
    site.recover();
    users.check(&site.mount(""));
    eprintln!("{}faults: {taken:?}\npressure points that fired: {:?}", site.ok("fsck"), chaos.fired);
    gauges.judge(time >= Duration::from_mins(2));
}
