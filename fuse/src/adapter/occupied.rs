//! The directories whose names the kernel has to keep, which it does not tell a file system.
//!
//! A process whose working directory loses its name cannot find its own path until the name is next
//! looked up, and whatever is mounted below such a directory is detached.

use std::collections::BTreeSet;
use std::fs::read_link;

use procfs::process::{MountInfo, all_processes};
use rustix::fs::{AtFlags, CWD, StatxFlags, statx};

use crate::OUR_TYPE;
use crate::tree::{Ino, Surplus};

/// The names that nobody will miss.
pub(super) fn leave_out(mut names: Vec<Surplus>) -> Vec<Surplus> {
    if names.iter().any(|name| name.is_directory) {
        let occupied = occupied();
        names.retain(|name| !name.is_directory || occupied.as_ref().is_some_and(|inodes| !inodes.contains(&name.ino)));
    }
    names
}

/// The working and root directories of the processes that this one may look at. They are of any file system,
/// since sparing a namesake does no harm. None if every directory has to stay.
fn occupied() -> Option<BTreeSet<Ino>> {
    let (mut inodes, mut namespaces) = (BTreeSet::new(), BTreeSet::new());
    for process in all_processes().ok()?.flatten() {
        let Ok(namespace) = read_link(format!("/proc/{}/ns/mnt", process.pid)) else { continue };
        if !namespaces.contains(&namespace)
            && let Ok(mounts) = process.mountinfo()
        {
            if has_mount_inside(&mounts.0) {
                return None;
            }
            namespaces.insert(namespace);
        }
        for link in ["cwd", "root"] {
            // The flag keeps the kernel from asking the file system, which may be this one, or hung.
            let status = statx(CWD, format!("/proc/{}/{link}", process.pid), AtFlags::STATX_DONT_SYNC, StatxFlags::INO);
            inodes.extend(status.map(|status| status.stx_ino));
        }
    }
    Some(inodes)
}

fn has_mount_inside(mounts: &[MountInfo]) -> bool {
    let mut ours = mounts.iter().filter(|mount| mount.fs_type == OUR_TYPE);
    ours.any(|ours| mounts.iter().any(|other| other.pid == ours.mnt_id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_working_directory_keeps_its_name_and_a_file_does_not() {
        let ino = rustix::fs::stat(".").unwrap().st_ino;
        let name = |is_directory| Surplus { parent: 1, name: "name".into(), ino, is_directory };
        let dropped = leave_out(vec![name(true), name(false)]);
        assert_eq!(dropped.iter().map(|name| name.is_directory).collect::<Vec<_>>(), [false]);
    }

    #[test]
    fn a_mount_on_a_directory_of_ours_is_noticed() {
        let lines = [
            "20 1 8:1 / / rw - ext4 /dev/sda1 rw",
            "30 20 0:50 / /was rw - fuse.wasctl home/files rw",
            "40 30 0:51 / /was/scratch rw - tmpfs tmpfs rw",
        ];
        let mounts = lines.map(|line| MountInfo::from_line(line).unwrap());
        assert!(has_mount_inside(&mounts) && !has_mount_inside(&mounts[..2]));
    }
}
