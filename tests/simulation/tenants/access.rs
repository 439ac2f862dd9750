//! What named keys allow, and what suspended and read-only accounts do.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::sleep;
use wasctl_fuse::Root;
use wasctl_fuse::tree::{Errno, InodeBounds};
use wasctl_proto::api::step::Action;
use wasctl_proto::api::*;
use wasctl_proto::front::{Call, Client, mode};
use wasctl_proto::{Credential, ErrorKind, Secret};

use super::set_terms;
use crate::harness::machine::{Machine, READ, WRITE};
use crate::harness::stamp::{Stamp, content, simulate};

async fn new_key(stamp: &Stamp, name: &str, read_only: bool, container: Option<&str>) -> Credential {
    let container = container.map(Into::into);
    let create = CreateAccountKey { account: "home".into(), name: name.into(), read_only, container };
    let keys = stamp.admin().call(create).await.unwrap().named_keys;
    let key = keys.into_iter().find(|key| key.name == name).unwrap().key;
    Credential::Account { name: "home".into(), key: Secret::new(&key) }
}

async fn mount(stamp: &Stamp, key: Credential) -> Machine {
    Machine::mount_with(stamp, "guest", key, &Root::Container("home".into(), "files".into()), InodeBounds::default())
        .await
}

async fn refusal(client: &Client, call: impl Call) -> Option<ErrorKind> {
    client.call(call).await.err().map(|error| error.kind)
}

#[test]
fn a_key_of_one_container_reaches_no_other_by_name_or_by_number() {
    simulate(1, async |stamp| {
        let owner = stamp.client("home").await;
        let private = owner.create_container("private").await.unwrap().id;
        let secret = owner.put_blob("private", b"secret", &b"text"[..]).await.unwrap().id;
        let snapshot = owner.call(CreateSnapshot { container: private.number, name: "s".into() }).await.unwrap().id;
        let guest = stamp.connect("guest", new_key(&stamp, "guest", false, Some("files")).await).0;
        let own = guest.put_blob("files", b"own", &content(1, 9 << 20)[..]).await.unwrap().id;
        let (files, top, refused) = (own.home.inode(), DirectoryId::TOP.inode(), Some(ErrorKind::NotPermitted));

        let (name, key) = (|| "private".to_owned(), || "secret".to_owned());
        let lock = FileLock { kind: LockKind::Shared.into(), ..FileLock::default() };
        let view = |directory, snapshot| ViewDirectory { directory, snapshot, limit: 9, ..Default::default() };
        let put = |container: &str, file| PutBlob { container: container.into(), key: key(), near: own.home, file };
        let refusals = [
            refusal(&guest, Walk { names: vec!["private".into()] }).await,
            refusal(&guest, view(private.home, None)).await,
            refusal(&guest, view(private.home, Some(snapshot))).await,
            refusal(&guest, view(top.home, Some(snapshot))).await,
            refusal(&guest, ReadFile { inode: secret, length: 4, ..Default::default() }).await,
            refusal(&guest, MapFile { inode: secret, ..Default::default() }).await,
            refusal(&guest, SetLock { inode: secret, lock }).await,
            refusal(&guest, TestLock { inode: secret, lock }).await,
            refusal(&guest, Upload { container: private.number }).await,
            refusal(&guest, FindBlob { container: name(), key: key() }).await,
            refusal(&guest, put("private", None)).await,
            refusal(&guest, put("files", Some(secret))).await,
            refusal(&guest, DeleteBlob { container: name(), key: key(), near: own.home }).await,
            refusal(&guest, ListBlobs { container: name(), ..Default::default() }).await,
            refusal(&guest, SetRules { container: name(), ..Default::default() }).await,
            refusal(&guest, ListVersions { container: name(), ..Default::default() }).await,
            refusal(&guest, ListSnapshots { container: private.number, name: None }).await,
            refusal(&guest, DeleteSnapshot { container: private.number, id: snapshot }).await,
            refusal(&guest, DestroyContainer { name: name() }).await,
            refusal(&guest, CreateCollection { name: "files".into(), ..Default::default() }).await,
            refusal(&guest, DescribeQueue { queue: "files".into() }).await,
            refusal(&guest, GetOwnTerms {}).await,
            refusal(&guest, GetAccount { name: "home".into() }).await,
        ];
        assert_eq!(refusals, [refused; 23]);

        let remove = |name: &'static str| Action::Remove(RemoveStep { name: name.into(), removal: 2 });
        let rename =
            |to| Action::Rename(RenameStep { name: "files".into(), to, to_name: "private".into(), replacement: 2 });
        let create = CreateStep { name: Some("other".into()), mode: mode::DIRECTORY, ..Default::default() };
        let touch = || Action::SetStatus(SetStatusStep::default());
        for steps in [
            vec![Step::on(top, remove("private"))],
            vec![Step::on(top, Action::Create(create))],
            vec![Step::on(top, rename(top.home))],
            vec![Step::on(top, remove("files")), Step { inode: None, action: Some(remove("private")) }],
            vec![Step::on(own, touch()), Step::on(secret, touch())],
            vec![Step::on(files, rename(private.home))],
            vec![Step::on(own, Action::Link(LinkStep { directory: private.home, name: "x".into(), replace: true }))],
            vec![Step::on(own, Action::Copy(CopyStep { source: secret, length: 4, ..Default::default() }))],
            vec![Step::on(own, Action::Restore(RestoreStep { snapshot, source: secret, copied: 0 }))],
            vec![Step::on(files, Action::Respell(RespellStep { snapshot, source: private.home, key: "x".into() }))],
        ] {
            assert_eq!(guest.take_steps(steps.clone(), Bytes::new()).await.err().map(|e| e.kind), refused, "{steps:?}");
        }
        let named = guest.call(ViewDirectory { name: Some("private".into()), ..view(top.home, None) }).await.unwrap();
        assert_eq!((named.named, named.next, named.entries.len()), (None, None, 1));
        assert_eq!(named.entries[0].inode, files);
        assert_eq!(owner.blob("private", b"secret").await.unwrap().size, 4);

        // The key follows the name.
        owner.destroy_container("files").await.unwrap();
        guest.create_container("files").await.unwrap();
        guest.put_blob("files", b"again", &content(2, 9 << 20)[..]).await.unwrap();
        stamp.check().await;
    });
}

#[test]
fn a_key_of_one_container_cannot_delete_it_or_change_what_it_keeps() {
    simulate(7, async |stamp| {
        let guest = stamp.connect("guest", new_key(&stamp, "guest", false, Some("files")).await).0;
        let (name, blob) = (|| "files".to_owned(), guest.put_blob("files", b"a", &b"text"[..]).await.unwrap());
        let container = blob.id.home.container;
        let snapshot = guest.call(CreateSnapshot { container, name: "s".into() }).await.unwrap().id;
        let bypassing =
            DeleteVersion { container: name(), key: "a".into(), id: "null".into(), bypass: true, near: blob.id.home };
        let refusals = [
            guest.delete_container("files", true).await.err(),
            guest.destroy_container("files").await.err(),
            guest.call(SetRules { container: name(), legal_hold: Some(true), ..Default::default() }).await.err(),
            guest.call(bypassing).await.err(),
            guest.call(DeleteSnapshot { container, id: snapshot }).await.err(),
            guest.call(ScheduleSnapshots { container, schedule: None }).await.err(),
            guest.create_container_under("files", Some("default".into())).await.err(),
        ];
        for refusal in refusals.map(Option::unwrap) {
            assert_eq!(refusal.kind, ErrorKind::NotPermitted);
            assert!(refusal.message.contains("only the contents of home/files"), "{refusal}");
        }
        assert_eq!(guest.blob("files", b"a").await.unwrap().size, 4);
        assert_eq!(guest.snapshot(container, "s").await.unwrap().id, snapshot);
    });
}

#[test]
fn a_named_key_sees_the_locks_of_others_but_cannot_end_their_sessions() {
    simulate(2, async |stamp| {
        let owner = stamp.client("home").await;
        let inode = owner.put_blob("files", b"file", &b"text"[..]).await.unwrap().id;
        let lock = |kind: LockKind, session| FileLock { session, kind: kind.into(), last: 9, ..Default::default() };
        owner.call(BeginSession { session: 7 }).await.unwrap();
        owner.call(SetLock { inode, lock: lock(LockKind::Exclusive, 7) }).await.unwrap();

        let guest = stamp.connect("guest", new_key(&stamp, "guest", true, None).await).0;
        guest.call(SetLock { inode, lock: lock(LockKind::None, 7) }).await.unwrap();
        guest.call(EndSession { session: 7 }).await.unwrap();
        let held = guest.call(TestLock { inode, lock: lock(LockKind::Shared, 8) }).await.unwrap().conflict;
        assert_eq!(held, Some(lock(LockKind::Exclusive, 0)));
        owner.call(RenewSession { session: 7, open: None }).await.unwrap();
    });
}

#[test]
fn a_key_frees_its_locks_in_a_container_that_it_has_lost() {
    simulate(6, async |stamp| {
        let (guest, owner) =
            (mount(&stamp, new_key(&stamp, "one", false, Some("files")).await).await, stamp.client("home").await);
        let file = guest.create("a", WRITE).await.unwrap();
        file.lock(LockKind::Exclusive).await.unwrap();
        let rename = RenameStep { name: "files".into(), to: DirectoryId::TOP, to_name: "moved".into(), replacement: 1 };
        owner.take_steps(vec![Step::on(DirectoryId::TOP.inode(), Action::Rename(rename))], Bytes::new()).await.unwrap();
        sleep(Duration::from_secs(2)).await;
        assert_eq!(file.try_lock(file.whole(LockKind::Exclusive)).await, Err(Errno::PERM));
        file.try_lock(file.whole(LockKind::None)).await.unwrap();

        let inode = owner.blob("moved", b"a").await.unwrap().id;
        let lock = FileLock { session: 1, ..FileLock::default() };
        for flock in [false, true] {
            let lock = FileLock { kind: LockKind::Exclusive.into(), flock, ..lock };
            assert_eq!(owner.call(TestLock { inode, lock }).await.unwrap().conflict, None);
        }
    });
}

#[test]
fn a_mount_with_a_limited_key_works_as_any_and_one_with_a_read_only_key_changes_nothing() {
    simulate(3, async |stamp| {
        let (writer, data) =
            (mount(&stamp, new_key(&stamp, "one", false, Some("files")).await).await, content(1, 5 << 20));
        writer.mkdir("dir").await.unwrap();
        writer.put("dir/a", &data).await.unwrap();
        writer.rename("dir/a", "b", Replacement::Allow).await.unwrap();
        let locked = writer.open("b", WRITE).await.unwrap();
        locked.lock(LockKind::Exclusive).await.unwrap();
        locked.write(0, &data[..9]).await.unwrap();
        locked.close().await.unwrap();

        let reader = mount(&stamp, new_key(&stamp, "two", true, None).await).await;
        assert!(reader.get("b").await.unwrap() == data);
        assert_eq!(reader.put("c", b"x").await, Err(Errno::ROFS));
        assert_eq!(reader.remove("b", false).await, Err(Errno::ROFS));
        let file = reader.open("b", READ).await.unwrap();
        assert_eq!(file.try_lock(file.whole(LockKind::Exclusive)).await, Err(Errno::ROFS));
        file.lock(LockKind::Shared).await.unwrap();
        let receive = ReceiveMessages { queue: "jobs".into(), count: 1, ..Default::default() };
        assert_eq!(refusal(&reader.client, receive).await, Some(ErrorKind::ReadOnly));
        let create = CreateAccountKey { account: "home".into(), name: "more".into(), ..Default::default() };
        assert_eq!(refusal(&reader.client, create).await, Some(ErrorKind::Denied));
    });
}

#[test]
fn a_key_outlives_crashes_and_rotations_and_no_front_end_takes_it_once_it_is_revoked() {
    simulate(4, async |stamp| {
        let (admin, guest) = (stamp.admin(), stamp.connect("guest", new_key(&stamp, "guest", false, None).await).0);
        let other = stamp.connect("other", new_key(&stamp, "other", false, None).await).0;
        let named = |name: &str| CreateAccountKey { account: "home".into(), name: name.into(), ..Default::default() };
        assert_eq!(refusal(&admin, named("guest")).await, Some(ErrorKind::Exists));
        assert_eq!(refusal(&admin, named("No Name")).await, Some(ErrorKind::Invalid));
        for _ in 0..2 {
            admin.call(RotateAccountKey { name: "home".into() }).await.unwrap();
        }
        stamp.crash_all();
        stamp.restart_the_dead().await;
        guest.container("files").await.unwrap();

        let greet = async |client: &Client| {
            let mut answers = Vec::new();
            for node in stamp.nodes.addresses() {
                answers.push(client.call_at(&node, Hello {}, Duration::from_secs(5)).await.err().map(|e| e.kind));
            }
            answers
        };
        assert_eq!(greet(&guest).await, [None; 3]);
        let revoke = || RevokeAccountKey { account: "home".into(), name: "guest".into() };
        admin.call(revoke()).await.unwrap();
        assert_eq!(greet(&guest).await, [Some(ErrorKind::Denied); 3]);
        assert_eq!(greet(&other).await, [None; 3]);
        assert_eq!(refusal(&admin, revoke()).await, Some(ErrorKind::NotFound));
        new_key(&stamp, "guest", false, None).await;
        assert!(guest.container("files").await.unwrap_err().message.contains("revoked"));
    });
}

#[test]
fn a_mount_keeps_its_locks_while_its_account_is_read_only_or_suspended() {
    simulate(5, async |stamp| {
        let set = async |state: AccountState| {
            set_terms(&stamp, "home", TermsEdit { state: Some(state.into()), ..Default::default() }).await;
        };
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        one.put("a", b"first").await.unwrap();
        let held = one.open("a", WRITE).await.unwrap();
        held.lock(LockKind::Exclusive).await.unwrap();

        set(AccountState::ReadOnly).await;
        assert_eq!(two.get("a").await.unwrap(), b"first");
        assert_eq!((two.mkdir("b").await, two.remove("a", false).await), (Err(Errno::ROFS), Err(Errno::ROFS)));
        set(AccountState::Suspended).await;
        sleep(Duration::from_secs(60)).await;
        assert_eq!(two.get("a").await, Err(Errno::ACCESS));
        assert_eq!(refusal(&two.client, ListCollections::default()).await, Some(ErrorKind::Suspended));

        set(AccountState::Active).await;
        let rival = two.open("a", WRITE).await.unwrap();
        assert_eq!(rival.try_lock(rival.whole(LockKind::Shared)).await, Err(Errno::AGAIN));
        held.write(0, b"later").await.unwrap();
        held.close().await.unwrap();
        assert_eq!(two.get("a").await.unwrap(), b"later");
    });
}
