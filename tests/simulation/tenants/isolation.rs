//! One account tries every call on what belongs to another, and then those calls with their bytes changed at random.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use wasctl_fuzz::mutants;
use wasctl_proto::api::front_request::Call;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::*;
use wasctl_proto::front::{ACCESS_ACL, Call as _, Client, mode};
use wasctl_proto::{Address, Message, Network};
use wasctl_rows::entity::{Value, operation, property};
use wasctl_rows::{Collections, Query, Queue, Table};

use crate::harness::stamp::{Stamp, address, simulate};

const CONTRACT: &str = include_str!("../../../proto/contract/front_end.proto");
const SECRET: &str = "for no other eyes";
const LIMIT: Duration = Duration::from_secs(60);
const HOUR_MILLIS: u64 = 3_600_000;
/// A version, and the owner, a user, the group, the mask and the others.
const ACL: &[u8] = b"\x02\0\0\0\x01\0\x06\0\xff\xff\xff\xff\x02\0\x04\0\x07\0\0\0\x04\0\x04\0\xff\xff\xff\xff\
    \x10\0\x04\0\xff\xff\xff\xff\x20\0\0\0\xff\xff\xff\xff";

/// One of everything, and all that it takes to name it.
struct Estate {
    client: Client,
    name: String,
    directory: DirectoryId,
    file: InodeId,
    lock: FileLock,
    claim: MessageClaim,
    ticket: u64,
    snapshot: u64,
}

impl Estate {
    async fn furnish(client: &Client, name: &str, text: &str, session: u64) -> Self {
        let directory = client.create_container(name).await.unwrap().id.home;
        let file = client.put_blob(name, b"file", text.as_bytes()).await.unwrap().id;
        client.put_blob(name, format!("directory/{text}").as_bytes(), &b""[..]).await.unwrap();
        client.call(BeginSession { session }).await.unwrap();
        let lock = FileLock { session, owner: 1, kind: LockKind::Exclusive.into(), last: 99, ..FileLock::default() };
        client.call(SetLock { inode: file, lock }).await.unwrap();
        let upload = client.call_with(Upload { container: directory.container }, text.to_owned().into());
        let ticket = upload.await.unwrap().0.ticket;
        for kind in [CollectionKind::Table, CollectionKind::Queue] {
            Collections::new(client, kind).create(name, FileStatus::default()).await.unwrap();
        }
        let row = operation(EntityAction::Insert, "row", vec![property("text", Value::String(text.into()))]);
        Table::new(client, name).write("key", vec![row]).await.unwrap();
        let ids = Queue::new(client, name).send(&[text.to_owned().into()]).await.unwrap();
        let claim = MessageClaim { id: ids[0], receipt: ids[0] };
        let snapshot = crate::harness::restoring::take(client, directory.container, text).await.id;
        Self { client: client.clone(), name: name.into(), directory, file, lock, claim, ticket, snapshot }
    }

    /// All that its owner can see of it.
    async fn inventory(&self) -> String {
        let Self { client, name, .. } = self;
        let blobs: Vec<_> = client.list_blobs(name, b"").await.unwrap().try_collect().await.unwrap();
        let bytes: Vec<_> = client.read_blob(&client.blob(name, b"file").await.unwrap()).try_collect().await.unwrap();
        let query = Query { filter: String::new(), select: Vec::new(), top: None, snapshot: Duration::ZERO };
        let rows: Vec<_> = Table::new(client, name).query(query).try_collect().await.unwrap();
        let table = Collections::new(client, CollectionKind::Table).get(name).await.unwrap();
        let messages = Queue::new(client, name).read(0).await.unwrap();
        let snapshots = client.call(ListSnapshots { container: self.directory.container, name: None }).await.unwrap();
        format!("{:?}", (client.containers().await.unwrap(), snapshots, blobs, bytes, rows, table, messages))
    }

    /// Each step brings the four bytes that are sent with every change, or a ticket for others.
    fn changes(&self, own: &Self) -> Vec<Call> {
        let (file, directory, name) = (self.file, self.directory, || Bytes::from("file"));
        let snapshot = self.snapshot;
        let link = |directory| Action::Link(LinkStep { directory, name: "link".into(), replace: false });
        let write = |length| Action::Write(WriteStep { offset: Some(2), length });
        let rename = RenameStep { name: name(), to: directory, to_name: "moved".into(), replacement: 0 };
        let create = CreateStep { name: Some("new".into()), mode: mode::DIRECTORY | 0o755, ..CreateStep::default() };
        let steps = [
            (file, link(own.directory)),
            (own.file, link(directory)),
            (
                own.file,
                Action::Copy(CopyStep { source: file, source_offset: 0, offset: 3, length: 99, snapshot: None }),
            ),
            (
                own.file,
                Action::Copy(CopyStep { source: file, length: 99, snapshot: Some(snapshot), ..Default::default() }),
            ),
            (own.directory.inode(), Action::Restore(RestoreStep { snapshot, source: directory.inode(), copied: 0 })),
            (own.directory.inode(), Action::Respell(RespellStep { snapshot, source: directory, key: name() })),
            (file, Action::Allocate(AllocateStep { offset: 1, length: 3, punch: true, grow: false })),
            (file, Action::Resize(ResizeStep { size: 9 })),
            (file, Action::Reopen(ReopenStep { directory: Some(directory), name: Some(name()) })),
            (file, Action::SetStatus(SetStatusStep { mode: Some(0o777), uid: Some(5), ..SetStatusStep::default() })),
            (
                file,
                Action::SetAttribute(SetAttributeStep {
                    name: ACCESS_ACL.into(),
                    value: Some(ACL.into()),
                    exists: None,
                }),
            ),
            (file, Action::RequireLock(RequireLockStep { session: self.lock.session })),
            (directory.inode(), Action::Create(create)),
            (directory.inode(), Action::Rename(rename)),
            (directory.inode(), Action::Remove(RemoveStep { name: "directory".into(), removal: Removal::Tree.into() })),
        ];
        let change = |steps, ticket| Change { now: FileTime::default(), steps, ticket }.into_request();
        let steps = steps.map(|(inode, action)| change(vec![Step::on(inode, action), Step::on(file, write(4))], None));
        let alone = steps.clone().map(|call| match call {
            Call::Change(both) => change(both.steps[..1].into(), None),
            other => other,
        });
        let redeem = change(vec![Step::on(own.file, write(SECRET.len() as u32))], Some(self.ticket));
        [&alone[..], &steps, &[redeem]].concat()
    }

    /// Every call of the contract, aimed at this estate by the holder of `own`.
    fn calls(&self, own: &Self) -> Vec<Call> {
        let Self { directory, file: inode, lock, claim, .. } = *self;
        let (name, home, status) =
            (|| self.name.clone(), || "home".to_owned(), FileStatus { mode: Some(0), ..FileStatus::default() });
        let numbers = vec![inode.number];
        let merge = operation(EntityAction::InsertOrMerge, "row", vec![property("more", Value::Int32(1))]);
        let folder = TableDirectory { partition_key: "key".into(), status };
        let mut calls = vec![
            Hello {}.into_request(),
            GetSpace {}.into_request(),
            ListFrontEnds {}.into_request(),
            CreateAccount { name: home() }.into_request(),
            GetAccount { name: home() }.into_request(),
            ListAccounts { after: String::new() }.into_request(),
            RotateAccountKey { name: home() }.into_request(),
            DeleteAccount { name: home(), with_contents: true }.into_request(),
            GetUsage { account: home(), ..Default::default() }.into_request(),
            GetBill { payer: Some(get_bill::Payer::Account(home())), ..Default::default() }.into_request(),
            ChangePlan { nonce: 1, name: name(), change: Some(change_plan::Change::Delete(true)) }.into_request(),
            ListPlans { name: None }.into_request(),
            GetOwnTerms {}.into_request(),
            CreateAccountKey { account: home(), name: name(), ..Default::default() }.into_request(),
            RevokeAccountKey { account: home(), name: name() }.into_request(),
            RenewSession { session: lock.session, open: Some(OpenFiles { census: 1, numbers: numbers.clone() }) }
                .into_request(),
            TestLock { inode, lock }.into_request(),
            SetLock { inode, lock: FileLock { kind: LockKind::None.into(), ..lock } }.into_request(),
            Walk { names: vec![name().into(), "directory".into()] }.into_request(),
            ViewDirectory { directory, limit: 9, numbers, ..ViewDirectory::default() }.into_request(),
            ReadFile { inode, offset: 0, length: 99, snapshot: None }.into_request(),
            MapFile { inode, offset: 0, snapshot: None }.into_request(),
            Upload { container: directory.container }.into_request(),
            FindBlob { container: name(), key: "file".into() }.into_request(),
            ListBlobs { container: name(), snapshots: true, ..Default::default() }.into_request(),
            GetRules { container: name() }.into_request(),
            SetRules { container: name(), versioning: Some(Versioning::Enabled.into()), ..Default::default() }
                .into_request(),
            FindVersion { container: name(), key: "file".into(), id: Some("null".into()) }.into_request(),
            ListVersions { container: name(), ..Default::default() }.into_request(),
            DeleteVersion { container: name(), key: "file".into(), id: "null".into(), bypass: true, near: directory }
                .into_request(),
            PutBlob { container: own.name.clone(), key: "taken".into(), near: directory, file: Some(inode) }
                .into_request(),
            PutBlob { container: name(), key: "directory/a//b".into(), near: directory, file: None }.into_request(),
            DeleteBlob { container: name(), key: "directory/a//b".into(), near: directory }.into_request(),
            GetEntity { table: name(), partition_key: "key".into(), row_key: "row".into() }.into_request(),
            QueryEntities { table: name(), filter: "text ne ''".into(), limit: 9, ..Default::default() }.into_request(),
            QueryEntities {
                table: own.name.clone(),
                limit: 9,
                from: Some(EntityCursor::default()),
                ..Default::default()
            }
            .into_request(),
            WriteEntities { table: name(), partition_key: "key".into(), operations: vec![merge], keep_directory: true }
                .into_request(),
            ListTableDirectories { table: name(), limit: 9, ..Default::default() }.into_request(),
            ChangeTableDirectory { table: name(), directory: folder, action: 1 }.into_request(),
            DescribeQueue { queue: name() }.into_request(),
            PeekMessages { queue: name(), count: 9 }.into_request(),
            ReadMessages { queue: name(), after: 0 }.into_request(),
            SendMessages {
                queue: name(),
                bodies: vec!["body".into()],
                life_millis: Some(HOUR_MILLIS),
                ..Default::default()
            }
            .into_request(),
            UpdateMessage { queue: name(), claim, hide_millis: 1, body: Some("body".into()) }.into_request(),
            AcknowledgeMessage { queue: name(), claim, move_to: Some(own.name.clone()) }.into_request(),
            ReceiveMessages { queue: name(), count: 9, hide_millis: HOUR_MILLIS, wait_millis: 0 }.into_request(),
        ];
        calls.extend(self.changes(own));
        let (container, snapshot) = (directory.container, Some(self.snapshot));
        let schedule = SnapshotSchedule { every_seconds: 3600, keep: Some(snapshot_schedule::Keep::Count(1)) };
        calls.extend([
            ReadFile { inode, offset: 0, length: 99, snapshot }.into_request(),
            ListSnapshots { container, name: None }.into_request(),
            CreateSnapshot { container, name: "new".into() }.into_request(),
            ScheduleSnapshots { container, schedule: Some(schedule) }.into_request(),
            DeleteSnapshot { container, id: self.snapshot }.into_request(),
            DestroyContainer { name: name() }.into_request(),
        ]);
        for kind in [CollectionKind::Table.into(), CollectionKind::Queue.into()] {
            calls.extend([
                GetCollection { kind, name: name() }.into_request(),
                ListCollections { kind, from: String::new(), limit: 9 }.into_request(),
                SetCollectionStatus { kind, name: name(), status }.into_request(),
                DeleteCollection { kind, name: name(), with_contents: true }.into_request(),
                CreateCollection { kind, name: name(), status }.into_request(),
            ]);
        }
        calls.extend([
            EndSession { session: lock.session }.into_request(),
            BeginSession { session: lock.session }.into_request(),
            AwaitRecalls { obeyed: vec![1] }.into_request(),
        ]);
        calls
    }
}

struct Intruder {
    client: Client,
    network: Arc<dyn Network>,
    sequence: u64,
}

impl Intruder {
    async fn of(stamp: &Stamp) -> Self {
        stamp.admin().create_account("other").await.unwrap();
        let network = stamp.world.client(&Address::new("intruder"), stamp.key("other").await);
        Self { client: stamp.client("other").await, network, sequence: 0 }
    }

    async fn send(&mut self, call: Option<Call>, node: u64) -> wasctl_proto::Result<Message> {
        self.sequence += 1;
        let writes = |change: &Change| change.steps.iter().any(|step| matches!(step.action, Some(Action::Write(_))));
        let data = match &call {
            Some(Call::Change(change)) if change.ticket.is_none() && writes(change) => "data",
            Some(Call::Upload(_) | Call::PutBlob(PutBlob { file: None, .. })) => "data",
            _ => "",
        };
        let once = Some(Once { issued: self.client.now().await.unwrap().0, sequence: self.sequence });
        let request = Message::from_proto(&FrontRequest { client: 1, once, call, ..FrontRequest::default() })
            .with_data(data.into());
        let reply = self.network.call(&address(node), Service::FrontEnd, request, LIMIT).await;
        let said = reply
            .as_ref()
            .map_or_else(|error| error.message.clone().into(), |reply| [&reply.head[..], &reply.data].concat());
        assert!(!String::from_utf8_lossy(&said).contains(SECRET), "it has leaked: {}", said.escape_ascii());
        reply
    }
}

fn name_of(call: &Call) -> String {
    format!("{call:?}").split('(').next().unwrap().into()
}

#[test]
fn no_call_reaches_what_belongs_to_another_account() {
    simulate(1, async |stamp| {
        let mut intruder = Intruder::of(&stamp).await;
        let own = Estate::furnish(&intruder.client, "own", "nothing of interest", 8).await;
        let victim = Estate::furnish(&stamp.client("home").await, "theirs", SECRET, 7).await;
        let (calls, before) = (victim.calls(&own), victim.inventory().await);
        assert!(before.contains(SECRET));
        let listed = CONTRACT.split_once("oneof call {").unwrap().1.split_once('}').unwrap().0;
        let listed = listed.lines().filter_map(|line| line.split_whitespace().next()).filter(|word| *word != "//");
        assert_eq!(calls.iter().map(name_of).collect::<BTreeSet<_>>(), listed.map(String::from).collect());

        for call in calls {
            let name = name_of(&call);
            // A ticket is good at only one of the nodes.
            for node in if name == "Change" { 1..=3 } else { 1..=1 } {
                let outcome = intruder.send(Some(call.clone()), node).await.map(drop).map_err(|error| error.kind);
                let is_denied = ["Account", "Usage", "Bill", "Plan"].iter().any(|word| name.contains(word));
                assert!(!is_denied || outcome == Err(ErrorKind::Denied), "{name}: {outcome:?}");
            }
            // Whatever it has copied or linked shows when it is read.
            for key in ["file", "link", "taken"] {
                if let Ok(found) = intruder.client.blob("own", key.as_bytes()).await {
                    intruder
                        .send(
                            Some(ReadFile { inode: found.id, offset: 0, length: 99, snapshot: None }.into_request()),
                            1,
                        )
                        .await
                        .unwrap();
                }
            }
            victim.client.call(RenewSession { session: 7, open: None }).await.unwrap();
        }
        let rival = FileLock { owner: 2, ..victim.lock };
        assert_eq!(
            victim.client.call(TestLock { inode: victim.file, lock: rival }).await.unwrap().conflict,
            Some(victim.lock)
        );
        assert_eq!(victim.inventory().await, before);

        // Extents and rows are named only in calls between nodes, and of operators.
        for service in (2..64).filter_map(|number| Service::try_from(number).ok()) {
            let refusal = intruder.network.call(&address(1), service, Message::default(), LIMIT).await.unwrap_err();
            let is_absent = refusal.message.contains("starting or stopping");
            assert!(refusal.kind == ErrorKind::Denied || is_absent, "{service:?}: {refusal}");
        }
    });
}

#[test]
fn fuzzed_calls_break_no_node_no_invariant_and_no_other_account() {
    simulate(2, async |stamp| {
        let mut intruder = Intruder::of(&stamp).await;
        let victim = Estate::furnish(&stamp.client("home").await, "theirs", SECRET, 7).await;
        let before = victim.inventory().await;
        for round in 0..6 {
            let own = Estate::furnish(&intruder.client, &format!("own{round}"), "nothing of interest", 8).await;
            let mut calls = [own.calls(&own), own.changes(&victim)].concat();
            calls.retain(|call| {
                !matches!(call, Call::AwaitRecalls(_) | Call::DeleteCollection(_) | Call::EndSession(_))
            });
            let encode = |call| Message::from_proto(&FrontRequest { call: Some(call), ..FrontRequest::default() }).head;
            let samples: Vec<_> = calls.into_iter().map(encode).collect();
            for input in mutants(6 * 1000, &samples).skip(round).step_by(6) {
                let request = Message { head: input.to_vec().into(), data: Bytes::new() };
                if let Ok(FrontRequest { call, .. }) = request.to_proto()
                    && let Err(error) = intruder.send(call.clone(), 1).await
                {
                    let is_broken = matches!(error.kind, ErrorKind::Io | ErrorKind::Damaged | ErrorKind::Unavailable);
                    assert!(!is_broken, "{error}, after {call:?}");
                }
            }
        }
        assert_eq!(victim.inventory().await, before);
        stamp.check().await;
    });
}
