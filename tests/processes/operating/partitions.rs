//! Splitting, moving and merging partitions, by command and by the balancer, under a writer.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::harness::{Logs, Stamp, Writer, at_full_size, column, content, wait_until};

fn blob_partitions(stamp: &Stamp) -> Vec<Value> {
    stamp.list("partition list --table blob")
}

/// The change that comes next in the cycle of a split, a move and a merge.
fn next_verb(stamp: &Stamp) -> &'static str {
    match &column(&blob_partitions(stamp), "server")[..] {
        [_] => "split",
        [first, second] if first == second => "move",
        _ => "merge",
    }
}

/// Makes the next change, and yields its verb and how long its command took.
fn timed_change(stamp: &Stamp) -> (&'static str, Duration) {
    let verb = next_verb(stamp);
    let (command, started) = (change_by(stamp, verb).0, Instant::now());
    stamp.ok(&command);
    (verb, started.elapsed())
}

#[test]
fn partitions_are_split_moved_sealed_and_merged_again_and_again() {
    let stamp = Stamp::mounted();
    let writer = Writer::start(&stamp.files());
    for _ in 0..if at_full_size() { 90 } else { 9 } {
        timed_change(&stamp);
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

/// Each step of each change, by the line that a node logs once it has taken it.
const STEPS: [(&str, &str); 10] = [
    ("split", "recorded reshape=Split"),
    ("move", "recorded reshape=Move"),
    ("merge", "recorded reshape=Merge"),
    ("split", "took over its parents' extents"),
    ("move", "letting go of a partition"),
    ("merge", "took over its parents' extents"),
    ("split", "new partitions stand on their own"),
    ("move", "given to their next servers"),
    ("merge", "new partitions stand on their own"),
    ("seal", "sealing"),
];

/// The command for a change of the last partition, and that partition's server.
fn change_by(stamp: &Stamp, verb: &str) -> (String, String) {
    let partitions = blob_partitions(stamp);
    let last = &partitions[partitions.len() - 1];
    let (id, server) = (&last["id"], last["server"].as_str().unwrap());
    let command = match verb {
        "split" => format!("partition split {id}"),
        "move" => format!("partition move {id} --to {}", if server == "node-1" { "node-2" } else { "node-1" }),
        "merge" => format!("partition merge {} {id}", partitions[0]["id"]),
        _ => format!("stream seal {}", last["streams"][1].as_str().unwrap()),
    };
    (command, server.into())
}

#[test]
fn the_manager_or_the_server_is_killed_at_each_step_of_each_change() {
    let stamp = Stamp::mounted();
    let writer = Writer::start(&stamp.files());
    for pass in 0..if at_full_size() { 8 } else { 1 } {
        for (number, (verb, line)) in STEPS.into_iter().enumerate() {
            eprintln!("{verb}, with a kill at {line:?}");
            let ((command, server), leader, logs) = (change_by(&stamp, verb), stamp.leader(), Logs::from_now(&stamp));
            let mut change = stamp.command("wasctl").args(command.split(' ')).stdout(Stdio::null()).spawn().unwrap();
            // Every other pass kills the one that has to take the next step, not the one that took this.
            let victim = match logs.first_to_say(line) {
                node if pass % 2 == 0 => node,
                node if node == leader => server,
                _ => leader,
            };
            stamp.kill(&[&victim]);
            // The others take over, or else the node is back before they can.
            if (number + pass / 2) % 2 == 0 {
                writer.advance();
            }
            stamp.ok(&format!("node start {victim}"));
            change.wait().unwrap();
            let count = if matches!(verb, "split" | "move") { 2 } else { 1 };
            wait_until("the change is complete", || column(&blob_partitions(&stamp), "serving") == vec!["true"; count]);
            writer.advance();
        }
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
