//! What a mount holds, and when it lets go: inodes, locks, files with no name, and writes.

use std::time::Duration;

use futures::future::join;
use tokio::time::sleep;
use wasctl_fuse::PATIENCE;
use wasctl_fuse::tree::{Errno, InodeBounds, Lock, NewNode, Write};
use wasctl_proto::ErrorKind;
use wasctl_proto::api::{BeginSession, LockKind, OpenFiles, RenewSession, Replacement};
use wasctl_proto::front::mode;

use crate::harness::machine::{Machine, READ, WRITE};
use crate::harness::stamp::{Stamp, simulate};

const BOUND: usize = 32;
const BOUNDS: InodeBounds = InodeBounds { blobs: BOUND, rows: BOUND };

/// Fills directories with a file each. Their inodes are shed, but not that of an open file, and all can be found again.
async fn outgrow_the_bound(stamp: &Stamp, tree: &str) {
    let mount = Machine::mount_tree(stamp, "one", tree, BOUNDS).await;
    let (path, text) = (|number| format!("many/{number}/a.json"), |number| format!("{{\"n\": {number}}}").into_bytes());
    mount.mkdir("many").await.unwrap();
    let mut open = None;
    for number in 0..3 * BOUND {
        // The kernel would hold on to a directory that a call is in. Here it has to be the latest instead.
        mount.stat("many").await.unwrap();
        mount.mkdir(&format!("many/{number}")).await.unwrap();
        mount.put(&path(number), &text(number)).await.unwrap();
        if number == 0 {
            open = Some(mount.open(&path(0), READ).await.unwrap());
        }
    }
    stamp.until("the kernel has forgotten enough", async || mount.inodes() <= BOUND + BOUND / 8).await;
    let open = open.unwrap();
    assert_eq!(open.read().await.unwrap(), text(0));
    assert_eq!(mount.stat(&path(0)).await.unwrap().ino, open.ino);
    for number in 0..3 * BOUND {
        mount.stat(&path(number)).await.unwrap();
        assert_eq!(mount.get(&path(number)).await.unwrap(), text(number));
    }
}

#[test]
fn inodes_of_blobs_and_their_directories_stay_within_the_bound() {
    simulate(1, async |stamp| outgrow_the_bound(&stamp, "blobs").await);
}

#[test]
fn inodes_of_rows_and_their_directories_stay_within_the_bound() {
    simulate(2, async |stamp| outgrow_the_bound(&stamp, "tables").await);
}

#[test]
fn a_file_with_no_name_is_kept_while_the_answer_to_its_create_is_late() {
    simulate(3, async |stamp| {
        let mount = Machine::mount(&stamp, "one").await;
        let (tree, top) = (&mount.tree, mount.file_system.root());
        mount.tap.hold_answers(Duration::from_secs(15));
        let new = NewNode { mode: mode::REGULAR | 0o644, ..NewNode::default() };
        let (file, opened) = tree.create(mount.caller, top, None, new, WRITE).await.unwrap();
        tree.write(file.ino, opened.handle, Write { data: "kept".into(), ..Write::default() }).await.unwrap();
        tree.link(mount.caller, file.ino, top, "file".into()).await.unwrap();
        assert_eq!(Machine::mount(&stamp, "two").await.get("file").await.unwrap(), b"kept");
    });
}

#[test]
fn a_lock_is_freed_though_its_file_was_closed_while_the_stamp_was_away_past_the_limit() {
    simulate(4, async |stamp| {
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        let file = one.create("file", WRITE).await.unwrap();
        let lock = Lock { flock: true, ..file.whole(LockKind::Exclusive) };
        file.try_lock(lock).await.unwrap();
        stamp.crash_all();
        let come_back = async {
            sleep(PATIENCE * 5 / 4).await;
            stamp.restart_the_dead().await;
        };
        join(file.close(), come_back).await.0.unwrap();
        assert_eq!(two.open("file", WRITE).await.unwrap().try_lock(lock).await, Ok(()));
    });
}

#[test]
fn unmounting_tells_of_writes_that_were_lost_before_it() {
    simulate(5, async |stamp| {
        let mount = Machine::mount(&stamp, "one").await;
        let file = mount.create("file", WRITE).await.unwrap();
        stamp.crash_all();
        file.write(0, b"never committed").await.unwrap();
        sleep(PATIENCE * 5 / 4).await;
        stamp.restart_the_dead().await;
        assert_eq!(mount.file_system.shut_down().await, Err(Errno::IO));
    });
}

#[test]
fn a_lookup_in_a_directory_that_has_moved_is_refused_only_if_a_fresh_path_would_find_the_name() {
    simulate(6, async |stamp| {
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        two.mkdir("old").await.unwrap();
        two.mkdir("old/inner").await.unwrap();
        let inner = two.stat("old/inner").await.unwrap().ino;
        let look = async || two.tree.lookup(two.caller, inner, "name".into()).await;
        one.rename("old", "new", Replacement::Allow).await.unwrap();
        assert_eq!(look().await, Err(Errno::NOENT));
        one.mkdir("old").await.unwrap();
        one.mkdir("old/inner").await.unwrap();
        assert_eq!(look().await, Err(Errno::NOENT));
        one.put("old/inner/name", b"").await.unwrap();
        assert_eq!(look().await, Err(Errno::STALE));
    });
}

#[test]
fn the_open_files_of_an_account_are_bounded_over_all_its_sessions() {
    simulate(21, async |stamp| {
        let client = stamp.client("home").await;
        let renew = async |session, count| {
            let open = Some(OpenFiles { census: 0, numbers: vec![1; count] });
            client.call(RenewSession { session, open }).await.map(drop).map_err(|error| error.kind)
        };
        for session in 1..=3 {
            client.call(BeginSession { session }).await.unwrap();
        }
        assert_eq!((renew(1, 1 << 20).await, renew(2, 1 << 20).await), (Ok(()), Ok(())));
        assert_eq!((renew(3, 2000).await, renew(3, 10).await), (Err(ErrorKind::TooLarge), Ok(())));
    });
}
