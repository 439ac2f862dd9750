use wasctl_node::Volume;

use super::judge::Verdict::{Ok as Fine, Problem, Warning};
use super::*;

fn facts(change: impl FnOnce(&mut Volume)) -> DiskFacts {
    let (total_bytes, free_bytes) = (100 << 30, 50 << 30);
    let mut volume =
        Volume { file_system: "ext4".into(), is_writable: true, total_bytes, free_bytes, ..Volume::default() };
    change(&mut volume);
    DiskFacts { path: "/disk".into(), holds_extents: true, volume: Ok(volume) }
}

#[test]
fn a_disk_is_judged_by_its_room_and_its_file_system() {
    let verdict = |change: fn(&mut Volume)| judge::disk("node", &facts(change)).verdict;
    assert_eq!(verdict(|_| ()), Fine);
    assert_eq!(verdict(|volume| volume.free_bytes = 5 << 30), Warning);
    assert_eq!(verdict(|volume| volume.file_system = "nfs4".into()), Warning);
    assert_eq!(verdict(|volume| volume.file_system = "tmpfs".into()), Warning);
    assert_eq!(verdict(|volume| volume.free_bytes = 1 << 20), Problem);
    assert_eq!(verdict(|volume| volume.free_inodes = Some(3)), Problem);
    assert_eq!(verdict(|volume| volume.is_writable = false), Problem);
}

#[test]
fn a_device_is_shared_only_under_one_kernel() {
    let node = |name: &str, boot: &str| {
        (name.to_owned(), Checkup { boot: boot.into(), disks: vec![facts(|_| ())], ..Checkup::default() })
    };
    let found = judge::shared_devices("stamp", &[node("a", "one"), node("b", "two"), node("c", "one")]);
    assert!(matches!(&found[..], [only] if only.found.contains("of a, c,")), "{found:?}");
}

#[test]
fn clocks_are_blamed_only_for_what_the_readings_prove() {
    let judged = |leads: [i64; 2], doubt| {
        let clock = |(node, lead): (&str, i64)| Clock {
            node: node.into(),
            lead: SignedDuration::from_secs(lead),
            doubt: SignedDuration::from_secs(doubt),
        };
        let finding =
            judge::clocks("stamp", &["a", "b"].into_iter().zip(leads).map(clock).collect::<Vec<_>>()).remove(0);
        (finding.verdict, finding.found)
    };
    assert_eq!([judged([0, 0], 0).0, judged([2, -2], 2).0], [Fine, Fine]);
    assert_eq!(judged([0, 5], 1), (Warning, "the clock of b is 3.0 s ahead of that of a".into()));
    assert_eq!(judged([-90, -90], 0), (Problem, "the clock of this machine is 90.0 s ahead of that of a".into()));
}
