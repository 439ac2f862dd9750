//! Accounts, as their admin sees them.

use super::Client;
use crate::Result;
use crate::api::{Account, CreateAccount, DeleteAccount, GetAccount, ListAccounts};

/// These need the admin credential.
impl Client {
    pub async fn create_account(&self, name: &str) -> Result<Account> {
        self.call(CreateAccount { name: name.into() }).await
    }

    pub async fn account(&self, name: &str) -> Result<Account> {
        self.call(GetAccount { name: name.into() }).await
    }

    pub async fn accounts(&self) -> Result<Vec<Account>> {
        let mut accounts = Vec::<Account>::new();
        loop {
            let after = accounts.last().map(|account| account.name.clone()).unwrap_or_default();
            let page = self.call(ListAccounts { after }).await?.accounts;
            if page.is_empty() {
                return Ok(accounts);
            }
            accounts.extend(page);
        }
    }

    /// Without `with_contents`, fails with `NotEmpty` if the account holds anything.
    pub async fn delete_account(&self, name: &str, with_contents: bool) -> Result<()> {
        self.call(DeleteAccount { name: name.into(), with_contents }).await.map(drop)
    }
}
