//! Versions and retention, with real programs on a mount, and the commands for them.

use crate::harness::{Stamp, column};

/// Makes a tree in `source`, with all that rsync treats in a way of its own.
const SOURCE: &str = "mkdir -p source/a/b; echo one > source/a/b/file; echo dot > source/.env.backup; : > source/empty
    chmod 600 source/.env.backup; ln source/a/b/file source/hard; ln -s a/b/file source/soft; head -c 5M /dev/urandom > source/large";

#[test]
fn a_mount_makes_one_version_for_each_save_and_none_for_rsyncs_temporary_names() {
    let stamp = Stamp::mounted();
    let files = stamp.files().display().to_string();
    let names = |prefix: &str| column(&stamp.list(&format!("blob list home/files/{prefix} --versions")), "name");
    stamp.ok("container set home/files --versioning on");
    stamp.sh(&format!("{SOURCE}; rsync -aH source/ {files}/; rsync -aH source/ {files}/"));
    assert_eq!(names(""), [".env.backup", "a/b/file", "empty", "hard", "large", "soft"]);
    stamp.sh(&format!(
        "rm source/hard; echo second > source/a/b/file; ln -sfn large source/soft; rsync -aH --delete source/ {files}/; diff -r source {files}
         cd {files}; echo 1 > note; echo 2 > note; echo 3 >> note; sed -i s/3/4/ note; rm note; mv a moved"
    ));
    assert_eq!((names("a/").len(), names("soft").len(), names("moved").len(), names(".").len()), (3, 2, 1, 1));
    let ids = column(&stamp.list("blob list home/files/note --versions"), "version");
    let get = |id: &String| stamp.ok(&format!("blob get home/files/note --version {id}"));
    assert_eq!(ids[1..].iter().map(get).collect::<Vec<_>>(), ["2\n4\n", "2\n3\n", "2\n", "1\n"]);
    stamp.fails("blob get home/files/note", 3, &["no blob"]);
    stamp.fails("blob get home/files/note --version 7", 2, &["no id of a version"]);
    stamp.fails(&format!("blob delete home/files/note --version {}", ids[0]), 2, &["--yes"]);
    stamp.ok(&format!("blob delete home/files/note --version {} --yes", ids[0]));
    assert_eq!(stamp.sh(&format!("cat {files}/note")), "2\n4\n");

    stamp.ok("blob delete home/files --recursive --earlier-versions --yes");
    assert_eq!(names(""), [".env.backup", "empty", "large", "moved/b/file", "note", "soft"]);
    assert_eq!(stamp.json("container show home/files")["earlier_versions"], 0);
    stamp.ok("fsck --quick");
}

#[test]
fn files_can_be_added_under_a_locked_retention_and_then_nothing_touches_them() {
    let stamp = Stamp::mounted();
    let files = stamp.files().display().to_string();
    stamp.fails("container set home/files --lock --yes", 2, &["no retention"]);
    stamp.fails("container set home/files --retention 1h --lock", 2, &["cannot be undone", "--yes"]);
    stamp.ok("container set home/files --retention 1h --lock --yes");
    stamp.sh(&format!(
        "{SOURCE}; rsync -aHX source/ {files}/rsync; cp -a source {files}/cp; wasctl sync source home/files/sync
         mkdir {files}/tar; tar -C source -c . | tar -C {files}/tar -x
         echo more > source/more; rsync -aHX source/ {files}/rsync; wasctl sync --partial source home/files/partial
         for copy in cp tar sync; do cp source/more {files}/$copy/; done"
    ));
    for attempt in [
        "rm $f",
        "echo x > $f",
        "echo x >> $f",
        "truncate -s 0 $f",
        "fallocate -p -l 1 $f",
        "cp soft $f",
        "mv $f away",
        "mv more $f",
        "mv a away",
        "rm -r a",
    ] {
        let script = format!(
            "cd {files}/$copy; for f in large .env.backup; do if ({attempt}) 2> /dev/null; then exit 1; fi; done"
        );
        stamp.sh(&format!("for copy in rsync cp; do {script}; done"));
    }
    for attempt in ["echo changed > changed; rsync -a changed", "chmod 0"] {
        let script = format!("{attempt} {files}/rsync/large");
        assert_ne!(stamp.try_sh(&script).code, 0, "{script}");
    }
    stamp.sh(&format!("for copy in rsync cp tar sync partial; do diff -r source {files}/$copy || exit; done"));
    for command in ["blob delete home/files/cp/large", "container delete home/files", "account delete home"] {
        stamp.fails(&format!("{command} --yes"), 5, &["locked retention until"]);
    }
    for retention in ["59m", "none"] {
        stamp.fails(&format!("container set home/files --retention {retention} --yes"), 5, &["only be extended"]);
    }
    stamp.fails("container set home/files --retention 2h", 2, &["--yes"]);
    assert_eq!(stamp.json("container set home/files --retention 2h --yes")["retention_seconds"], 7200);
    assert_eq!(stamp.json("blob show home/files/cp/large")["retention_locked"], true);
    stamp.ok("fsck --quick");
}
