//! `kill -9`, under a writer.

use std::fs;

use crate::harness::{Stamp, Writer, at_full_size, column, content};

const NODES: [&str; 3] = ["node-1", "node-2", "node-3"];

#[test]
fn each_node_is_killed_in_turn_and_no_call_fails() {
    let stamp = Stamp::mounted();
    let writer = Writer::start(&stamp.files());
    for node in NODES.repeat(if at_full_size() { 4 } else { 1 }) {
        stamp.kill(&[node]);
        writer.advance();
        stamp.wait_for_health("degraded");
        let status = stamp.run("status");
        assert!(status.code == 7 && status.out.contains(&format!("{node} is down")), "{}", status.out);
        stamp.ok(&format!("node start {node}"));
        writer.advance();
    }
    writer.finish().paused_under(10).check(&stamp.mount("home/files"));
    stamp.ok("repair");
    stamp.wait_for_health("ok");
}

#[test]
fn after_all_nodes_are_killed_up_brings_everything_back_and_the_old_mount_goes_on() {
    let stamp = Stamp::mounted();
    let (writer, mount) = (Writer::start(&stamp.files()), stamp.mount_process(&stamp.path("was")));
    for _ in 0..2 {
        stamp.kill(&NODES);
        assert_eq!((stamp.run("status").code, &stamp.status()["health"]), (6, &"unavailable".into()));
        stamp.ok("up");
        writer.advance();
    }
    let written = writer.finish();
    assert_eq!(stamp.mount_process(&stamp.path("was")), mount);
    written.check(&stamp.files());
    written.check(&stamp.mount("home/files"));
}

#[test]
fn a_replica_with_a_bad_checksum_is_never_served() {
    let stamp = Stamp::up();
    fs::write(stamp.path("original"), content(7, 3 << 20)).unwrap();
    stamp.ok("blob put original home/files/a");
    let place = stamp.list("blob locate home/files/a").remove(0);
    stamp.ok(&format!("extent seal {}", place["extent"]));
    let copies = column(place["copies"].as_array().unwrap(), "path");
    let rot = |copy: &String| stamp.sh(&format!("dd if=/dev/zero of={copy} bs=1k seek=1000 count=4 conv=notrunc"));

    for spared in &copies {
        copies.iter().filter(|copy| *copy != spared).map(rot).for_each(drop);
        stamp.sh("wasctl blob get home/files/a | cmp - original");
        stamp.ok("scrub");
        copies.iter().for_each(|copy| drop(stamp.sh(&format!("cmp {copy} {spared}"))));
    }
    stamp.ok("fsck");

    stamp.sh("echo fine | wasctl blob put - home/files/b; wasctl down");
    copies.iter().map(rot).for_each(drop);
    stamp.ok("up");
    stamp.fails("blob get home/files/a copy", 1, &["extent"]);
    assert!(!stamp.path("copy").exists());
    assert_eq!(stamp.ok("blob get home/files/b"), "fine\n");
    let check = stamp.run("fsck --json");
    assert_eq!(check.code, 7, "{}", check.err);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&check.out).unwrap()["damaged_files"],
        serde_json::json!(["home/files/a"])
    );
    stamp.fails("scrub", 1, &["extent"]);
}
