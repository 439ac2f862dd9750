//! Takes each call of the contract to the object layer.

use bytes::Bytes;
use wasctl_objects::blobs::rides_in_log;
use wasctl_objects::{AccountId, Caller, Container, Payload, PolicyRead};
use wasctl_partition::note_begun;
use wasctl_proto::api::front_request::Call;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{
    AcknowledgeMessage, Change, Changed, Done, FrontRequest, GetEntity, ReceiveMessages, SendMessages, Space, Uploaded,
    WriteEntities,
};
use wasctl_proto::{Address, ErrorKind, Message, RequestId, Result, Timestamp};

use crate::FrontEnd;
use crate::access::Identity;

pub(super) fn unknown() -> wasctl_proto::Error {
    ErrorKind::Unsupported.because("this node does not know the call; upgrade the stamp")
}

impl FrontEnd {
    /// The node on which a call runs, if it has one and that is known. A client that calls there saves a hop.
    pub(super) fn server_of(&self, account: AccountId, call: &Call) -> Option<Address> {
        let of_directory = |directory| self.objects.server_of_directory(account, directory);
        match call {
            Call::ViewDirectory(view) => of_directory(view.directory),
            Call::ReadFile(read) => of_directory(read.inode.home),
            Call::Change(change) => of_directory(change.home()),
            Call::PutBlob(put) => of_directory(put.near),
            Call::GetEntity(GetEntity { table, partition_key, .. })
            | Call::WriteEntities(WriteEntities { table, partition_key, .. }) => {
                self.objects.server_of_entities(account, table, partition_key)
            }
            Call::SendMessages(SendMessages { queue, .. })
            | Call::ReceiveMessages(ReceiveMessages { queue, .. })
            | Call::AcknowledgeMessage(AcknowledgeMessage { queue, .. }) => {
                self.objects.server_of_queue(account, queue)
            }
            _ => None,
        }
    }

    pub(super) async fn answer(&self, identity: Identity, request: FrontRequest, data: Bytes) -> Result<Message> {
        let client = request.client;
        let id = || match request.once {
            Some(once) => Ok(RequestId { issued: Timestamp(once.issued), client, sequence: once.sequence }),
            None => Err(ErrorKind::Invalid.because("a call that changes something needs a request id")),
        };
        let account = || identity.account();
        let caller = || account().map(|account| Caller { account, client });
        let objects = &self.objects;
        match request.call.ok_or_else(unknown)? {
            Call::Hello(_) => reply(Done {}),
            Call::GetSpace(_) => match (account(), self.space().await?) {
                (Ok(account), stamp) => reply(Box::pin(objects.space_for(account, stamp)).await?),
                (Err(_), stamp) => reply(stamp),
            },
            Call::GetOwnTerms(_) => reply(Box::pin(self.own_terms(account()?)).await?),
            Call::ListFrontEnds(_) => reply(self.front_ends().await?),

            call @ (Call::CreateAccount(_)
            | Call::GetAccount(_)
            | Call::ListAccounts(_)
            | Call::RotateAccountKey(_)
            | Call::CreateAccountKey(_)
            | Call::RevokeAccountKey(_)
            | Call::DeleteAccount(_)) => {
                identity.require_admin()?;
                Box::pin(self.manage_accounts(call, id())).await
            }

            Call::BeginSession(call) => done(objects.begin_session(account()?, id()?, call.session).await),
            Call::RenewSession(call) => reply(objects.renew_session(account()?, call).await?),
            Call::EndSession(call) => done(objects.end_session(account()?, id()?, call.session).await),
            Call::AwaitRecalls(call) => reply(objects.await_recalls(caller()?, &call.obeyed).await),
            Call::SetLock(call) => reply(objects.set_lock(account()?, id()?, call).await?),
            Call::TestLock(call) => reply(objects.test_lock(account()?, call).await?),

            Call::Walk(call) => reply(objects.walk(account()?, call).await?),
            Call::ViewDirectory(call) => reply(objects.view(caller()?, call).await?),
            Call::ReadFile(call) => {
                let (read, data) = objects.read(account()?, call).await?;
                Ok(Message::from_proto(&read).with_data(data))
            }
            Call::MapFile(call) => reply(objects.map(account()?, call).await?),
            Call::Upload(call) => {
                let policy = self.policy(account()?, call.container).await?.name;
                let _seat = self.partitions.seat_transfer(account()?.0, data.len()).await;
                reply(Uploaded { ticket: self.uploads.issue(account()?, policy, data).await? })
            }
            Call::Change(call) => reply(self.change(account()?, id()?, call, data).await?),

            Call::FindBlob(call) => reply(Box::pin(self.find_blob(account()?, call)).await?),
            Call::PutBlob(call) => reply(Box::pin(self.put_blob(account()?, id()?, call, data)).await?),
            Call::DeleteBlob(call) => done(Box::pin(self.delete_blob(account()?, id()?, call)).await),
            Call::ListBlobs(call) => reply(Box::pin(self.list_blobs(account()?, call)).await?),
            Call::GetRules(call) => reply(Box::pin(self.rules(account()?, call)).await?),
            Call::SetRules(call) => reply(Box::pin(self.set_rules(account()?, call)).await?),
            Call::FindVersion(call) => reply(Box::pin(self.find_version(account()?, call)).await?),
            Call::ListVersions(call) => reply(Box::pin(self.list_versions(account()?, call)).await?),
            Call::DeleteVersion(call) => done(Box::pin(self.delete_version(account()?, id()?, call)).await),

            Call::CreateCollection(call) => done(objects.create_collection(account()?, id()?, call).await),
            Call::GetCollection(call) => reply(objects.collection(account()?, call).await?),
            Call::ListCollections(call) => reply(objects.collections(account()?, call).await?),
            Call::SetCollectionStatus(call) => done(objects.set_collection_status(account()?, id()?, call).await),
            Call::DeleteCollection(call) => done(objects.delete_collection(account()?, id()?, call).await),

            Call::GetEntity(call) => reply(objects.entity(account()?, call).await?),
            Call::WriteEntities(call) => reply(objects.write_entities(account()?, id()?, call).await?),
            Call::QueryEntities(call) => reply(objects.query_entities(account()?, call).await?),
            Call::ListTableDirectories(call) => reply(objects.table_directories(account()?, call).await?),
            Call::ChangeTableDirectory(call) => done(objects.change_table_directory(account()?, id()?, call).await),

            Call::DescribeQueue(call) => reply(objects.describe_queue(account()?, call).await?),
            Call::SendMessages(call) => reply(objects.send_messages(account()?, id()?, call).await?),
            Call::PeekMessages(call) => reply(objects.peek_messages(account()?, call).await?),
            Call::ReceiveMessages(call) => reply(objects.receive_messages(account()?, id()?, call).await?),
            Call::ReadMessages(call) => reply(objects.read_messages(account()?, call).await?),
            Call::UpdateMessage(call) => reply(objects.update_message(account()?, id()?, call).await?),
            Call::AcknowledgeMessage(call) => reply(objects.acknowledge_message(account()?, id()?, call).await?),

            Call::CreateSnapshot(call) => reply(Box::pin(objects.create_snapshot(account()?, id()?, call)).await?),
            Call::ListSnapshots(call) => reply(objects.snapshots(account()?, call).await?),
            Call::DeleteSnapshot(call) => done(Box::pin(objects.delete_snapshot(account()?, id()?, call)).await),
            Call::ScheduleSnapshots(call) => done(objects.schedule_snapshots(account()?, id()?, call).await),
            Call::DestroyContainer(call) => done(Box::pin(objects.destroy_container(account()?, id()?, call)).await),

            Call::GetUsage(call) => reply(Box::pin(self.usage(identity, call)).await?),
            Call::GetBill(call) => reply(Box::pin(self.bill(identity, call)).await?),
            Call::ChangePlan(call) => done(Box::pin(self.change_plan(identity, call)).await),
            Call::ListPlans(call) => reply(Box::pin(self.list_plans(identity, call)).await?),
        }
    }

    async fn change(&self, account: AccountId, id: RequestId, change: Change, data: Bytes) -> Result<Changed> {
        for step in &change.steps {
            if let Some(Action::Create(create)) = &step.action
                && let Some(policy) = &create.policy
            {
                self.require_policy(policy).await?;
            }
        }
        if data.is_empty() && change.ticket.is_none() {
            return self.objects.change(account, id, change, Payload::None).await;
        }
        let policy = self.policy(account, change.home().container).await?;
        let upload = match change.ticket {
            Some(ticket) => {
                // A ticket is good once, so after a refusal the data would be sent, and billed, again.
                note_begun();
                self.uploads.redeem(account, &policy.name, ticket)?
            }
            None if !rides_in_log(&policy.name, data.len()) => {
                let _seat = self.partitions.seat_transfer(account.0, data.len()).await;
                self.uploads.store(&policy.name, data).await?
            }
            None => return self.objects.change(account, id, change, Payload::Attached(data, policy)).await,
        };
        self.objects.change(account, id, change, Payload::Uploaded(upload.span, policy)).await
    }

    async fn policy(&self, account: AccountId, number: u64) -> Result<PolicyRead> {
        self.intake.read_policy(Container { account, number }).await
    }

    async fn space(&self) -> Result<Space> {
        let fetch = async {
            let capacity = self.streams.capacity().await?;
            Ok(Space { total_bytes: capacity.total_bytes, free_bytes: capacity.free_bytes, ..Space::default() })
        };
        self.space.get_or((), fetch).await
    }
}

pub(super) fn reply(answer: impl prost::Message) -> Result<Message> {
    Ok(Message::from_proto(&answer))
}

pub(super) fn done(outcome: Result<()>) -> Result<Message> {
    outcome.and_then(|()| reply(Done {}))
}
