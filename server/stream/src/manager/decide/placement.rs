//! Choosing disks. A strategy puts them in order, and the choice takes the first that crowds its
//! failure domains least.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wasctl_proto::{Address, ErrorKind, NodeId, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::view::{Site, View};
use crate::allowance::Allowance;
use crate::{Code, Copies, DiskId, Member, Policy, Strategy};

/// A disk has a token for each so many bytes, within these bounds.
const BYTES_A_TOKEN: u64 = 32 << 30;
const TOKENS: std::ops::RangeInclusive<u64> = 32..=1024;

/// A node's data centre, rack, upgrade domain and machine, as hashes of their names, which are quick to compare.
#[derive(Clone, Copy)]
pub(crate) struct Domains(NodeId, [u64; 4]);

impl Domains {
    /// Counts those that it shares with `other`. None if that is the same node.
    fn crowd(&self, counts: [usize; 4], other: &Self) -> Option<[usize; 4]> {
        (self.0 != other.0).then(|| std::array::from_fn(|at| counts[at] + usize::from(self.1[at] == other.1[at])))
    }

    pub(crate) fn rack(&self) -> u64 {
        self.1[1]
    }
}

/// A node, or a disk of one.
pub(crate) trait Placed {
    fn member(&self) -> &Member;
    fn domains(&self) -> Domains;
}

impl Placed for Site {
    fn member(&self) -> &Member {
        &self.member
    }

    fn domains(&self) -> Domains {
        self.domains
    }
}

impl Placed for Member {
    fn member(&self) -> &Member {
        self
    }

    fn domains(&self) -> Domains {
        let hash = |name: &str, within| xxh3_64_with_seed(name.as_bytes(), within);
        let centre = hash(&self.data_centre, 0);
        Domains(self.id, [centre, hash(&self.rack, centre), hash(&self.upgrade_domain, 0), hash(self.machine(), 0)])
    }
}

/// How many of `others` share each domain with `place`. Less is better. None if one of them is the same node.
pub(crate) fn crowding(place: &Domains, others: &[Domains]) -> Option<[usize; 4]> {
    others.iter().try_fold([0; 4], |counts, other| place.crowd(counts, other))
}

/// Adds `candidates` to `chosen`, each on a node of its own, until there are `wanted` or none is left.
pub(crate) fn fill<'a, T: Placed>(chosen: &mut Vec<&'a T>, candidates: &[&'a T], wanted: usize, copies: &Copies) {
    if chosen.len() >= wanted {
        return;
    }
    let others: Vec<Domains> = chosen.iter().map(|other| other.domains()).collect();
    let score = |&candidate: &&'a T| Some((crowding(&candidate.domains(), &others)?, candidate));
    let mut scored: Vec<_> = candidates.iter().filter_map(score).collect();
    let allowed = |candidate: &T| match copies {
        Copies::PerDataCentre(copies) => copies.get(&candidate.member().data_centre).copied().unwrap_or(0),
        _ => wanted,
    };
    while let Some(&(_, best)) = scored
        .iter()
        .filter(|(crowding, candidate)| crowding[0] < allowed(candidate))
        .min_by_key(|(crowding, _)| crowding)
    {
        chosen.push(best);
        if chosen.len() == wanted {
            return;
        }
        let added = best.domains();
        scored
            .retain_mut(|(counts, other)| other.domains().crowd(*counts, &added).map(|more| *counts = more).is_some());
    }
}

/// The disks for a new extent: as many as the policy wants and at least its write level. Nodes in `avoid`,
/// and slow disks, are used only to reach that level.
pub(crate) fn for_new_extent<'a>(
    view: &'a View,
    policy: &Policy,
    allowance: Allowance,
    hash: u64,
    writer: Option<&Address>,
    avoid: &[Address],
) -> Result<Vec<&'a Site>> {
    let (wanted, least) = (policy.wanted(view.nodes), policy.least(view.nodes));
    let with_room = view.sites.values().filter(|site| site.takes(0, allowance));
    let candidates = order(with_room.collect(), policy.placement, hash, writer);
    let trusted: Vec<&Site> =
        candidates.iter().copied().filter(|site| !site.slow && !avoid.contains(&site.member.address)).collect();
    let mut chosen = Vec::new();
    fill(&mut chosen, &trusted, wanted, &policy.copies);
    fill(&mut chosen, &candidates, least, &policy.copies);
    if chosen.len() >= least {
        return Ok(chosen);
    }
    let working: Vec<&Site> =
        view.sites.values().filter(|site| !site.draining && site.beat().is_some_and(|beat| !beat.ailing)).collect();
    fill(&mut chosen, &working, least, &policy.copies);
    Err(match chosen.len() {
        up if up < least => {
            ErrorKind::Unavailable.because(format_args!("writing needs {least} nodes, and {up} can take it"))
        }
        _ => ErrorKind::NoSpace.because("the stamp's disks are full; delete something, or add a disk"),
    })
}

/// The racks whose loss the code would not outlast, if fragment `index` joined the `others` there. A local
/// code outlasts only some losses of four, so it matters which fragment goes where.
pub(crate) fn closed_racks(code: Code, index: usize, others: impl Iterator<Item = (usize, Domains)>) -> Vec<u64> {
    let mut racks: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    others.for_each(|(other, domains)| racks.entry(domains.rack()).or_insert_with(|| vec![index]).push(other));
    racks.retain(|_, lost| lost.len() > code.tolerance() && !code.can_decode(|index| !lost.contains(&index)));
    racks.into_keys().collect()
}

/// Puts disks that are up in the strategy's order for the extent with this hash.
pub(crate) fn order<'a>(
    mut sites: Vec<&'a Site>,
    strategy: Strategy,
    hash: u64,
    writer: Option<&Address>,
) -> Vec<&'a Site> {
    let space = |site: &Site| site.beat().map_or((0, 0), |beat| (beat.free_bytes, beat.total_bytes));
    match strategy {
        Strategy::Ring => sites.sort_by_cached_key(|site| ring_distance(tokens(site.disk, space(site).1), hash)),
        Strategy::Balanced => sites.sort_by_cached_key(|site| {
            // The least of these exponential draws falls on each disk in proportion to its weight.
            let uniform = (mix(site.disk, hash) >> 11) as f64 / (1u64 << 53) as f64;
            let draw = (1.0 - uniform).ln().abs() * (site.load + 1) as f64 / (space(site).0 + 1) as f64;
            (Some(&site.member.address) != writer, draw.to_bits())
        }),
    }
    sites
}

fn mix(disk: DiskId, with: u64) -> u64 {
    xxh3_64_with_seed(&disk.0.to_le_bytes(), with)
}

fn tokens(disk: DiskId, total_bytes: u64) -> impl Iterator<Item = u64> {
    (0..(total_bytes / BYTES_A_TOKEN).clamp(*TOKENS.start(), *TOKENS.end())).map(move |number| mix(disk, number))
}

/// How far it is round the ring from `hash` to the first of a disk's tokens.
fn ring_distance(tokens: impl Iterator<Item = u64>, hash: u64) -> Option<u64> {
    tokens.map(|token| token.wrapping_sub(hash)).min()
}

/// A place for each fragment of `code`, if there are enough. Neighbours go to different local groups.
pub(crate) fn stripe<'a, T: Placed>(code: Code, candidates: &[&'a T]) -> Option<Vec<&'a T>> {
    let mut chosen = Vec::new();
    fill(&mut chosen, candidates, code.fragments(), &Copies::Standard);
    let all: Vec<&Member> = chosen.iter().map(|&place: &&T| place.member()).collect();
    chosen.sort_by_key(|&place| {
        let (centre, rack) = (&place.member().data_centre, &place.member().rack);
        let in_centre = || all.iter().filter(|other| other.data_centre == *centre);
        (Reverse(in_centre().count()), centre, Reverse(in_centre().filter(|other| other.rack == *rack).count()), rack)
    });
    let dealt: BTreeMap<usize, &T> = code.dealing_order().zip(chosen).collect();
    (dealt.len() == code.fragments()).then(|| dealt.into_values().collect())
}

/// Whether fragments at these places outlast any one machine, rack and data centre, of a stamp that has
/// more than one.
pub(crate) fn outlasts_a_domain<T: Placed>(code: Code, places: &[&T], stamp: &[Member]) -> bool {
    let same_centre = |a: &Member, b: &Member| a.data_centre == b.data_centre;
    let same_rack = |a: &Member, b: &Member| same_centre(a, b) && a.rack == b.rack;
    let same_machine = |a: &Member, b: &Member| a.machine() == b.machine();
    let outlasts = |same: &dyn Fn(&Member, &Member) -> bool, lost: &Member| {
        stamp.iter().all(|member| same(member, lost)) || code.can_decode(|index| !same(places[index].member(), lost))
    };
    let outlasts_all =
        |lost| outlasts(&same_machine, lost) && outlasts(&same_rack, lost) && outlasts(&same_centre, lost);
    places.iter().all(|lost| outlasts_all(lost.member()))
}

pub(crate) fn can_hold_safely(code: Code, stamp: &[Member]) -> bool {
    stripe(code, &stamp.iter().collect::<Vec<_>>()).is_some_and(|places| outlasts_a_domain(code, &places, stamp))
}

/// The automatic codes that these nodes can hold safely with one node to spare, best first.
pub(crate) fn safe_codes(stamp: &[Member]) -> Vec<Code> {
    let is_safe = |code: &Code| code.fragments() < stamp.len() && can_hold_safely(*code, stamp);
    Code::automatic().into_iter().filter(is_safe).collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;
    use rand::seq::SliceRandom;

    use super::*;

    fn member(id: u64, centre: u64, rack: u64) -> Member {
        let member = Member::new(NodeId(id), &format!("n{id}"), Address::new(format!("n{id}:1")), &format!("r{rack}"));
        Member { data_centre: format!("dc{centre}"), ..member }
    }

    fn racked(nodes: u64, racks: u64) -> Vec<Member> {
        (0..nodes).map(|id| member(id, 1, id % racks)).collect()
    }

    /// Each token with its host. Hosts 1 to 3 are in the first data centre, unless there is only one.
    fn walk(ring: &[(u64, u64)], hash: u64, wanted: usize, copies: &Copies) -> Vec<u64> {
        let centre = |host| if matches!(copies, Copies::PerDataCentre(_)) && host > 3 { 2 } else { 1 };
        let mut disks: Vec<(u64, Member)> =
            ring.iter().map(|&(token, host)| (token, member(host, centre(host), 0))).collect();
        disks.sort_by_key(|(token, _)| ring_distance([*token].into_iter(), hash));
        let mut chosen = Vec::new();
        fill(&mut chosen, &disks.iter().map(|(_, member)| member).collect::<Vec<_>>(), wanted, copies);
        disks
            .iter()
            .filter(|(_, member)| chosen.iter().any(|place| std::ptr::eq(*place, member)))
            .map(|disk| disk.0)
            .collect()
    }

    #[test]
    fn the_ring_is_walked_from_the_hash() {
        let ring = [(0, 2), (5, 4), (10, 3), (15, 1), (320, 1), (325, 2), (330, 4), (335, 3), (340, 6)];
        let ring = [&ring[..], &[(940, 1), (945, 5), (950, 6), (955, 4)]].concat();
        assert_eq!(walk(&ring, 322, 3, &Copies::Total(3)), [325, 330, 335]);
        let two_each = Copies::PerDataCentre([("dc1".into(), 2), ("dc2".into(), 2)].into());
        assert_eq!(walk(&ring, 942, 4, &two_each), [945, 950, 0, 10]);
    }

    #[test]
    fn replicas_spread_over_data_centres_and_then_racks() {
        let stamp = [member(0, 1, 0), member(1, 1, 0), member(2, 1, 1), member(3, 2, 0)];
        let mut chosen = Vec::new();
        fill(&mut chosen, &stamp.iter().collect::<Vec<_>>(), 3, &Copies::Standard);
        assert_eq!(chosen.iter().map(|member| member.id.0).collect::<Vec<_>>(), [0, 3, 2]);
    }

    #[test]
    fn sixteen_fragments_outlast_any_one_of_four_racks_or_more() {
        let (code, mut rng) = ("lrc-12-2-2".parse().unwrap(), StdRng::seed_from_u64(1));
        for (nodes, racks) in [(16, 4), (20, 4), (16, 5), (17, 5), (40, 6)] {
            let stamp = racked(nodes, racks);
            let mut order: Vec<&Member> = stamp.iter().collect();
            for _ in 0..10 {
                order.shuffle(&mut rng);
                let places = stripe(code, &order).unwrap();
                assert!(stamp.iter().all(|lost| code.can_decode(|index| places[index].rack != lost.rack)));
            }
        }
        assert!(!code.can_decode(|index| index >= 4), "not every way to deal them would do");
    }

    #[test]
    fn the_automatic_code_is_the_cheapest_safe_one() {
        let best = |nodes, racks| safe_codes(&racked(nodes, racks)).first().map(Code::to_string);
        assert_eq!(best(4, 4), None);
        assert_eq!(best(6, 3).unwrap(), "rs-3-2");
        assert_eq!(best(7, 3).unwrap(), "rs-4-2");
        assert_eq!(best(7, 1).unwrap(), "rs-4-2");
        assert_eq!(best(15, 15).unwrap(), "rs-12-2");
        assert_eq!(best(20, 4).unwrap(), "lrc-12-2-2");

        let mut stamp = racked(6, 6);
        stamp[..4].iter_mut().for_each(|member| member.address = Address::new(format!("shared:{}", member.id.0)));
        assert_eq!(safe_codes(&stamp).iter().find(|code| code.data_fragments() > 2), None);
    }
}
