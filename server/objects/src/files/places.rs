//! The way back from an inode to its key, which a step does not name.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{ErrorKind, Result};

use super::tree::{Node, Tree};

/// A row's key has room for this, and for what a history adds.
const LONGEST_KEY: usize = 8000;
const SEARCHED_AT_ONCE: usize = 1024;
const MOST_SEARCHES: usize = 64;

/// A name that an inode has, or has had.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) directory: DirectoryId,
    /// As a key spells it. That of a directory ends in a slash.
    pub(super) part: Bytes,
}

impl Tree<'_> {
    /// A name that the inode has now. A file that has lost the one it knows of is looked for only in its home.
    pub(super) async fn place_of(&mut self, node: &Node) -> Result<Option<Place>> {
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

    pub(super) async fn key_at(&mut self, mut place: Place) -> Result<String> {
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
