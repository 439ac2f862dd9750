//! The steps that bring a file back from a snapshot. They only fill a new inode, or set a directory's attributes.
//! Names are given and taken by the ordinary steps, with all that guards those.

use wasctl_proto::api::{CopyStep, InodeId, Origin, RespellStep, RestoreStep};
use wasctl_proto::front::mode;
use wasctl_proto::{ErrorKind, Result};

use crate::encoding::key;
use crate::files::names::check_container;
use crate::files::names::entries::parse_entry;
use crate::files::node::Life;
use crate::files::tree::Tree;
use crate::files::{BLOCKS, ENTRY, INODE};

impl Tree<'_> {
    pub(crate) async fn restore(&mut self, id: InodeId, step: RestoreStep) -> Result<()> {
        let RestoreStep { snapshot, source, copied } = step;
        check_container(source.home, id.home)?;
        self.read_in(Some(snapshot), source.home).await?;
        let old = self.node(source).await?;
        let has_blocks = !source.is_directory() && old.record.as_ref().is_some_and(|record| record.parts > 0);
        let blocks = if has_blocks { self.get(source.home, key(BLOCKS, &[source.number])).await? } else { None };
        self.past = None;

        let mut node = self.node(id).await?;
        let is_open = match node.inode.file_type() {
            mode::DIRECTORY => true,
            mode::REGULAR => node.life == Life::Unnamed,
            _ => self.get(id.home, key(INODE, &[id.number])).await?.is_none(),
        };
        if !is_open || node.inode.file_type() != old.inode.file_type() {
            return Err(ErrorKind::Invalid.because("only a directory, or a new file of the same type, can be restored"));
        }
        if node.inode.file_type() == mode::REGULAR {
            let length = old.inode.size.saturating_sub(copied);
            let copy = CopyStep { source, source_offset: copied, offset: copied, length, snapshot: Some(snapshot) };
            if self.copy(id, copy).await? < length {
                return Err(ErrorKind::TooLarge.because("the file is in too many pieces to restore in one step"));
            }
            node = self.node(id).await?;
            let (number, version) = old.inode.content();
            node.inode.origin = Some(Origin { number, version, own_version: node.inode.version });
        }
        if let Some(blocks) = blocks {
            self.delete_unread(id.home, key(BLOCKS, &[id.number])).await?;
            self.put(id.home, key(BLOCKS, &[id.number]), blocks);
        }
        node.implicit = None;
        if let (Some(parent), Some(name)) = (node.inode.parent, old.implicit)
            && self.entry(parent, &name).await?.is_some_and(|entry| entry.inode == id)
            && self.has_entries(id.home).await?
        {
            node.implicit = Some(name);
        }
        let (inode, was) = (&mut node.inode, old.inode);
        (inode.mode, inode.uid, inode.gid, inode.attributes) = (was.mode, was.uid, was.gid, was.attributes);
        (inode.accessed, inode.modified, inode.changed) = (was.accessed, was.modified, self.now);
        (node.record, node.edits) = (old.record, node.edits + 1);
        self.save(node);
        Ok(())
    }

    pub(crate) async fn respell(&mut self, directory: InodeId, step: RespellStep) -> Result<()> {
        check_container(step.source, directory.home)?;
        let row_key = [&[ENTRY], &step.key[..]].concat().into();
        self.read_in(Some(step.snapshot), step.source).await?;
        let row = self.get(step.source, bytes::Bytes::clone(&row_key)).await?;
        self.past = None;
        if let Some((_, Some(alias))) = row.map(|row| parse_entry(&row_key, &row)).transpose()?
            && self.entry_by_part(directory.home, &alias).await?.is_none()
        {
            self.vacated.insert((directory.home, step.key), Some(alias));
        }
        Ok(())
    }
}
