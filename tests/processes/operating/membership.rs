//! Nodes and disks come and go, under a writer.

use std::fs;

use crate::harness::{Stamp, Writer, column, content, wait_until};

fn voters(stamp: &Stamp) -> usize {
    stamp.list("node list").iter().filter(|node| !node["role"].is_null()).count()
}

#[test]
fn every_original_node_is_replaced_and_wiped() {
    let stamp = Stamp::mounted();
    let writer = Writer::start(&stamp.files());
    stamp.fails("node remove node-1 --yes", 4, &["drain"]);
    for node in ["node-1", "node-2", "node-3"] {
        stamp.ok("node add");
        assert!(!stamp.list(&format!("node drain {node} --dry-run")).is_empty());
        stamp.ok(&format!("node drain {node}"));
        assert_eq!(stamp.json(&format!("node show {node}"))["state"], "drained");
        stamp.kill(&[node]);
        stamp.ok(&format!("node remove {node} --yes"));
        assert!(!stamp.path(&format!("home/local/local/{node}")).exists());
        writer.advance();
    }
    let written = writer.finish();
    assert_eq!(column(&stamp.list("node list"), "name"), ["node-4", "node-5", "node-6"]);
    assert_eq!(voters(&stamp), 3);
    let streams = column(&stamp.list("stream list"), "name");
    assert!(
        !streams.iter().any(|name| ["upload/1/", "upload/2/", "upload/3/"].iter().any(|old| name.starts_with(old)))
    );
    stamp.sh("wasctl fsck; wasctl down; wasctl up");
    written.check(&stamp.files());
}

#[test]
fn a_rolling_upgrade_restarts_every_node_and_stops_at_a_broken_program() {
    let stamp = Stamp::mounted();
    let writer = Writer::start(&stamp.files());
    let starts = || column(&stamp.list("node list"), "started");
    let before = starts();
    assert_eq!(stamp.list("stamp upgrade --dry-run").len(), 3);
    stamp.sh("mv bin/wasctl good; echo broken > bin/wasctl");
    stamp.try_sh("./good stamp upgrade || { code=$?; mv good bin/wasctl; exit $code; }").failed(1, &["does not run"]);
    assert_eq!(starts(), before);

    stamp.ok("stamp upgrade");
    assert!(starts().iter().zip(&before).all(|(now, then)| now != then));
    stamp.sh("grep -q -e --threads= /proc/$(wasctl node show node-1 --json | jq .pid)/cmdline");
    writer.finish().check(&stamp.mount("home/files"));
    stamp.ok("node stop node-3");
    stamp.fails("stamp upgrade", 4, &["node-3 is down"]);
}

#[test]
fn a_stamp_of_one_node_grows_into_a_replicated_one() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    let writer = Writer::start(&stamp.files());
    stamp.fails("node drain node-1", 4, &[]);
    stamp.fails("stamp upgrade", 4, &["interrupt"]);
    stamp.sh("wasctl node add; wasctl node add");
    wait_until("all three vote", || voters(&stamp) == 3);
    stamp.ok("repair");
    stamp.wait_for_health("ok");

    stamp.kill(&["node-1"]);
    fs::remove_dir_all(stamp.path("home/local/local/node-1/disk")).unwrap();
    writer.finish().check(&stamp.mount("home/files"));
}

#[test]
fn a_lost_node_is_made_up_for_and_removed() {
    let stamp = Stamp::up_with("--nodes 4 --mount was");
    let writer = Writer::start(&stamp.files());
    stamp.kill(&["node-2"]);
    writer.advance();
    stamp.wait_for_health("degraded");
    stamp.sh("wasctl node remove node-2 --yes; wasctl repair");
    wait_until("the three that are left vote", || voters(&stamp) == 3);
    stamp.wait_for_health("ok");
    stamp.kill(&["node-1"]);
    writer.finish().check(&stamp.mount("home/files"));
}

#[test]
fn disks_are_added_drained_removed_and_never_silently_reused() {
    let stamp = Stamp::mounted();
    let writer = Writer::start(&stamp.files());
    let first = stamp.path("home/local/local/node-1/disk").display().to_string();
    stamp.sh("mkdir full; touch full/a");
    stamp.fails("disk add node-1 full", 4, &["not empty"]);
    stamp.fails(&format!("disk add node-1 {first}/inner"), 2, &["within"]);
    stamp.fails("node add --disk twice --disk twice/inner", 2, &["within"]);
    stamp.sh("wasctl disk add node-1 second; wasctl disk add node-1 second; wasctl rebalance");
    for foreign in ["second/inner", "home/local/local/node-1/inner"] {
        stamp.fails(&format!("disk add node-2 {foreign}"), 2, &["within"]);
    }
    stamp.fails("node add node-1", 4, &["taken"]);
    stamp.fails(&format!("disk remove node-1 {first} --yes"), 4, &["drain"]);
    stamp.sh(&format!("wasctl disk drain node-1 {first}; wasctl disk remove node-1 {first} --yes; rm -r {first}"));
    assert_eq!(column(&stamp.list("disk list node-1"), "path"), [stamp.path("second").display().to_string()]);
    stamp.wait_for_health("ok");

    stamp.sh("wasctl node stop node-1; rm -r second/*; wasctl node start node-1");
    writer.advance();
    assert_eq!(stamp.sh("ls second"), "");
    wait_until("status names the disk", || stamp.run("status").out.contains("node-1 does not use its disk"));
    assert_eq!(stamp.run("status").code, 7);
    stamp.sh("wasctl disk add node-1 second; wasctl disk remove node-1 second --yes; wasctl repair");
    stamp.wait_for_health("ok");
    writer.finish().check(&stamp.mount("home/files"));
}

#[test]
fn a_disk_that_is_emptied_under_its_node_is_noticed_and_replaced() {
    let stamp = Stamp::up();
    let disk = stamp.path("home/local/local/node-2/disk").display().to_string();
    stamp.sh(&format!("echo kept | wasctl blob put - home/files/a; rm -rf {disk}/*"));
    wait_until("the disk is down", || column(&stamp.list("disk list node-2"), "state") != ["up"]);
    stamp.sh(&format!("wasctl disk add node-2 new; wasctl disk remove node-2 {disk} --yes; wasctl repair"));
    stamp.wait_for_health("ok");
    assert_eq!(stamp.ok("blob get home/files/a"), "kept\n");
}

#[test]
fn swapped_disks_are_noticed_and_work_again_once_they_are_back() {
    let stamp = Stamp::up();
    let swap = "wasctl down; cd home/local/local; mv node-1/disk aside; mv node-2/disk node-1; mv aside node-2/disk";
    stamp.sh(&format!("echo kept | wasctl blob put - home/files/a; {swap}"));
    let before = stamp.sh("find home/local/local/node-[12]/disk -type f | sort | xargs cksum");
    stamp.sh("for node in 1 2 3; do wasctl node start node-$node; done");
    let said = || stamp.run("status").out;
    wait_until("status names both disks", || said().matches("does not use its disk").count() == 2);
    assert_eq!(stamp.sh("find home/local/local/node-[12]/disk -type f | sort | xargs cksum"), before);

    stamp.sh(&format!("{swap}; wasctl up"));
    stamp.wait_for_health("ok");
    assert_eq!(stamp.ok("blob get home/files/a"), "kept\n");
}

#[test]
fn a_lost_rack_is_made_up_for_with_no_command() {
    let stamp = Stamp::up_with("--nodes 6 --racks 3 --mount was");
    stamp.ok("stamp set --repair-delay 1s");
    let writer = Writer::start(&stamp.files());
    stamp.kill(&["node-1", "node-4"]);
    let written = writer.finish();
    let is_safe = |extent: &serde_json::Value| {
        let nodes = column(extent["copies"].as_array().unwrap(), "node");
        extent["margin"] == 2 && nodes.iter().all(|node| node != "node-1" && node != "node-4")
    };
    wait_until("every extent has three copies on the other racks", || stamp.list("extent list").iter().all(is_safe));
    written.check(&stamp.mount("home/files"));
}

#[test]
fn rebalancing_fills_a_new_node_and_then_has_nothing_to_move() {
    let stamp = Stamp::up();
    fs::write(stamp.path("block"), content(4, 1 << 20)).unwrap();
    stamp.sh("for n in $(seq 12); do
                wasctl blob put block home/files/$n
                wasctl extent seal $(wasctl blob locate home/files/$n --json | jq .[0].extent)
              done; wasctl node add");
    let moved = stamp.json("rebalance")["bytes"].as_u64().unwrap() >> 20;
    assert!((8..=10).contains(&moved), "it moved {moved} MiB, and a fair share is 9");
    assert!(stamp.list("rebalance --dry-run").iter().all(|step| step["bytes"].as_u64() < Some(1 << 20)));
    stamp.sh("wasctl fsck; for n in $(seq 12); do wasctl blob get home/files/$n | cmp - block; done");
}

#[test]
fn the_node_with_the_last_copy_of_something_is_neither_stopped_nor_removed() {
    let stamp = Stamp::up();
    stamp.sh("wasctl policy create single --copies 1; wasctl container create home/scratch --policy single");
    fs::write(stamp.path("block"), content(5, 2 << 20)).unwrap();
    stamp.ok("blob put block home/scratch/");
    let holder = &column(stamp.list("blob locate home/scratch/block")[0]["copies"].as_array().unwrap(), "node")[0];
    stamp.fails(&format!("node stop {holder}"), 4, &["could not be read"]);
    stamp.kill(&[holder]);
    stamp.fails(&format!("node remove {holder} --yes"), 4, &["extent"]);
    stamp.sh(&format!("wasctl node start {holder}; wasctl blob get home/scratch/block | cmp - block"));
}
