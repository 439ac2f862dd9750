//! Writers and operators at work under faults from a seed; then the stamp is healed, and has to be whole.
//!
//! `WASCTL_SEEDS=100..200` runs other seeds than the usual few.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::join_all;
use parking_lot::Mutex;
use rand::RngExt;
use tokio::time::sleep;
use wasctl_host::sim::{self, Weather};
use wasctl_proto::Epoch;
use wasctl_stream::{Chore, DEFAULT_POLICY, Settings};

use crate::stamp::{Stamp, Written, address, scan_all};

const NODES: u64 = 5;

/// Opens the stream again and again, finds all that it was ever told is there, and appends in bursts.
async fn write(stamp: Stamp, name: &'static str, written: Arc<Mutex<Written>>) {
    let mut seen: Written = Vec::new();
    for epoch in 1.. {
        let Ok(writer) = stamp.streams.open_blobs(name, Epoch(epoch), 60_000, DEFAULT_POLICY).await else { continue };
        if let Ok(found) = scan_all(&stamp.streams, &writer).await {
            assert!(found.starts_with(&seen), "what was once read has changed");
            assert!(written.lock().iter().all(|record| found.contains(record)), "an acknowledged record is lost");
            seen = found;
        }
        for _ in 0..12 {
            let records: Vec<Bytes> = [300, 1500, 6000].map(|most| stamp.record(most)).into();
            let spans = join_all(records.iter().map(|record| writer.append(record.clone()))).await;
            written
                .lock()
                .extend(spans.into_iter().zip(records).filter_map(|(span, record)| Some((span.ok()?, record))));
            sleep(Duration::from_millis(stamp.world.random(|rng| rng.random_range(0..500)))).await;
        }
        // Left unanswered, as by a writer that dies.
        drop(writer.append(stamp.record(3000)));
    }
}

async fn operate(stamp: Stamp) {
    loop {
        let chore = match stamp.world.random(|rng| rng.random_range(0..5)) {
            0 => Chore::Encode { extent: None, code: "rs-2-2".parse().ok() },
            1 => Chore::Decode { extent: None },
            2 => Chore::Rebalance,
            3 => Chore::Scrub,
            _ => Chore::Repair,
        };
        stamp.run(chore).await.ok();
        sleep(Duration::from_secs(2)).await;
    }
}

async fn cause_a_fault(stamp: &Stamp) {
    let world = &stamp.world;
    let (node, other) = world.random(|rng| (rng.random_range(1..=NODES), rng.random_range(1..=NODES)));
    match world.random(|rng| rng.random_range(0..7)) {
        0 => stamp.crash(node),
        1 => world.kill(&address(node)),
        2 => (1..=NODES).for_each(|node| stamp.crash(node)),
        3 => stamp.disk(node).cut_power_after(world.random(|rng| rng.random_range(0..6))),
        4 => world.isolate(&address(node)),
        5 => world.cut(&address(node), &address(other)),
        _ => stamp.disk(node).set_broken(true),
    }
    sleep(Duration::from_millis(world.random(|rng| rng.random_range(0..5000)))).await;
    world.heal();
    stamp.disk(node).set_broken(false);
    restart_the_dead(stamp).await;
    sleep(Duration::from_millis(world.random(|rng| rng.random_range(0..3000)))).await;
}

async fn restart_the_dead(stamp: &Stamp) {
    for node in 1..=NODES {
        while stamp.world.host(&address(node)).is_none() {
            stamp.boot(node).await.ok();
        }
    }
}

fn run(seed: u64) -> u32 {
    println!("seed {seed}");
    sim::run(seed, async |world| {
        let stamp = Stamp::start(&world, NODES).await;
        stamp
            .streams
            .set_settings(Settings { repair_delay: Duration::from_secs(4), ..Settings::default() })
            .await
            .unwrap();
        world.set_weather(Weather { lost: 0.002, late: 0.002, repeated: 0.005 });
        let written = [(); 2].map(|()| Arc::<Mutex<Written>>::default());
        let work = async {
            tokio::join!(
                write(stamp.clone(), "a", written[0].clone()),
                write(stamp.clone(), "b", written[1].clone()),
                operate(stamp.clone())
            )
        };
        let faults = async {
            for _ in 0..8 {
                cause_a_fault(&stamp).await;
            }
        };
        tokio::select! {
            biased;
            () = faults => {}
            _ = work => {}
        }

        world.set_weather(Weather::default());
        for node in 1..=NODES {
            stamp.disk(node).cut_power_after(u32::MAX);
            stamp.crash(node);
        }
        restart_the_dead(&stamp).await;
        stamp.until_healthy().await;
        for (name, written) in ["a", "b"].into_iter().zip(written) {
            let writer = stamp.streams.open_blobs(name, Epoch(u64::MAX), 1, DEFAULT_POLICY).await.unwrap();
            let (found, written) = (scan_all(&stamp.streams, &writer).await.unwrap(), written.lock().clone());
            assert!(
                !written.is_empty() && written.iter().all(|record| found.contains(record)),
                "an acknowledged record is lost"
            );
        }
        assert_eq!(stamp.run(Chore::Scrub).await.unwrap().1, 0, "a piece that was called whole is not");
        stamp.until_tidy(1..=NODES).await;
        world.fingerprint()
    })
}

#[test]
fn nothing_acknowledged_is_lost() {
    sim::seeds(0..4).for_each(|seed| _ = run(seed));
}

#[test]
fn a_seed_replays() {
    assert_eq!(run(1000), run(1000));
}
