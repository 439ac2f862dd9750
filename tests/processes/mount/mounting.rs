//! Starting and ending mounts: from /etc/fstab, after a crash, and as an ordinary user.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;

use rustix::process::Signal;

use crate::harness::{Stamp, signal, wait_until};

#[test]
fn a_line_of_fstab_mounts_with_an_empty_environment() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.sh(
        "wasctl account create status; wasctl container create status/box; echo hello | wasctl blob put - home/files/a",
    );
    let root = stamp.path("").display().to_string();
    let line = |source, point, options| {
        format!("{source} {root}{point} fuse.wasctl home={root}home,_netdev,nofail,{options} 0 0\n")
    };
    let table = [
        line("home/files", "files", "ro,allow_other,nosuid"),
        line("all-accounts", "all", "defaults"),
        line("status", "one", "nodev"),
    ];
    fs::write(stamp.path("fstab"), table.concat()).unwrap();
    // In a mount namespace of its own, the binary can be where mount(8) looks without being installed.
    let script = "mount --bind bin /usr/local/sbin; mkdir files all one
        env -i /bin/mount --fstab $PWD/fstab --all
        cat files/a all/home/blobs/files/a; ls one/blobs
        setpriv --reuid 65534 --regid 65534 --clear-groups cat files/a
        touch files/b 2>&1 | grep -o Read-only || true
        for point in files all one; do findmnt -no SOURCE,FSTYPE,VFS-OPTIONS $point; done
        umount files all one";
    fs::write(stamp.path("script"), script).unwrap();
    let expected = "hello\nhello\nbox\nhello\nRead-only\nhome/files fuse.wasctl ro,nosuid,noatime\n\
        all-accounts fuse.wasctl rw,noatime\nstatus fuse.wasctl rw,nodev,noatime\n";
    assert_eq!(stamp.sh("unshare --mount bash -euo pipefail script"), expected);
}

#[test]
fn mounting_again_clears_the_mount_of_a_killed_process() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    stamp.sh("echo kept > $FILES/a");
    for again in ["mount was", "up", "mount was/"] {
        signal(stamp.mount_process(&stamp.path("was")), Signal::KILL);
        stamp.ok(again);
        assert_eq!(stamp.sh("cat $FILES/a; grep -c \" $PWD/was \" /proc/mounts"), "kept\n1\n");
    }
    signal(stamp.mount_process(&stamp.path("was")), Signal::KILL);
    wait_until("status tells of the dead mount", || stamp.ok("status").contains("mount it again"));
    stamp.ok("down");
    assert_eq!(stamp.sh("ls was"), "");
}

#[test]
fn sigterm_and_a_forced_unmount_commit_open_files() {
    let stamp = Stamp::up_with("--nodes 1");
    for name in ["signalled", "forced"] {
        let point = stamp.mount("home/files");
        let mut file = fs::File::create(point.join(name)).unwrap();
        let pid = stamp.mount_process(&point);
        file.write_all(b"buffered").unwrap();
        if name == "signalled" {
            signal(pid, Signal::TERM);
            wait_until("the mount has ended", || fs::read_link(format!("/proc/{pid}/exe")).is_err());
        } else {
            stamp.ok(&format!("umount --force {}", point.display()));
        }
        assert_eq!(fs::read_dir(&point).unwrap().count(), 0);
        assert_eq!(stamp.ok(&format!("blob get home/files/{name}")), "buffered");
    }
}

#[test]
fn sigterm_commits_pages_that_are_still_mapped() {
    let stamp = Stamp::up_with("--nodes 1");
    let point = stamp.mount("home/files");
    let script = "import mmap, os, signal, select, sys
file = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT)
os.write(file, b'before')
pages = mmap.mmap(file, 6)
os.close(file)
pages[:] = b'mapped'
mount = os.pidfd_open(int(sys.argv[2]))
signal.pidfd_send_signal(mount, signal.SIGTERM)
select.select([mount], [], [])
os._exit(0)";
    fs::write(stamp.path("map.py"), script).unwrap();
    stamp.sh(&format!("python3 map.py {}/file {}", point.display(), stamp.mount_process(&point)));
    assert_eq!(stamp.ok("blob get home/files/file"), "mapped");
}

#[test]
fn an_account_that_is_made_anew_takes_the_place_of_its_namesake() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    stamp.sh("wasctl account create guest; ls was/guest/blobs; wasctl account delete guest --yes
        wasctl account create guest; wasctl container create guest/second");
    wait_until("the mount shows the new account", || stamp.path("was/guest/blobs/second").exists());
}

#[test]
fn past_its_timeout_a_call_fails_and_the_mount_goes_on_later() {
    let stamp = Stamp::up_with("--nodes 1");
    let point = stamp.mount("home/files -o timeout=2s");
    stamp.kill(&["node-1"]);
    assert_eq!(fs::create_dir(point.join("a")).unwrap_err().raw_os_error(), Some(rustix::io::Errno::IO.raw_os_error()));
    stamp.ok("up");
    wait_until("the mount works again", || fs::create_dir_all(point.join("b")).is_ok());
}

#[test]
fn a_call_that_waits_for_the_stamp_can_be_killed_or_goes_on_when_it_is_back() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    stamp.sh("echo kept > $FILES/a");
    // One is killed in a lookup, and one with a write that its exit has to commit.
    let script = "exec > $FILES/b; : 2> opened; read -r < go; echo buffered; : 2> written; read -r < never";
    stamp.sh("mkfifo go never");
    let mut writer = stamp.command("bash").args(["-c", script]).spawn().unwrap();
    wait_until("the file is open", || stamp.path("opened").exists());
    stamp.kill(&["node-1"]);
    stamp.sh("echo > go");
    wait_until("the write has returned", || stamp.path("written").exists());
    let mut patient = stamp.command("mkdir").arg(stamp.files().join("patient")).spawn().unwrap();
    assert_eq!(stamp.try_sh("timeout 1 mkdir was/home/blobs/impatient").code, 124);
    writer.kill().unwrap();
    writer.wait().unwrap();

    assert!(patient.try_wait().unwrap().is_none());
    stamp.ok("up");
    assert!(patient.wait().unwrap().success());
    assert_eq!(stamp.sh("cat $FILES/a $FILES/b"), "kept\nbuffered\n");
}

#[test]
fn df_shows_the_disk_divided_by_the_copies() {
    let stamp = Stamp::mounted();
    let size = |path| rustix::fs::statvfs(stamp.path(path)).map(|space| space.f_blocks * space.f_frsize).unwrap();
    assert!(size("was").abs_diff(size("home") / 3) < size("was") / 10, "{} of {}", size("was"), size("home"));
}

#[test]
fn an_ordinary_user_runs_a_stamp_and_mounts_it_or_is_told_why_not() {
    let stamp = Stamp::empty();
    stamp.sh("mkdir own; chown 65534:65534 own");
    let as_nobody = |script: &str| {
        stamp.try_sh(&format!(
            "cd own; WASCTL_HOME=$PWD/home setpriv --reuid 65534 --regid 65534 --clear-groups bash -ec '{script}'"
        ))
    };
    stamp.sh("mkdir roots");
    as_nobody("wasctl stamp create prod --data node --listen 127.0.0.1 --disk ../roots").failed(5, &["its owner"]);
    let stored = as_nobody(
        "wasctl up --nodes 1 >&2; echo hello | wasctl blob put - home/files/a >&2; wasctl blob get home/files/a",
    );
    assert_eq!(stored.succeeded("a stamp without root"), "hello\n");
    let mounted = as_nobody("wasctl mount home/files was >&2; cat was/a; wasctl umount was >&2");
    if fs::metadata("/dev/fuse").unwrap().mode() & 0o006 == 0o006 {
        assert_eq!(mounted.succeeded("a mount without root"), "hello\n");
    } else {
        mounted.failed(5, &["may not open /dev/fuse", "chmod 666"]);
    }
}
