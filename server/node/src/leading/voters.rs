//! Which nodes vote in the stamp's Raft group, and where they are. The leader keeps that in step with the membership.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, sleep};
use wasctl_proto::{Address, NodeId, Result};
use wasctl_stream::Member;

use crate::Node;
use crate::control::Request;

const PERIOD: Duration = Duration::from_secs(1);
/// A voter that has been silent for this long gives its seat to a node that answers, if there is one.
const ABSENCE: Duration = Duration::from_secs(60);
/// In one round of so many, the leader tells the nodes that do not vote where it is.
const ROUNDS_A_CALL: u64 = 5;

struct Candidate<'a> {
    member: &'a Member,
    seated: bool,
    absent: bool,
}

fn seats(nodes: usize) -> usize {
    match nodes {
        5.. => 5,
        3.. => 3,
        few => few,
    }
}

/// Three vote in place of five if only so the stamp outlasts any one machine.
fn choose(candidates: Vec<Candidate<'_>>) -> Vec<(NodeId, Address)> {
    let outlasts_a_machine = |voters: &[&Member]| {
        let beside = |voter: &Member| voters.iter().filter(|other| other.machine() == voter.machine()).count();
        voters.iter().all(|voter| 2 * beside(voter) < voters.len())
    };
    let mut chosen = spread(candidates);
    if chosen.len() > 3 && !outlasts_a_machine(&chosen) && outlasts_a_machine(&chosen[..3]) {
        chosen.truncate(3);
    }
    chosen.sort_by_key(|member| member.id);
    chosen.into_iter().map(|member| (member.id, member.address.clone())).collect()
}

/// In as many data centres, machines and racks as there are; and apart from that, those that vote already. The best
/// come first.
fn spread(mut candidates: Vec<Candidate<'_>>) -> Vec<&Member> {
    let seats = seats(candidates.len());
    let mut chosen: Vec<&Member> = Vec::new();
    while chosen.len() < seats {
        let rank = |Candidate { member, seated, absent }: &Candidate| {
            let beside = || chosen.iter().filter(|other| other.data_centre == member.data_centre);
            let on_machine = chosen.iter().filter(|other| other.machine() == member.machine()).count();
            let in_rack = beside().filter(|other| other.rack == member.rack).count();
            (*absent, beside().count(), on_machine, in_rack, !seated, member.id)
        };
        candidates.sort_by_key(|candidate| std::cmp::Reverse(rank(candidate)));
        chosen.extend(candidates.pop().map(|best| best.member));
    }
    chosen
}

/// The voters of a new stamp.
pub fn first_voters(founders: &[Member]) -> Vec<(NodeId, Address)> {
    choose(founders.iter().map(|member| Candidate { member, seated: false, absent: false }).collect())
}

pub(crate) async fn keep_in_step(node: &Node) {
    let mut heard = BTreeMap::new();
    for round in 0.. {
        sleep(PERIOD).await;
        if let Err(error) = adjust(node, &mut heard, round).await {
            tracing::debug!(%error, "cannot adjust the voters now");
        }
    }
}

/// Raft sends nothing to a node without a vote, so one that knows only the voters' old addresses would never find them.
async fn call_on_others(node: &Node, members: &[Member], except: &BTreeSet<NodeId>) {
    let call = |member| node.tell::<()>(member, Request::LedFrom(node.me.address.clone()));
    join_all(members.iter().filter(|member| !except.contains(&member.id)).map(call).collect::<Vec<_>>()).await;
}

/// `heard` is when each member last answered, or was first asked.
async fn adjust(node: &Node, heard: &mut BTreeMap<NodeId, Instant>, round: u64) -> Result<()> {
    let (mut members, seated) = (node.streams.members().await?, node.group.voters());
    // A node that has moved tells the stream manager with its first heartbeat.
    let addresses: Vec<_> = members.iter().map(|member| (member.id, member.address.clone())).collect();
    if !node.group.misplaced(&addresses).is_empty() {
        node.group.set_addresses(&addresses).await?;
        // Each node keeps this at once, and so finds the stamp though it is the next to move.
        call_on_others(node, &members, &[node.me.id].into()).await;
    } else if round.is_multiple_of(ROUNDS_A_CALL) {
        call_on_others(node, &members, &seated).await;
    }
    node.registry.agenda.peek(|agenda| members.retain(|member| !agenda.retiring.contains(&member.id)));
    let is_in_force = |ids: &BTreeSet<NodeId>| *ids == seated && !node.group.is_changing_voters();
    let is_for_all = seats(members.len()) == members.len() && first_voters(&members).len() == members.len();
    if is_for_all && is_in_force(&members.iter().map(|member| member.id).collect()) {
        return Ok(());
    }
    let up: BTreeSet<_> = node.processes(&members).await.into_keys().collect();
    let last_heard = |id| heard.get(&id).copied().filter(|_| !up.contains(&id)).unwrap_or_else(Instant::now);
    *heard = members.iter().map(|member| (member.id, last_heard(member.id))).collect();

    // A silent node could not catch up, so it is given no seat.
    let candidates =
        members.iter().filter(|member| seated.contains(&member.id) || up.contains(&member.id)).map(|member| {
            Candidate { member, seated: seated.contains(&member.id), absent: heard[&member.id].elapsed() > ABSENCE }
        });
    let voters = choose(candidates.collect());
    let ids: BTreeSet<_> = voters.iter().map(|(id, _)| *id).collect();
    if is_in_force(&ids) || 2 * ids.intersection(&up).count() <= ids.len() {
        return Ok(());
    }
    tracing::info!(?seated, ?ids, "changing the voters");
    if ids.contains(&node.me.id) {
        return node.group.set_voters(&voters).await;
    }
    // The leader does not unseat itself, which would cost an election. Its successor does.
    match ids.iter().find(|id| seated.contains(id) && up.contains(id)) {
        Some(successor) => node.group.hand_over(*successor).await,
        None => node.group.set_voters(&[&voters[..], &[(node.me.id, node.me.address.clone())]].concat()).await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(racks: &str, seated: &[u64], absent: &[u64]) -> Vec<u64> {
        let member = |(id, rack): (u64, char)| Member::new(NodeId(id), "node", Address::new(id), &rack.to_string());
        let members: Vec<_> = (1..).zip(racks.chars()).map(member).collect();
        let candidates = members.iter().map(|member| Candidate {
            member,
            seated: seated.contains(&member.id.0),
            absent: absent.contains(&member.id.0),
        });
        choose(candidates.collect()).into_iter().map(|(id, _)| id.0).collect()
    }

    #[test]
    fn up_to_five_vote_in_different_racks() {
        assert_eq!(
            ["a", "ab", "abc", "abcd", "abcde", "abcdefg"].map(|racks| chosen(racks, &[], &[]).len()),
            [1, 2, 3, 3, 5, 5]
        );
        assert_eq!(chosen("aabc", &[], &[]), [1, 3, 4]);
        assert_eq!(chosen("aaabbbc", &[], &[]), [1, 2, 4, 5, 7]);
    }

    #[test]
    fn no_machine_has_half_of_the_votes_if_that_can_be_helped() {
        let chosen = |machines: &str| {
            let member = |(id, machine): (u64, char)| {
                Member::new(NodeId(id), "node", Address::new(format!("{machine}:{id}")), &id.to_string())
            };
            let members: Vec<_> = (1..).zip(machines.chars()).map(member).collect();
            let candidates = members.iter().map(|member| Candidate { member, seated: member.id.0 <= 3, absent: false });
            Vec::from_iter(choose(candidates.collect()).into_iter().map(|(id, _)| id.0))
        };
        assert_eq!(chosen("aaaaa"), [1, 2, 3, 4, 5]);
        assert_eq!(chosen("aaab"), [1, 2, 4]);
        assert_eq!(chosen("aaabc"), [1, 4, 5]);
        assert_eq!(chosen("aaabcd"), [1, 2, 4, 5, 6]);
    }

    #[test]
    fn a_voter_keeps_its_seat_unless_it_is_absent_and_can_be_replaced() {
        assert_eq!(chosen("abcd", &[2, 3, 4], &[]), [2, 3, 4]);
        assert_eq!(chosen("abcd", &[2, 3, 4], &[3]), [1, 2, 4]);
        assert_eq!(chosen("abc", &[1, 2, 3], &[3]), [1, 2, 3]);
    }
}
