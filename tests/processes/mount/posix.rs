//! Real programs on real mounts: test suites for file systems, and backup tools.

use std::path::PathBuf;

use crate::harness::{Stamp, at_full_size};

const CHECKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/posix");

fn mount_for_all(stamp: &Stamp) -> PathBuf {
    stamp.mount("home/files -o allow_other,suid,dev")
}

/// Runs a script with `$DIR` a mount of a new stamp. No invariant may be broken afterwards.
fn on_a_mount(script: &str) -> String {
    let stamp = Stamp::up_with(if at_full_size() { "" } else { "--nodes 1" });
    let said = stamp.sh(&format!("DIR={}; {script}", mount_for_all(&stamp).display()));
    stamp.ok("fsck --quick");
    said
}

#[test]
fn pjdfstest_fails_nothing() {
    let said = on_a_mount(&format!("pjdfstest -c {CHECKS}/pjdfstest.toml -p $DIR | grep -A1 -e FAILED -e ^Summary"));
    assert!(said.contains(" 0 failed") && said.contains(" 382 passed"), "{said}");
}

#[test]
fn fsx_reads_what_it_wrote() {
    let (operations, seeds) = if at_full_size() { (100_000, "1 2 3") } else { (1000, "1") };
    on_a_mount(&format!(
        "for seed in {seeds}; do fsx -f {CHECKS}/fsx.toml -N {operations} -S $seed -P . $DIR/file-$seed; done"
    ));
}

#[test]
fn an_awkward_tree_comes_back_from_rsync_tar_git_and_sqlite() {
    assert_eq!(on_a_mount(&format!("{CHECKS}/backup-check $DIR")), "9 passed, 0 failed\n");
}

#[test]
fn restic_and_borg_back_up_prune_check_and_restore() {
    let differences = on_a_mount(
        "export HOME=$PWD RESTIC_REPOSITORY=$DIR/restic RESTIC_PASSWORD=test BORG_REPO=$DIR/borg
        unset XDG_CACHE_HOME XDG_CONFIG_HOME; exec 3>&1 >&2
        cp -a /usr/include/linux tree; ln tree/fs.h tree/link.h
        restic init; borg init --encryption none
        for day in monday tuesday; do
            head -c 3M /dev/urandom > tree/changes
            restic backup tree; borg create ::$day tree
        done
        restic forget --keep-last 1 --prune --max-unused 0; restic check --read-data
        borg prune --keep-last 1; borg compact; borg check --verify-data
        restic restore latest --target restic; mkdir borg; (cd borg; borg extract ::tuesday)
        for tool in restic borg; do rsync -aHAXnic --delete tree/ $tool/tree/ >&3; done",
    );
    assert_eq!(differences, "");
}

#[test]
fn two_mounts_keep_their_promises() {
    let stamp = Stamp::up();
    let (one, two) = (mount_for_all(&stamp), mount_for_all(&stamp));
    stamp.sh(&format!("{CHECKS}/promises {} {}", one.display(), two.display()));
    stamp.ok("fsck --quick");
}

#[test]
fn a_large_directory_is_created_listed_and_removed_in_bounded_memory() {
    let (stamp, entries) = (Stamp::up_with("--nodes 1"), if at_full_size() { 200_000 } else { 1500 });
    let mounts = [stamp.mount("home/files"), stamp.mount("home/files")];
    let [one, two] = mounts.each_ref().map(|mount| mount.display());
    stamp.sh(&format!(
        "seq -w {entries} > names; mkdir {one}/large; (cd {one}/large; xargs -P 4 -n 500 touch) < names
        ls {two}/large | cmp - names
        test $(find {two}/large -empty -type f | wc -l) = {entries}
        rm -r {two}/large; test -z \"$(ls {one})\""
    ));
    for pid in mounts.map(|mount| stamp.mount_process(&mount)) {
        stamp.sh(&format!("test $(awk '/VmHWM/ {{print $2}}' /proc/{pid}/status) -lt $((512 << 10))"));
    }
}

#[test]
fn containers_are_directories_that_share_no_names_and_no_numbers() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    stamp.sh("wasctl account create guest; mkdir was/home/blobs/other was/guest/blobs/files
        for container in was/*/blobs/*; do echo $container > $container/file; done");
    assert_eq!(stamp.ok("blob get home/other/file"), "was/home/blobs/other\n");
    assert_eq!(stamp.sh("find was -printf '%i\\n' | sort | uniq -d"), "");
    for elsewhere in ["was/home/blobs/other/new", "was/guest/blobs/files/new"].map(|path| stamp.path(path)) {
        let file = stamp.files().join("file");
        for refused in [std::fs::rename(&file, &elsewhere), std::fs::hard_link(&file, &elsewhere)] {
            assert_eq!(refused.unwrap_err().kind(), std::io::ErrorKind::CrossesDevices);
        }
        stamp.sh(&format!("cp $FILES/file {0}; cmp $FILES/file {0}", elsewhere.display()));
    }
    stamp.try_sh("rmdir was/home/blobs/other").failed(1, &["not empty"]);
    stamp.try_sh("touch was/home/blobs/file").failed(1, &["not permitted"]);
    stamp.try_sh("setpriv --reuid 65534 --regid 65534 --clear-groups ls was").failed(2, &["Permission denied"]);
}
