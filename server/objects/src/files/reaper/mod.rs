//! Finds the orphans of the partitions that this node serves, and has those deleted that no session
//! has open. Every step can be repeated, and none depends on another node doing the same.

mod orphans;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};
use wasctl_partition::{Kind, PartitionName, Side};
use wasctl_proto::Result;

use crate::accounts::sessions;
use crate::files::node::Life;
use crate::files::{Request, TABLE, names_under, parse_name};
use crate::{AccountId, Gated, ask};

const IDLE_PAUSE: Duration = Duration::from_secs(2);
/// Lets an open that found the file's name just before it went be counted in the census.
const OPEN_GRACE: Duration = Duration::from_secs(1);
const NAMES_A_ROUND: usize = 8192;
const ORPHANS_A_ROUND: usize = 1 << 18;
const ORPHANS_A_CALL: usize = 256;
/// While light accounts are at work beside a flood. The reaper then also rests after each call.
const ORPHANS_A_SMALL_CALL: usize = 16;
/// A call that took long has waited for something, such as a failover, and has earned no rest by that.
const LONGEST_REST: Duration = Duration::from_millis(250);
const ACCOUNTS_AT_ONCE: usize = 8;

/// Directories, each with the numbers of its orphans.
type Orphans = Vec<(PartitionName, Vec<(u64, Life)>)>;

#[derive(Clone, Copy, PartialEq)]
enum Haste {
    None,
    CallerWaits,
    /// A flood can delete files faster than small steps free them.
    FarBehind,
}

pub(crate) async fn keep_reaping(partitions: Gated) {
    loop {
        sleep(IDLE_PAUSE).await;
        if let Err(error) = reap_all(&partitions, Haste::None).await {
            tracing::info!(%error, "cannot delete unlinked files for now");
        }
    }
}

/// Deletes all that can be deleted now of the unlinked files in this node's partitions.
pub async fn reap(partitions: &Gated) -> Result<()> {
    reap_all(partitions, Haste::CallerWaits).await
}

async fn reap_all(partitions: &Gated, haste: Haste) -> Result<()> {
    while pass(partitions, haste).await? {}
    Ok(())
}

/// Says whether it took a directory's entries apart, which makes more orphans. Those that users make meanwhile
/// are no reason to go on, or this would last as long as they delete.
async fn pass(partitions: &Gated, haste: Haste) -> Result<bool> {
    let (mut after, mut outcome) = (None, Ok(false));
    loop {
        let (mut accounts, mut count) = (BTreeMap::<AccountId, Orphans>::new(), 0);
        let names = partitions.marked(TABLE, after.as_ref(), NAMES_A_ROUND).await?;
        if names.is_empty() {
            return outcome;
        }
        for name in names {
            after = Some(name.clone());
            let (account, _) = parse_name(&name)?;
            if !partitions.is_primary(account).await? {
                continue;
            }
            // One directory that cannot be read must not keep all after it from being freed.
            let orphans = list(partitions, &name).await.unwrap_or_else(|error| {
                outcome = Err(error);
                Vec::new()
            });
            count += orphans.len();
            accounts.entry(account).or_default().push((name, orphans));
            if count >= ORPHANS_A_ROUND {
                break;
            }
        }
        let haste = if count >= ORPHANS_A_ROUND { Haste::FarBehind } else { haste };
        // One account's silent client must not hold up the other accounts.
        let rounds = stream::iter(accounts).map(|(account, orphans)| reap_account(partitions, account, orphans, haste));
        for swept in rounds.buffer_unordered(ACCOUNTS_AT_ONCE).collect::<Vec<_>>().await {
            outcome = outcome.and_then(|before| Ok(swept? || before));
        }
    }
}

/// For a caller that waits. It finds the orphans of an account, or of one of its containers, in any node's partitions,
/// and no other account holds it up. Says whether it has made more.
pub(crate) async fn reap_now(partitions: &Gated, account: AccountId, container: Option<u64>) -> Result<bool> {
    let names = names_under(&Vec::from_iter([account.0].into_iter().chain(container)));
    let mut names = partitions.changes(&[(TABLE, names)], &[Kind::Mark], Side::Nothing, Side::Now);
    let (mut orphans, mut count) = (Orphans::new(), 0);
    while orphans.len() < NAMES_A_ROUND
        && count < ORPHANS_A_ROUND
        && let Some(page) = names.next().await?
    {
        for mark in page {
            if count < ORPHANS_A_ROUND {
                let found = list(partitions, &mark.name).await?;
                count += found.len();
                orphans.push((mark.name, found));
            }
        }
    }
    reap_account(partitions, account, orphans, Haste::CallerWaits).await
}

async fn list(partitions: &Gated, name: &PartitionName) -> Result<Vec<(u64, Life)>> {
    let mut orphans = Vec::<(u64, Life)>::new();
    while orphans.len() < ORPHANS_A_ROUND {
        let from = orphans.last().map_or(0, |(number, _)| number + 1);
        let page: Vec<(u64, Life)> = ask(partitions, name, None, &Request::ListOrphans { from }).await?;
        if page.is_empty() {
            break;
        }
        orphans.extend(page);
    }
    orphans.retain(|(_, life)| life.is_over(partitions.now()));
    Ok(orphans)
}

/// The census starts after the orphans were listed, and a file with no name cannot be opened anew.
async fn reap_account(partitions: &Gated, account: AccountId, orphans: Orphans, haste: Haste) -> Result<bool> {
    let mut open = BTreeSet::new();
    if orphans.iter().flat_map(|(_, orphans)| orphans).any(|&(_, life)| life != Life::Doomed) {
        sleep(OPEN_GRACE).await;
        open = sessions::open_files(partitions, account).await?;
    }
    let mut swept = false;
    for (name, mut orphans) in orphans {
        orphans.retain(|(number, life)| *life == Life::Doomed || !open.contains(number));
        let (mut left, (_, directory)) = (&orphans[..], parse_name(&name)?);
        while !left.is_empty() {
            let makes_way = haste == Haste::None && partitions.is_yielding();
            let (count, began) = (if makes_way { ORPHANS_A_SMALL_CALL } else { ORPHANS_A_CALL }, Instant::now());
            let numbers = left.iter().take(count).map(|&(number, _)| number).collect();
            let done: usize = ask(partitions, &name, None, &Request::Reap(numbers)).await?;
            if makes_way {
                sleep(LONGEST_REST.min(2 * began.elapsed())).await;
            }
            left = left.get(done..).unwrap_or_default();
            swept |= left.first().is_some_and(|&(number, _)| number == directory.number);
        }
    }
    Ok(swept)
}
