//! Whole groups, under the simulation.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use wasctl_consensus::{Group, GroupBuilder, Leader, Machine, Replicated, Store, points};
use wasctl_host::Role;
use wasctl_host::sim::{self, Weather, World};
use wasctl_proto::{Address, Message, NodeId, Result, Service};

const SERVICE: Service = Service::StreamManager;

/// Each number comes with padding, so that a snapshot takes several chunks.
#[derive(Default, Serialize, Deserialize)]
struct Numbers(BTreeSet<u64>, String);

impl Machine for Numbers {
    const SECTION: &'static str = "numbers";
    type Command = u64;
    type Reply = BTreeSet<u64>;

    fn apply(&mut self, number: u64) -> BTreeSet<u64> {
        if self.0.insert(number) {
            self.1.push_str(&"x".repeat(30_000));
        }
        self.0.clone()
    }
}

struct Adder(Replicated<Numbers>);

#[async_trait]
impl Role for Adder {
    async fn answer(&self, request: Message) -> Result<Message> {
        Message::pack(&self.0.propose(request.unpack()?).await?)
    }
}

fn voter(id: u64) -> (NodeId, Address) {
    (NodeId(id), Address::new(format!("node{id}")))
}

async fn start(world: &World, id: u64) -> Group {
    let host = world.boot(&voter(id).1);
    let mut builder = GroupBuilder::default();
    builder.snapshot_every(8);
    host.serve(SERVICE, Adder(builder.machine()));
    builder.start(&host, NodeId(id), Store::on_disk(world.disk(&host, "raft")), &[1, 2, 3].map(voter)).await.unwrap()
}

fn client(world: &World) -> Leader {
    Leader::new(world.boot(&Address::new("client")), [1, 2, 3].map(|id| voter(id).1).into())
}

/// Adds the next number, and checks that all before it are there.
async fn add(leader: &Leader, number: u64) {
    let call = leader.call(SERVICE, Message::pack(&number).unwrap(), Duration::from_secs(1), Duration::from_secs(60));
    assert_eq!(call.await.unwrap().unpack::<BTreeSet<u64>>().unwrap(), (0..=number).collect());
}

fn crash_at_random(seed: u64) -> u32 {
    sim::run(seed, async |world| {
        for id in 1..=3 {
            start(&world, id).await;
        }
        world.set_weather(Weather { lost: 0.01, late: 0.005, repeated: 0.01 });
        let leader = client(&world);
        for round in 0..5 {
            let victim = world.random(|rng| rng.random_range(1..=3));
            world.crash(&voter(victim).1);
            for number in round * 16..(round + 1) * 16 {
                add(&leader, number).await;
            }
            let restarted = if round % 2 == 0 { victim..=victim } else { 1..=3 };
            restarted.clone().for_each(|id| world.crash(&voter(id).1));
            for id in restarted {
                start(&world, id).await;
            }
        }
        add(&leader, 80).await;
        world.fingerprint()
    })
}

#[test]
fn what_was_committed_survives_power_cuts_and_a_seed_replays() {
    let prints: Vec<u32> = (0..4).map(crash_at_random).collect();
    assert_eq!(crash_at_random(0), prints[0]);
    assert_ne!(prints[0], prints[1]);
}

#[test]
fn a_node_at_a_voters_address_does_not_count_as_that_voter() {
    sim::run(1, async |world| {
        let (host, mut builder) = (world.boot(&voter(1).1), GroupBuilder::default());
        let numbers = builder.machine::<Numbers>();
        let store = Store::on_disk(world.disk(&host, "raft"));
        builder.start(&host, NodeId(1), store, &[1, 2, 3].map(voter)).await.unwrap();

        let (host, mut builder) = (world.boot(&voter(2).1), GroupBuilder::default());
        builder.machine::<Numbers>();
        builder.start(&host, NodeId(4), Store::on_disk(world.disk(&host, "raft")), &[]).await.unwrap();
        sleep(Duration::from_secs(10)).await;
        numbers.propose(0).await.unwrap_err();
        assert_eq!(*numbers.leadership().borrow(), None);
    });
}

#[test]
fn a_former_leader_that_moved_while_it_had_no_vote_can_be_given_one_again() {
    sim::run(1, async |world| {
        let groups = [start(&world, 1).await, start(&world, 2).await, start(&world, 3).await];
        sleep(Duration::from_secs(3)).await;
        let former = groups.iter().position(|group| group.leadership().borrow().is_some()).unwrap();
        let (next, third) = ((former + 1) % 3, (former + 2) % 3);
        let [mover, staying @ ..] = [former, next, third].map(|index| voter(index as u64 + 1));
        groups[former].hand_over(staying[0].0).await.unwrap();
        groups[next].leadership().wait_for(Option::is_some).await.unwrap();
        sleep(Duration::from_secs(1)).await;
        groups[next].set_voters(&staying).await.unwrap();
        sleep(Duration::from_secs(1)).await;

        let moved = (mover.0, Address::new("elsewhere"));
        world.move_disks(&mover.1, &moved.1);
        let (host, mut builder) = (world.boot(&moved.1), GroupBuilder::default());
        let numbers = builder.machine::<Numbers>();
        builder.start(&host, moved.0, Store::on_disk(world.disk(&host, "raft")), &[]).await.unwrap();
        groups[next].set_voters(&[&staying[..], &[moved]].concat()).await.unwrap();
        add(&client(&world), 0).await;
        sleep(Duration::from_millis(300)).await;
        assert_eq!(numbers.peek(|numbers| numbers.0.len()), 1);
    });
}

#[test]
fn every_voter_can_be_replaced() {
    sim::run(1, async |world| {
        let mut groups = Vec::new();
        for id in 1..=6 {
            groups.push(start(&world, id).await);
        }
        let leader = client(&world);
        for leaving in 1..=3 {
            add(&leader, leaving - 1).await;
            let leading = groups.iter().find(|group| group.leadership().borrow().is_some()).unwrap();
            leading.set_voters(&[leaving + 1, leaving + 2, leaving + 3].map(voter)).await.unwrap();
            world.crash(&voter(leaving).1);
        }
        add(&leader, 3).await;
        assert_eq!(groups[5].voters(), [4, 5, 6].map(NodeId).into());
    });
}

#[test]
fn a_change_of_voters_that_a_power_cut_left_half_done_is_finished() {
    for seed in 0..4 {
        sim::run(seed, async |world| {
            let start_all = async || {
                let mut groups = Vec::new();
                for id in 1..=5 {
                    groups.push(start(&world, id).await);
                }
                groups
            };
            let leading =
                |groups: &[Group]| groups.iter().position(|group| group.leadership().borrow().is_some()).unwrap();
            let (groups, leader) = (start_all().await, client(&world));
            add(&leader, 0).await;
            let first = leading(&groups);
            let (group, wanted) = (&groups[first], [first as u64 + 1, 4, 5].map(voter));
            // Without the new voters, the old ones store the joint membership and cannot get past it.
            let interrupt = async {
                while !group.is_changing_voters() {
                    sleep(Duration::from_micros(10)).await;
                }
                [4, 5].into_iter().for_each(|id| world.crash(&voter(id).1));
                sleep(Duration::from_millis(300)).await;
            };
            tokio::select! {
                biased;
                outcome = group.set_voters(&wanted) => unreachable!("the change ended with {outcome:?}"),
                () = interrupt => (1..=3).for_each(|id| world.crash(&voter(id).1)),
            }

            let groups = start_all().await;
            add(&leader, 1).await;
            let group = &groups[leading(&groups)];
            assert!(group.is_changing_voters());
            group.set_voters(&wanted).await.unwrap();
            (1..=3).map(voter).filter(|old| !wanted.contains(old)).for_each(|old| world.crash(&old.1));
            add(&leader, 2).await;
            let group = &groups[first];
            assert_eq!((group.is_changing_voters(), group.voters()), (false, wanted.map(|(id, _)| id).into()));
        });
    }
}

#[test]
fn a_leader_hands_over_without_an_election_timeout() {
    sim::run(2, async |world| {
        let groups = [start(&world, 1).await, start(&world, 2).await, start(&world, 3).await];
        add(&client(&world), 0).await;
        let leading = groups.iter().position(|group| group.leadership().borrow().is_some()).unwrap();
        let (next, began) = ((leading + 1) % 3, world.elapsed());
        groups[leading].hand_over(NodeId(next as u64 + 1)).await.unwrap();
        groups[next].leadership().wait_for(Option::is_some).await.unwrap();
        assert!(world.elapsed() - began < Duration::from_millis(400));
    });
}

/// A count. Its frozen copy has enough bytes, which follow from it, for a snapshot of three parts.
#[derive(Default, Serialize, Deserialize)]
struct Bulky(u8, Bytes);

impl Bulky {
    fn at(count: u8) -> Self {
        Self(count, vec![count; (4 << 20) + 100].into())
    }
}

impl Machine for Bulky {
    const SECTION: &'static str = "bulky";
    type Command = ();
    type Reply = u8;

    fn apply(&mut self, (): ()) -> u8 {
        self.0 += 1;
        self.0
    }

    fn restored(&mut self) {
        assert!(self.1 == Self::at(self.0).1, "the parts of different snapshots were mixed");
    }

    fn freeze(&self) -> Option<Self> {
        Some(Self::at(self.0))
    }
}

/// A follower with a slow disk stores a snapshot of its own, and is sent a later one. It loses power after
/// `syncs` syncs. Says whether it had stored both by then.
fn cut_a_slow_follower(syncs: u32) -> bool {
    sim::run(1, async |world| {
        let start = async |id| {
            let (host, mut builder) = (world.boot(&voter(id).1), GroupBuilder::default());
            builder.snapshot_every(8);
            let (state, store) = (builder.machine::<Bulky>(), Store::on_disk(world.disk(&host, "raft")));
            builder.start(&host, NodeId(id), store, &[1, 2, 3].map(voter)).await.unwrap();
            state
        };
        let until = async |is_so: &dyn Fn() -> bool| {
            let limit = world.elapsed() + Duration::from_secs(60);
            while !is_so() {
                assert!(world.elapsed() < limit);
                sleep(Duration::from_millis(10)).await;
            }
        };
        let states = [start(1).await, start(2).await, start(3).await];
        // The founders all stand for election, and the first to win may not last.
        sleep(Duration::from_secs(3)).await;
        let leading = states.iter().position(|state| state.leadership().borrow().is_some()).unwrap();
        let (leader, follower) = (&states[leading], (leading + 1) % 3);
        let (id, address) = voter(follower as u64 + 1);
        let add = async |counts: std::ops::RangeInclusive<u8>| {
            for count in counts {
                assert_eq!(leader.propose(()).await.unwrap(), count);
            }
        };

        add(1..=4).await;
        let disk = world.raw_disk(&address, "raft");
        sleep(Duration::from_millis(300)).await;
        disk.set_slow(Some(Duration::from_secs(4)));
        disk.cut_power_after(syncs);
        add(5..=7).await;
        until(&|| world.host(&address).is_none() || states[follower].peek(|state| state.0) == 7).await;
        world.isolate(&address);
        add(8..=20).await;
        // The leader keeps its log until its calls to the follower have failed.
        sleep(Duration::from_secs(2)).await;
        world.heal();
        let has_installed = || world.reached(points::SNAPSHOT_INSTALLED).reached > 0;
        until(&|| world.host(&address).is_none() || has_installed()).await;
        let installed = has_installed();

        world.crash(&address);
        disk.set_slow(None);
        let restarted = start(id.0).await;
        add(21..=21).await;
        until(&|| restarted.peek(|state| state.0) == 21).await;
        installed
    })
}

#[test]
fn a_power_cut_at_any_sync_leaves_a_whole_snapshot() {
    let last = (0..20).find(|&syncs| cut_a_slow_follower(syncs));
    assert!(last >= Some(6), "{last:?}: two snapshots take six syncs");
}
