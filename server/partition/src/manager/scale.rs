//! The manager's state and decisions, on a stamp too large to simulate. `tests/benchmarks/managers` runs this at
//! full size, for what it prints.

use std::time::Duration;

use wasctl_consensus::Machine;
use wasctl_host::sim::costs::{self, measure, show_memory};
use wasctl_proto::{Address, NodeId, PartitionId, Timestamp, decode, encode};
use wasctl_stream::Member;

use super::reign::Reign;
use super::{Command, PartitionMap, Reshape, balance};
use crate::protocol::{Heartbeat, Serving};
use crate::throttle::Company;
use crate::{PartitionStats, Table};

const TABLE: Table = Table::new("t");
const PARTITIONS_A_SERVER: u64 = 10;
const RACKS: u64 = 20;

/// Splits one table again and again, and deals the partitions out.
fn map_of(servers: u64) -> PartitionMap {
    let mut map = PartitionMap::default();
    for id in 0..servers {
        let (name, rack) = (format!("node-{id}"), format!("rack-{}", id % RACKS));
        let member = Member::new(NodeId(id), &name, Address::new(format!("{name}:7400")), &rack);
        map.apply(Command::Join { member, tables: vec![TABLE] }).unwrap();
    }
    let reshape = |reshape| Command::Reshape { reshape, at: Timestamp(0), by_operator: false };
    let mut last = PartitionId(1);
    map.apply(Command::Born(vec![last])).unwrap();
    for turn in 1..servers * PARTITIONS_A_SERVER {
        let at = Some(format!("account-{turn:08}/container/directory").into());
        let halves = map.apply(reshape(Reshape::Split { id: last, at })).unwrap();
        let (id, epoch) = (halves[0], map.partitions[&halves[0]].epoch);
        last = halves[1];
        map.apply(Command::Born(halves)).unwrap();
        map.apply(reshape(Reshape::Move { id, epoch, to: NodeId(turn % servers) })).unwrap();
        map.apply(Command::Released(vec![(id, epoch)])).unwrap();
    }
    map
}

/// Each server has eight accounts at work, and the first is far busier than the rest.
fn heartbeat(map: &PartitionMap, server: NodeId, round: u64) -> Heartbeat {
    let stats = PartitionStats { requests: round * if server.0 == 0 { 4000 } else { 100 }, ..Default::default() };
    let serving = map.on(server).map(|placement| Serving { id: placement.id, stats, divisible: true, throttled: 0 });
    let company = Company { light: (0..8).map(|owner| server.0 * 8 + owner).collect(), ..Company::default() };
    let member = map.servers[&server].clone();
    Heartbeat { member, tables: vec![TABLE], serving: serving.collect(), released: Vec::new(), company }
}

#[tokio::test(start_paused = true)]
async fn the_partition_manager_at_scale() {
    let (servers, runs) = if costs::extents().is_some() { (360, 100) } else { (RACKS, 1) };
    let (mut map, mut reign) = (map_of(servers), Reign::new(0));
    let hear = |reign: &mut Reign, beat: &Heartbeat| {
        reign.hear(beat, map.balancing.period).unwrap();
        reign.crowds.hear(&beat.member, beat.company.clone(), map.balancing.throttle);
        assert!(map.has_table(TABLE));
        map.on(beat.member.id).cloned().collect::<Vec<_>>()
    };
    for round in 0..10 {
        tokio::time::advance(Duration::from_secs(1)).await;
        map.servers.keys().for_each(|&server| drop(hear(&mut reign, &heartbeat(&map, server, round))));
    }
    show_memory("memory");
    let beats: Vec<_> = map.servers.keys().map(|&server| heartbeat(&map, server, 9)).collect();
    assert_eq!(measure("heartbeat (locked)", runs, || hear(&mut reign, &beats[1])).len() as u64, PARTITIONS_A_SERVER);
    measure("merge what the servers say of accounts (locked)", runs, || {
        Company::of_all(beats.iter().map(|beat| &beat.company))
    });
    assert_eq!(measure("look at the leases (locked)", runs, || reign.condemn(&map)), None);
    let plan = || balance::plan(&map.balancing, &reign.loads(&map), &reign.live(), Timestamp(u64::MAX));
    assert_eq!(measure("the balancer's plan (locked)", runs, plan).len() as u64, PARTITIONS_A_SERVER);
    let routes = measure("a copy of the map for a node", runs, || encode(&map.routes()).unwrap());
    let image = measure("snapshot: encode (locked)", runs, || encode(&map).unwrap());
    println!("| the sizes of those two | {} KiB, {} KiB |", routes.len() >> 10, image.len() >> 10);
    let restored: PartitionMap = measure("snapshot: restore", runs, || decode(&image).unwrap());
    assert_eq!(restored.partitions.len() as u64, servers * PARTITIONS_A_SERVER);

    let (mut lost, heirs): (Vec<_>, Vec<_>) =
        (0..servers).map(NodeId).partition(|server| server.0.is_multiple_of(RACKS));
    measure("lose a rack: evict one of its servers (locked)", lost.len() as u32, || {
        map.apply(Command::Evict { term: 0, server: lost.remove(0), heirs: heirs.clone() }).unwrap()
    });
    let counts: Vec<u64> = heirs.iter().map(|&heir| map.on(heir).count() as u64).collect();
    assert_eq!(counts.iter().sum::<u64>(), servers * PARTITIONS_A_SERVER);
    assert_eq!(counts.iter().max(), Some(&(PARTITIONS_A_SERVER + 1)));
}
