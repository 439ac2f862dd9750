//! `disk`: the directories in which nodes keep extents.

use std::path::{Path, PathBuf};

use wasctl_proto::api::{AddDisk, DiskInfo, Part, RemoveDisk};
use wasctl_proto::{ErrorKind, Result};

use super::node::Draining;
use crate::input::Consent;
use crate::output::{Output, Record, Size};
use crate::session::{Session, Stamp, no_node};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Give a running node one more disk
    #[command(after_help = "Example:\n  wasctl disk add node-1 /srv/d2 && wasctl rebalance")]
    Add {
        /// The node, by its name in `wasctl node list`
        node: String,
        /// An empty directory on the node's host
        #[arg(value_hint = clap::ValueHint::DirPath)]
        path: PathBuf,
    },
    /// List the disks of all nodes, or of one
    #[command(after_help = "Example:\n  wasctl disk list node-1")]
    List {
        /// Only those of this node
        node: Option<String>,
    },
    /// Move all that a disk holds to others. It can then be unplugged
    #[command(after_help = "Example:\n  wasctl disk drain node-1 /srv/d1 --rate 100MiB")]
    Drain {
        /// The node, by its name in `wasctl node list`
        node: String,
        /// The disk's path or id
        disk: String,
        #[command(flatten)]
        how: Draining,
    },
    /// Take a disk that is drained, or lost for good, out of the stamp
    #[command(after_help = "Example:\n  wasctl disk remove node-1 /srv/d1 --yes")]
    Remove {
        /// The node, by its name in `wasctl node list`
        node: String,
        /// The disk's path or id
        disk: String,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let stamp = session.stamp()?;
        match self {
            Self::Add { node, path } => {
                let path = if stamp.local.is_some() { std::path::absolute(path)? } else { path };
                let path = path.to_str().filter(|_| path.is_absolute());
                let path =
                    path.ok_or_else(|| ErrorKind::Invalid.because("give the disk's whole path on its host, in UTF-8"))?;
                stamp.admin()?.call(AddDisk { node: node.clone(), path: path.into() }).await?;
                let sentence = format!("{node} uses {path}. `wasctl rebalance` moves data to it.");
                Ok(Output::said(sentence, Record::new().with("node", node).with("path", path)))
            }
            Self::List { node: named } => {
                let mut nodes = stamp.nodes().await?;
                nodes.retain(|node| named.as_ref().is_none_or(|name| *name == node.name));
                if let Some(name) = named.filter(|_| nodes.is_empty()) {
                    return Err(no_node(&name));
                }
                let disks = nodes.iter().flat_map(|node| node.disks.iter().map(move |disk| (node, disk)));
                Ok(Output::list(disks.map(|(node, disk)| described(Record::new().with("node", &node.name), disk))))
            }
            Self::Drain { node, disk, how } => {
                how.run(session, Part { node, disk: Some(as_listed(&stamp, disk)) }).await
            }
            Self::Remove { node, disk, consent } => {
                let disk = as_listed(&stamp, disk);
                consent.ask(&format!("take {disk} of {node} out of the stamp for good"))?;
                stamp.admin()?.call(RemoveDisk { node: node.clone(), disk: disk.clone() }).await?;
                Ok(Output::said(
                    format!("{disk} is removed from {node}."),
                    Record::new().with("node", node).with("disk", disk),
                ))
            }
        }
    }
}

/// Nodes list their disks by canonical paths. On this machine, whatever path `disk add` took will do too.
pub(super) fn as_listed(stamp: &Stamp, disk: String) -> String {
    let canonical = stamp.local.as_ref().and_then(|_| Path::new(&disk).canonicalize().ok());
    canonical.and_then(|path| path.into_os_string().into_string().ok()).unwrap_or(disk)
}

/// A disk of which nothing is known but its path.
pub(super) fn unknown(path: &Path) -> DiskInfo {
    DiskInfo { path: path.display().to_string(), ..DiskInfo::default() }
}

pub(super) fn described(record: Record, disk: &DiskInfo) -> Record {
    let state = match (disk.space, disk.draining) {
        (None, _) => "down",
        (_, true) if disk.pieces == 0 => "drained",
        (_, true) => "draining",
        (_, false) => "up",
    };
    record
        .with("path", &disk.path)
        .with("state", state)
        .with("copies", disk.pieces)
        .with("stored_bytes", disk.space.map(|space| Size(space.stored_bytes)))
        .with("free_bytes", disk.space.map(|space| Size(space.free_bytes)))
        .detail("total_bytes", disk.space.map(|space| Size(space.total_bytes)))
        .with("id", disk.id.clone())
        .with("fault", disk.fault.clone())
}
