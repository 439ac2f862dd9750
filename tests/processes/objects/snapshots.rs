//! Snapshots, through the command line and a real mount.

use std::fs;

use crate::harness::{Stamp, column, content, wait_until};

const MIB: u64 = 1 << 20;
/// Prints each difference that rsync can see.
const COMPARE: &str = "rsync -aHAXSc --delete --dry-run --itemize-changes";

#[test]
fn a_snapshot_keeps_every_file_through_removal_and_gc_and_deleting_it_frees_the_space() {
    let stamp = Stamp::mounted();
    let before = stamp.on_disk();
    fs::create_dir_all(stamp.path("tree/sub/many")).unwrap();
    fs::write(stamp.path("tree/big"), content(1, 24 * MIB as usize)).unwrap();
    stamp.sh("cd tree; echo one > sub/a; ln sub/a hard; ln -s sub/a soft; mkfifo pipe; chmod 4751 hard
        truncate -s 1G sparse; echo end >> sparse; truncate -s 1M sparse; touch sub/many/{1..40} $'caf\\xe9'
        python3 -c 'import os; os.setxattr(\"hard\", \"user.note\", b\"kept\")'
        rsync -aHAXS ./ $FILES/");
    stamp.ok("snapshot create home/files monday");
    stamp.fails("snapshot create home/files monday", 4, &["already"]);
    stamp.sh("rm -r $FILES/*; wasctl gc");
    assert_eq!(stamp.sh("ls -A $FILES; ls $FILES/.was-snapshots"), "monday\n");
    assert_eq!(stamp.sh(&format!("{COMPARE} tree/ $FILES/.was-snapshots/monday/")), "");
    stamp.try_sh("rm $FILES/.was-snapshots/monday/big").failed(1, &["Read-only"]);
    stamp.try_sh("rmdir $FILES").failed(1, &["not empty"]);
    stamp.fails("account delete home --yes", 4, &["has snapshots"]);

    stamp.sh("cp $FILES/.was-snapshots/monday/big $FILES/copy; cmp tree/big $FILES/copy");
    stamp.ok("snapshot restore home/files monday sub/a");
    stamp.fails("snapshot restore home/files monday sub/none", 3, &["sub/none"]);
    stamp.fails("snapshot restore home/files monday", 2, &["--yes"]);
    assert!(column(&stamp.list("snapshot restore home/files monday --dry-run"), "path").contains(&"copy".to_owned()));
    assert_eq!(stamp.json("snapshot restore home/files monday --yes")["deleted"], 1);
    assert_eq!(stamp.sh(&format!("{COMPARE} tree/ {}/", stamp.mount("home/files").display())), "");
    assert!(stamp.list("snapshot restore home/files monday --dry-run").is_empty());
    stamp.ok("fsck --quick");

    let holding = stamp.on_disk();
    stamp.fails("snapshot delete home/files monday", 2, &["--yes"]);
    stamp.sh("rm -r $FILES/*; wasctl snapshot delete home/files monday --yes; wasctl gc");
    assert!((72 * MIB..120 * MIB).contains(&(holding - before)), "the copies share no bytes");
    assert!(stamp.on_disk() < holding - 70 * MIB);

    stamp.ok("container set home/files --snapshot-every 1h --snapshot-keep 30d");
    wait_until("the first is taken", || !stamp.list("snapshot list home/files").is_empty());
    assert_eq!(stamp.json("container show home/files")["snapshot_schedule"], "every 1h, kept for 30d");
    stamp.fails("container delete home/files", 2, &["snapshot", "--yes"]);
    stamp.ok("container delete home/files --yes");
}
