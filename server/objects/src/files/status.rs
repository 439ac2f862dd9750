//! The steps that set modes, owners, times and extended attributes.

use bytes::Bytes;
use wasctl_proto::api::{ExtendedAttribute, FileTime, Inode, InodeId, SetAttributeStep, SetStatusStep};
use wasctl_proto::front::{ACCESS_ACL, DEFAULT_ACL, MAX_NAME_BYTES};
use wasctl_proto::{ErrorKind, Result};

use super::acl;
use super::node::Node;
use super::tree::{Tree, quoted};

/// For the names and values of one inode together. One value of Linux's greatest size fits.
const MAX_ATTRIBUTE_BYTES: usize = 68 << 10;
const MAX_ATTRIBUTES: usize = 250;
const CAPABILITIES: &[u8] = b"security.capability";

impl Tree<'_> {
    pub(super) async fn set_status(&mut self, id: InodeId, status: SetStatusStep) -> Result<()> {
        for time in [status.accessed, status.modified].into_iter().flatten() {
            check_time(time)?;
        }
        let mut node = self.node(id).await?;
        status.apply_to(&mut node.inode);
        if status.mode.is_some() {
            acl::follow_mode(&mut node.inode)?;
        }
        if (status.uid.is_some() || status.gid.is_some()) && !id.is_directory() {
            drop_capabilities(&mut node.inode);
        }
        node.edits += u64::from(status.modified.is_some());
        self.save_status(node)
    }

    pub(super) async fn set_attribute(&mut self, id: InodeId, step: SetAttributeStep) -> Result<()> {
        if !(1..=MAX_NAME_BYTES).contains(&step.name.len()) || step.name.contains(&0) {
            return Err(ErrorKind::Invalid.because(format_args!("{} cannot name an attribute", quoted(&step.name))));
        }
        let mut node = self.node(id).await?;
        match (step.exists, node.inode.attribute(&step.name)) {
            (Some(true), None) => return Err(ErrorKind::NotFound.because("the file has no such attribute")),
            (Some(false), Some(_)) => return Err(ErrorKind::Exists.because("the file has the attribute already")),
            _ => {}
        }
        match step.value {
            Some(value) if step.name == ACCESS_ACL => acl::set_access(&mut node.inode, &value)?,
            Some(value) if step.name == DEFAULT_ACL => acl::set_default(&mut node.inode, value)?,
            value => put_attribute(&mut node.inode, &step.name, value),
        }
        if !has_room(&node.inode) {
            let limit =
                format!("a file has at most {MAX_ATTRIBUTES} attributes, of {MAX_ATTRIBUTE_BYTES} bytes in all");
            return Err(ErrorKind::NoSpace.because(limit));
        }
        node.edits += 1;
        self.save_status(node)
    }

    /// A container's lease guards only its name.
    fn save_status(&mut self, mut node: Node) -> Result<()> {
        if !node.inode.id.is_directory() {
            self.respect_lease(&mut node)?;
        }
        node.inode.changed = self.now;
        node.implicit = None;
        self.save(node);
        Ok(())
    }
}

/// Whether its extended attributes are within the limits.
pub(super) fn has_room(inode: &Inode) -> bool {
    let bytes: usize = inode.attributes.iter().map(|attribute| attribute.name.len() + attribute.value.len()).sum();
    bytes <= MAX_ATTRIBUTE_BYTES && inode.attributes.len() <= MAX_ATTRIBUTES
}

pub(super) fn put_attribute(inode: &mut Inode, name: &[u8], value: Option<Bytes>) {
    inode.attributes.retain(|attribute| attribute.name != name);
    inode.attributes.extend(value.map(|value| ExtendedAttribute { name: Bytes::copy_from_slice(name), value }));
}

/// A file loses its capabilities when its content or its owner changes.
pub(super) fn drop_capabilities(inode: &mut Inode) {
    put_attribute(inode, CAPABILITIES, None);
}

pub(super) fn check_time(time: FileTime) -> Result<FileTime> {
    if time.nanos < 1_000_000_000 {
        Ok(time)
    } else {
        Err(ErrorKind::Invalid.because("a time has too many nanoseconds"))
    }
}
