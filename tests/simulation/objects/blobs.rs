//! Accounts, containers and blobs, through the client.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use tokio::io::AsyncReadExt;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{Change, Hello, ReadFile, RemoveStep, Step, ViewDirectory, WriteStep};
use wasctl_proto::front::{Client, SESSION_LEASE};
use wasctl_proto::{Credential, ErrorKind, Result, Secret};

use crate::harness::machine::Machine;
use crate::harness::stamp::{content, simulate};

fn kind<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind)
}

async fn names(client: &Client, prefix: &str) -> Vec<String> {
    let blobs = client.list_blobs("files", prefix.as_bytes()).await.unwrap();
    blobs.map(|blob| String::from_utf8(blob.unwrap().name.into()).unwrap()).collect().await
}

async fn get(client: &Client, name: &str) -> Result<Vec<u8>> {
    Ok(client.read_blob(&client.blob("files", name.as_bytes()).await?).try_collect::<Vec<_>>().await?.concat())
}

#[test]
fn blobs_are_files_and_list_in_byte_order() {
    simulate(1, async |stamp| {
        let (client, mount) = (stamp.client("home").await, Machine::mount(&stamp, "one").await);
        let all = ["a-b", "a.b/c", "a/b", "a/c/d", "a0", "ab", "b"];
        assert!(all.is_sorted());
        for name in all.iter().rev() {
            client.put_blob("files", name.as_bytes(), name.as_bytes()).await.unwrap();
        }
        mount.link("b", "a/link").await.unwrap();
        assert_eq!(names(&client, "a/").await, ["a/b", "a/c/d", "a/link"]);
        assert_eq!(get(&client, "a/link").await.unwrap(), b"b");
        mount.remove("a/link", false).await.unwrap();
        assert_eq!(names(&client, "").await, all);
        assert_eq!(names(&client, "a").await, all[..6]);
        assert_eq!(names(&client, "a/c").await, ["a/c/d"]);
        for nothing in ["c", "b/", "a//", "../"] {
            assert_eq!(names(&client, nothing).await, [""; 0]);
        }
        assert_eq!(mount.get("a/c/d").await.unwrap(), b"a/c/d");
        client.put_blob("files", b"a/c/d", &b"again"[..]).await.unwrap();
        assert_eq!(mount.get("a/c/d").await.unwrap(), b"again");
    });
}

#[test]
fn the_directories_of_a_blob_go_with_it_unless_a_mount_has_changed_them() {
    simulate(2, async |stamp| {
        let (client, mount) = (stamp.client("home").await, Machine::mount(&stamp, "one").await);
        for name in ["goes/too/blob", "stays/goes/blob"] {
            client.put_blob("files", name.as_bytes(), &b""[..]).await.unwrap();
        }
        mount.put("stays/file", b"").await.unwrap();
        for name in ["goes/too/blob", "stays/file", "stays/goes/blob"] {
            client.delete_blob("files", name.as_bytes()).await.unwrap();
        }
        assert_eq!(mount.list("").await.unwrap(), ["stays"]);
        assert_eq!(mount.stat("stays").await.unwrap().links, 2);
    });
}

#[test]
fn names_that_cannot_be_are_refused() {
    simulate(3, async |stamp| {
        let client = stamp.client("home").await;
        let put = async |name: &str| kind(client.put_blob("files", name.as_bytes(), &b""[..]).await);
        assert_eq!(put("").await, Some(ErrorKind::Invalid));
        assert_eq!(put(&"x".repeat(4097)).await, Some(ErrorKind::NameTooLong));
        assert_eq!(names(&client, "").await, [""; 0]);
        for name in ["ab", "Upper", "two--hyphens", "-edge", &"x".repeat(64)] {
            assert_eq!(kind(client.create_container(name).await), Some(ErrorKind::Invalid), "{name:?}");
        }
        assert_eq!(kind(client.create_container("files").await), Some(ErrorKind::Exists));
        assert_eq!(kind(stamp.admin().create_account("no-hyphen").await), Some(ErrorKind::Invalid));
    });
}

#[test]
fn a_put_is_whole_or_leaves_the_old_blob_and_no_garbage() {
    simulate(4, async |stamp| {
        let (client, data) = (stamp.client("home").await, content(1, 9 << 20));
        client.put_blob("files", b"blob", &data[..]).await.unwrap();
        let (stalled, _never_written) = tokio::io::duplex(1);
        let other = content(2, 9 << 20);
        let put = client.put_blob("files", b"blob", other.chain(stalled));
        assert!(tokio::time::timeout(2 * SESSION_LEASE, put).await.is_err());
        stamp.until("the upload is gone", async || stamp.live_bytes().await < 10 << 20).await;
        assert!(get(&client, "blob").await.unwrap() == data);

        client.delete_blob("files", b"blob").await.unwrap();
        stamp.collect_garbage().await;
        assert!(stamp.stored_bytes().await < 1 << 20);
    });
}

#[test]
fn an_upload_that_awaits_its_commit_is_not_collected() {
    simulate(5, async |stamp| {
        let (client, data) = (stamp.client("home").await, content(1, 2 << 20));
        let blob = client.put_blob("files", b"blob", &b""[..]).await.unwrap();
        let steps = vec![Step::on(blob.id, Action::Write(WriteStep { offset: None, length: data.len() as u32 }))];
        // The second commit comes after its ticket has run out.
        for pause in [SESSION_LEASE / 2, SESSION_LEASE * 3] {
            let staged = client.stage(blob.id, data.clone().into()).await.unwrap();
            let commit = async {
                tokio::time::sleep(pause).await;
                client.change(Change { steps: steps.clone(), ..Change::default() }, &staged).await.unwrap();
            };
            futures::future::join(stamp.collect_garbage(), commit).await;
        }
        stamp.collect_garbage().await;
        assert!(get(&client, "blob").await.unwrap() == data.repeat(2));
    });
}

#[test]
fn a_read_never_mixes_two_versions() {
    simulate(6, async |stamp| {
        let (client, mount) = (stamp.client("home").await, Machine::mount(&stamp, "one").await);
        let blob = client.put_blob("files", b"blob", &b"old"[..]).await.unwrap();
        mount.put("blob", b"new").await.unwrap();
        assert_eq!(kind(client.read_blob(&blob).try_collect::<Vec<_>>().await), Some(ErrorKind::Conflict));
    });
}

#[test]
fn deleting_a_container_or_an_account_with_its_contents_leaves_nothing() {
    simulate(7, async |stamp| {
        let (admin, client, mount) = (stamp.admin(), stamp.client("home").await, Machine::mount(&stamp, "one").await);
        let before = stamp.live_bytes().await;
        client.create_container("other").await.unwrap();
        for number in 0..300 {
            let (container, name) =
                (if number < 10 { "files" } else { "other" }, format!("a/{}/{number}", number / 280));
            client.put_blob(container, name.as_bytes(), &b"text"[..]).await.unwrap();
        }
        mount.link("a/0/1", "link").await.unwrap();
        assert_eq!(kind(client.delete_container("other", false).await), Some(ErrorKind::NotEmpty));
        client.delete_container("other", true).await.unwrap();
        assert_eq!(
            client.containers().await.unwrap().iter().map(|found| &found.name[..]).collect::<Vec<_>>(),
            [b"files"]
        );
        stamp.until("the container is gone", async || stamp.live_bytes().await < before + 3000).await;

        assert_eq!(kind(admin.delete_account("home", false).await), Some(ErrorKind::NotEmpty));
        admin.delete_account("home", true).await.unwrap();
        stamp.until("the account is gone", async || stamp.live_bytes().await == 0).await;
        admin.create_account("home").await.unwrap();
        assert_eq!(kind(client.call(Hello {}).await), Some(ErrorKind::Denied));
        assert!(stamp.client("home").await.containers().await.unwrap().is_empty());
    });
}

#[test]
fn a_key_reaches_only_its_own_account() {
    simulate(8, async |stamp| {
        let (admin, client) = (stamp.admin(), stamp.client("home").await);
        let blob = client.put_blob("files", b"blob", &b"private"[..]).await.unwrap();
        admin.create_account("guest").await.unwrap();
        let guest = stamp.client("guest").await;
        assert_eq!(
            kind(guest.call(ReadFile { inode: blob.id, offset: 0, length: 9, snapshot: None }).await),
            Some(ErrorKind::NotFound)
        );
        let view =
            guest.call(ViewDirectory { directory: blob.id.home, limit: 9, ..ViewDirectory::default() }).await.unwrap();
        assert!(view.entries.is_empty() && view.inodes.is_empty());
        let remove = Step::on(blob.id.home.inode(), Action::Remove(RemoveStep { name: "blob".into(), removal: 0 }));
        assert_eq!(
            kind(guest.call(Change { steps: vec![remove], ..Change::default() }).await),
            Some(ErrorKind::NotFound)
        );
        assert_eq!(kind(guest.accounts().await), Some(ErrorKind::Denied));

        let wrong = Secret::new("wrong");
        let account = |name: &str| Credential::Account { name: name.into(), key: wrong.clone() };
        for credential in
            [account("home"), account("nobody"), Credential::Admin(wrong.clone()), Credential::Node(wrong.clone())]
        {
            assert_eq!(kind(stamp.connect("stranger", credential).0.call(Hello {}).await), Some(ErrorKind::Denied));
        }
        assert_eq!(get(&client, "blob").await.unwrap(), b"private");
    });
}

#[test]
fn a_malformed_change_is_refused_whole() {
    simulate(9, async |stamp| {
        let client = stamp.client("home").await;
        let blob = client.put_blob("files", b"blob", &b"old"[..]).await.unwrap();
        let write = |offset, length| Step::on(blob.id, Action::Write(WriteStep { offset: Some(offset), length }));
        for (steps, refusal) in [
            (vec![], ErrorKind::Invalid),
            (vec![write(0, 2)], ErrorKind::Invalid),
            (vec![write(0, 3), write(3, 1)], ErrorKind::Invalid),
            (vec![write(0, 2), write(u64::MAX, 1)], ErrorKind::TooLarge),
            (vec![write(0, 3), Step::default()], ErrorKind::Unsupported),
            (vec![write(0, 0); 5000], ErrorKind::TooLarge),
        ] {
            let change = Change { steps, ..Change::default() };
            assert_eq!(kind(client.change(change, &Bytes::from("new").into()).await), Some(refusal));
        }
        assert_eq!(get(&client, "blob").await.unwrap(), b"old");
    });
}
