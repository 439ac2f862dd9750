//! Named keys, from the command line to a mount on another machine.

use crate::harness::{Stamp, column, wait_until};

#[test]
fn a_guest_mounts_what_its_key_allows_until_that_is_revoked() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.sh("wasctl container create home/private; wasctl queue create home/jobs
        wasctl account keys home --create guest --container files
        wasctl account keys home --create guest --container files --if-not-exists
        wasctl account keys home --create auditor --read-only
        for key in guest auditor; do wasctl account invite home --key $key | wasctl --home $key connect; done");
    assert_eq!(column(&stamp.list("account keys home --list"), "name"), ["auditor", "guest"]);
    stamp.fails("account keys home --create guest", 4, &["already"]);
    stamp.fails("account keys home --create guest --if-not-exists", 4, &["container files"]);
    stamp.fails("account keys home --rotate --read-only", 2, &["--read-only"]);
    stamp.fails("account env home --key nobody", 3, &["no key", "--list"]);
    stamp.fails("--home guest blob list home/private", 5, &["only the container home/files"]);
    stamp.fails("--home auditor container delete home/private --yes", 5, &["read-only"]);

    let seen = stamp.sh("wasctl --home guest mount home one -q; wasctl --home auditor mount home/files two -q
        echo hello > one/blobs/files/a
        find one -mindepth 2 | sort; cat two/a
        (echo more >> two/a) 2>&1 | grep -o Read-only || true
        wasctl --home auditor umount two >&2");
    assert_eq!(seen, "one/blobs/files\none/blobs/files/a\nhello\nRead-only\n");

    // Though its home holds a stronger key by now, and a file is open.
    stamp.sh("wasctl account invite home | wasctl --home guest connect");
    let open = std::fs::File::open(stamp.path("one/blobs/files/a")).unwrap();
    stamp.fails("account keys home --revoke guest", 2, &["--yes"]);
    stamp.ok("account keys home --revoke guest --yes");
    wait_until("the mount ends", || stamp.try_sh("ls one").err.contains("not connected"));
    drop(open);
    wait_until("its log says why", || stamp.try_sh("grep -q 'has ended.*revoked' guest/mounts/*.log").code == 0);
    stamp.sh("wasctl --home guest umount one; rmdir one");

    stamp.ok("account keys home --revoke auditor --yes");
    stamp.fails("--home auditor mount home two", 5, &["revoked", "invitation"]);
}

#[test]
fn a_backup_to_a_mount_whose_key_is_revoked_fails_until_it_is_mounted_with_another() {
    let stamp = Stamp::up_with("--nodes 1");
    let give_key = |key: &str| {
        stamp.sh(&format!(
            "wasctl account keys home --create {key}; wasctl account invite home --key {key} | wasctl --home laptop connect"
        ))
    };
    let back_up = || stamp.try_sh("mkdir -p backup/tonight && echo saved > backup/tonight/a");
    give_key("first");
    stamp.ok("--home laptop mount home/files backup");
    stamp.ok("account keys home --revoke first --yes");
    wait_until("the mount ends", || stamp.try_sh("ls backup").err.contains("not connected"));
    back_up().failed(1, &["not connected"]);

    // As systemd does every few seconds.
    stamp.fails("--home laptop mount home/files backup", 5, &["revoked"]);
    back_up().failed(1, &["not connected"]);

    give_key("second");
    stamp.ok("--home laptop mount home/files backup");
    back_up().succeeded("a backup");
    assert_eq!(stamp.ok("blob get home/files/tonight/a"), "saved\n");
}
