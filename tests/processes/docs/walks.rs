//! Runs the docs' scripts as they stand, in a home directory that holds the stamp, its keys and its mount.

use std::fs;

use serde_json::Value;

use super::markdown::{Block, Page};
use crate::harness::{Ran, Stamp, column, content};

struct Reader(Stamp);

impl Reader {
    /// With a few files, and a stamp of one node.
    fn new() -> Self {
        let reader = Self(Stamp::empty());
        fs::create_dir_all(reader.0.path("user/photos")).unwrap();
        fs::write(reader.0.path("user/photos/cat.jpg"), content(1, 5 << 20)).unwrap();
        reader.sh("mkdir -p docs .cache /mnt/{b,c,d,e}; echo first > docs/plan.txt; touch .cache/junk");
        reader.sh("wasctl up --nodes 1");
        reader
    }

    /// `/mnt` stands for a directory of the test.
    fn try_sh(&self, script: &str) -> Ran {
        let (script, home) =
            (script.replace("/mnt/", &format!("{}/", self.0.path("mnt").display())), self.0.path("user"));
        let mut bash = self.0.command("bash");
        for name in ["WASCTL_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
            bash.env_remove(name);
        }
        Ran::of(bash.current_dir(&home).env("HOME", &home).args(["-euo", "pipefail", "-c", &script]))
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.try_sh(script).succeeded(script)
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.sh(&format!("wasctl --json {arguments}"))).unwrap()
    }

    /// Runs the chosen scripts of a page in order, and yields what they print.
    #[track_caller]
    fn follow_if(&self, page: &str, is_chosen: impl Fn(&Block) -> bool) -> String {
        let blocks = Page::named(page).blocks.into_iter().filter(|block| block.language == "sh" && is_chosen(block));
        let script: String = blocks.map(|block| block.text).collect();
        assert!(!script.is_empty(), "{page} has no such script");
        // The tests do not install Amazon's command line. `clients.rs` runs its library.
        self.sh(&format!("aws() {{ test -n \"$AWS_ENDPOINT_URL\"; }}\n{script}"))
    }

    #[track_caller]
    fn follow(&self, page: &str) -> String {
        self.follow_if(page, |_| true)
    }
}

#[test]
fn the_first_run_and_the_pages_for_users_work_as_written() {
    let reader = Reader::new();
    // As `scripts/start` ends.
    reader.sh("wasctl up --mount ~/was");
    reader.follow_if("README.md", |block| block.text.contains("wasctl status") && !block.text.contains("scripts/"));
    reader.sh("wasctl up; cmp photos/cat.jpg was/home/blobs/files/photos/cat.jpg; cp -r docs was/home/blobs/files/");

    reader.follow("docs/snapshots.md");
    assert_eq!(reader.sh("cat old-plan.txt"), "first\n");

    reader.sh("printf '#!/bin/sh\\ncat > resized' > resize; chmod +x resize");
    assert!(reader.follow("docs/tables-and-queues.md").contains("\n1815\n"));
    assert_eq!(reader.sh("cat resized was/home/queues/jobs").trim(), "photo.jpg");

    reader.follow("docs/tenants.md");
    reader.try_sh("wasctl container create shop/new").failed(5, &["read-only"]);
    assert!(reader.follow("docs/billing.md").contains("EUR"));
    assert!(reader.follow("docs/quotas.md").contains("64M"));
}

#[test]
fn a_home_is_backed_up_and_restored_and_outlasts_its_disks() {
    let reader = Reader::new();
    let follow = |heading: &str| reader.follow_if("docs/backups.md", |block| block.heading == heading);
    let assert_backup_is_lean = || {
        let names = reader.sh("wasctl blob list home/backup --json | jq -r '.[].name'");
        let is_unwanted = |name: &str| {
            [".local/share/wasctl/local", ".config/wasctl/", "was/", ".cache/"].iter().any(|own| name.starts_with(own))
        };
        assert!(names.contains("docs/plan.txt") && !names.lines().any(is_unwanted), "{names}");
    };
    reader.sh("cd docs; ln plan.txt hard; ln -s plan.txt soft; setfattr -n user.note -v kept plan.txt
        echo start > sparse; truncate -s 8M sparse; echo end >> sparse; cd ..; cp -a docs ../docs-then");
    reader.try_sh("wasctl sync ~ home/backup").failed(3, &["`wasctl container create home/backup`"]);
    follow("Once");
    reader.sh("wasctl up --mount ~/was
        for name in by-hand 2026-01-{01..30}_030000; do wasctl snapshot create home/backup $name; done");
    follow("Every night");
    assert_backup_is_lean();
    let kept = column(reader.json("snapshot list home/backup").as_array().unwrap(), "name");
    assert_eq!((&*kept[0], &*kept[1], kept.len()), ("by-hand", "2026-01-02_030000", 31));

    reader.sh("wasctl snapshot create home/backup 2027-01-02_030000 --if-not-exists");
    reader.sh("echo the second > docs/plan.txt; rm docs/sparse; mv photos ..");
    follow("With rsync");
    assert_backup_is_lean();
    follow("Getting files back");
    assert_eq!(reader.sh("cat docs/plan.old was/home/blobs/backup/docs/plan.txt"), "first\nthe second\n");
    assert_eq!(
        reader.sh("rsync -aHAXnic --delete ../docs-then/ restored/docs/; diff -r ../photos restored/photos"),
        ""
    );
    reader.sh("[ $(stat -c %b restored/docs/sparse) -lt 100 ]");
    reader.try_sh("wasctl cp --snapshot none home/backup/docs .").failed(3, &["`wasctl snapshot list home/backup`"]);
    reader.try_sh("wasctl cp --snapshot by-hand home/backup/docs .").failed(3, &["there is no home/backup/docs"]);
    reader.try_sh("wasctl cp --snapshot by-hand docs home/backup").failed(2, &["one container"]);
    reader.try_sh("wasctl cp home/backup/.was-snapshots/by-hand .").failed(3, &["--snapshot"]);
    reader
        .try_sh("wasctl snapshot restore home/backup 2027-01-02_030000 docs --to ~/old")
        .failed(3, &["cp --snapshot"]);

    reader.try_sh("wasctl node add --data /mnt/b").failed(4, &["name a new directory"]);
    reader.try_sh("wasctl node add --data /mnt/z/wasctl").failed(3, &["mount that disk"]);
    assert!(follow("More disks").contains("the quorum 1 more node failure"));
    reader.sh("wasctl node stop node-2 --force; rm -r /mnt/b/wasctl");
    reader.sh("echo new > docs/while-degraded; bin/backup");
    follow("When a disk dies");
    assert!(follow("In scripts").starts_with("ok\n"));

    reader.sh("wasctl down; cd ..; rm -r user; mkdir user");
    follow("When the disk of the home dies");
    assert_eq!(reader.sh("cat restored/docs/{plan.txt,while-degraded}"), "the second\nnew\n");
}
