//! Tells from rows alone which policy their bytes follow, for those who copy rows without understanding them.

use bytes::Bytes;
use wasctl_partition::{Change, Kind, PartitionName, Partitions, Row};
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{Result, Timestamp};
use wasctl_stream::DEFAULT_POLICY;

use super::settings::Label;
use super::{Container, LABEL, TABLE, name_of, parse_name};
use crate::encoding::from_row;

/// None for a name whose bytes follow the stamp's policy.
pub fn container_of(name: &PartitionName) -> Option<Container> {
    let (account, directory) = parse_name(name).ok().filter(|_| name.table == TABLE)?;
    (directory != DirectoryId::TOP).then_some(Container { account, number: directory.container })
}

/// The container's policy at a kept moment, or else now.
pub async fn policy_at(partitions: &Partitions, container: Container, at: Option<Timestamp>) -> Result<String> {
    let name = name_of(container.account, DirectoryId::of_container(container.number));
    let label = partitions.rows(&[(name, Bytes::from(LABEL))], at).await?.pop().flatten();
    Ok(policy_in(label.as_ref())?.unwrap_or_else(|| DEFAULT_POLICY.into()))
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
