//! From names to keys. A name that is cut short is looked for among the keys that start alike.

use bytes::Bytes;
use futures::TryStreamExt;
use wasctl_rows::entity::{PARTITION_KEY, ROW_KEY};
use wasctl_rows::filter::literal;
use wasctl_rows::{Query, Table};

use super::Tables;
use super::names::{Key, ROW_SUFFIX, key_of, name_of};
use crate::rows::store::unless_missing;
use crate::tree::Result;

/// The rows of a partition from a row key on.
pub(super) fn rows_from(partition_key: &str, row_key: &str, with_properties: bool) -> Query {
    let filter = format!("{PARTITION_KEY} eq {} and {ROW_KEY} ge {}", literal(partition_key), literal(row_key));
    Query { filter, select: if with_properties { Vec::new() } else { vec![ROW_KEY.into()] }, ..Query::default() }
}

impl Tables {
    pub(super) fn table(&self, name: &str) -> Table {
        Table::new(&self.client, name)
    }

    /// The name of a key, which is remembered if it is cut short.
    pub(super) fn name(&self, key: &str, suffix: &str) -> String {
        let name = name_of(key, suffix);
        if name.contains('#') {
            self.long_keys.lock().insert(name.clone(), key.into());
        }
        name
    }

    /// The key, or else how it starts.
    fn known_key<'a>(&self, name: &'a str, suffix: &str) -> Option<std::result::Result<String, &'a str>> {
        Some(match key_of(name, suffix)? {
            Key::Whole(key) => Ok(key.into()),
            Key::StartingWith(start) => self.long_keys.lock().get(name).cloned().ok_or(start),
        })
    }

    pub(super) async fn partition_key(&self, table: &str, name: &str) -> Result<Option<String>> {
        let start = match self.known_key(name, "") {
            Some(Err(start)) => start,
            known => return Ok(known.and_then(|key| key.ok())),
        };
        let mut next = Some(Bytes::new());
        while let Some(from) = next {
            let Some(page) = unless_missing(self.table(table).directories(start, from, u32::MAX).await)? else { break };
            let mut keys = page.directories.into_iter().map(|directory| directory.partition_key);
            if let Some(key) = keys.find(|key| self.name(key, "") == name) {
                return Ok(Some(key));
            }
            next = page.next;
        }
        Ok(None)
    }

    /// None if a name is cut short, and no key is known for it.
    pub(super) async fn keys(&self, path: &[String]) -> Result<Option<(Table, String, String)>> {
        let [table, partition, row] = path else { return Ok(None) };
        let Some(partition_key) = self.partition_key(table, partition).await? else { return Ok(None) };
        let table = self.table(table);
        let start = match self.known_key(row, ROW_SUFFIX) {
            Some(Err(start)) => start,
            known => return Ok(known.and_then(|key| key.ok()).map(|row_key| (table, partition_key, row_key))),
        };
        let mut entities = table.query(rows_from(&partition_key, start, false));
        while let Some(entity) =
            unless_missing(entities.try_next().await)?.flatten().filter(|entity| entity.row_key.starts_with(start))
        {
            if self.name(&entity.row_key, ROW_SUFFIX) == *row {
                return Ok(Some((table, partition_key, entity.row_key)));
            }
        }
        Ok(None)
    }
}
