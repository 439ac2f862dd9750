//! Containers, as the doors see them.

use bytes::Bytes;
use wasctl_proto::api::{CreateStep, DirectoryId, Removal};
use wasctl_proto::front::mode;
use wasctl_proto::{ErrorKind, Result};

use super::Walk;
use super::describe::{metadata, set_metadata};
use crate::blobs::{
    Conditions, ContainerInfo, ContainerUpdate, Lease, LeaseAction, Leased, Outcome, Pairs, Public, Refusal, Summary,
};
use crate::files::node::Node;
use crate::files::tree::Tree;

/// A container with more directories than this counts as not empty.
const MOST_EMPTY_DIRECTORIES: usize = 4096;
const PAGE_BYTES: usize = 1 << 20;

impl Tree<'_> {
    /// Up to `limit` containers from the name `from` on, and the name of the next.
    pub(crate) async fn list_containers(
        &mut self,
        prefix: &str,
        from: &str,
        limit: usize,
    ) -> Result<(Vec<ContainerInfo>, Option<String>)> {
        let (entries, _) = self.entries(DirectoryId::TOP, prefix.max(from).as_bytes(), limit.saturating_add(1)).await?;
        let (mut containers, mut bytes) = (Vec::new(), 0);
        for entry in entries.iter().take_while(|entry| entry.name().starts_with(prefix.as_bytes())) {
            let name = String::from_utf8_lossy(&entry.name()).into_owned();
            if containers.len() == limit || bytes > PAGE_BYTES {
                return Ok((containers, Some(name + "/")));
            }
            let container = self.describe_container(name, entry.inode.home).await?.1;
            bytes += wasctl_proto::encode(&container)?.len();
            containers.push(container);
        }
        Ok((containers, None))
    }

    async fn describe_container(&mut self, name: String, container: DirectoryId) -> Result<(Node, ContainerInfo)> {
        let (node, row) = (self.node(container.inode()).await?, self.settings(container).await?);
        let info = ContainerInfo {
            name,
            number: container.number,
            etag: format!("0x8{:011X}{:04X}", container.number, node.edits),
            modified: row.modified.unwrap_or(node.created),
            created: node.created,
            metadata: metadata(&node.inode),
            settings: row.settings,
            lease: Lease::state(node.lease, self.tx.timestamp()),
        };
        Ok((node, info))
    }

    pub(crate) async fn holds_only_directories(&mut self, top: DirectoryId) -> Result<bool> {
        let (mut unseen, mut room) = (vec![top], MOST_EMPTY_DIRECTORIES);
        while let Some(directory) = unseen.pop() {
            let (entries, more) = self.entries(directory, b"", room + 1).await?;
            if more || entries.len() > room || entries.iter().any(|entry| !entry.inode.is_directory()) {
                return Ok(false);
            }
            room -= entries.len();
            unseen.extend(entries.iter().map(|entry| entry.inode.home));
        }
        Ok(true)
    }
}

fn summary(container: &ContainerInfo) -> Summary {
    Summary { etag: container.etag.clone(), modified: container.modified, ..Summary::default() }
}

impl Walk<'_, '_> {
    pub(super) async fn create_container(&mut self, metadata: Pairs, public: Public) -> Outcome<ContainerInfo> {
        let name = Some(Bytes::from(self.name.clone()));
        let (create, number) =
            (CreateStep { name, mode: mode::DIRECTORY | 0o755, ..CreateStep::default() }, self.tree.number()?);
        self.container = match self.tree.create(DirectoryId::TOP.inode(), create, number).await {
            Ok(id) => id.home,
            Err(error) if error.kind == ErrorKind::Exists => return Err(Refusal::ContainerExists.into()),
            Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NameTooLong) => {
                return Err(Refusal::ContainerName.into());
            }
            Err(error) => return Err(error.into()),
        };
        self.follow_key().await?;
        let update = ContainerUpdate { metadata: Some(metadata), public: Some(public), ..ContainerUpdate::default() };
        self.update_container(&Conditions::default(), update).await
    }

    async fn described(&mut self) -> Result<(Node, ContainerInfo)> {
        self.tree.describe_container(self.name.clone(), self.container).await
    }

    async fn admit_container(&mut self, conditions: &Conditions) -> Outcome<(Node, ContainerInfo)> {
        let (node, container) = self.described().await?;
        conditions.check(Some(&summary(&container)))?;
        Lease::admit(node.lease, conditions.lease, self.now)?;
        Ok((node, container))
    }

    pub(super) async fn admitted_container(&mut self, conditions: &Conditions) -> Outcome<ContainerInfo> {
        Ok(self.admit_container(conditions).await?.1)
    }

    pub(super) async fn update_container(
        &mut self,
        conditions: &Conditions,
        update: ContainerUpdate,
    ) -> Outcome<ContainerInfo> {
        let (mut node, _) = self.admit_container(conditions).await?;
        let ContainerUpdate { metadata, public, access_policies, cors, tags } = update;
        metadata.map(|metadata| set_metadata(&mut node.inode, metadata)).transpose()?;
        (node.edits, node.inode.changed) = (node.edits + 1, self.tree.now);
        self.tree.save(node);
        let mut row = self.tree.settings(self.container).await?;
        row.modified = Some(self.now);
        row.settings.public = public.unwrap_or(row.settings.public);
        row.settings.access_policies = access_policies.unwrap_or(row.settings.access_policies);
        row.settings.cors = cors.unwrap_or(row.settings.cors);
        row.settings.tags = tags.unwrap_or(row.settings.tags);
        self.tree.save_settings(self.container, self.name.as_bytes(), row).await?;
        Ok(self.described().await?.1)
    }

    pub(super) async fn claim_name(&mut self) -> Outcome<bool> {
        let mut row = self.tree.settings(self.container).await?;
        let holds_name = self.tree.claim(self.name.as_bytes()).await?;
        row.settings.holds_name = holds_name;
        self.tree.save_settings(self.container, self.name.as_bytes(), row).await?;
        Ok(holds_name)
    }

    pub(super) async fn lease_container(&mut self, conditions: &Conditions, action: LeaseAction) -> Outcome<Leased> {
        let (node, container) = self.described().await?;
        self.lease(node, summary(&container), conditions, action)
    }

    pub(super) async fn delete_container(
        &mut self,
        conditions: &Conditions,
        with_contents: bool,
    ) -> Outcome<ContainerInfo> {
        let (node, container) = self.admit_container(conditions).await?;
        Lease::guard(node.lease, conditions.lease, self.now)?;
        if !with_contents
            && (self.tree.has_snapshots(self.container).await?
                || self.tree.has_history(self.container).await?
                || !self.tree.holds_only_directories(self.container).await?)
        {
            return Err(Refusal::ContainerNotEmpty.into());
        }
        if self.tree.has_container_snapshots(self.container.container).await? {
            return Err(Refusal::ContainerHasSnapshots.into());
        }
        self.tree.require_unprotected_below(self.container).await?;
        let entry = self.container_entry().await?;
        self.tree.unlink(DirectoryId::TOP, &entry, Removal::Tree).await?;
        self.reached = None;
        Ok(container)
    }
}
