//! Reads containers' labels outside any transaction, for the meter and for those who copy rows without understanding
//! them.

use bytes::Bytes;
use wasctl_partition::{Change, Kind, PartitionName, Partitions, Row};
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{Result, Timestamp};
use wasctl_stream::DEFAULT_POLICY;

use super::settings::Label;
use crate::encoding::from_row;
use crate::files::{Container, LABEL, TABLE, name_of, parse_name};
use crate::{AccountId, Objects};

/// None for a name whose bytes follow the stamp's policy.
pub fn container_of(name: &PartitionName) -> Option<Container> {
    let (account, directory) = parse_name(name).ok().filter(|_| name.table == TABLE)?;
    (directory != DirectoryId::TOP).then_some(Container { account, number: directory.container })
}

/// The container's policy at a kept moment, or else now.
pub async fn policy_at(partitions: &Partitions, container: Container, at: Option<Timestamp>) -> Result<String> {
    Ok(label_at(partitions, container, at).await?.map_or_else(|| DEFAULT_POLICY.into(), |label| label.policy))
}

/// The container that a change makes, or gives another policy.
pub fn labelled(change: &Change) -> Result<Option<Container>> {
    let is_label = change.kind == Kind::Row && change.key == LABEL && change.new.is_some();
    let Some(container) = container_of(&change.name).filter(|_| is_label) else { return Ok(None) };
    Ok((policy_in(change.old.as_ref())? != policy_in(change.new.as_ref())?).then_some(container))
}

fn policy_in(label: Option<&Row>) -> Result<Option<String>> {
    label.map(|row| from_row(row).map(|label: Label| label.policy)).transpose()
}

async fn label_at(partitions: &Partitions, container: Container, at: Option<Timestamp>) -> Result<Option<Label>> {
    let name = name_of(container.account, DirectoryId::of_container(container.number));
    partitions.rows(&[(name, Bytes::from(LABEL))], at).await?.pop().flatten().as_ref().map(from_row).transpose()
}

impl Objects {
    /// None once the container has been deleted.
    pub(crate) async fn container_name(&self, account: AccountId, number: u64) -> Result<Option<String>> {
        let label = label_at(&self.partitions, Container { account, number }, None).await?;
        Ok(label.map(|label| String::from_utf8_lossy(&label.name).into()))
    }
}
