//! Three stamps of one node each, and users whose accounts go from one to another.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::Signal;

use crate::harness::{Stamp, Writer, content, signal, wait_until};

fn node_of(home: &Stamp, stamp: &str) -> u32 {
    home.list(&format!("node list --stamp {stamp}"))[0]["pid"].as_u64().unwrap() as u32
}

fn is_eio<T>(outcome: io::Result<T>) -> bool {
    outcome.is_err_and(|error| error.raw_os_error() == Some(libc::EIO))
}

/// The account `mover`, which has gone from `local` to `west` under a writer that is still at work.
struct Migrated {
    writer: Writer,
    _locked: File,
    unlinked: File,
}

impl Migrated {
    fn under_a_writer(home: &Stamp) -> Self {
        home.sh("wasctl account invite mover > invitation; wasctl --home guest connect < invitation
                 wasctl --home guest mount mover/files idle");
        let files = home.path("was/mover/blobs/files");
        fs::create_dir(files.join("work")).unwrap();
        let writer = Writer::start(&files.join("work"));
        let (locked, mut unlinked) =
            (File::create(files.join("locked")).unwrap(), File::create_new(files.join("gone")).unwrap());
        locked.lock().unwrap();
        unlinked.write_all(&content(1, 300_000)).and_then(|()| unlinked.sync_all()).unwrap();
        fs::remove_file(files.join("gone")).unwrap();

        home.ok("account migrate mover --to west");
        assert_eq!(home.json("account show mover")["stamp"], "west");
        writer.advance();
        Self { writer, _locked: locked, unlinked }
    }

    /// `local` has been killed, and `fresh` mounted since.
    fn check(self, home: &Stamp, fresh: &Path) {
        let written = self.writer.finish().paused_under(10);
        home.sh("wasctl --home late connect < invitation; wasctl --home late mount mover/files invited
                 wasctl --home guest sync mover/files/work copy; wasctl gc --stamp west");
        for root in [&home.path("was/mover/blobs/files"), fresh, &home.path("idle"), &home.path("invited")] {
            written.check(&root.join("work"));
        }
        written.check(&home.path("copy"));
        assert!(matches!(File::open(fresh.join("locked")).unwrap().try_lock(), Err(TryLockError::WouldBlock)));
        let mut kept = vec![0; 300_000];
        self.unlinked.read_exact_at(&mut kept, 0).unwrap();
        assert!(kept == content(1, 300_000));
        home.ok("fsck --quick --stamp west");
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64
}

/// Each step writes a file, moves a token to the other of two directories, and gives its number to the entities of one
/// batch. Yields when each was acknowledged.
fn take_steps(home: &Stamp, stop: &AtomicBool) -> Vec<u64> {
    let mut times = Vec::new();
    while !stop.load(Ordering::SeqCst) {
        let (step, from, to) = (times.len(), times.len() % 2, (times.len() + 1) % 2);
        home.sh(&format!(
            r#"cd "$FILES"; echo {step} | dd of=steps/{step} conv=fsync status=none; mv side{from}/token side{to}/
               printf '{{"RowKey": "%s", "Step": {step}}}' a b c | wasctl table batch home/steps --partition-key p"#
        ));
        times.push(now());
    }
    times
}

/// The last step of the batch, after checking that nothing is half done.
#[track_caller]
fn whole_steps(account: &Path) -> usize {
    let tokens = (0..2).filter(|side| account.join(format!("blobs/files/side{side}/token")).exists()).count();
    assert_eq!(tokens, 1, "half a rename");
    let step = |row| {
        let entity = fs::read(account.join(format!("tables/steps/p/{row}.json"))).unwrap();
        serde_json::from_slice::<serde_json::Value>(&entity).unwrap()["Step"].as_u64().unwrap() as usize
    };
    assert_eq!([step("a"), step("b")], [step("c"); 2], "half a batch");
    step("a")
}

/// `home` is failed over by force to `east`. Most of that is a wait for a lease, in which `mover` is checked.
#[test]
fn a_lost_stamp_costs_a_migrated_account_nothing_and_a_replicated_one_only_its_lag() {
    let home = Stamp::up_with("--nodes 1 --mount was");
    home.sh("wasctl stamp create east --local --nodes 1; wasctl stamp create west --local --nodes 1
             wasctl account create mover --stamp local; wasctl container create mover/files");
    let (files, primary, secondary) = (home.files(), node_of(&home, "local"), node_of(&home, "east"));
    home.sh(
        r#"wasctl table create home/steps; cd "$FILES"; mkdir steps side0 side1; touch side0/token; echo kept > file"#,
    );
    home.fails("mount home none -o secondary", 3, &["no secondary", "account replicate"]);
    let migrated = thread::scope(|scope| {
        scope.spawn(|| home.ok("account replicate home --to east"));
        Migrated::under_a_writer(&home)
    });
    let copy = home.mount("home -o secondary");
    assert_eq!(fs::write(copy.join("blobs/files/file"), "").unwrap_err().kind(), io::ErrorKind::ReadOnlyFilesystem);

    // The secondary goes first, in the middle of a round, so that some changes are certain to be lost.
    let (stop, shown) = (AtomicBool::new(false), copy.join("blobs/files/steps/5"));
    let times = thread::scope(|scope| {
        let steps = scope.spawn(|| take_steps(&home, &stop));
        let watch = scope.spawn(|| wait_until("the secondary shows some steps", || shown.exists()));
        let watched = watch.join();
        signal(secondary, Signal::KILL);
        stop.store(true, Ordering::SeqCst);
        watched.and(steps.join()).unwrap()
    });
    home.sh(r#"cd "$FILES"; echo lost > file; echo lost > new; cat file new"#);
    let mut open = OpenOptions::new().read(true).write(true).open(files.join("file")).unwrap();
    signal(primary, Signal::KILL);
    home.ok("up --stamp east");
    assert_eq!(fs::read_to_string(copy.join("blobs/files/file")).unwrap(), "kept\n");

    // One account that nothing serves does not keep the others from being mounted.
    let fresh = thread::scope(|scope| {
        scope.spawn(|| home.fails("account failover home", 2, &["--yes"]));
        home.mount("")
    });
    let kept_until = thread::scope(|scope| {
        let failover = scope.spawn(|| home.json("account failover home --yes"));
        migrated.check(&home, &fresh.join("mover/blobs/files"));
        failover.join().unwrap()["kept_until_nanos"].as_u64().unwrap()
    });
    let due = times.iter().filter(|time| **time < kept_until).count();
    assert!(due >= 4, "only {due} steps are older than the moment");
    for account in [home.path("was/home"), fresh.join("home")] {
        assert!(whole_steps(&account) + 1 >= due);
        for step in 0..due {
            assert_eq!(
                fs::read_to_string(account.join(format!("blobs/files/steps/{step}"))).unwrap(),
                format!("{step}\n")
            );
        }
        assert_eq!(fs::read_to_string(account.join("blobs/files/file")).unwrap(), "kept\n");
        assert!(!account.join("blobs/files/new").exists());
    }
    assert!(is_eio(open.write_all(b"late").and_then(|()| open.sync_all())));
    fs::write(files.join("file"), "anew\n").unwrap();
    drop(open);

    // The old primary comes back with what was lost, and shows none of it.
    home.ok("up --stamp local");
    assert_eq!(home.ok("blob get home/files/file - --stamp local"), "anew\n");
    home.ok("fsck --quick --stamp east");
}

#[test]
fn sdks_reach_an_account_through_any_stamp_and_read_its_secondary() {
    crate::harness::pytest("test_stamps.py");
}
