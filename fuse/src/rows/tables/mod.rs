//! `TABLE/PARTITION/ROW.json`.

mod draft;
mod keys;
mod names;
mod text;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use draft::Draft;
use futures::TryStreamExt;
use hashlink::LruCache;
use names::{ROW_SUFFIX, key_of};
use parking_lot::Mutex;
use wasctl_proto::api::{
    Collection, CollectionKind, Entity, EntityAction, EntityOperation, FileStatus, TableDirectoryAction,
};
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Timestamp};
use wasctl_rows::collection::{changed_status, check_name};
use wasctl_rows::entity::{check, operation};
use wasctl_rows::{Collections, Query, Table};

use super::store::{Entry, File, Found, Sort, Store, refuse, unless_missing};
use super::temporary::is_temporary;
use crate::tree::{Errno, OpenMode, Result, errno};

const REMEMBERED_LONG_KEYS: usize = 4096;

#[derive(Clone)]
pub(super) struct Tables {
    client: Client,
    all: Collections,
    /// The keys of names that are cut short.
    long_keys: Arc<Mutex<LruCache<String, String>>>,
    /// Directories that were made under such a name. Each waits here until a row tells its key.
    keyless: Arc<Mutex<LruCache<Vec<String>, FileStatus>>>,
}

fn directory(status: FileStatus) -> Found {
    Found { is_directory: true, status, ..Found::default() }
}

fn table_directory(table: &Collection) -> Found {
    Found { changed: Some(Timestamp(table.created).into()), ..directory(table.status) }
}

fn row_file(entity: &Entity, text: &[u8]) -> Found {
    Found {
        is_directory: false,
        size: text.len() as u64,
        status: entity.status,
        changed: Some(Timestamp(entity.timestamp).into()),
    }
}

/// The least key or name above this one.
fn after(key: &str) -> String {
    format!("{key}\0")
}

fn storing(may_replace: bool) -> EntityAction {
    if may_replace { EntityAction::InsertOrReplace } else { EntityAction::Insert }
}

impl Tables {
    pub(super) fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            all: Collections::new(client, CollectionKind::Table),
            long_keys: Arc::new(LruCache::new(REMEMBERED_LONG_KEYS).into()),
            keyless: Arc::new(LruCache::new(REMEMBERED_LONG_KEYS).into()),
        }
    }

    async fn entity(&self, path: &[String]) -> Result<Option<(Table, Entity)>> {
        let Some((table, partition_key, row_key)) = self.keys(path).await? else { return Ok(None) };
        Ok(unless_missing(table.get(&partition_key, &row_key).await)?.flatten().map(|entity| (table, entity)))
    }

    async fn store_row(&self, path: &[String], content: &[u8], status: FileStatus, may_replace: bool) -> Result<()> {
        let [table_name, partition, row] = path else { return Err(Errno::INVAL) };
        let invalid = |error| refuse(path, &error, Errno::INVAL);
        let (given, text) = text::parse(content, partition, row).map_err(invalid)?;
        // These keys fit the path, so they tell what its names stand for.
        given.partition_key.inspect(|key| drop(self.name(key, "")));
        given.row_key.inspect(|key| drop(self.name(key, ROW_SUFFIX)));
        let keyless =
            || invalid(ErrorKind::Invalid.because("a name in the path is cut short, so the text has to give its key"));
        let (table, partition_key, row_key) = self.keys(path).await?.ok_or_else(keyless)?;
        check(&partition_key, &row_key, &given.properties).map_err(invalid)?;
        let write = EntityOperation { status, text, ..operation(storing(may_replace), row_key, given.properties) };
        table.write_in_directory(&partition_key, vec![write]).await.map_err(errno)?;
        let waiting = self.keyless.lock().remove(&[table_name.clone(), partition.clone()][..]);
        match waiting {
            Some(status) => {
                table.change_directory(&partition_key, TableDirectoryAction::SetStatus, status).await.map_err(errno)
            }
            None => Ok(()),
        }
    }

    async fn change_directory(&self, path: &[String], action: TableDirectoryAction, status: FileStatus) -> Result<()> {
        let [table, partition] = path else { return Err(Errno::INVAL) };
        let is_keyless = self.keyless.lock().contains_key(path);
        if let Some(key) = self.partition_key(table, partition).await?.filter(|_| !is_keyless) {
            return self.table(table).change_directory(&key, action, status).await.map_err(errno);
        }
        let mut keyless = self.keyless.lock();
        let status = match (action, keyless.remove(path)) {
            (TableDirectoryAction::Remove, Some(_)) => return Ok(()),
            (TableDirectoryAction::Make, None) => status,
            (_, Some(old)) => changed_status(old, status),
            (_, None) => return Err(Errno::NOENT),
        };
        keyless.insert(path.into(), status);
        Ok(())
    }

    async fn change_row(&self, path: &[String], action: EntityAction, status: FileStatus) -> Result<()> {
        let (table, partition_key, row_key) = self.keys(path).await?.ok_or(Errno::NOENT)?;
        let change = EntityOperation { status, ..operation(action, row_key, Vec::new()) };
        table.write_in_directory(&partition_key, vec![change]).await.map(drop).map_err(errno)
    }

    /// Some partitions whose keys start with `prefix`, and none only at the end.
    async fn partitions(
        &self,
        table: &str,
        prefix: &str,
        from: String,
        limit: u32,
    ) -> wasctl_proto::Result<Vec<Entry>> {
        let mut from = Bytes::from(from);
        loop {
            let page = self.table(table).directories(prefix, from, limit).await?;
            match page.next {
                Some(next) if page.directories.is_empty() => from = next,
                _ => {
                    let entry = |found: &wasctl_proto::api::TableDirectory| Entry {
                        next: after(&found.partition_key),
                        name: self.name(&found.partition_key, ""),
                        found: directory(found.status),
                    };
                    return Ok(page.directories.iter().map(entry).collect());
                }
            }
        }
    }
}

#[async_trait]
impl Store for Tables {
    fn sort(&self, path: &[String]) -> Sort {
        match path {
            [table] if check_name(CollectionKind::Table, table).is_ok() => Sort::Directory,
            [_, partition] if key_of(partition, "").is_some() => Sort::Directory,
            [_, _, row] if key_of(row, ROW_SUFFIX).is_some() => Sort::File,
            [_, _, name] if is_temporary(name) => Sort::Temporary,
            _ => Sort::Invalid,
        }
    }

    async fn find(&self, path: &[String]) -> Result<Option<Found>> {
        Ok(match path {
            // The stamp ignores case, but a directory has one name.
            [name] => unless_missing(self.all.get(name).await)?
                .filter(|table| table.name == *name)
                .as_ref()
                .map(table_directory),
            [table, name] => {
                let stored = match self.partition_key(table, name).await? {
                    Some(key) => unless_missing(self.partitions(table, &key, String::new(), 1).await)?,
                    None => None,
                };
                let found = stored.into_iter().flatten().find(|entry| entry.name == *name).map(|entry| entry.found);
                found.or_else(|| self.keyless.lock().get(path).copied().map(directory))
            }
            _ => self.entity(path).await?.map(|(_, entity)| row_file(&entity, &text::of(&entity))),
        })
    }

    async fn list(&self, path: &[String], from: String, limit: u32, with_attributes: bool) -> Result<Vec<Entry>> {
        match path {
            [] => {
                let entry = |table: &Collection| Entry {
                    next: after(&table.name),
                    name: table.name.clone(),
                    found: table_directory(table),
                };
                Ok(self.all.page(from, limit).await.map_err(errno)?.collections.iter().map(entry).collect())
            }
            [table] => self.partitions(table, "", from, limit).await.map_err(errno),
            [table, partition, ..] => {
                let Some(key) = self.partition_key(table, partition).await? else { return Ok(Vec::new()) };
                let query = Query { top: Some(limit.into()), ..keys::rows_from(&key, &from, with_attributes) };
                let entry = |entity: Entity| Entry {
                    next: after(&entity.row_key),
                    name: self.name(&entity.row_key, ROW_SUFFIX),
                    found: row_file(&entity, &text::of(&entity)),
                };
                self.table(table).query(query).map_ok(entry).try_collect().await.map_err(errno)
            }
        }
    }

    async fn make_directory(&self, path: &[String], status: FileStatus) -> Result<()> {
        match path {
            [table] => self.all.create(table, status).await.map_err(errno),
            _ => self.change_directory(path, TableDirectoryAction::Make, status).await,
        }
    }

    async fn set_status(&self, path: &[String], status: FileStatus) -> Result<()> {
        match path {
            [table] => self.all.set_status(table, status).await.map_err(errno),
            [_, _] => self.change_directory(path, TableDirectoryAction::SetStatus, status).await,
            _ => self.change_row(path, EntityAction::SetStatus, status).await,
        }
    }

    async fn remove(&self, path: &[String]) -> Result<()> {
        match path {
            [table] => self.all.delete(table, false).await.map_err(errno),
            [_, _] => self.change_directory(path, TableDirectoryAction::Remove, FileStatus::default()).await,
            _ => self.change_row(path, EntityAction::Delete, FileStatus::default()).await,
        }
    }

    /// Only within a partition is it one commit. Elsewhere `mv` is left to copy the row and remove it.
    async fn rename(&self, from: &[String], to: &[String], may_replace: bool) -> Result<()> {
        if from.get(..2) != to.get(..2) {
            return Err(Errno::XDEV);
        }
        let (table, old) = self.entity(from).await?.ok_or(Errno::NOENT)?;
        let (_, _, row_key) = self.keys(to).await?.ok_or(Errno::INVAL)?;
        let status =
            FileStatus { modified: old.status.modified.or(Some(Timestamp(old.timestamp).into())), ..old.status };
        let write =
            EntityOperation { status, text: old.text, ..operation(storing(may_replace), row_key, old.properties) };
        let delete = EntityOperation {
            if_match: Some(old.timestamp),
            ..operation(EntityAction::Delete, old.row_key, Vec::new())
        };
        table.write(&old.partition_key, vec![write, delete]).await.map(drop).map_err(errno)
    }

    async fn open(&self, path: &[String], mode: OpenMode) -> Result<Option<(Box<dyn File>, Found)>> {
        let Some((_, entity)) = self.entity(path).await? else { return Ok(None) };
        let text = text::of(&entity);
        let found = row_file(&entity, &text);
        Ok(Some((Box::new(Draft::new(self, path, Some(text), mode)), found)))
    }

    async fn create(&self, path: &[String], _: FileStatus, mode: OpenMode) -> Result<(Box<dyn File>, Option<Found>)> {
        Ok((Box::new(Draft::new(self, path, None, mode)), None))
    }

    async fn install(&self, path: &[String], content: &[u8], status: FileStatus, may_replace: bool) -> Result<()> {
        self.store_row(path, content, status, may_replace).await
    }

    async fn set_aside(&self, path: &[String]) -> Result<Vec<u8>> {
        Ok(text::of(&self.entity(path).await?.ok_or(Errno::NOENT)?.1))
    }
}
