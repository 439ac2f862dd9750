//! A flood that is held back still moves, whichever way its calls go between the nodes.

use std::cell::Cell;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{sleep, timeout};
use wasctl_partition::{Balancing, Demand, for_client};
use wasctl_proto::ErrorKind;

use crate::script::{Op, name};
use crate::stamp::{Stamp, run_on, simulate};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
struct Answers {
    served: Cell<u32>,
    refused: Cell<u32>,
}

/// Clients that each call `home` through `node`, one call after another, for ever.
async fn keep_calling(stamp: &Stamp, node: u64, home: &str, clients: usize, answers: &Answers) {
    let (partitions, home, ops) = (stamp.inside(node), name(home), [Op::Pause(SECOND / 100)]);
    let client = async || {
        loop {
            match for_client(Demand::Work, Box::pin(run_on(&partitions, &home, None, &ops))).await {
                Err(error) if error.kind == ErrorKind::Throttled => answers.refused.update(|count| count + 1),
                outcome => outcome.map(|_| answers.served.update(|count| count + 1)).unwrap(),
            }
        }
    };
    join_all((0..clients).map(|_| client())).await;
}

#[test]
fn calls_that_cross_between_two_nodes_do_not_wait_for_each_others_places() {
    simulate(1, 3, async |stamp| {
        stamp.partitions.set_balancing(Balancing { enabled: false, ..Balancing::default() }).await.unwrap();
        stamp.cut_at("m").await;
        let (one, other) = (stamp.partition_of("a").await.server.id.0, stamp.partition_of("z").await.server.id.0);
        let (there, back, light) = (Answers::default(), Answers::default(), Answers::default());
        let calling = join_all([
            keep_calling(&stamp, one, "z1", 8, &there),
            keep_calling(&stamp, other, "a1", 8, &back),
            keep_calling(&stamp, one, "a2", 1, &light),
        ]);
        let settling = async {
            sleep(SECOND).await;
            [&there, &back].map(|answers| answers.served.take())
        };
        timeout(3 * SECOND, async { tokio::join!(calling, settling) }).await.ok();
        // Free, eight clients would make 1,600 calls in these two seconds.
        for flood in [&there, &back] {
            assert!((30..400).contains(&flood.served.get()) && flood.refused.get() == 0, "{there:?}, {back:?}");
        }
        assert!(light.served.get() > 250 && light.refused.get() == 0, "{light:?}");
    });
}
