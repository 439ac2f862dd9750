//! Coding, collection, repair and the jobs that do them.

use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::harness::{Stamp, Writer, at_full_size, column, content, wait_until};

const MIB: u64 = 1 << 20;

fn store(stamp: &Stamp, name: &str, mebibytes: u64) {
    fs::write(stamp.path(name), content(mebibytes, (mebibytes * MIB) as usize)).unwrap();
    stamp.ok(&format!("blob put {name} home/files/"));
}

fn live_bytes(stamp: &Stamp) -> u64 {
    stamp.json("container show home/files")["bytes"].as_u64().unwrap()
}

fn seal_all(stamp: &Stamp) {
    for extent in stamp.list("extent list").iter().filter(|extent| extent["sealed"] == false) {
        assert!(matches!(stamp.run(&format!("extent seal {}", extent["id"])).code, 0 | 3));
    }
}

#[test]
fn coded_data_is_small_and_reads_back_with_one_node_dead_and_another_rotten() {
    let stamp = Stamp::up_with("--nodes 6 --mount was");
    let (writer, mebibytes) = (Writer::start(&stamp.files()), if at_full_size() { 1024 } else { 32 });
    store(&stamp, "big", mebibytes);
    seal_all(&stamp);
    stamp.fails("extent encode --all --code rs-12-4", 4, &["needs 16 nodes"]);
    assert!(!stamp.list("extent encode --all --code rs-4-2 --dry-run").is_empty());
    assert!(stamp.on_disk() > 3 * mebibytes * MIB);
    stamp.ok("extent encode --all --code rs-4-2");

    let piece = stamp.list("blob locate home/files/big").remove(0);
    assert_eq!(piece["code"], "rs-4-2");
    let holders = column(piece["copies"].as_array().unwrap(), "node");
    let coded = stamp.list("extent list").into_iter().filter(|extent| extent["code"] == "rs-4-2");
    for copy in
        coded.flat_map(|extent| extent["copies"].as_array().unwrap().clone()).filter(|copy| copy["node"] == holders[1])
    {
        let path = copy["path"].as_str().unwrap();
        fs::write(path, content(9, fs::metadata(path).unwrap().len() as usize)).unwrap();
    }
    stamp.kill(&[&holders[0]]);
    stamp.sh("wasctl blob get home/files/big | cmp - big");

    stamp.ok(&format!("node start {}", holders[0]));
    stamp.ok("scrub");
    let written = writer.finish();

    // With the writer at rest, all that the stamp holds can be coded and weighed.
    stamp.ok("gc");
    seal_all(&stamp);
    stamp.sh("wasctl extent encode --all --code rs-4-2; wasctl gc");
    let cost = stamp.on_disk() as f64 / live_bytes(&stamp) as f64;
    eprintln!("a byte takes {cost:.3} on disk");
    assert!(cost < 1.6);
    written.check(&stamp.mount("home/files"));

    stamp.ok("extent decode --all");
    assert_eq!(stamp.list("blob locate home/files/big")[0]["code"], "replicated");
    stamp.sh("wasctl blob get home/files/big | cmp - big");
}

#[test]
fn gc_returns_the_space_of_deleted_files_and_spares_an_upload() {
    let (mebibytes, slack) = if at_full_size() { (1024, 100 * MIB) } else { (48, 40 * MIB) };
    let stamp = Stamp::mounted();
    let before = stamp.on_disk();
    fs::write(stamp.path("block"), content(2, MIB as usize)).unwrap();
    stamp.sh(&format!("for n in $(seq {mebibytes}); do cat block; done > $FILES/doomed"));
    let bytes = content(3, 6 * MIB as usize);
    let mut upload = stamp
        .command("wasctl")
        .args(["blob", "put", "-", "home/files/slow"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut pipe = upload.stdin.take().unwrap();
    pipe.write_all(&bytes[..5 * MIB as usize]).unwrap();
    wait_until("the upload has reached the disks", || stamp.on_disk() > before + 3 * (mebibytes + 4) * MIB);

    let writer = Writer::start(&stamp.files());
    stamp.sh("rm $FILES/doomed; wasctl gc");
    let written = writer.finish();
    let left = stamp.on_disk().saturating_sub(before + 3 * live_bytes(&stamp));
    eprintln!("beside the writer's files, {} MiB are left, the upload's 15 among them", left / MIB);
    assert!(left < slack);

    pipe.write_all(&bytes[5 * MIB as usize..]).unwrap();
    drop(pipe);
    assert!(upload.wait().unwrap().success());
    let second = stamp.mount("home/files");
    assert!(fs::read(second.join("slow")).unwrap() == bytes);
    written.check(&second);
    stamp.ok("fsck");
}

#[test]
fn a_job_is_paced_outlives_its_leader_and_can_be_cancelled() {
    let stamp = Stamp::up();
    store(&stamp, "some", 4);
    seal_all(&stamp);
    let endless = stamp.ok("scrub --rate 1KiB --no-wait");
    let queued = stamp.ok("scrub --no-wait");
    let leader = &stamp.leader();
    stamp.kill(&[leader]);
    stamp.ok(&format!("node start {leader}"));
    assert_eq!(column(&stamp.list("job list"), "state"), ["running", "running"]);
    assert!(stamp.run("status").out.contains("(scrub)"));

    assert_eq!(stamp.json(&format!("job cancel {endless}"))["state"], "cancelled");
    stamp.fails(&format!("job wait {endless}"), 1, &["cancelled"]);
    assert!(stamp.json(&format!("job wait {queued}"))["bytes"].as_u64().unwrap() >= 4 * MIB);
}

#[test]
fn a_policy_is_refused_if_it_cannot_be_placed_and_converts_data_when_it_changes() {
    let stamp = Stamp::up();
    store(&stamp, "some", 2);
    stamp.fails("policy create wide --copies 5", 4, &["needs 5 nodes"]);
    stamp.fails("policy create wide --code rs-4-2", 4, &["needs 6 nodes"]);
    stamp.ok("policy create pair --copies 2 --placement ring");
    stamp.fails("policy create pair", 4, &["exists"]);
    assert_eq!(column(&stamp.list("policy list"), "copies"), ["auto", "2"]);
    stamp.ok("policy delete pair");
    stamp.fails("policy show pair", 3, &["pair"]);

    for copies in [2, 3] {
        seal_all(&stamp);
        let planned = || stamp.list(&format!("policy set default --copies {copies} --dry-run"));
        assert!(
            column(&planned(), "extent").contains(&stamp.list("blob locate home/files/some")[0]["extent"].to_string())
        );
        stamp.sh(&format!("wasctl policy set default --copies {copies}; wasctl repair"));
        assert!(planned().is_empty());
        assert_eq!(stamp.list("blob locate home/files/some")[0]["copies"].as_array().unwrap().len(), copies);
    }
    stamp.sh("wasctl blob get home/files/some | cmp - some");
}

#[test]
fn gc_shows_its_plan_and_copies_live_bytes_no_faster_than_it_is_told_to() {
    let stamp = Stamp::up_with("--nodes 1");
    store(&stamp, "kept", 2);
    store(&stamp, "doomed", 8);
    let to_copy = || stamp.list("gc --dry-run").iter().map(|step| step["bytes"].as_u64().unwrap()).sum::<u64>() / MIB;
    assert_eq!(to_copy(), 0);
    stamp.ok("blob delete home/files/doomed --yes");
    wait_until("the plan is to copy what is kept", || to_copy() == 2);
    assert!(stamp.on_disk() > 10 * MIB);
    let started = Instant::now();
    stamp.ok("gc --rate 1MiB");
    assert!(started.elapsed() >= Duration::from_secs(2));
    assert!(stamp.on_disk() < 3 * MIB, "{}", stamp.on_disk());
    assert_eq!(to_copy(), 0);
    stamp.sh("wasctl blob get home/files/kept | cmp - kept");
}

#[test]
fn a_wide_stamp_codes_cold_data_unasked_and_a_drain_that_has_no_room_says_so() {
    let stamp = Stamp::up_with("--nodes 7");
    store(&stamp, "cold", 4);
    stamp.ok("stamp set --cold-after 1s");
    let place = || stamp.list("blob locate home/files/cold").remove(0);
    wait_until("the blob is coded", || place()["code"] == "rs-4-2");

    let holders = column(place()["copies"].as_array().unwrap(), "node");
    let slow = stamp.ok(&format!("node drain {} --rate 1KiB --no-wait", holders[0]));
    let twin = stamp.ok(&format!("node drain {} --no-wait", holders[0]));
    stamp.ok(&format!("job cancel {twin}"));
    assert_eq!(stamp.json(&format!("node show {}", holders[0]))["state"], "draining");
    stamp.ok(&format!("job cancel {slow}"));
    assert_eq!(column(&stamp.list("node list"), "state"), ["up"; 7]);

    let spare = column(&stamp.list("node list"), "name").into_iter().find(|node| !holders.contains(node)).unwrap();
    stamp.kill(&[&spare]);
    stamp.fails(&format!("node drain {}", holders[0]), 1, &["do not unplug it"]);
    stamp.sh(&format!("wasctl node start {spare}; wasctl node drain {}", holders[0]));
    stamp.kill(&[&holders[0], &holders[1]]);
    stamp.sh("wasctl blob get home/files/cold | cmp - cold");
}
