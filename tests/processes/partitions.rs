//! Splitting, moving and merging partitions, by command and by the balancer, under a writer.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::harness::{Stamp, Writer, at_full_size, column, content, wait_until};

fn blob_partitions(stamp: &Stamp) -> Vec<Value> {
    stamp.list("partition list --table blob")
}

/// The command that comes next in the cycle of a split, a move and a merge, and the server that it concerns.
fn next_change(stamp: &Stamp) -> (String, String) {
    let partitions = blob_partitions(stamp);
    let (ids, servers) = (column(&partitions, "id"), column(&partitions, "server"));
    let command = match &ids[..] {
        [whole] => format!("partition split {whole}"),
        [_, second] if servers[0] == servers[1] => {
            format!("partition move {second} --to {}", if servers[1] == "node-1" { "node-2" } else { "node-1" })
        }
        _ => format!("partition merge {} {}", ids[0], ids[1]),
    };
    (command, servers[servers.len() - 1].clone())
}

fn verb(command: &str) -> &str {
    command.split(' ').nth(1).unwrap()
}

/// Makes the next change, and yields its verb and how long its command took.
fn timed_change(stamp: &Stamp) -> (String, Duration) {
    let command = next_change(stamp).0;
    let started = Instant::now();
    stamp.ok(&command);
    (verb(&command).into(), started.elapsed())
}

#[test]
fn partitions_are_split_moved_sealed_and_merged_again_and_again() {
    let stamp = Stamp::mounted();
    let writer = Writer::start(&stamp.files());
    for _ in 0..if at_full_size() { 90 } else { 9 } {
        stamp.ok(&next_change(&stamp).0);
        writer.advance();
        for stream in column(&stamp.list("stream list"), "name").iter().filter(|name| name.contains("log")) {
            assert!(matches!(stamp.run(&format!("stream seal {stream}")).code, 0 | 3));
        }
    }
    writer.finish().paused_under(2).check(&stamp.mount("home/files"));
    stamp.ok("fsck");

    let partition = blob_partitions(&stamp).remove(0);
    let (id, server) = (&partition["id"], partition["server"].as_str().unwrap());
    stamp.ok(&format!("partition move {id} --to {server}"));
    stamp.fails(&format!("partition move {id} --to nowhere"), 3, &["nowhere"]);
    stamp.ok(&format!("partition split {id}"));
    stamp.fails(&format!("partition split {id} --at elsewhere"), 4, &["another key"]);
}

#[test]
fn the_manager_or_the_server_is_killed_during_each_change() {
    let stamp = Stamp::mounted();
    let writer = Writer::start(&stamp.files());
    let undisturbed: BTreeMap<_, _> = (0..3).map(|_| timed_change(&stamp)).collect();
    let (rounds, moments) = if at_full_size() { (60, 10) } else { (6, 1) };
    for round in 0..rounds {
        let (command, server) = next_change(&stamp);
        let victim = &if round / 3 % 2 == 0 { stamp.leader() } else { server };
        let mut change = stamp.command("wasctl").args(command.split(' ')).stdout(Stdio::null()).spawn().unwrap();
        // The kills are spread over the time that such a change takes.
        std::thread::sleep(undisturbed[verb(&command)] * (round / 6 + 1) / (moments + 1));
        stamp.kill(&[victim]);
        writer.advance();
        stamp.ok(&format!("node start {victim}"));
        change.wait().unwrap();
        wait_until("every partition is served", || {
            blob_partitions(&stamp).iter().all(|partition| partition["serving"] == true)
        });
    }
    writer.finish().check(&stamp.mount("home/files"));
    stamp.ok("repair");
    stamp.ok("fsck");
}

#[test]
fn load_splits_and_spreads_a_table_and_it_merges_again_once_the_load_stops() {
    let stamp = Stamp::mounted();
    stamp.fails("stamp set --split-requests 10 --merge-requests 9", 2, &["half"]);
    stamp.fails("stamp set --scrub-period 0s", 2, &["a second"]);
    stamp.ok("stamp set --balance-period 1s --split-requests 16 --merge-requests 8");
    let writer = Writer::start(&stamp.files());
    wait_until("the table is on several servers", || {
        BTreeSet::from_iter(column(&blob_partitions(&stamp), "server")).len() > 1
    });
    let written = writer.finish();
    wait_until("the table is one partition again", || blob_partitions(&stamp).len() == 1);
    written.check(&stamp.mount("home/files"));
}

#[test]
fn a_split_a_move_and_a_merge_copy_no_data_at_any_size() {
    let files = if at_full_size() { 2000 } else { 20 };
    let (stamp, mut stored) = (Stamp::mounted(), 0);
    stamp.ok("stamp set --balance off");
    for goal in [files, 10 * files] {
        for number in stored..goal {
            let directory = stamp.files().join((number * 20 / files).to_string());
            fs::create_dir_all(&directory).unwrap();
            fs::write(directory.join(number.to_string()), content(number, 32 << 10)).unwrap();
        }
        stored = goal;
        stamp.ok(&format!("partition checkpoint {}", blob_partitions(&stamp)[0]["id"]));
        let (before, mut times) = (stamp.on_disk(), BTreeMap::<_, Vec<_>>::new());
        for (verb, time) in (0..if at_full_size() { 27 } else { 3 }).map(|_| timed_change(&stamp)) {
            times.entry(verb).or_default().push(time);
        }
        assert!(stamp.on_disk() < before + before / 20, "{before} bytes have grown to {}", stamp.on_disk());
        for (verb, mut times) in times {
            times.sort();
            eprintln!("with {goal} files, the median {verb} took {:.0?}", times[times.len() / 2]);
        }
    }
}
