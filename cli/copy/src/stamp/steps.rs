//! Edits as the steps of a change. A change is one commit, so no reader sees a part of one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bytes::Bytes;
use wasctl_proto::api::step::Action as Do;
use wasctl_proto::api::{
    CreateStep, Inode, InodeId, LinkStep, Removal, RemoveStep, ResizeStep, SetAttributeStep, SetStatusStep, Step,
    WriteStep,
};
use wasctl_proto::front::{ACCESS_ACL, DEFAULT_ACL, mode};

use crate::tree::{Action, Edit, Item, Pieces};

/// Any file on a stamp has room for this many attributes, and for this many bytes of them.
const FEW_ATTRIBUTES: usize = 128;
const FEW_ATTRIBUTE_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Steps {
    pub(super) steps: Vec<Step>,
    pub(super) data: Vec<Bytes>,
}

pub(super) fn bytes(name: &OsStr) -> Bytes {
    Bytes::copy_from_slice(name.as_bytes())
}

/// The attributes that a new file in `directory` may start with.
pub(super) fn inherited(directory: &Item) -> Vec<Bytes> {
    directory.inode.attribute(DEFAULT_ACL).map(|_| ACCESS_ACL.into()).into_iter().collect()
}

pub(super) fn attribute_names(inode: &Inode) -> Vec<Bytes> {
    inode.attributes.iter().map(|own| own.name.clone()).collect()
}

impl Steps {
    /// With no inode, a step acts on that of the step before.
    pub(super) fn push(&mut self, inode: Option<InodeId>, action: Do) {
        self.steps.push(Step { inode, action: Some(action) });
    }

    /// A file is private until it gets its own mode, in case it is a draft that others can find.
    pub(super) fn create(&mut self, directory: &Item, name: Option<&OsStr>, inode: &Inode) {
        let mode = if inode.file_type() == mode::REGULAR { mode::REGULAR | 0o600 } else { inode.mode };
        let Inode { uid, gid, device, target, .. } = inode.clone();
        let create = CreateStep { name: name.map(bytes), mode, uid, gid, device, target, ..CreateStep::default() };
        self.push(Some(directory.inode.id), Do::Create(create));
    }

    pub(super) fn write(&mut self, file: Option<InodeId>, pieces: &Pieces) {
        for (offset, data) in pieces {
            self.push(file, Do::Write(WriteStep { offset: Some(*offset), length: data.len() as u32 }));
            self.data.push(data.clone());
        }
    }

    /// The attributes come last, since a change of owner drops a file's capabilities.
    pub(super) fn set_status(&mut self, id: Option<InodeId>, inode: &Inode, present: Vec<Bytes>) {
        let (mode, modified) = (Some(inode.mode & mode::PERMISSIONS), Some(inode.modified));
        self.push(
            id,
            Do::SetStatus(SetStatusStep { mode, uid: inode.uid, gid: inode.gid, modified, ..SetStatusStep::default() }),
        );
        let removed = present.into_iter().filter(|name| inode.attribute(name).is_none()).map(|name| (name, None));
        for (name, value) in
            removed.chain(inode.attributes.iter().map(|own| (own.name.clone(), Some(own.value.clone()))))
        {
            self.push(id, Do::SetAttribute(SetAttributeStep { name, value, exists: None }));
        }
    }

    pub(super) fn edit(&mut self, directory: &Item, Edit { name, old, action }: &Edit) {
        if let Some(old) = old.as_ref().filter(|_| !matches!(action, Action::SetStatus(_))) {
            let removal = if old.is_directory() { Removal::EmptyDirectory } else { Removal::File };
            self.push(Some(directory.inode.id), Do::Remove(RemoveStep { name: bytes(name), removal: removal.into() }));
        }
        match (action, old) {
            (Action::Put(inode, pieces), _) => {
                self.create(directory, Some(name), inode);
                self.write(None, pieces);
                let end = pieces.last().map_or(0, |(offset, data)| offset + data.len() as u64);
                if inode.file_type() == mode::REGULAR && end < inode.size {
                    self.push(None, Do::Resize(ResizeStep { size: inode.size }));
                }
                self.set_status(None, inode, inherited(directory));
            }
            (Action::Link(file), _) => {
                let link = LinkStep { directory: directory.inode.id.home, name: bytes(name), replace: false };
                self.push(Some(file.inode.id), Do::Link(link));
            }
            (Action::SetStatus(inode), Some(old)) => {
                self.set_status(Some(old.inode.id), inode, attribute_names(&old.inode))
            }
            (Action::SetStatus(_) | Action::Remove, _) => {}
        }
    }

    pub(super) fn has_many_attributes(&self) -> bool {
        let sizes = self.steps.iter().filter_map(|step| match &step.action {
            Some(Do::SetAttribute(set)) => Some(set.name.len() + set.value.as_ref()?.len()),
            _ => None,
        });
        sizes.clone().count() > FEW_ATTRIBUTES || sizes.sum::<usize>() > FEW_ATTRIBUTE_BYTES
    }

    pub(super) fn take_data(&mut self) -> Bytes {
        match &std::mem::take(&mut self.data)[..] {
            [whole] => whole.clone(),
            parts => parts.concat().into(),
        }
    }
}
