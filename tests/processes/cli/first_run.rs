//! `up`, a backup, `down`, and `up` again.

use std::fs;

use crate::harness::{Stamp, at_full_size, column};

#[test]
fn a_real_tree_is_all_there_after_down_and_up() {
    let tree = if at_full_size() { "/usr/include" } else { "/usr/include/linux/netfilter" };
    let stamp = Stamp::mounted();
    stamp.sh(&format!("rsync -aH {tree}/ $FILES/"));
    stamp.ok("down");
    assert_eq!(fs::read_dir(stamp.path("was")).unwrap().count(), 0);
    assert_eq!(column(&stamp.list("node list"), "pid"), ["null"; 3]);

    stamp.ok("up");
    assert_eq!(stamp.sh(&format!("rsync -aHnic --delete {tree}/ $FILES/")), "");
    stamp.wait_for_health("ok");
    let status = stamp.json("status");
    assert!(status["stored_bytes"].as_u64() > status["live_bytes"].as_u64().map(|live| 2 * live), "{status}");
}

#[test]
fn a_file_larger_than_any_process_round_trips() {
    let mebibytes = if at_full_size() { 4096 } else { 600 };
    let stamp = Stamp::mounted();
    fs::write(stamp.path("block"), crate::harness::content(1, 1 << 20)).unwrap();
    let make = format!("for n in $(seq {mebibytes}); do echo $n; cat block; done");
    stamp.sh(&format!("{make} > $FILES/big"));
    let second = stamp.mount("home/files");
    stamp.sh(&format!("{make} | cmp - {}/big", second.display()));

    let mounts = [stamp.path("was"), second].map(|mount| stamp.mount_process(&mount).to_string());
    for pid in column(&stamp.list("node list"), "pid").iter().chain(&mounts) {
        let peak: u64 = stamp.sh(&format!("awk '/VmHWM/ {{print $2}}' /proc/{pid}/status")).trim().parse().unwrap();
        eprintln!("process {pid} peaked at {} MiB", peak >> 10);
        assert!(peak >> 10 < 512);
    }
}

#[test]
fn up_can_be_repeated_and_says_what_is_at_risk() {
    let stamp = Stamp::empty();
    let first = stamp.run("up --mount was");
    assert!(first.code == 0 && first.err.contains("all copies share one disk"), "{}", first.err);
    let pids = column(&stamp.list("node list"), "pid");
    stamp.ok("up --mount was --nodes 3");
    assert_eq!(column(&stamp.list("node list"), "pid"), pids);
    stamp.fails("up --nodes 5", 4, &["3 nodes", "node add"]);

    stamp.ok("umount was");
    stamp.ok("up");
    assert_eq!(stamp.json("status")["mounts"], serde_json::json!([]));

    let beside = Stamp::empty();
    assert!(beside.run("up --nodes 1").err.contains("only one copy"));
    assert!(beside.ok("status").contains("only one copy"));
}

#[test]
fn keys_are_private_and_come_back_from_the_nodes_if_they_are_lost() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    stamp.sh("echo kept > $FILES/a");
    let key = stamp.json("account keys home")["key"].as_str().unwrap().to_owned();
    assert_eq!(stamp.sh("find home -name '*.toml' -perm /077"), "");
    assert_eq!(stamp.sh(&format!("grep -rl {key} --include '*.log' --exclude-dir raft home || true")), "");
    stamp.sh("wasctl down; rm -r home/stamps; wasctl up");
    assert_eq!(stamp.sh("cat $FILES/a"), "kept\n");
}

#[test]
fn without_a_home_the_xdg_directories_are_used_and_no_lock_is_inherited() {
    Stamp::empty().sh("unset WASCTL_HOME; export XDG_CONFIG_HOME=$PWD/config XDG_DATA_HOME=$PWD/data
         flock held wasctl up --nodes 1 --mount was
         flock --nonblock held true
         test -f config/wasctl/stamps/local.toml -a -d data/wasctl/local/local/node-1 -a -d $FILES
         wasctl down");
}

#[test]
fn a_node_whose_directory_has_moved_to_another_disk_goes_on_is_missed_and_is_deleted() {
    let stamp = Stamp::mounted();
    stamp.sh("echo kept > $FILES/a; wasctl down; mv home/local/local/node-2 .; ln -s $PWD/node-2 home/local/local; wasctl up");
    stamp.wait_for_health("ok");
    assert_eq!(column(&stamp.list("disk list node-2"), "path"), [stamp.path("node-2/disk").display().to_string()]);
    assert_eq!(stamp.sh("wasctl node stop node-1 >&2; cat $FILES/a"), "kept\n");

    stamp.ok("node start node-1");
    stamp.wait_for_health("ok");
    stamp.sh("wasctl down; mv node-2 unplugged");
    stamp.fails("up", 7, &["node-2 is missing or empty", "mount that disk"]);
    assert_eq!(stamp.sh("cat $FILES/a"), "kept\n");
    stamp.sh("mv unplugged node-2; wasctl node remove node-2 --yes; test ! -e node-2 -a ! -L home/local/local/node-2");
    assert!(stamp.run("status").out.contains("add a third"));
}
