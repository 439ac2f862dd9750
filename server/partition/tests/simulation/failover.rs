//! Leases, and servers that die or are cut off. The times here are simulated, so they are exact.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use wasctl_proto::NodeId;

use crate::script::{COUNTER, Op, name, numbered};
use crate::stamp::{address, run_on, simulate};

#[test]
fn a_writer_pauses_briefly_whichever_node_dies_or_goes_silent() {
    for is_silent in [false, true] {
        simulate(1, 3, async |stamp| {
            let id = stamp.partition_of("a").await.id;
            for node in 1..=3 {
                stamp.partitions.move_to(id, NodeId(node)).await.unwrap();
                stamp.write("a", &[Op::Count(name("a"))]).await.unwrap();
                let failed = stamp.world.elapsed();
                if is_silent {
                    stamp.world.isolate(&address(node))
                } else {
                    stamp.crash(node)
                }
                stamp.write("a", &[Op::Count(name("a"))]).await.unwrap();
                let pause = stamp.world.elapsed() - failed;
                println!("node {node}, silent {is_silent}: {pause:?}");
                assert!(pause < Duration::from_secs(5), "{pause:?}");
                stamp.world.heal();
                stamp.restart_the_dead().await;
                sleep(Duration::from_secs(5)).await;
            }
            assert_eq!(stamp.rows("a").await, [(COUNTER, numbered(6))]);
        });
    }
}

#[test]
fn a_server_that_is_cut_off_never_answers_with_what_it_remembers() {
    simulate(2, 3, async |stamp| {
        stamp.put("a", 1, numbered(1)).await;
        let old = stamp.partition_of("a").await.server.id.0;
        let read = async || run_on(&stamp.inside(old), &name("a"), None, &[Op::Get(name("a"), 1)]).await;
        assert_eq!(read().await.unwrap(), [[(1, numbered(1))]]);
        stamp.world.isolate(&address(old));
        stamp.put("a", 1, numbered(2)).await;
        assert!(timeout(Duration::from_secs(5), read()).await.is_err());
        stamp.world.heal();
        assert_eq!(read().await.unwrap(), [[(1, numbered(2))]]);
    });
}

#[test]
fn the_loss_of_another_node_or_of_the_manager_moves_no_partition() {
    simulate(3, 4, async |stamp| {
        let id = stamp.partition_of("a").await.id;
        stamp.partitions.move_to(id, NodeId(4)).await.unwrap();
        let epoch = stamp.partition_of("a").await.epoch;
        for voter in 1..=3 {
            stamp.crash(voter);
            stamp.write("a", &[Op::Count(name("a"))]).await.unwrap();
            sleep(Duration::from_secs(5)).await;
            stamp.restart_the_dead().await;
            sleep(Duration::from_secs(2)).await;
        }
        assert_eq!(stamp.partition_of("a").await.epoch, epoch);
    });
}
