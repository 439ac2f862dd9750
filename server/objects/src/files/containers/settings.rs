//! What a container's directory holds about the container, and the register of those that strangers may ask for.
//!
//! S3 has no account in its URLs, so a request with no key names only a bucket. The register says whose that is:
//! the first container of the name to be opened to strangers holds it until it is deleted or renamed. Nobody waits in
//! line, so a URL that was handed out never passes to another account by itself.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::PartitionName;
use wasctl_proto::api::{DirectoryEntry, DirectoryId};
use wasctl_proto::{Result, Timestamp};
use wasctl_stream::DEFAULT_POLICY;

use crate::blobs::{Rules, Settings};
use crate::encoding::{load, store};
use crate::files::tree::Tree;
use crate::files::versions::survey::Unchecked;
use crate::files::{LABEL, Request, SETTINGS, TABLE};
use crate::{AccountId, Objects, ask};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SettingsRow {
    pub(crate) settings: Settings,
    pub(crate) modified: Option<Timestamp>,
}

/// What each call by key has to know of its container. This is a copy, which is in the partition of the container's
/// files, as its entry may not be, and which does not change with each of them, as its inode does.
#[derive(Serialize, Deserialize)]
pub(crate) struct Label {
    pub(crate) name: Bytes,
    pub(crate) policy: String,
    pub(crate) rules: Rules,
    /// What its survey has left, if it has one.
    pub(crate) unchecked: Option<Vec<Unchecked>>,
}

fn register() -> PartitionName {
    TABLE.name("p")
}

/// Whether strangers may read anything, or their browsers ask about it.
fn needs_name(settings: &Settings) -> bool {
    settings.is_open() || !settings.cors.is_empty()
}

impl Tree<'_> {
    /// None once the container has been deleted.
    pub(crate) async fn label(&mut self, container: DirectoryId) -> Result<Option<Label>> {
        let label: Option<Label> = self.load(container, LABEL).await?;
        if label.as_ref().is_some_and(|label| label.unchecked.is_some()) {
            self.keeper.surveyed.insert(container);
        }
        Ok(label)
    }

    pub(crate) fn set_label(&mut self, container: DirectoryId, label: Label) -> Result<()> {
        self.store(container, LABEL, &label)
    }

    /// Follows an entry of the top directory that has come or gone.
    pub(crate) async fn name_container(&mut self, entry: &DirectoryEntry, has_come: bool) -> Result<()> {
        let (container, name) = (entry.inode.home, entry.name());
        let mut row = self.settings(container).await?;
        let rules = row.settings.rules;
        if rules.can_protect() {
            self.list_as_guarded(container, has_come).await?;
        }
        if has_come {
            let policy = self.node(entry.inode).await?.inode.policy.unwrap_or_else(|| DEFAULT_POLICY.into());
            self.set_label(container, Label { name: name.clone(), policy, rules, unchecked: None })?;
        } else {
            self.delete_unread(container, LABEL).await?;
        }
        if has_come && needs_name(&row.settings) {
            self.save_settings(container, &name, row).await?;
        } else if !has_come && std::mem::take(&mut row.settings.holds_name) {
            self.release(name, self.account).await?;
            self.store(container, SETTINGS, &row)?;
        }
        Ok(())
    }

    pub(crate) async fn settings(&mut self, container: DirectoryId) -> Result<SettingsRow> {
        self.load(container, SETTINGS).await.map(Option::unwrap_or_default)
    }

    /// A container that has a use for its name takes it, if it is free.
    pub(crate) async fn save_settings(
        &mut self,
        container: DirectoryId,
        name: &[u8],
        mut row: SettingsRow,
    ) -> Result<()> {
        if !row.settings.holds_name && needs_name(&row.settings) {
            row.settings.holds_name = self.claim(name).await?;
        }
        self.store(container, SETTINGS, &row)
    }

    /// Says whether the name is now this account's. The caller notes that in the container's settings.
    pub(crate) async fn claim(&mut self, name: &[u8]) -> Result<bool> {
        let holder = self.name_holder(name).await?;
        if holder.is_none() {
            store(self.tx, &register(), Bytes::copy_from_slice(name), &self.account)?;
        }
        Ok(holder.is_none_or(|holder| holder == self.account))
    }

    /// Settings travel with their account and the register does not, so here the name may be another's.
    pub(crate) async fn release(&mut self, name: Bytes, holder: AccountId) -> Result<()> {
        if self.name_holder(&name).await? == Some(holder) {
            self.tx.delete(&register(), name);
        }
        Ok(())
    }

    pub(crate) async fn name_holder(&mut self, name: &[u8]) -> Result<Option<AccountId>> {
        load(self.tx, &register(), Bytes::copy_from_slice(name)).await
    }
}

impl Objects {
    /// Whose container this name means in a request that names no account. The name of an account that has been
    /// deleted is freed by this, since the stamps that it had left are not told.
    pub async fn name_holder(&self, container: &str) -> Result<Option<AccountId>> {
        let holder = ask(&self.partitions, &register(), None, &Request::NameHolder(container.into())).await?;
        let Some(holder) = holder else { return Ok(None) };
        if self.partitions.locator().known_until().is_none()
            || Box::pin(self.account_by_id(holder)).await?.is_some_and(|account| !self.has_ended(&account))
        {
            return Ok(Some(holder));
        }
        let release = Request::ReleaseName(container.into(), holder);
        Box::pin(ask(&self.partitions, &register(), None, &release)).await.map(|()| None)
    }
}
