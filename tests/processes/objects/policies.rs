//! A container's policy, and what `fsck` says about files.

use std::collections::BTreeSet;
use std::fs;

use crate::harness::{Stamp, Writer, column, content};

/// The numbers of copies that the extents of a blob have.
fn copies(stamp: &Stamp, blob: &str) -> Vec<usize> {
    let places = stamp.list(&format!("blob locate {blob}"));
    let counts: BTreeSet<_> = places.iter().map(|place| place["copies"].as_array().unwrap().len()).collect();
    counts.into_iter().collect()
}

#[test]
fn a_container_is_converted_under_a_writer_and_leaves_the_others_alone() {
    let stamp = Stamp::mounted();
    stamp.fails("policy create wide --copies 5", 4, &["needs 5 nodes"]);
    stamp.fails("container create home/cheap --policy wide", 3, &["no policy", "policy list"]);
    stamp.fails("container set home/files --policy wide", 3, &["no policy"]);
    stamp.ok("policy create two --copies 2");
    stamp.fails("container set home/absent --policy two", 3, &["no container"]);
    stamp.ok("container create home/cheap --policy two");
    stamp.fails("policy delete two", 4, &["home/cheap", "container set"]);
    stamp.fails("policy delete default", 4, &["policy set default"]);

    fs::write(stamp.path("large"), content(1, 9 << 20)).unwrap();
    stamp.sh("mkdir was/home/blobs/other; for to in was/home/blobs/*; do cp large $to; echo text > $to/small; done");
    let both = |container| ["small", "large"].map(|name| copies(&stamp, &format!("home/{container}/{name}"))).concat();
    assert_eq!([both("cheap"), both("files")], [[2, 2], [3, 3]]);
    let plan = stamp.list("container set home/files --policy two --dry-run");
    assert_eq!(plan.iter().map(|step| step["bytes"].as_u64().unwrap()).sum::<u64>(), (9 << 20) + 5);
    assert_eq!(stamp.json("container show home/files")["policy"], "default");

    let writer = Writer::start(&stamp.files());
    stamp.ok("container set home/files --policy two --rate 4MiB");
    stamp.ok("fsck --quick");
    let written = writer.finish();
    stamp.ok("gc");
    assert_eq!([both("files"), both("other")], [[2, 2], [3, 3]]);
    assert_eq!(column(&stamp.list("container list home"), "policy"), ["two", "two", "default"]);
    let fresh = stamp.mount("home/files");
    written.check(&fresh);
    stamp.sh(&format!("cmp large {}/large", fresh.display()));
}

#[test]
fn fsck_tells_every_name_of_a_file_that_is_lost_and_a_mount_gives_an_error_for_it() {
    let stamp = Stamp::up_with("--nodes 1");
    fs::write(stamp.path("large"), content(1, 2 << 20)).unwrap();
    let mount = stamp.mount("home/files");
    stamp.sh(&format!("cp large {0}; cd {0}; mkdir in; ln large in/link; echo text > spared", mount.display()));
    let place = stamp.list("blob locate home/files/large").remove(0);
    stamp.ok(&format!("extent seal {}", place["extent"]));
    stamp.sh(&format!("dd if=/dev/zero of={} bs=1k seek=1000 count=4 conv=notrunc", place["copies"][0]["path"]));

    let check = stamp.run("fsck --json");
    assert!(check.code == 7 && check.out.contains("home/files/large, home/files/in/link: "), "{}", check.out);
    assert!(!check.out.contains("spared"));
    stamp
        .try_sh(&format!("cmp large {}/large", stamp.mount("home/files").display()))
        .failed(2, &["Input/output error"]);
}
