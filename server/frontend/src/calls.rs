//! Takes each call of the contract to the object layer.

use bytes::Bytes;
use wasctl_objects::blobs::rides_in_log;
use wasctl_objects::{AccountId, AccountRecord, Caller, Container, KeyChange, Payload, PolicyRead};
use wasctl_partition::note_begun;
use wasctl_proto::api::front_request::Call;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{
    Account, AccountKey, AccountPage, Change, Changed, CreateAccountKey, DirectoryId, Done, FrontEnds, FrontRequest,
    RevokeAccountKey, Space, Uploaded,
};
use wasctl_proto::{ErrorKind, Message, RequestId, Result, Timestamp};

use crate::FrontEnd;
use crate::access::Identity;
use crate::relay::Errand;

pub(crate) fn unknown() -> wasctl_proto::Error {
    ErrorKind::Unsupported.because("this node does not know the call; upgrade the stamp")
}

/// The directory on whose server a call runs.
pub(crate) fn directory_of(call: &Call) -> Option<DirectoryId> {
    match call {
        Call::ViewDirectory(view) => Some(view.directory),
        Call::ReadFile(read) => Some(read.inode.home),
        Call::Change(change) => Some(change.home()),
        Call::PutBlob(put) => Some(put.near),
        _ => None,
    }
}

impl FrontEnd {
    pub(crate) async fn answer(&self, identity: Identity, request: FrontRequest, data: Bytes) -> Result<Message> {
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

    async fn manage_accounts(&self, call: Call, id: Result<RequestId>) -> Result<Message> {
        match call {
            Call::GetAccount(call) => reply(to_account(self.at_primary(&call.name, Errand::Get, None).await?)),
            Call::RotateAccountKey(call) => {
                reply(to_account(self.at_primary(&call.name, Errand::RotateKey(id?), None).await?))
            }
            Call::CreateAccountKey(CreateAccountKey { account, name, read_only, container }) => {
                let errand = Errand::ChangeKeys(id?, KeyChange::Create { name, read_only, container });
                reply(to_account(self.at_primary(&account, errand, None).await?))
            }
            Call::RevokeAccountKey(RevokeAccountKey { account, name }) => {
                let errand = Errand::ChangeKeys(id?, KeyChange::Revoke { name });
                reply(to_account(self.at_primary(&account, errand, None).await?))
            }
            Call::ListAccounts(call) => reply(self.list_accounts(call.after).await?),
            _ if self.partitions.locator().is_joined().await? => Err(ErrorKind::Conflict.because(
                "the names of accounts are shared with other stamps; use `wasctl account create` and `wasctl account delete`",
            )),
            Call::CreateAccount(call) => reply(to_account(self.objects.create_account(id?, call.name).await?)),
            Call::DeleteAccount(call) => done(self.objects.delete_account(id?, call.name, call.with_contents).await),
            _ => Err(ErrorKind::Invalid.because("this call does not manage accounts")),
        }
    }

    /// Those whose primary this stamp is.
    async fn list_accounts(&self, mut after: String) -> Result<AccountPage> {
        loop {
            let page = self.objects.accounts(after).await?;
            let Some(last) = page.last() else { return Ok(AccountPage::default()) };
            after = last.name.clone();
            let own = page.into_iter().filter(|account| account.standing.holds_latest());
            let accounts: Vec<_> = own.map(|own| Account { named_keys: Vec::new(), ..to_account(own) }).collect();
            if !accounts.is_empty() {
                return Ok(AccountPage { accounts });
            }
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

    pub async fn front_ends(&self) -> Result<FrontEnds> {
        let fetch =
            async { Ok(self.streams.members().await?.iter().map(|member| member.address.to_string()).collect()) };
        let others: Vec<_> = self.other_stamps().iter().map(ToString::to_string).collect();
        Ok(FrontEnds {
            addresses: self.addresses.get_or((), fetch).await?,
            stamp: (!others.is_empty()).then(|| self.partitions.locator().stamp().into()),
            others,
            is_secondary: None,
        })
    }
}

fn reply(answer: impl prost::Message) -> Result<Message> {
    Ok(Message::from_proto(&answer))
}

fn done(outcome: Result<()>) -> Result<Message> {
    outcome.and_then(|()| reply(Done {}))
}

fn to_account(record: AccountRecord) -> Account {
    let [key, previous_key] = record.keys.map(|key| key.expose().into());
    let named_keys = record.named_keys.iter().map(|named| AccountKey {
        name: named.name.clone(),
        key: named.secret.expose().into(),
        created: named.created.0,
        read_only: named.read_only,
        container: named.container.clone(),
    });
    Account { name: record.name, key, previous_key, created: record.created.0, named_keys: named_keys.collect() }
}
