//! The Debian package, and what it brings.

use crate::harness::{Stamp, wait_until};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[test]
fn the_package_has_units_that_verify_and_a_helper_that_mounts() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.sh(&format!(r#"dpkg-deb --extract "$('{ROOT}/scripts/package' bin/wasctl .)" root"#));
    assert!(stamp.sh("dpkg-deb --field wasctl_*.deb Depends").contains("libc6 (>="));
    stamp.sh("zcat root/usr/share/man/{man1/wasctl-up.1,man1/wasctl.1,man8/mount.wasctl.8}.gz >/dev/null");

    stamp.sh(r#"sed -i "s|/usr/bin/|$PWD/root/usr/bin/|" root/lib/systemd/system/*"#);
    let units = "root/lib/systemd/system/wasctl-{node,mount@mnt-was}.service";
    assert_eq!(stamp.sh(&format!("systemd-analyze verify --man=no --recursive-errors=no {units} 2>&1")), "");

    let helper = r#"root/sbin/mount.wasctl home/files "$PWD/there" -n -o"#;
    stamp.try_sh(&format!("{helper} rw,nonsense")).failed(32, &["`nonsense` is not a mount option"]);
    stamp.sh(&format!("{helper} rw,_netdev; echo text > there/file; wasctl umount there"));
    assert_eq!(stamp.ok("blob get home/files/file"), "text\n");
}

#[test]
fn bash_completes_commands_and_the_names_that_exist() {
    let stamp = Stamp::up_with("--nodes 1");
    let offers = |words: &str| {
        stamp.sh(&format!(
            r#"set +eu; source <(wasctl completions bash)
            COMP_WORDS=(wasctl {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            $(complete -p wasctl | sed 's/.*-F \([^ ]*\).*/\1/') wasctl "${{COMP_WORDS[-1]}}" 2>/dev/null
            echo -n "${{COMPREPLY[*]}}""#
        ))
    };
    for (words, wanted) in [
        ("snap", "snapshot"),
        ("account show h", "home"),
        ("account create h", ""),
        ("--home nowhere account show h", ""),
        ("container create h", "home/"),
        ("node drain n", "node-1"),
        ("partition move 1 --to n", "node-1"),
        ("status --stamp l", "local"),
        ("account migrate home --to l", "local"),
    ] {
        // A stamp that is slow to answer offers nothing.
        wait_until(&format!("`{words}` gives `{wanted}`"), || offers(words) == wanted);
    }
}
