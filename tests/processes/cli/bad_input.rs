//! Each mistake gets its cause, the next step, and the right exit code.

use std::net::TcpListener;
use std::process::Stdio;

use rustix::process::Signal;

use crate::harness::{Stamp, signal};

#[test]
fn a_missing_or_stopped_stamp_is_named_at_once() {
    let stamp = Stamp::empty();
    stamp.fails("status", 3, &["no stamp", "wasctl up"]);
    stamp.fails("up --nodes 0", 2, &["--nodes"]);
    stamp.fails("up --nodes 2 --racks 3", 2, &["--racks"]);
    stamp.fails("up --stamp ../x", 2, &["name"]);
    stamp.sh("wasctl down; wasctl up --nodes 1; wasctl down; wasctl down");
    for command in ["account list", "blob list home/files", "extent list", "gc", "mount was", "mount home/files was"] {
        stamp.fails(command, 6, &["stopped", "wasctl up"]);
    }
}

#[test]
fn a_wrong_key_is_refused() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.sh("sed -i 's/^home = \"/&0/' home/stamps/local.toml");
    for command in ["blob list home/files", "mount was", "mount home was"] {
        stamp.fails(command, 5, &["refuses the key of account home", "account keys home --save"]);
    }
    stamp.sh("wasctl account keys home --save; wasctl blob list home/files");

    stamp.sh("sed -i 's/^admin_key = \"/&0/' home/stamps/local.toml");
    stamp.fails("status", 5, &["admin key", "--from-node"]);
    stamp.fails("account list", 5, &["admin key", "--from-node"]);
    stamp.sh("wasctl connect --from-node home/local/local/node-1; wasctl status");

    stamp.sh("sed -i 's/^home = \"/home = /' home/stamps/local.toml");
    stamp.fails("status", 1, &["local.toml, line", "correct the file"]);
}

#[test]
fn a_mount_point_has_to_be_free() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    stamp.sh("mkdir full; touch full/a plain");
    stamp.fails("mount full", 4, &["not empty", "another directory"]);
    stamp.fails("mount plain", 4, &["not a directory"]);
    stamp.fails("mount home/files was", 4, &["busy", "wasctl umount"]);
    stamp.fails("mount home/absent new", 3, &["absent"]);
    stamp.fails("mount absent new", 3, &["absent"]);
    stamp.fails("mount new -o sync", 2, &["sync", "--help"]);
    stamp.fails("umount full", 3, &["not a wasctl mount"]);
    for command in ["umount $OLDPWD/was", "down"] {
        stamp.try_sh(&format!("cd $FILES; wasctl {command}; true")).failed(4, &["in use by bash", "--force"]);
    }
    stamp.sh("test -d $FILES; wasctl status");
}

#[test]
fn missing_fuse_is_explained() {
    let stamp = Stamp::up_with("--nodes 1");
    let hidden = "unshare --mount sh -c 'mount -t tmpfs none /dev && touch /dev/null && wasctl mount was'";
    stamp.try_sh(hidden).failed(1, &["FUSE is missing", "modprobe fuse"]);
}

#[test]
fn a_node_refuses_a_port_or_a_directory_that_is_not_its_to_use() {
    let stamp = Stamp::up_with("--nodes 1");
    let node = stamp.json("node show node-1");
    let held = format!("process {} is using", node["pid"]);
    stamp.fails("node run --data home/local/local/node-1", 4, &[&held, "stop it"]);
    stamp.fails("node run --data elsewhere", 3, &["holds no node", "--join"]);
    stamp.sh("echo kept | wasctl blob put - home/files/a; wasctl down");

    let squatter = TcpListener::bind(node["address"].as_str().unwrap()).unwrap();
    stamp.fails("up", 4, &["node-1", "is in use", "stop the process"]);
    drop(squatter);

    stamp.sh("sed -i 's/^version = 1/version = 2\\nnovelty = 1/' home/local/local/node-1/node.toml");
    stamp.fails("up", 1, &["a newer version of wasctl wrote", "run that version"]);
    stamp.sh("sed -i 's/^version = 2/version = 1/; /^novelty/d' home/local/local/node-1/node.toml");

    stamp.sh("mv home/local/local/node-1/raft aside");
    stamp.fails("up", 1, &["raft is missing", "put the directory back"]);
    stamp.sh("mv aside home/local/local/node-1/raft; wasctl up");
    assert_eq!(stamp.ok("blob get home/files/a"), "kept\n");
}

#[test]
fn a_journal_disk_that_is_not_mounted_is_noticed() {
    let stamp = Stamp::up_with("--nodes 1");
    let config = "home/local/local/node-1/node.toml";
    stamp.sh(&format!(
        r#"wasctl down; mkdir fast; sed -i "1a journal_disk = '$PWD/fast'" {config}; wasctl up
           echo kept | wasctl blob put - home/files/a; wasctl down; mv fast unmounted; mkdir fast"#
    ));
    stamp.fails("up", 1, &["journal disk", "put it back", "journal_label"]);
    stamp.sh("rmdir fast; mv unmounted fast; wasctl up; wasctl down");
    stamp.sh(&format!("sed -i s/^journal_disk/#journal_disk/ {config}"));
    stamp.fails("up", 2, &["no longer names the node's journal disk", "journal_label"]);
    stamp.sh(&format!("rm fast/*; sed -i -e s/^#journal_disk/journal_disk/ -e /^journal_label/d {config}; wasctl up"));
    assert_eq!(stamp.ok("blob get home/files/a"), "kept\n");
    stamp.sh(&format!("wasctl down; sed -i /^journal_/d {config}; wasctl up"));
    assert_eq!(stamp.ok("blob get home/files/a"), "kept\n");
}

#[test]
fn a_node_under_nohup_outlives_its_terminal() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.ok("down");
    let mut node = stamp.command("nohup");
    let mut node = node
        .args(["wasctl", "node", "run", "--data", "home/local/local/node-1"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    stamp.wait_for_health("ok");
    signal(node.id(), Signal::HUP);
    stamp.ok("account create later");
    signal(node.id(), Signal::TERM);
    assert!(node.wait().unwrap().success());
}
