//! Whether what a destination has will do.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use wasctl_proto::api::Inode;
use wasctl_proto::front::mode;
use xxhash_rust::xxh3::xxh3_128;

use crate::tree::{DRAFT_PREFIX, DRAFT_SUFFIX};

/// A regular file is judged by its size and its time.
pub(crate) fn has_content_of(old: &Inode, new: &Inode) -> bool {
    old.file_type() == new.file_type()
        && match new.file_type() {
            mode::REGULAR => (old.size, old.modified) == (new.size, new.modified),
            mode::SYMLINK => old.target == new.target,
            mode::BLOCK_DEVICE | mode::CHARACTER_DEVICE => old.device() == new.device(),
            _ => true,
        }
}

/// Any owner will do where `new` names none.
pub(crate) fn has_status_of(old: &Inode, new: &Inode) -> bool {
    let attributes = |inode: &Inode| {
        inode.attributes.iter().map(|own| (own.name.clone(), own.value.clone())).collect::<BTreeSet<_>>()
    };
    (old.mode, old.modified, old.uid, old.gid) == (new.mode, new.modified, new.uid.or(old.uid), new.gid.or(old.gid))
        && attributes(old) == attributes(new)
}

/// The same in the next run only if the source has not been touched.
pub(crate) fn draft_name(name: &OsStr, source: &Inode) -> OsString {
    let version = format!("/{} {} {:?} {:?}", source.id.number, source.size, source.modified, source.changed);
    format!("{DRAFT_PREFIX}{:032x}{DRAFT_SUFFIX}", xxh3_128(&[name.as_bytes(), version.as_bytes()].concat())).into()
}

pub(crate) fn is_draft(name: &OsStr) -> bool {
    let middle = name.to_str().and_then(|name| name.strip_prefix(DRAFT_PREFIX)?.strip_suffix(DRAFT_SUFFIX));
    middle.is_some_and(|middle| middle.len() == 32 && middle.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}
