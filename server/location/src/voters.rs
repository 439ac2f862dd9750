//! Which nodes vote in the location service.

use std::collections::BTreeSet;

use wasctl_proto::{Address, NodeId};

use crate::{Chart, Phase, Seat, Stamp};

const MOST_IN_ONE_STAMP: usize = 3;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Seating {
    pub(crate) voters: Vec<(NodeId, Address)>,
    /// They keep the atlas on a stamp that has no vote, so that it could take over.
    pub(crate) learners: Vec<(NodeId, Address)>,
}

/// A silent node could not catch up, so it can keep a seat but gets none.
fn candidates(stamp: &Stamp) -> impl Iterator<Item = &Seat> {
    stamp.nodes.iter().filter(|seat| (seat.up || seat.votes) && !seat.retiring)
}

/// With three stamps or more, none has a majority. With two, one must: it is the one whose accounts would miss the
/// service most, so that the loss of a secondary, or of an emptied stamp, goes unnoticed.
pub(crate) fn choose(chart: &Chart) -> Seating {
    let counts = |stamp: &Stamp| matches!(stamp.phase, Phase::Serving | Phase::Unlisted);
    let members: Vec<_> = chart.roster.stamps.iter().filter(|(_, stamp)| counts(stamp)).collect();
    let mut able: Vec<_> = members.iter().copied().filter(|(_, stamp)| candidates(stamp).next().is_some()).collect();
    if able.len() >= 3 {
        let stamps: Vec<_> = able.into_iter().map(|(_, stamp)| stamp).collect();
        let seats =
            if stamps.iter().map(|stamp| candidates(stamp).take(2).count()).sum::<usize>() >= 5 { 5 } else { 3 };
        return Seating { voters: spread(&stamps, seats, seats / 2), learners: Vec::new() };
    }
    able.sort_by_cached_key(|(name, stamp)| {
        let is_sound = 2 * stamp.nodes.iter().filter(|seat| seat.up).count() > stamp.nodes.len();
        let seated = stamp.nodes.iter().filter(|seat| seat.votes).count();
        (is_sound, need(chart, name), seated, std::cmp::Reverse(stamp.number))
    });
    let Some((home, stamp)) = able.pop() else { return Seating::default() };
    let others = members.iter().filter(|(name, _)| *name != home);
    Seating {
        voters: spread(&[stamp], MOST_IN_ONE_STAMP, MOST_IN_ONE_STAMP),
        learners: others
            .flat_map(|(_, other)| other.nodes.iter().take(MOST_IN_ONE_STAMP).map(|seat| other.voter(seat)))
            .collect(),
    }
}

/// How many replicated accounts the stamp serves, how many in all, and how many it follows. An account counts for its
/// old primary until it has arrived, so that the voters do not move while it is paused.
fn need(chart: &Chart, stamp: &str) -> (usize, usize, usize) {
    let accounts = || chart.accounts_after("").map(|(_, account)| account);
    let served = || accounts().filter(|account| account.leaving().unwrap_or(&account.primary) == stamp);
    (
        served().filter(|account| !account.secondaries.is_empty() || account.arrival.is_some()).count(),
        served().count(),
        accounts().filter(|account| account.secondaries.contains(stamp)).count(),
    )
}

fn spread(stamps: &[&Stamp], seats: usize, most_each: usize) -> Vec<(NodeId, Address)> {
    let mut left: Vec<_> = stamps.iter().flat_map(|stamp| candidates(stamp).map(move |seat| (*stamp, seat))).collect();
    let mut chosen: Vec<(&Stamp, &Seat)> = Vec::new();
    for _ in 0..seats {
        let beside = |stamp: &Stamp| chosen.iter().filter(|(other, _)| other.number == stamp.number).count();
        left.retain(|(stamp, _)| beside(stamp) < most_each);
        left.sort_by_key(|(stamp, seat)| {
            std::cmp::Reverse((!seat.up, beside(stamp), !seat.votes, stamp.number, seat.id))
        });
        chosen.extend(left.pop());
    }
    let voters: BTreeSet<_> = chosen.into_iter().map(|(stamp, seat)| stamp.voter(seat)).collect();
    voters.into_iter().collect()
}

impl Chart {
    /// Whether the voters are where they should be.
    pub fn is_settled(&self) -> bool {
        let stamps = self.roster.stamps.values();
        let seated =
            stamps.flat_map(|stamp| stamp.nodes.iter().filter(|seat| seat.votes).map(|seat| stamp.voter(seat)));
        seated.collect::<BTreeSet<_>>().into_iter().eq(choose(self).voters)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Account;

    /// A letter for each node: `u` is up, `V` is up and votes, `D` is down and votes, `d` is down, `R` retires.
    fn chart(stamps: &[&str]) -> Chart {
        let mut chart = Chart::default();
        for (number, nodes) in (1..).zip(stamps) {
            let seat = |(id, state): (u64, char)| Seat {
                up: "uVR".contains(state),
                votes: state.is_uppercase(),
                retiring: state == 'R',
                ..Seat::new(NodeId(id), Address::new(format!("{number}.{id}")))
            };
            let stamp = Stamp::new(number, None, (1..).zip(nodes.chars()).map(seat).collect(), Phase::Serving);
            chart.roster.stamps.insert(number.to_string(), stamp);
        }
        chart
    }

    fn voters(chart: &Chart) -> String {
        Vec::from_iter(choose(chart).voters.iter().map(|(_, address)| address.as_str())).join(" ")
    }

    #[test]
    fn of_three_stamps_or_more_none_has_a_majority() {
        assert_eq!(voters(&chart(&["VVV", "uuu", "uuu"])), "1.1 1.2 2.1 2.2 3.1");
        assert_eq!(voters(&chart(&["VVV", "u", "u"])), "1.1 2.1 3.1");
        assert_eq!(voters(&chart(&["DDd", "VVu", "Vuu"])), "1.1 2.1 2.2 3.1 3.2");
        assert_eq!(voters(&chart(&["D", "V", "V", "u"])), "2.1 3.1 4.1");
        assert_eq!(voters(&chart(&["Ru", "V", "V"])), "1.2 2.1 3.1");
        assert!(chart(&["VVu", "VVu", "uVu"]).is_settled());
    }

    #[test]
    fn of_two_stamps_the_voters_go_where_the_accounts_are() {
        let mut chart = chart(&["VVV", "uuu"]);
        assert_eq!((voters(&chart).as_str(), choose(&chart).learners.len()), ("1.1 1.2 1.3", 3));
        chart.accounts.insert("one".into(), Account::new(1, "2".into()));
        assert_eq!(voters(&chart), "2.1 2.2 2.3");
        chart.accounts.insert("two".into(), Account::new(2, "2".into()));
        let replicated = Account { secondaries: ["2".into()].into(), ..Account::new(3, "1".into()) };
        chart.accounts.insert("three".into(), replicated);
        assert_eq!(voters(&chart), "1.1 1.2 1.3");
    }
}
