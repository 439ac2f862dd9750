//! `top`: the accounts and the PartitionNames that keep a stamp busy.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::{self, CallRates, GetTop};
use wasctl_proto::{ErrorKind, Result};

use crate::daemon::told_to_stop;
use crate::input;
use crate::output::{Output, Record, Value, unless_pipe_closed};
use crate::session::Session;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
const SHORTEST_PERIOD: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Top {
    /// Show it anew after each TIME, until interrupted. It needs a terminal
    #[arg(long, short, value_name = "TIME", num_args = 0..=1, default_missing_value = "2s", value_parser = input::duration)]
    watch: Option<Duration>,
    /// How many accounts to show, and how many names
    #[arg(long, short = 'n', value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=100))]
    limit: u8,
}

impl Top {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let admin = session.admin()?;
        let Some(period) = self.watch else { return self.look(&admin).await };
        if period < SHORTEST_PERIOD {
            return Err(ErrorKind::Invalid.because(format_args!("--watch takes {SHORTEST_PERIOD:?} or more")));
        }
        if session.json || !io::stdout().is_terminal() {
            return Err(ErrorKind::Invalid
                .because("--watch draws on a terminal, and has no JSON; in a script, repeat `wasctl top --json`"));
        }
        let interrupted = told_to_stop()?;
        tokio::select! {
            failed = self.keep_showing(&admin, period) => failed,
            () = interrupted => Ok(Output::nothing()),
        }
    }

    async fn keep_showing(&self, admin: &AdminClient, period: Duration) -> Result<Output> {
        loop {
            let output = self.look(admin).await?;
            unless_pipe_closed(write!(io::stdout(), "{CLEAR_SCREEN}"))?;
            output.print(false).await?;
            tokio::time::sleep(period).await;
        }
    }

    async fn look(&self, admin: &AdminClient) -> Result<Output> {
        let api::Top { accounts, names, silent_nodes } = admin.call(GetTop {}).await?;
        let held_back: Value = accounts.iter().filter(|account| account.is_held_back).map(|held| &held.name).collect();
        let accounts = accounts.into_iter().take(self.limit.into()).map(|account| {
            with_rates(Record::new().with("account", account.name), account.calls)
                .with("at_once", rounded(account.at_once))
                .with("delayed", account.delayed_calls)
                .with("refused", account.refused_calls)
        });
        let names = names.into_iter().take(self.limit.into()).map(|name| {
            let record = Record::new().with("account", name.account).with("table", name.table).with("name", name.name);
            with_rates(record, name.calls).with("partition", name.partition).with("server", name.server)
        });
        let record = Record::new().with("held_back", held_back).with("silent_nodes", silent_nodes);
        Ok(Output::one(record.with("accounts", accounts.collect::<Value>()).with("names", names.collect::<Value>())))
    }
}

fn with_rates(record: Record, CallRates { served, delayed, refused }: CallRates) -> Record {
    let throttled = if served + refused > 0.0 { (delayed + refused) / (served + refused) } else { 0.0 };
    record.with("calls_per_s", rounded(served)).with("throttled_percent", rounded(100.0 * throttled))
}

fn rounded(number: f64) -> serde_json::Value {
    ((10.0 * number).round() / 10.0).into()
}
