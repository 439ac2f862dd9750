//! The everyday commands: their tables, their JSON and their exit codes.

use std::fs;

use serde_json::json;

use crate::harness::{Stamp, column, content, wait_until};

#[test]
fn accounts_and_containers_are_made_shown_and_deleted() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    assert_eq!(stamp.json("account create work")["existed"], false);
    stamp.fails("account create work", 4, &["work"]);
    stamp.ok("account create work --if-not-exists");
    stamp.fails("account create No_Good", 2, &["lower-case"]);
    assert_eq!(column(&stamp.list("account list"), "name"), ["home", "work"]);
    let shown = stamp.json("account show work");
    assert_eq!([&shown["name"], &shown["stamp"], &shown["secondaries"]], [&json!("work"), &json!("local"), &json!([])]);

    stamp.ok("container create work/docs");
    stamp.fails("container create work/docs", 4, &["exists"]);
    assert_eq!(stamp.json("container create work/docs --if-not-exists")["existed"], true);
    stamp.sh("echo hello > was/work/blobs/docs/a");
    assert_eq!(column(&stamp.list("container list"), "name"), ["files", "docs"]);
    assert_eq!(column(&[stamp.json("container show work/docs")], "bytes"), ["6"]);

    stamp.fails("container delete work/docs", 2, &["--yes"]);
    stamp.fails("account delete work", 2, &["--yes"]);
    assert_eq!(stamp.ok("blob get work/docs/a"), "hello\n");
    stamp.ok("container delete work/docs --yes");
    stamp.fails("container show work/docs", 3, &["docs"]);
    stamp.ok("account delete work --yes");
    stamp.fails("account show work", 3, &["work"]);
    stamp.fails("container list work", 3, &["work"]);
}

#[test]
fn blobs_go_in_and_come_out() {
    let stamp = Stamp::up_with("--nodes 1");
    fs::write(stamp.path("big"), content(1, 9 << 20)).unwrap();
    stamp.sh(r"wasctl blob put big home/files/2027/; wasctl blob put - home/files/empty < /dev/null
          echo odd | wasctl blob put - home/files/$'red\e[31m\n\xff'
          mkdir out; wasctl blob get home/files/2027/big out; cmp big out/big
          wasctl blob get home/files/2027/big | head -c 1 > /dev/null");
    let blobs = stamp.list("blob list home/files");
    assert_eq!(column(&blobs, "size"), ["9437184", "0", "4"]);
    assert_eq!(blobs[2]["name"], "red\u{1b}[31m\n%%FF");
    let table = stamp.ok("blob list home/files");
    assert!(table.lines().count() == 4 && !table.contains('\x1b'), "{table}");
    assert_eq!(column(&stamp.list("blob list home/files/20"), "name"), ["2027/big"]);
    let located = stamp.list("blob locate home/files/2027/big");
    assert_eq!(located.iter().map(|piece| piece["length"].as_u64().unwrap()).sum::<u64>(), 9 << 20);

    stamp.fails("blob put out home/files/out", 2, &["directory"]);
    stamp.fails("blob put absent home/files/absent", 3, &["absent"]);
    stamp.fails("blob put big home/absent/big", 3, &["absent"]);
    stamp.fails("blob get home/files/empty absent/", 3, &["no directory absent/"]);
    stamp.fails("blob delete home/files/empty", 2, &["--yes"]);
    stamp.ok("blob delete home/files/empty --yes");
    stamp.fails("blob get home/files/empty out/big", 3, &["empty"]);
    stamp.sh("cmp big out/big");
    let replace =
        "chown 65534:65534 out/big; chmod 4775 out/big; umask 022; wasctl blob get home/files/2027/big out >&2";
    assert_eq!(stamp.sh(&format!("{replace}; stat -c '%u %g %a' out/big")), "65534 65534 775\n");
}

#[test]
fn nodes_streams_extents_and_partitions_can_be_looked_into() {
    let stamp = Stamp::up();
    stamp.sh("echo hello | wasctl blob put - home/files/a");
    let node = stamp.json("node show node-2");
    assert_eq!([&node["stamp"], &node["rack"], &node["state"]], ["local", "rack-2", "up"]);
    assert!(fs::exists(node["disks"][0]["path"].as_str().unwrap()).unwrap() && node["pid"].is_u64());

    let extent = stamp.list("blob locate home/files/a")[0]["extent"].clone();
    let stream = stamp.json(&format!("extent show {extent}"))["streams"][0].as_str().unwrap().to_owned();
    assert!(column(&stamp.list("stream list"), "name").contains(&stream));
    for _ in 0..2 {
        stamp.ok(&format!("stream seal {stream}"));
        stamp.ok(&format!("extent seal {extent}"));
    }
    assert!(
        stamp.json(&format!("stream show {stream}"))["extents"]
            .as_array()
            .unwrap()
            .iter()
            .any(|listed| listed["id"] == extent)
    );
    let sealed = stamp.list("extent list").into_iter().find(|listed| listed["id"] == extent).unwrap();
    assert_eq!(sealed["sealed"], true);
    let lengths =
        column(sealed["copies"].as_array().unwrap(), "path").into_iter().map(|path| fs::metadata(path).unwrap().len());
    assert_eq!(lengths.collect::<Vec<_>>(), [sealed["length"].as_u64().unwrap(); 3]);

    let partition = stamp.list("partition list --table blob")[0]["id"].clone();
    stamp.ok(&format!("partition checkpoint {partition}"));
    stamp.ok(&format!("partition compact {partition}"));
    assert_eq!(stamp.json(&format!("partition show {partition}"))["checkpoints"], 1);
    assert_eq!(stamp.ok("blob get home/files/a"), "hello\n");
    for absent in [
        "node show x",
        "stream show x",
        "extent show 999",
        "extent seal 999",
        "partition show 999",
        "job show 999",
        "partition list --table x",
    ] {
        stamp.fails(absent, 3, &["no "]);
    }

    stamp.ok("node stop node-1");
    stamp.fails("node stop node-2", 4, &["majority", "--force"]);
    assert_eq!(column(&stamp.list("node list"), "state"), ["stopped", "up", "up"]);
    stamp.ok("node start node-1");
    assert_eq!(column(&stamp.list("node list"), "state"), ["up"; 3]);
}

#[test]
fn a_guest_that_only_runs_commands_learns_of_new_nodes_and_spoils_no_other_profile() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.sh("wasctl account invite home > token; wasctl --home guest connect < token; wasctl node add");
    let endpoints = |home: &str| stamp.list(&format!("--home {home} stamp list")).remove(0)["endpoints"].clone();
    wait_until("the guest knows both nodes", || {
        stamp.ok("--home guest container list");
        endpoints("guest").as_array().unwrap().len() == 2
    });

    stamp
        .sh(r#"mkdir -p other/stamps; printf 'version = 1\nendpoints = []\nauthority = ""' > other/stamps/local.toml"#);
    stamp.try_sh("wasctl --home other connect < token").failed(4, &["another stamp"]);
    assert_eq!(endpoints("other"), json!([]));
}

#[test]
fn a_node_is_enrolled_without_being_started() {
    let stamp = Stamp::up_with("--nodes 1");
    let join = "wasctl node join --data new --name two --json < token";
    assert_eq!(
        stamp.sh(&format!("wasctl node token > token; {join} | jq -j .name; ls new/*.toml")),
        "twonew/node.toml\n"
    );
    stamp.try_sh(join).failed(4, &["holds a node already"]);
    stamp.try_sh("chown 65534 new; wasctl node run --data new").failed(5, &["sudo -u nobody"]);
}

#[test]
fn two_stamps_share_a_home() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.ok("stamp create west --local --nodes 1 --region us");
    stamp.fails("stamp create west --local", 4, &["exists"]);
    stamp.ok("stamp create west --local --if-not-exists");
    assert_eq!(column(&stamp.list("stamp list"), "region"), ["null", "us"]);
    stamp.fails("account create home --stamp west", 4, &["exists", "local"]);
    stamp.fails("account create far --region asia", 3, &["no stamp in region asia"]);
    stamp.sh(
        "wasctl account create far --region us; wasctl container create far/box; echo x | wasctl blob put - far/box/x",
    );
    assert_eq!(stamp.json("account show far")["stamp"], "west");
    assert_eq!(stamp.json("stamp show west")["health"], "ok");
    stamp.ok("down");
    assert_eq!(column(&stamp.list("node list"), "state"), ["stopped"; 2]);
}
