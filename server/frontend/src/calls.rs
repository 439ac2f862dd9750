//! Takes each call of the contract to the object layer.

use bytes::Bytes;
use wasctl_objects::{AccountId, AccountRecord, Caller, Payload};
use wasctl_proto::api::front_request::Call;
use wasctl_proto::api::{
    Account, AccountPage, Change, Changed, DirectoryId, Done, FrontEnds, FrontRequest, Space, Uploaded,
};
use wasctl_proto::{ErrorKind, Message, RequestId, Result, Timestamp};

use crate::FrontEnd;
use crate::access::Identity;

/// More than this goes straight to the stream layer, rather than through a partition's log.
const MAX_ATTACHED_BYTES: usize = 256 << 10;

/// The directory on whose server a call runs.
pub(crate) fn directory_of(call: &Call) -> Option<DirectoryId> {
    match call {
        Call::ViewDirectory(view) => Some(view.directory),
        Call::ReadFile(read) => Some(read.inode.home),
        Call::Change(change) => Some(change.home()),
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
        let admin = || identity.require_admin().map(|()| &self.objects);
        let objects = &self.objects;
        let unknown = || ErrorKind::Unsupported.because("this node does not know the call; upgrade the stamp");
        match request.call.ok_or_else(unknown)? {
            Call::Hello(_) => reply(Done {}),
            Call::GetSpace(_) => reply(self.space().await?),
            Call::ListFrontEnds(_) => reply(self.front_ends().await?),

            Call::CreateAccount(call) => reply(to_account(admin()?.create_account(id()?, call.name).await?)),
            Call::GetAccount(call) => reply(to_account(admin()?.account(call.name).await?)),
            Call::ListAccounts(call) => reply(AccountPage {
                accounts: admin()?.accounts(call.after).await?.into_iter().map(to_account).collect(),
            }),
            Call::DeleteAccount(call) => done(admin()?.delete_account(id()?, call.name, call.with_contents).await),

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
            Call::Upload(_) => reply(Uploaded { ticket: self.uploads.issue(account()?, data).await? }),
            Call::Change(call) => reply(self.change(account()?, id()?, call, data).await?),
        }
    }

    async fn change(&self, account: AccountId, id: RequestId, change: Change, data: Bytes) -> Result<Changed> {
        let upload = match change.ticket {
            Some(ticket) => self.uploads.redeem(account, ticket)?,
            None if data.len() > MAX_ATTACHED_BYTES => self.uploads.store(data).await?,
            None => return self.objects.change(account, id, change, Payload::Attached(data)).await,
        };
        self.objects.change(account, id, change, Payload::Uploaded(upload.span())).await
    }

    async fn space(&self) -> Result<Space> {
        let fetch = async {
            let capacity = self.streams.capacity().await?;
            Ok(Space { total_bytes: capacity.total_bytes, free_bytes: capacity.free_bytes })
        };
        self.space.get_or((), fetch).await
    }

    async fn front_ends(&self) -> Result<FrontEnds> {
        let fetch =
            async { Ok(self.streams.members().await?.iter().map(|member| member.address.to_string()).collect()) };
        Ok(FrontEnds { addresses: self.addresses.get_or((), fetch).await? })
    }
}

fn reply(answer: impl prost::Message) -> Result<Message> {
    Ok(Message::from_proto(&answer))
}

fn done(outcome: Result<()>) -> Result<Message> {
    outcome.and_then(|()| reply(Done {}))
}

fn to_account(record: AccountRecord) -> Account {
    Account { name: record.name, key: record.key.expose().into(), created: record.created.0 }
}
