//! Who keeps the stamp busy, by name.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use wasctl_objects::AccountId;
use wasctl_partition::Rates;
use wasctl_proto::Result;
use wasctl_proto::api::{BusyAccount, BusyName, CallRates, Top};

use crate::Node;

const MOST_ROWS: usize = 100;

fn busiest_first<K, V>(all: BTreeMap<K, V>, rates: impl Fn(&V) -> Rates) -> Vec<(K, V)> {
    let demand = |figures: &V| rates(figures).served + rates(figures).refused;
    let mut rows = Vec::from_iter(all);
    rows.sort_by(|(_, one), (_, other)| demand(other).total_cmp(&demand(one)));
    rows.truncate(MOST_ROWS);
    rows
}

fn call_rates(Rates { served, delayed, refused }: Rates) -> CallRates {
    CallRates { served, delayed, refused }
}

pub(super) async fn gather(node: &Node) -> Result<Top> {
    let ((busiest, silent), objects) = (node.partitions.busiest().await?, node.front_end.objects());
    let owners = busiest_first(busiest.owners, |owner| owner.rates);
    let names = busiest_first(busiest.names, |rates| *rates);
    let titles = join_all(names.iter().map(|(name, _)| objects.title(name)).collect::<Vec<_>>()).await;

    let ids = owners.iter().map(|(owner, _)| AccountId(*owner)).chain(titles.iter().filter_map(|(id, _)| *id));
    let ids: BTreeSet<_> = ids.collect();
    let found = join_all(ids.iter().map(|id| objects.name_of_account(*id)).collect::<Vec<_>>()).await;
    let found = ids.into_iter().zip(found).map(|(id, name)| Ok((id, name?))).collect::<Result<BTreeMap<_, _>>>()?;
    let account_name = |id| found.get(&id).cloned().flatten().unwrap_or_else(|| "(deleted)".into());

    let accounts = owners.into_iter().map(|(owner, figures)| BusyAccount {
        name: account_name(AccountId(owner)),
        calls: call_rates(figures.rates),
        at_once: figures.load,
        is_held_back: figures.is_held_back,
        delayed_calls: figures.counts.delayed,
        refused_calls: figures.counts.refused,
    });
    let names = names.into_iter().zip(titles).filter_map(|((name, rates), (account, title))| {
        let (partition, server) = node.partitions.partition_of(&name)?;
        Some(BusyName {
            account: account.map(account_name),
            table: name.table.to_string(),
            name: title,
            partition: partition.0,
            server: server.name,
            calls: call_rates(rates),
        })
    });
    Ok(Top {
        accounts: accounts.collect(),
        names: names.collect(),
        silent_nodes: silent.into_iter().map(|member| member.name).collect(),
    })
}
