//! Replicas, journals and Raft stores that are cut short or rotten.

use std::fs;

use serde_json::{Value, json};

use super::site::Site;
use crate::harness::{Writer, content, wait_until};

/// Each takes a file as `$file`.
pub(super) const CUT_SHORT: &str = "truncate -s $(($(stat -c %s $file) / 2)) $file";
pub(super) const ROT: &str =
    "printf 'rot rot rot rot ' | dd of=$file bs=1 seek=$(($(stat -c %s $file) / 3)) conv=notrunc status=none";

/// The node has to be stopped. Its store is put back afterwards, as it was.
#[track_caller]
pub(super) fn damaged_raft_store_is_refused(site: &Site, node: &str, harm: &str) {
    site.sh(&format!("cp -a {node}/raft intact; file=$(ls -S {node}/raft/*.log | sed -n 1p); {harm}"));
    site.refuses_to_start(node, "", &["Raft store", "replace it"]);
    site.sh(&format!("rm -r {node}/raft; mv intact {node}/raft"));
}

#[test]
fn damage_to_one_node_is_mended_and_damage_to_all_names_the_files() {
    let site = Site::up("abc");
    let writer = Writer::start(&site.files());
    for (node, harm) in [("node-1", CUT_SHORT), ("node-2", ROT)] {
        site.kill(&[node]);
        site.sh(&format!("for file in {node}/disk/*.journal {node}/disk/*.extent; do {harm}; done"));
        damaged_raft_store_is_refused(&site, node, harm);
        site.start(node);
        writer.advance();
        site.recover();
        site.order("scrub");
    }
    let written = writer.finish();
    site.prove_sound();

    // These lie side by side in one extent, and every copy of the second is damaged.
    let names = ["before", "doomed", "after"];
    for (seed, name) in (0..).zip(names) {
        fs::write(site.path(name), content(seed, 600_000)).unwrap();
    }
    site.sh("cp before doomed after $FILES");
    let locate = || site.ask("blob locate home/files/doomed").remove(0);
    site.order(&format!("extent seal {}", locate()["extent"]));
    site.recover();
    let place = locate();
    let sample = &content(1, 600_000)[..64];
    for copy in place["copies"].as_array().unwrap() {
        let stored = fs::read(copy["path"].as_str().unwrap()).unwrap();
        let offset = stored.windows(sample.len()).position(|bytes| bytes == sample).unwrap();
        site.ok(&format!(
            "fault corrupt {} --node {} --offset {offset}",
            place["extent"],
            copy["node"].as_str().unwrap()
        ));
    }
    let fresh = site.mount("home/files");
    site.try_sh(&format!("cat {}/doomed > /dev/null", fresh.display())).failed(1, &["doomed: Input/output error"]);
    site.sh(&format!("cmp before {0}/before; cmp after {0}/after", fresh.display()));
    let check = site.run("fsck --json");
    assert_eq!(check.code, 7, "{}", check.err);
    assert_eq!(serde_json::from_str::<Value>(&check.out).unwrap()["damaged_files"], json!(["home/files/doomed"]));
    written.check(&fresh);

    // With that file deleted, nothing is left of the damage.
    site.sh("rm $FILES/doomed");
    wait_until("the damaged extent is gone", || {
        site.run("gc");
        site.run(&format!("extent show {}", place["extent"])).code == 3
    });
    site.prove_sound();
    site.sh("wasctl blob get home/files/before | cmp - before; wasctl blob get home/files/after | cmp - after");
}
