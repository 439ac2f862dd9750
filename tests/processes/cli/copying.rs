//! `wasctl cp`, `wasctl sync` and `wasctl bench`.

use std::fs;

use rustix::process::Signal;

use crate::harness::{Stamp, column, signal, wait_until};

/// A tree with one of everything that `rsync -aHAXS` keeps.
const TREE: &str = r#"mkdir -p src/{deep/er,empty,shared,many,locked}; cd src
    echo one > a; ln a deep/er/b; ln a shared/c; : > nothing; echo odd > $'caf\xe9\n%'
    head -c 9000000 /dev/urandom > large; ln large deep/large
    truncate -s 1G sparse; echo data | dd of=sparse bs=1M seek=500 conv=notrunc status=none
    truncate -s 1M holey; echo data | dd of=holey bs=4K seek=9 conv=notrunc status=none
    ln -s ../nowhere link; mkfifo pipe; mknod device c 300 70000; ln pipe deep/pipe
    for n in $(seq 600); do echo $n > many/$n; done
    echo run > program; chown -h 1234:5678 program link; chmod 6755 program; setfattr -n user.note -v 0x00ff program
    setfattr -n security.capability -v 0x0100000200200000000000000000000000000000 program
    setfacl -m u:1234:r a; echo plain > shared/plain; chmod g+s shared; setfacl -d -m g:5678:rwx shared
    echo in > locked/in; chmod 555 locked; touch -d '1960-01-01 00:00:00.123456789' a deep; touch -hd 2100-01-01 link"#;

#[track_caller]
fn assert_same(stamp: &Stamp, one: &str, other: &str) {
    assert_eq!(stamp.sh(&format!("rsync -aHAXSni --delete -@-1 {one}/ {other}/")), "");
    // The gigabyte of zeros is not worth its checksum.
    assert_eq!(stamp.sh(&format!("rsync -aHAXSnic --exclude sparse {one}/ {other}/")), "");
    let probe =
        format!("dd if={other}/sparse bs=1M skip=500 count=1 status=none | head -c 5; du -m {other}/sparse | cut -f1");
    assert_eq!(stamp.sh(&format!("set +o pipefail; {probe}")), "data\n1\n");
}

fn plan(stamp: &Stamp, command: &str) -> Vec<String> {
    let rows = stamp.list(&format!("{command} --dry-run"));
    column(&rows, "action")
        .into_iter()
        .zip(column(&rows, "path"))
        .map(|(action, path)| format!("{action} {path}"))
        .collect()
}

#[test]
fn a_tree_goes_in_and_comes_out_as_rsync_would_keep_it() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    stamp.sh(TREE);
    let (put, get) = ("sync src home/files/a/b --delete --yes", "sync home/files/a/b out --delete --yes");
    let changes = r"cd src; echo two > a; rm -r many/1 empty deep/large link; echo file > empty; mkdir link; ln program deep/program
        chmod 600 nothing; setfattr -x user.note program; rm deep/er/b; echo own > deep/er/b; echo new > shared/new; setfacl -b shared/new";
    for script in [":", changes] {
        stamp.sh(script);
        for command in [put, get] {
            stamp.ok(command);
            assert_eq!(plan(&stamp, command), [""; 0]);
        }
        assert_same(&stamp, "src", "out");
        assert_same(&stamp, "src", stamp.mount("home/files").join("a/b").to_str().unwrap());
    }
}

#[test]
fn a_dry_run_tells_the_plan_and_what_is_excluded_is_neither_copied_nor_deleted() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.sh(r"mkdir -p src/{d,cache}; touch src/{a,b.o,d/c,d/e.o,cache/f}; printf '\xef\xbb\xbf*.o\r\n\r\n# no\r\ncache/\r\n' > patterns");
    let sync = "sync src home/files/x --exclude-from patterns";
    assert_eq!(plan(&stamp, sync), ["copy a", "mkdir d", "copy d/c"]);
    assert!(stamp.list("blob list home/files").is_empty());
    stamp.ok("sync src home/files/x");
    stamp.sh("rm -r src/{a,d,cache}");
    stamp.fails(&format!("{sync} --delete"), 2, &["--yes"]);
    assert_eq!(plan(&stamp, &format!("{sync} --delete")), ["delete a", "delete d/c"]);
    assert_eq!(stamp.json(&format!("{sync} --delete --yes"))["deleted"], 2);
    assert_eq!(column(&stamp.list("blob list home/files"), "name"), ["x/b.o", "x/cache/f", "x/d/e.o"]);

    stamp.sh("mkdir unmounted");
    stamp.fails("sync unmounted home/files/x --delete --yes", 4, &["source is empty", "--allow-empty-source"]);
    stamp.sh("mkdir -p formatted/lost+found");
    stamp.fails("sync formatted home/files/x --delete --yes", 4, &["source is empty"]);
    stamp.ok("sync unmounted home/files/x --delete --yes --exclude b.o --exclude cache --exclude d");
    assert_eq!(stamp.list("blob list home/files").len(), 3);
    stamp.ok("sync unmounted home/files/x --delete --yes --allow-empty-source");
    assert!(stamp.list("blob list home/files").is_empty());
}

#[test]
fn cp_copies_into_a_directory_or_to_a_new_name_and_refuses_what_is_unclear() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.sh("mkdir d; echo one > d/a; echo two > b");
    for command in ["cp d b home/files/in", "cp d/ home/files/in", "cp b home/files/named", "cp b was:home/files/new/"]
    {
        stamp.ok(command);
    }
    assert_eq!(column(&stamp.list("blob list home/files"), "name"), ["in/b", "in/d/a", "named", "new/b"]);
    assert_eq!(
        stamp.sh("wasctl cp home/files/named c >&2; wasctl cp home/files/in/d out >&2; cat c out/d/a"),
        "two\none\n"
    );
    stamp.sh("echo six > c; touch -r b c");
    assert_eq!(stamp.sh("for how in '' -I; do wasctl cp $how home/files/named c >&2; cat c; done"), "six\ntwo\n");
    stamp.fails("cp absent home/files", 3, &["absent"]);
    stamp.fails("cp b home/absent", 3, &["no container"]);
    stamp.sh("mkfifo pipe; wasctl cp b home/files/plain");
    stamp.fails("cp home/files/plain pipe", 4, &["a pipe", "blob get"]);
    stamp.fails("cp b c", 2, &["one side"]);
    stamp.fails("sync b home/files", 2, &["not a directory"]);
    stamp.fails("sync d home/files/named", 4, &["not a directory"]);
    stamp.sh("touch in");
    stamp.fails("cp in home/files", 1, &["has a directory of this name"]);
    stamp.sh("mkdir home/files");
    stamp.fails("cp b home/files", 2, &["./home/files", "was:home/files"]);
}

#[test]
fn the_stamps_own_data_and_mounts_are_neither_copied_nor_deleted() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    stamp.sh("echo kept > a");
    let ran = stamp.run("sync . home/files/all --exclude /bin");
    assert!(ran.err.contains("Skipping was:") && ran.err.contains("Skipping home/local:"), "{}", ran.err);
    ran.succeeded("sync");
    assert_eq!(stamp.sh("wasctl sync . home/files/all --exclude /bin --quiet 2>&1"), "");
    let names = column(&stamp.list("blob list home/files/all/"), "name");
    assert!(
        names.contains(&"all/a".into())
            && !names.iter().any(|name| name.starts_with("all/was") || name.contains("node-1"))
    );
    stamp.fails("sync was/home/blobs/files home/files/loop", 2, &["a mount of a stamp"]);
    assert_eq!(plan(&stamp, "sync home/files/all . --exclude /bin --delete"), [""; 0]);
}

#[test]
fn an_ordinary_user_is_told_of_what_cannot_be_read_and_loses_no_copy_of_it() {
    let stamp = Stamp::empty();
    stamp.sh("mkdir own; chown 65534:65534 own");
    let script = "wasctl up --nodes 1 >&2; mkdir -p src/{d,locked}; touch src/{a,d/b,locked/c}; chmod 555 src/locked
        wasctl sync src home/files >&2; wasctl sync home/files out >&2
        echo new | tee src/a src/locked/c src/z >&2; chmod 0 src/a src/d
        wasctl sync src home/files --delete --yes 2> said >&2 || echo $?; grep -c denied said
        wasctl sync home/files out >&2; cat out/a out/d/b out/locked/c out/z; stat -c %a out/locked";
    let as_nobody =
        format!("cd own; WASCTL_HOME=$PWD/home setpriv --reuid 65534 --regid 65534 --clear-groups bash -ec '{script}'");
    assert_eq!(stamp.sh(&as_nobody), "1\n2\nnew\nnew\n555\n");
}

#[test]
fn a_refusal_of_the_whole_account_ends_a_copy_with_one_error() {
    let stamp = Stamp::empty();
    stamp.sh("wasctl up --nodes 1; mkdir -p src/{a,b}; for n in {a,b}/{1..9}; do seq 999 > src/$n; done
        wasctl account keys home --create viewer --read-only
        wasctl account invite home --key viewer | wasctl --home guest connect
        wasctl account set home --quota 1KiB");
    for (command, code, cause) in [
        ("--home guest sync src home/files", 5, "read-only"),
        ("sync src home/files", 1, "quota exceeded"),
        ("cp src/a/* home/files", 1, "quota exceeded"),
    ] {
        let said = stamp.sh(&format!("wasctl {command} 2>&1 || echo $?"));
        let lines: Vec<_> = said.lines().collect();
        assert!(matches!(lines[..], [error, exit] if error.contains(cause) && exit == code.to_string()), "{said}");
    }
}

#[test]
fn a_copy_that_is_killed_shows_no_part_of_a_file_and_goes_on_next_time() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.sh("mkdir src; echo small > src/a; echo old > src/large; wasctl sync src home/files; echo small > src/b; head -c 150M /dev/urandom > src/large");
    let kill_when = |arguments: &str, is_halfway: &dyn Fn(u32) -> bool| {
        let mut copy = stamp.command(stamp.path("bin/wasctl")).args(arguments.split(' ')).spawn().unwrap();
        // It runs only in short turns, so that it cannot finish unseen.
        wait_until("the copy is halfway", || {
            signal(copy.id(), Signal::CONT);
            stamp.sh(":");
            signal(copy.id(), Signal::STOP);
            is_halfway(copy.id())
        });
        copy.kill().and_then(|()| copy.wait()).unwrap();
        assert_eq!(stamp.ok("blob get home/files/large"), "old\n");
    };
    let bytes_read = |pid| {
        fs::read_to_string(format!("/proc/{pid}/io"))
            .unwrap()
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    kill_when("sync src home/files", &|pid| bytes_read(pid) > 40 << 20);
    assert_eq!(column(&stamp.list("blob list home/files"), "name"), ["a", "b", "large"]);
    kill_when("sync src home/files --partial", &|_| {
        stamp.list("blob list home/files/.wasctl-").iter().any(|draft| draft["size"] != 0)
    });

    // The same draft, not a new file, has to become the copy: so its first bytes, once spoilt, stay so.
    let point = stamp.mount("home/files").display().to_string();
    stamp.sh(&format!("printf spoilt | dd of=$(echo {point}/.wasctl-*) conv=notrunc status=none"));
    let report = stamp.json("sync src home/files --partial");
    assert_eq!((&report["copied"], &report["unchanged"]), (&1.into(), &2.into()));
    assert_eq!(
        stamp.sh(
            "wasctl sync home/files out --partial >&2; ls -A out; head -c 6 out/large; cmp -i 6 src/large out/large"
        ),
        "a\nb\nlarge\nspoilt"
    );
}

#[test]
fn bench_runs_every_workload_and_leaves_nothing() {
    let stamp = Stamp::up_with("--nodes 1");
    let rows = stamp.list("bench --clients 2 --duration 50ms --queue-history 100");
    let workloads =
        ["entity-put", "entity-batch-put", "entity-get", "blob-put", "blob-get", "queue-send", "queue-receive"];
    assert_eq!(column(&rows, "workload"), workloads);
    for row in rows {
        let number = |name: &str| row[name].as_f64().unwrap();
        assert!(number("calls") >= 2.0 && number("items_per_s") > 0.0 && number("p50_ms") <= number("max_ms"), "{row}");
    }
    assert_eq!(column(&stamp.list("container list"), "name"), ["files"]);
    assert!(stamp.list("table list").is_empty() && stamp.list("queue list").is_empty());
}
