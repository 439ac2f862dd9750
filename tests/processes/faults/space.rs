//! Disks that really fill up. Each holds its node's Raft store too.

use std::fs;

use super::site::Site;
use crate::harness::{at_full_size, content, wait_until};

const FULL: &str = "No space left on device";
const FILE_BYTES: usize = 1_500_000;

/// Yields how many files fit.
fn fill(site: &Site, directory: &str) -> usize {
    let script =
        format!("mkdir $FILES/{directory}; for n in $(seq 9999); do cp sample $FILES/{directory}/$n; echo; done");
    let filled = site.try_sh(&script);
    let count = filled.out.lines().count();
    filled.failed(1, &[FULL]);
    count
}

#[test]
fn a_full_stamp_says_so_and_still_reads_restarts_deletes_and_collects() {
    let mebibytes = if at_full_size() { 512 } else { 128 };
    let site = Site::up_after("abc", |site, node| site.make_disk(node, mebibytes, at_full_size()));
    fs::write(site.path("sample"), content(1, FILE_BYTES)).unwrap();
    let count = fill(&site, "first");
    assert!(count * FILE_BYTES > (mebibytes as usize) << 19, "only {count} files fit");
    // A seal can still give back a few bytes, of appends that had failed.
    let free_bytes = || site.status()["stamps"][0]["free_bytes"].as_u64();
    wait_until("writes of every size are refused", || {
        site.run("blob put sample home/files/more").err.contains("full")
            && site.try_sh("echo x | cp /dev/stdin $FILES/small").err.contains(FULL)
            && free_bytes() == Some(0)
    });

    site.kill(site.nodes);
    site.nodes.iter().for_each(|node| site.start(node));
    let fresh = site.mount("home/files").display().to_string();
    site.sh(&format!("cmp sample {fresh}/first/1; cmp sample {fresh}/first/{count}"));

    // Every extent stays mostly live, so none is freed without copying, and there is no room for copies.
    site.sh(&format!("cd {fresh}/first; rm $(seq 1 3 {count})"));
    wait_until("most of that space is back", || {
        site.run("gc");
        free_bytes().is_some_and(|free| free as usize > count * FILE_BYTES / 8)
    });
    wait_until("writes are taken", || {
        site.try_sh("cp sample $FILES/again; echo x | cp /dev/stdin $FILES/small").code == 0
    });
    site.prove_sound();
    site.sh(&format!("for n in $(seq 2 3 {count}) $(seq 3 3 {count}); do cmp sample {fresh}/first/$n; done"));
}
