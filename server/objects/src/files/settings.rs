//! What a container's directory holds about the container, and the register of those that strangers may ask for.
//!
//! S3 has no account in its URLs, so a request with no key names only a bucket. The register says which accounts have
//! opened a container of that name to strangers, and since when.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{PartitionName, RowRange};
use wasctl_proto::api::{DirectoryEntry, DirectoryId};
use wasctl_proto::{Result, Timestamp};
use wasctl_stream::DEFAULT_POLICY;

use super::tree::Tree;
use super::{LABEL, Request, SETTINGS, TABLE};
use crate::blobs::Settings;
use crate::encoding::{from_row, to_row};
use crate::{AccountId, Objects, ask};

const NAMESAKES_READ: usize = 1024;
const NAMESAKES_TOLD: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SettingsRow {
    pub(super) settings: Settings,
    pub(super) modified: Option<Timestamp>,
}

/// What each call by key has to know of its container. This is a copy, which is in the partition of the container's
/// files, as its entry may not be, and which does not change with each of them, as its inode does.
#[derive(Serialize, Deserialize)]
pub(super) struct Label {
    pub(super) name: Bytes,
    pub(super) policy: String,
}

fn register() -> PartitionName {
    TABLE.name("p")
}

/// Whether strangers may read anything, and whether their browsers may ask about it.
fn openness(settings: &Settings) -> (bool, bool) {
    (settings.is_open(), !settings.cors.is_empty())
}

impl Tree<'_> {
    /// None once the container has been deleted.
    pub(super) async fn label(&mut self, container: DirectoryId) -> Result<Option<Label>> {
        self.get(container, LABEL).await?.as_ref().map(from_row).transpose()
    }

    pub(super) fn set_label(&mut self, container: DirectoryId, label: Label) -> Result<()> {
        to_row(&label).map(|row| self.put(container, LABEL, row))
    }

    /// Follows an entry of the top directory that has come or gone.
    pub(super) async fn name_container(&mut self, entry: &DirectoryEntry, has_come: bool) -> Result<()> {
        let (container, name) = (entry.inode.home, entry.name());
        if has_come {
            let policy = self.node(entry.inode).await?.inode.policy.unwrap_or_else(|| DEFAULT_POLICY.into());
            self.set_label(container, Label { name: name.clone(), policy })?;
        } else {
            self.delete_unread(container, LABEL).await?;
        }
        let is_open = openness(&self.settings(container).await?.settings) != (false, false);
        if is_open { self.register(&name, has_come).await } else { Ok(()) }
    }

    pub(super) async fn settings(&mut self, container: DirectoryId) -> Result<SettingsRow> {
        self.get(container, SETTINGS).await?.as_ref().map_or_else(|| Ok(SettingsRow::default()), from_row)
    }

    /// A container that becomes readable joins the end of the line for its name, so it takes over no URL that worked.
    pub(super) async fn save_settings(&mut self, container: DirectoryId, name: &str, row: &SettingsRow) -> Result<()> {
        let (was, is) = (openness(&self.settings(container).await?.settings), openness(&row.settings));
        self.put(container, SETTINGS, to_row(row)?);
        if was == is || was.0 && is.0 { Ok(()) } else { self.register(name.as_bytes(), is != (false, false)).await }
    }

    async fn register(&mut self, name: &[u8], is_open: bool) -> Result<()> {
        let key = [name, &[0], &self.account.0.to_be_bytes()].concat();
        self.tx.get(&register(), key.clone()).await?;
        match is_open.then(|| (self.tx.timestamp(), self.account)) {
            Some(claim) => self.tx.put(&register(), key, to_row(&claim)?),
            None => self.tx.delete(&register(), key),
        }
        Ok(())
    }

    pub(super) async fn openers(&mut self, name: &str) -> Result<Vec<AccountId>> {
        let page = self.tx.scan(&register(), RowRange::with_prefix(format!("{name}\0")), NAMESAKES_READ).await?;
        let mut claims =
            page.rows.iter().map(|(_, row)| from_row(row)).collect::<Result<Vec<(Timestamp, AccountId)>>>()?;
        claims.sort();
        Ok(claims.into_iter().map(|(_, account)| account).take(NAMESAKES_TOLD).collect())
    }
}

impl Objects {
    /// The first few accounts to have made a container of this name public, or given it rules for CORS.
    pub async fn openers(&self, container: &str) -> Result<Vec<AccountId>> {
        ask(&self.partitions, &register(), None, &Request::Openers(container.into())).await
    }
}
