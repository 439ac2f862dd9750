//! The way back from an inode to its key, which a step does not name.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use wasctl_partition::PartitionName;
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{ErrorKind, Result};

use crate::files::node::Node;
use crate::files::tree::Tree;
use crate::files::{Request, parse_name};
use crate::{Gated, ask};

/// A row's key has room for this, and for what a history adds.
const LONGEST_KEY: usize = 8000;
const SEARCHED_AT_ONCE: usize = 1024;
const MOST_SEARCHES: usize = 64;
const TITLE_LIMIT: Duration = Duration::from_secs(1);

/// A name that an inode has, or has had.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) directory: DirectoryId,
    /// As a key spells it. That of a directory ends in a slash.
    pub(crate) part: Bytes,
}

/// The path of the directory that a PartitionName stands for, or else its number.
pub(crate) async fn title(partitions: &Gated, name: &PartitionName) -> String {
    let directory = parse_name(name).map_or(DirectoryId::TOP, |(_, directory)| directory);
    if directory == DirectoryId::TOP {
        return "(the list of containers)".into();
    }
    let path = timeout(TITLE_LIMIT, ask(partitions, name, None, &Request::Path)).await;
    path.ok().and_then(Result::ok).unwrap_or_else(|| format!("(directory {})", directory.number))
}

impl Tree<'_> {
    /// With its container's name in front.
    pub(crate) async fn path_of(&mut self, directory: DirectoryId) -> Result<String> {
        let nameless = || ErrorKind::NotFound.because("the directory has no name");
        let label = self.label(DirectoryId::of_container(directory.container)).await?.ok_or_else(nameless)?;
        let mut path = format!("{}/", String::from_utf8_lossy(&label.name));
        if !directory.is_container() {
            let node = self.directory(directory.inode()).await?;
            let place = self.place_of(&node).await?.ok_or_else(nameless)?;
            path += &self.key_at(place).await?;
        }
        Ok(path)
    }

    /// A name that the inode has now. A file that has lost the one it knows of is looked for only in its home.
    pub(crate) async fn place_of(&mut self, node: &Node) -> Result<Option<Place>> {
        let id = node.inode.id;
        if let Some(place) = &node.place
            && self.entry_by_part(place.directory, &place.part).await?.is_some_and(|entry| entry.inode == id)
        {
            return Ok(Some(place.clone()));
        }
        let (directory, mut next) = (node.inode.parent.unwrap_or(id.home), Some(Bytes::new()));
        for _ in 0..MOST_SEARCHES {
            let Some(from) = next else { break };
            let entries;
            (entries, next) = self.entries_by_part(directory, &from, SEARCHED_AT_ONCE).await?;
            if let Some(entry) = entries.into_iter().find(|entry| entry.inode == id) {
                return Ok(Some(Place { directory, part: entry.key }));
            }
        }
        Ok(None)
    }

    pub(crate) async fn key_at(&mut self, mut place: Place) -> Result<String> {
        let mut key = String::new();
        loop {
            key.insert_str(0, &String::from_utf8_lossy(&place.part));
            if key.len() > LONGEST_KEY {
                let limit = format!("where versions are kept, a path holds at most {LONGEST_KEY} bytes");
                return Err(ErrorKind::NameTooLong.because(limit));
            }
            if place.directory.is_container() {
                return Ok(key);
            }
            let directory = self.directory(place.directory.inode()).await?;
            let nameless = || ErrorKind::NotFound.because("the directory has no name");
            place = self.place_of(&directory).await?.ok_or_else(nameless)?;
        }
    }
}
