//! Ends a mount whose named key has been revoked.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{sleep, timeout};
use wasctl_proto::api::Hello;
use wasctl_proto::front::Client;
use wasctl_proto::{Error, ErrorKind};

const PERIOD: Duration = Duration::from_secs(2);

/// Returns once no account that the mount shows can be used any more. `shown` gives each, with its client if its
/// key is a named one. The account's own keys are not asked about, since a mount outlives their rotation.
pub(super) async fn of_all(shown: impl Fn() -> Vec<(String, Option<Client>)>) -> Error {
    let mut told = BTreeSet::new();
    loop {
        sleep(PERIOD).await;
        let (accounts, mut refusals) = (shown(), Vec::new());
        let answers = join_all(accounts.iter().map(async |(_, client)| refusal(client.as_ref()?).await)).await;
        for ((account, _), refusal) in accounts.iter().zip(answers) {
            if let Some(error) = refusal {
                if told.insert(account.clone()) {
                    tracing::error!(%error, account, "the mount can no longer use an account");
                }
                refusals.push(error);
            }
        }
        if refusals.len() == accounts.len()
            && let Some(refusal) = refusals.pop()
        {
            return refusal;
        }
    }
}

async fn refusal(client: &Client) -> Option<Error> {
    // Long enough to pass over front ends that are silent.
    timeout(8 * PERIOD, client.call(Hello {})).await.ok()?.err().filter(|error| error.kind == ErrorKind::Denied)
}
