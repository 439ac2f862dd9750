//! Choosing disks. A strategy puts them in order, and the choice takes the first that crowds its
//! failure domains least.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wasctl_proto::Address;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::view::Site;
use crate::{Code, Copies, DiskId, Member, Strategy};

/// A disk has a token for each so many bytes, within these bounds.
const BYTES_A_TOKEN: u64 = 32 << 30;
const TOKENS: std::ops::RangeInclusive<u64> = 32..=1024;

/// How many of `others` share a data centre, a rack, an upgrade domain and a machine with `member`.
/// Less is better. None if one of them is the same node.
pub(super) fn crowding<'a>(member: &Member, others: impl IntoIterator<Item = &'a Member>) -> Option<[usize; 4]> {
    let mut counts = [0; 4];
    for other in others {
        if other.id == member.id {
            return None;
        }
        let centre = other.data_centre == member.data_centre;
        let shared = [
            centre,
            centre && other.rack == member.rack,
            other.upgrade_domain == member.upgrade_domain,
            other.machine() == member.machine(),
        ];
        counts.iter_mut().zip(shared).for_each(|(count, shared)| *count += usize::from(shared));
    }
    Some(counts)
}

impl AsRef<Member> for Site {
    fn as_ref(&self) -> &Member {
        &self.member
    }
}

impl AsRef<Member> for Member {
    fn as_ref(&self) -> &Member {
        self
    }
}

/// Adds `candidates` to `chosen`, each on a node of its own, until there are `wanted` or none is left.
pub(super) fn fill<'a, T: AsRef<Member>>(
    chosen: &mut Vec<&'a T>,
    candidates: &[&'a T],
    wanted: usize,
    copies: &Copies,
) {
    while chosen.len() < wanted {
        let scored = candidates.iter().filter_map(|&candidate| {
            let crowding = crowding(candidate.as_ref(), chosen.iter().map(|other| other.as_ref()))?;
            let allowed = match copies {
                Copies::PerDataCentre(copies) => copies.get(&candidate.as_ref().data_centre).copied().unwrap_or(0),
                _ => wanted,
            };
            (crowding[0] < allowed).then_some((crowding, candidate))
        });
        let Some((_, best)) = scored.min_by_key(|(crowding, _)| *crowding) else { return };
        chosen.push(best);
    }
}

/// Puts disks that are up in the strategy's order for the extent with this hash.
pub(super) fn order<'a>(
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
pub(super) fn stripe<'a, T: AsRef<Member>>(code: Code, candidates: &[&'a T]) -> Option<Vec<&'a T>> {
    let mut chosen = Vec::new();
    fill(&mut chosen, candidates, code.fragments(), &Copies::Standard);
    let all: Vec<&Member> = chosen.iter().map(|&place: &&T| place.as_ref()).collect();
    chosen.sort_by_key(|&place| {
        let (centre, rack) = (&place.as_ref().data_centre, &place.as_ref().rack);
        let in_centre = || all.iter().filter(|other| other.data_centre == *centre);
        (Reverse(in_centre().count()), centre, Reverse(in_centre().filter(|other| other.rack == *rack).count()), rack)
    });
    let dealt: BTreeMap<usize, &T> = code.dealing_order().zip(chosen).collect();
    (dealt.len() == code.fragments()).then(|| dealt.into_values().collect())
}

/// Whether fragments at these places outlast any one rack, and any one data centre, of a stamp that has
/// more than one.
pub(super) fn outlasts_a_domain<T: AsRef<Member>>(code: Code, places: &[&T], stamp: &[Member]) -> bool {
    let same_centre = |a: &Member, b: &Member| a.data_centre == b.data_centre;
    let same_rack = |a: &Member, b: &Member| same_centre(a, b) && a.rack == b.rack;
    let outlasts = |same: &dyn Fn(&Member, &Member) -> bool, lost: &Member| {
        stamp.iter().all(|member| same(member, lost)) || code.can_decode(|index| !same(places[index].as_ref(), lost))
    };
    places.iter().all(|lost| outlasts(&same_rack, lost.as_ref()) && outlasts(&same_centre, lost.as_ref()))
}

/// The automatic codes that these nodes can hold safely with one node to spare, best first.
pub(super) fn safe_codes(stamp: &[Member]) -> Vec<Code> {
    let members: Vec<&Member> = stamp.iter().collect();
    let is_safe = |code: Code| stripe(code, &members).is_some_and(|places| outlasts_a_domain(code, &places, stamp));
    Code::automatic().into_iter().filter(|&code| code.fragments() < stamp.len() && is_safe(code)).collect()
}

#[cfg(test)]
mod tests {
    use wasctl_proto::NodeId;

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
    fn the_automatic_code_is_the_cheapest_safe_one() {
        let best = |nodes, racks| safe_codes(&racked(nodes, racks)).first().map(Code::to_string);
        assert_eq!(best(4, 4), None);
        assert_eq!(best(6, 3).unwrap(), "rs-3-2");
        assert_eq!(best(7, 3).unwrap(), "rs-4-2");
        assert_eq!(best(7, 1).unwrap(), "rs-4-2");
        assert_eq!(best(15, 15).unwrap(), "rs-12-2");
        assert_eq!(best(20, 4).unwrap(), "lrc-12-2-2");
    }
}
