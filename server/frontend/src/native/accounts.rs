//! The admin's calls about accounts and their keys.

use wasctl_objects::{AccountRecord, KeyChange};
use wasctl_proto::api::front_request::Call;
use wasctl_proto::api::{Account, AccountKey, AccountPage, CreateAccountKey, RevokeAccountKey};
use wasctl_proto::{ErrorKind, Message, RequestId, Result};

use super::calls::{done, reply};
use crate::FrontEnd;
use crate::relay::Errand;

impl FrontEnd {
    pub(super) async fn manage_accounts(&self, call: Call, id: Result<RequestId>) -> Result<Message> {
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
            Call::ListAccounts(call) => {
                let brief = |account| Account { named_keys: Vec::new(), ..to_account(account) };
                reply(AccountPage { accounts: self.own_accounts(call.after).await?.into_iter().map(brief).collect() })
            }
            _ if self.partitions.locator().is_joined().await? => Err(ErrorKind::Conflict.because(
                "the names of accounts are shared with other stamps; use `wasctl account create` and `wasctl account delete`",
            )),
            Call::CreateAccount(call) => reply(to_account(self.objects.create_account(id?, call.name).await?)),
            Call::DeleteAccount(call) => done(self.objects.delete_account(id?, call.name, call.with_contents).await),
            _ => Err(ErrorKind::Invalid.because("this call does not manage accounts")),
        }
    }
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
