//! `wasctl logs` and `wasctl doctor`.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;

use crate::harness::{Stamp, column, wait_until};

const NODE: &str = "home/local/local/node-1";

fn s3_address(stamp: &Stamp) -> String {
    let url = &stamp.json("account env home --node node-1")["AWS_ENDPOINT_URL"];
    url.as_str().unwrap().trim_start_matches("http://").into()
}

/// A request that is refused, and leaves a line of 2 KB with `mark` in it.
fn knock(address: &str, mark: &str) {
    let mut socket = TcpStream::connect(address).unwrap();
    write!(socket, "GET /files/{mark}/{:x<2000} HTTP/1.0\r\nHost: {address}\r\n\r\n", "").unwrap();
    socket.read_to_end(&mut Vec::new()).unwrap();
}

fn parsed(text: &str) -> Vec<Value> {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_request_id_from_an_sdk_finds_its_lines_on_every_node() {
    crate::harness::pytest("test_logs.py");
}

#[test]
fn logs_are_searched_with_no_quorum_and_silent_nodes_are_named() {
    let stamp = Stamp::mounted();
    let started = stamp.list("logs RUNNING node");
    let (mut nodes, times) = (column(&started, "node"), column(&started, "time"));
    nodes.sort();
    assert!(nodes == ["node-1", "node-2", "node-3"] && times.is_sorted(), "{started:?}");
    assert_eq!(stamp.list("logs running -n 2"), started[1..]);
    assert_eq!(stamp.list(&format!("logs running --since {0} --until {0}", times[1])), started[1..2]);
    assert_eq!(column(&stamp.list("logs running --node node-2"), "node"), ["node-2"]);
    assert!(stamp.list("logs running --level warn").is_empty());
    stamp.fails("logs --node node-9", 3, &["no node node-9"]);
    stamp.fails("logs --request 12", 2, &["32 hex digits"]);

    // A command's error names its request, and so does a mount's log.
    stamp.ok("account set home --state read-only");
    let refused = stamp.run("blob put /etc/hostname home/files/refused").err;
    let request = refused.split_once("(request ").and_then(|(_, rest)| rest.split(')').next()).expect(&refused);
    let is_at_a_node = |request: &str| stamp.ok(&format!("logs --request {request}")).contains("account=home");
    wait_until("the command's request is logged", || is_at_a_node(request));
    stamp.try_sh("mkdir $FILES/refused").failed(1, &["Read-only"]);
    let of_mount = || column(&stamp.list("logs --mount was failed"), "request");
    wait_until("the mount's request is logged", || of_mount().last().is_some_and(|request| is_at_a_node(request)));

    let healthy = stamp.json("doctor");
    assert!(healthy["problems"] == 0 && healthy.to_string().contains("fail together"), "{healthy}");
    stamp.kill(&["node-1", "node-3"]);
    let partial = stamp.run("logs running --json");
    assert_eq!(column(&parsed(&partial.out), "node"), ["node-2"]);
    partial.failed(1, &["node-1 did not answer", "node-3 did not answer"]);
    let ill = stamp.run("doctor");
    assert!(
        ill.code == 7 && ill.out.contains("node-3: does not answer") && ill.out.contains("node-2: its own port"),
        "{}",
        ill.out
    );
    stamp.fails("logs --node node-1", 6, &["node-1", "--data"]);
    assert_eq!(column(&stamp.list(&format!("logs running --data {NODE}")), "node"), ["node-1"]);
}

#[test]
fn logs_are_bounded_and_are_followed_across_rotations_and_restarts() {
    let stamp = Stamp::empty();
    assert!(stamp.ok("doctor").contains("No stamp is known"));
    stamp.try_sh("WASCTL_LOG_SIZE=small wasctl up --nodes 1").failed(2, &["WASCTL_LOG_SIZE"]);
    stamp.sh("WASCTL_LOG_SIZE=1MiB wasctl up");
    let address = s3_address(&stamp);
    knock(&address, "mark-0");
    let mut follower = stamp.command("timeout");
    follower.args(["200", "wasctl", "logs", "--follow", "--json", "mark-"]);
    let mut follower = follower.stdout(fs::File::create(stamp.path("followed")).unwrap()).spawn().unwrap();
    let followed = || fs::read_to_string(stamp.path("followed")).unwrap();
    let knock_and_wait = |marks: std::ops::Range<usize>| {
        marks.clone().for_each(|mark| knock(&address, &format!("mark-{mark}")));
        wait_until("the lines are followed", || followed().matches('\n').count() >= marks.end);
    };
    knock_and_wait(1..90);

    stamp.ok("down");
    let taken = TcpListener::bind(&address).unwrap();
    stamp.fails("up", 4, &["in use"]);
    drop(taken);
    assert!(stamp.ok(&format!("logs --data {NODE} --level error")).contains("is in use"));
    wait_until("the node starts", || stamp.try_sh("WASCTL_LOG_SIZE=1MiB wasctl up").code == 0);
    knock_and_wait(90..180);
    crate::harness::signal(follower.id(), rustix::process::Signal::TERM);
    follower.wait().unwrap();
    let mark =
        |line| serde_json::from_str::<Value>(line).unwrap()["fields"]["path"].as_str().unwrap()[7..16].to_owned();
    let marks: Vec<_> = followed().lines().map(|line| mark(line).split('/').next().unwrap().to_owned()).collect();
    assert_eq!(marks, (0..180).map(|mark| format!("mark-{mark}")).collect::<Vec<_>>());

    wait_until("a flood has pushed the first lines out", || {
        (0..200).for_each(|_| knock(&address, "flood"));
        !stamp.path(&format!("{NODE}/requests.log.3")).exists()
    });
    let bytes = stamp.sh(&format!("find {NODE} -ignore_readdir_race -name 'requests.log*' -printf '%s\n'"));
    assert!(bytes.lines().map(|size| size.parse::<u64>().unwrap()).sum::<u64>() <= 512 << 10, "{bytes}");
    assert_eq!(stamp.list("logs is running").len(), 2);
}
