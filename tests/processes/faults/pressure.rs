//! `wasctl fault`: named points, and disks that fail or crawl.

use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::site::Site;
use crate::harness::{Stamp, Writer, at_full_size, column, wait_until};

const POINT: &str = "append.after-sync";

fn point(site: &Site) -> Value {
    site.ask("fault list --node node-1").into_iter().find(|point| point["name"] == POINT).unwrap()
}

/// The median time to write a small file, and to read one that no mount has cached.
fn latency(site: &Site, name: &str) -> [Duration; 2] {
    ["echo x > $FILES/NAME", "wasctl blob get home/files/NAME"].map(|script| {
        let mut times = [(); 21].map(|()| {
            let started = Instant::now();
            site.sh(&script.replace("NAME", name));
            started.elapsed()
        });
        times.sort();
        times[times.len() / 2]
    })
}

#[test]
fn an_ordinary_stamp_refuses_faults() {
    let stamp = Stamp::up_with("--nodes 1");
    for command in ["list", "clear", "disk node-1", &format!("crash {POINT}")] {
        stamp.fails(&format!("fault {command}"), 5, &["--pressure-points"]);
    }
    stamp.fails("up --pressure-points", 4, &["only a new one"]);
    stamp.sh("wasctl up --stamp other --nodes 1 --pressure-points; wasctl --stamp other fault list");
}

#[test]
fn points_fire_and_a_failed_or_slow_disk_is_left_behind() {
    let site = Site::up("abc");
    site.fails("fault crash nowhere", 3, &["fault list"]);
    site.fails("fault fail journal.turned", 2, &["only crash"]);
    site.fails("fault disk node-1 /nowhere", 3, &["disk list"]);
    site.ok(&format!("fault delay {POINT} 1h --after 1000000 --node node-1"));
    assert_eq!(point(&site)["armed"], json!(["node-1: delay by 3600s"]));
    wait_until("it is disarmed", || site.run("fault clear").code == 0 && point(&site)["armed"] == json!([]));

    let writer = Writer::start(&site.files());
    site.ok(&format!("fault fail {POINT} --node node-1"));
    wait_until("the step has failed", || point(&site)["fired"] != 0);
    site.recover();
    // The node may end before it has answered.
    site.run(&format!("fault crash {POINT} --node node-1 --after 10"));
    assert_eq!(site.wait_for_end("node-1").signal(), Some(9));
    site.start("node-1");
    site.recover();

    site.order("fault disk node-2");
    wait_until("the disk is missed", || column(&site.ask("disk list node-2"), "state") == ["down"]);
    writer.advance();
    site.order("fault clear --node node-2");
    site.recover();

    // It is the disk beside the files' server, which both writes and reads would otherwise use.
    let (slow, before) = (site.file_server(), at_full_size().then(|| latency(&site, "before")));
    site.order(&format!("fault disk {slow} --slow 1s"));
    wait_until("the disk is named", || site.run("status").out.contains(&format!("of {slow} is much slower")));
    wait_until("the files' log has left it", || {
        let log = format!("partition/{}/log", site.ask("partition list --table blob")[0]["id"]);
        let is_tail = |extent: &Value| extent["sealed"] == false && extent["streams"][0] == log;
        let tail = site.ask("extent list").into_iter().find(is_tail);
        tail.is_some_and(|tail| !column(tail["copies"].as_array().unwrap(), "node").contains(&slow.into()))
    });
    if let Some(before) = before {
        let after = latency(&site, "after");
        eprintln!("a write and a read take {before:.1?}, and beside a disk that takes a second {after:.1?}");
        assert!(after.iter().all(|time| *time < Duration::from_millis(500)));
    }
    site.order(&format!("fault clear --node {slow}"));
    let written = writer.finish();
    site.recover();
    written.check(&site.mount("home/files"));
}
