//! What one stamp asks of an account's primary on a caller's behalf.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use wasctl_objects::{AccountRecord, KeyChange};
use wasctl_proto::{ErrorKind, Message, RequestId, Result, Service};

use crate::FrontEnd;
use crate::access::KEYS_KEPT;
use crate::whereabouts::{Search, Wanted, Whereabouts};

const SEARCH_LIMIT: Duration = Duration::from_millis(500);
/// Beyond the time that the errand itself takes.
const CALL_LIMIT: Duration = Duration::from_secs(1);
const MOST_NODES_TRIED: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Errand {
    Get,
    RotateKey(RequestId),
    ChangeKeys(RequestId, KeyChange),
}

pub(crate) struct Relay(pub(crate) Arc<FrontEnd>);

#[async_trait]
impl wasctl_host::Role for Relay {
    async fn answer(&self, request: Message) -> Result<Message> {
        let (account, errand, epoch): (String, _, _) = request.unpack()?;
        Message::pack(&self.0.at_primary(&account, errand, Some(epoch)).await?)
    }
}

impl FrontEnd {
    /// The account as its primary has it after the errand.
    pub(crate) async fn at_primary(
        &self,
        account: &str,
        errand: Errand,
        sent_by: Option<u64>,
    ) -> Result<AccountRecord> {
        self.access.forget(account);
        let search = Search { account, wanted: Wanted::Primary, sent_by, limit: SEARCH_LIMIT };
        let (addresses, epoch) = match (self.whereabouts(&search).await?, errand.clone()) {
            (Whereabouts::Primary(account, _), Errand::Get) => return Ok((*account).clone()),
            (Whereabouts::Primary(..), Errand::RotateKey(id)) => {
                let rotated = self.objects.rotate_account_key(id, account.into()).await?;
                sleep(KEYS_KEPT).await;
                return Ok(rotated);
            }
            (Whereabouts::Primary(..), Errand::ChangeKeys(id, change)) => {
                let is_revocation = matches!(change, KeyChange::Revoke { .. });
                let changed = self.objects.change_named_keys(id, account.into(), change).await?;
                if is_revocation {
                    sleep(KEYS_KEPT).await;
                }
                return Ok(changed);
            }
            (Whereabouts::Elsewhere(addresses, epoch), _) => (addresses, epoch),
            _ => return Err(ErrorKind::NotFound.because(format_args!("there is no account {account:?}"))),
        };
        let limit = if matches!(errand, Errand::Get) { CALL_LIMIT } else { CALL_LIMIT + 2 * KEYS_KEPT };
        let mut failure = ErrorKind::Unavailable.because("none of its nodes is known");
        for address in addresses.iter().take(MOST_NODES_TRIED) {
            match self.host.call(address, Service::Relay, Message::pack(&(account, &errand, epoch))?, limit).await {
                Err(error) if error.is_transient() => failure = error,
                outcome => return outcome?.unpack(),
            }
        }
        Err(failure.context(format_args!("the primary of account {account}")))
    }
}
