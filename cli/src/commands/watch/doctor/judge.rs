//! What facts mean, and what to do about them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::Path;

use jiff::SignedDuration;
use wasctl_node::{Checkup, DiskFacts};
use wasctl_proto::{Error, Result};

use crate::output::{Record, Size};

/// Below the first a node with one disk does not start, and below the second it takes fewer clients than it could.
const LEAST_OPEN_FILES: u64 = 768;
const AMPLE_OPEN_FILES: u64 = 16_384;
const LEAST_FREE_BYTES: u64 = 256 << 20;
const LEAST_FREE_INODES: u64 = 1000;
/// Past the first, merged logs mislead. Past the second, nodes refuse to follow each other's timestamps.
const NOTICEABLE_SKEW: SignedDuration = SignedDuration::from_secs(1);
const HARMFUL_SKEW: SignedDuration = SignedDuration::from_mins(1);
const IN_MEMORY: [&str; 2] = ["tmpfs", "ramfs"];
/// A sync on these need not reach a disk of this machine.
const REMOTE: [&str; 6] = ["nfs", "cifs", "smb", "9p", "fuse", "virtiofs"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Ok,
    Warning,
    Problem,
}

#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub(super) verdict: Verdict,
    check: &'static str,
    subject: String,
    pub(super) found: String,
    remedy: Option<String>,
}

pub(super) struct Clock {
    pub(super) node: String,
    /// Over the clock of this machine, give or take `doubt`.
    pub(super) lead: SignedDuration,
    pub(super) doubt: SignedDuration,
}

impl Finding {
    fn new(check: &'static str, subject: &str, found: impl Display) -> Self {
        Self { verdict: Verdict::Ok, check, subject: subject.into(), found: found.to_string(), remedy: None }
    }

    fn warning(self, remedy: impl Display) -> Self {
        Self { verdict: Verdict::Warning, remedy: Some(remedy.to_string()), ..self }
    }

    fn problem(self, remedy: impl Display) -> Self {
        Self { verdict: Verdict::Problem, ..self.warning(remedy) }
    }

    fn word(&self) -> &'static str {
        ["ok", "warning", "problem"][self.verdict as usize]
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let first = format!("{:8} {:8} {}: {}", self.word(), self.check, self.subject, self.found);
        [first].into_iter().chain(self.remedy.iter().map(|remedy| format!("{:17} To do: {remedy}", ""))).collect()
    }

    pub(super) fn record(&self) -> Record {
        let record = Record::new().with("verdict", self.word()).with("check", self.check);
        record.with("subject", &self.subject).with("found", &self.found).with("remedy", self.remedy.clone())
    }
}

/// The product's errors give their cause, and then the next step.
fn split(error: &Error) -> (&str, &str) {
    error.message.split_once("; ").unwrap_or((&error.message, "see `wasctl status`"))
}

pub(super) fn fuse(subject: &str, checked: Result<()>) -> Finding {
    match checked.as_ref().map_err(split) {
        Ok(()) => Finding::new("fuse", subject, "FUSE is there, and this user may use it"),
        Err((cause, step)) => Finding::new("fuse", subject, cause).warning(format_args!("{step}. Only mounts need it")),
    }
}

pub(super) fn dead_mount(subject: &str, point: &Path) -> Finding {
    let point = point.display();
    Finding::new("fuse", subject, format_args!("the process of the mount at {point} has ended"))
        .problem(format_args!("mount it again; `wasctl logs --mount {point}` may say why it ended"))
}

pub(super) fn open_files(subject: &str, Checkup { open_files, most_open_files: most, .. }: &Checkup) -> Finding {
    let finding = Finding::new("limits", subject, format_args!("{open_files} of at most {most} files are open"));
    let raise = format!("raise the hard limit to {AMPLE_OPEN_FILES} or more: `ulimit -n`, or LimitNOFILE in a service");
    match *most {
        most if most < LEAST_OPEN_FILES || *open_files > most / 10 * 9 => finding.problem(raise),
        ..AMPLE_OPEN_FILES => finding.warning(format_args!("{raise}. Till then a node takes fewer clients")),
        _ => finding,
    }
}

pub(super) fn disk(subject: &str, DiskFacts { path, volume, .. }: &DiskFacts) -> Finding {
    let volume = match volume {
        Ok(volume) => volume,
        Err(error) => {
            return Finding::new("disks", subject, format_args!("{}: {error}", path.display()))
                .problem("mount the disk again, or if it is lost, see `wasctl disk remove`");
        }
    };
    let (kind, free, total) = (volume.file_system.as_str(), volume.free_bytes, volume.total_bytes);
    let facts = format!("{} is on {kind}, with {} of {} free", path.display(), Size(free), Size(total));
    let finding = |fault: &str| Finding::new("disks", subject, format_args!("{facts}{fault}"));
    let make_room = "free some space, run `wasctl gc`, or add a disk with `wasctl disk add`";
    if !volume.is_writable {
        finding(", and cannot be written to").problem("check its owner, and look in `dmesg` for errors of the disk")
    } else if free < LEAST_FREE_BYTES.min(total / 4) {
        finding(", which is next to nothing").problem(make_room)
    } else if volume.free_inodes.is_some_and(|inodes| inodes < LEAST_FREE_INODES) {
        finding(", and has next to no inodes left").problem("delete other files from it, or add a disk")
    } else if IN_MEMORY.contains(&kind) {
        finding(", and is lost at a restart of the machine").warning("keep what matters on a real disk")
    } else if REMOTE.iter().any(|remote| kind.starts_with(remote)) {
        finding(", where a sync may not last").warning("use a local disk, with ext4 or XFS")
    } else if free < total / 10 {
        finding(", which is under a tenth").warning(make_room)
    } else {
        finding("")
    }
}

/// A node's directory is not judged apart from a disk that it shares a file system with.
pub(super) fn disks(subject: &str, checkup: &Checkup) -> Vec<Finding> {
    let device = |disk: &DiskFacts| disk.volume.as_ref().ok().map(|volume| volume.device);
    let of_extents: Vec<_> = checkup.disks.iter().filter(|disk| disk.holds_extents).filter_map(device).collect();
    let is_covered =
        |other: &DiskFacts| !other.holds_extents && device(other).is_some_and(|on| of_extents.contains(&on));
    checkup.disks.iter().filter(|facts| !is_covered(facts)).map(|facts| disk(subject, facts)).collect()
}

pub(super) fn shared_devices(subject: &str, nodes: &[(String, Checkup)]) -> Vec<Finding> {
    let mut users = BTreeMap::<_, Vec<&str>>::new();
    for (node, checkup) in nodes {
        let volumes = checkup.disks.iter().filter(|disk| disk.holds_extents).flat_map(|disk| &disk.volume);
        volumes.for_each(|volume| users.entry((&checkup.boot, volume.device)).or_default().push(node));
    }
    let warning = |users: Vec<&str>| {
        let nodes = Vec::from_iter(BTreeSet::from_iter(users.iter().copied()));
        let remedy = match nodes.len() {
            1 => "add disks on devices of their own with `wasctl disk add`, and `wasctl disk drain` these",
            _ => "stop each node, move its whole directory to a device of its own, and leave a symbolic link to it",
        };
        let nodes = nodes.join(", ");
        Finding::new(
            "disks",
            subject,
            format_args!("{} disks, of {nodes}, are one file system and fail together", users.len()),
        )
        .warning(remedy)
    };
    users.into_values().filter(|users| users.len() > 1).map(warning).collect()
}

/// A difference counts only as far as the readings prove it.
pub(super) fn clocks(subject: &str, clocks: &[Clock]) -> Vec<Finding> {
    let ahead = clocks.iter().max_by_key(|clock| clock.lead - clock.doubt);
    let Some((ahead, behind)) = ahead.zip(clocks.iter().min_by_key(|clock| clock.lead + clock.doubt)) else {
        return Vec::new();
    };
    let (least_lead, most_lead) = (ahead.lead - ahead.doubt, behind.lead + behind.doubt);
    let judged = |skew: SignedDuration, ahead: &str, behind: &str| {
        let found = format!("the clock of {ahead} is {:.1} s ahead of that of {behind}", skew.as_secs_f64());
        let (finding, remedy) = (Finding::new("clocks", subject, found), "run NTP on both: `timedatectl set-ntp true`");
        (skew > NOTICEABLE_SKEW)
            .then(|| if skew > HARMFUL_SKEW { finding.problem(remedy) } else { finding.warning(remedy) })
    };
    let finding = judged(least_lead - most_lead, &ahead.node, &behind.node)
        .or_else(|| judged(least_lead, &ahead.node, super::HERE))
        .or_else(|| judged(-most_lead, super::HERE, &behind.node));
    vec![finding.unwrap_or_else(|| Finding::new("clocks", subject, "its nodes and this machine agree within a second"))]
}

pub(super) fn stopped(subject: &str, error: &Error) -> Finding {
    let (cause, step) = split(error);
    Finding::new("network", subject, cause).problem(step)
}

pub(super) fn absent(subject: &str, error: &Error) -> Finding {
    Finding { check: "disks", ..stopped(subject, error) }
}

pub(super) fn silent(subject: &str, error: &Error, is_local: bool) -> Finding {
    let start = if is_local {
        "if it has ended, start it with `wasctl up`"
    } else {
        "check that it runs, and that no firewall is in the way"
    };
    Finding::new("network", subject, format_args!("does not answer: {error}"))
        .problem(format_args!("{start}; `wasctl logs --data DIR` on its machine may say why it ended"))
}

pub(super) fn unexamined(subject: &str, error: &Error) -> Finding {
    Finding::new("disks", subject, format_args!("cannot look at its disks: {error}"))
        .problem("look in `dmesg` on its machine for a disk that fails or hangs")
}

pub(super) fn ports(subject: &str, closed: &[(String, Error)]) -> Finding {
    match listed(closed) {
        None => {
            Finding::new("network", subject, "its own port, its S3 and Azure doors and its metrics take connections")
        }
        Some(closed) => Finding::new("network", subject, format_args!("this machine cannot connect to {closed}"))
            .problem("check that the node has finished starting, and open these ports in its firewall"),
    }
}

pub(super) fn peers(subject: &str, missed: &[(String, Error)]) -> Finding {
    match listed(missed) {
        None => Finding::new("network", subject, "reaches the other nodes that answer"),
        Some(missed) => Finding::new("network", subject, format_args!("cannot reach {missed}"))
            .problem("check the routes and firewalls between them; each node has to reach every other"),
    }
}

fn listed(failures: &[(String, Error)]) -> Option<String> {
    let names: Vec<_> = failures.iter().map(|(name, _)| name.as_str()).collect();
    failures.first().map(|(_, error)| format!("{}: {error}", names.join(", ")))
}
