//! Keeps POSIX ACLs and modes in step. The kernel of a mount is what enforces them.
//!
//! An ACL is stored as Linux passes it: a version, then entries of a tag, permissions and an id.

use bytes::Bytes;
use wasctl_proto::api::Inode;
use wasctl_proto::front::{ACCESS_ACL, DEFAULT_ACL};
use wasctl_proto::{ErrorKind, Result};

use super::status::put_attribute;

const VERSION: [u8; 4] = 2_u32.to_le_bytes();
const ENTRY_BYTES: usize = 8;
const OWNER: u16 = 0x01;
const OWNING_GROUP: u16 = 0x04;
const MASK: u16 = 0x10;
const OTHERS: u16 = 0x20;

struct Acl {
    bytes: Vec<u8>,
    /// Where in `bytes` the permissions are that the mode shows: the owner's, the group's, the others'.
    shown: [usize; 3],
}

impl Acl {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let shown = || {
            let (entries, []) = bytes.strip_prefix(&VERSION)?.as_chunks::<ENTRY_BYTES>() else { return None };
            let find = |tag: u16| entries.iter().position(|entry| entry.starts_with(&tag.to_le_bytes()));
            let group = find(OWNING_GROUP)?;
            let shown = [find(OWNER)?, find(MASK).unwrap_or(group), find(OTHERS)?];
            Some(shown.map(|index| VERSION.len() + index * ENTRY_BYTES + size_of::<u16>()))
        };
        Ok(Self { shown: shown().ok_or_else(|| ErrorKind::Invalid.because("not a valid ACL"))?, bytes: bytes.into() })
    }

    fn mode(&self) -> u32 {
        self.shown.iter().fold(0, |mode, &at| mode << 3 | u32::from(self.bytes[at] & 7))
    }

    fn set_mode(&mut self, mode: u32) {
        for (at, shift) in self.shown.into_iter().zip([6, 3, 0]) {
            self.bytes[at] = (mode >> shift & 7) as u8;
        }
    }

    /// Becomes the inode's access ACL, unless the mode alone says the same.
    fn install(self, inode: &mut Inode) {
        inode.mode = inode.mode & !0o777 | self.mode();
        let says_more = self.bytes.len() > VERSION.len() + self.shown.len() * ENTRY_BYTES;
        put_attribute(inode, ACCESS_ACL, says_more.then(|| self.bytes.into()));
    }
}

pub(super) fn set_access(inode: &mut Inode, value: &[u8]) -> Result<()> {
    Acl::parse(value).map(|acl| acl.install(inode))
}

pub(super) fn set_default(inode: &mut Inode, value: Bytes) -> Result<()> {
    if !inode.id.is_directory() {
        return Err(ErrorKind::Denied.because("only a directory has a default ACL"));
    }
    Acl::parse(&value)?;
    put_attribute(inode, DEFAULT_ACL, Some(value));
    Ok(())
}

/// Brings the access ACL, if there is one, in line with a new mode.
pub(super) fn follow_mode(inode: &mut Inode) -> Result<()> {
    if let Some(value) = inode.attribute(ACCESS_ACL) {
        let mut acl = Acl::parse(value)?;
        acl.set_mode(inode.mode);
        acl.install(inode);
    }
    Ok(())
}

/// Narrows the mode of a new inode by its parent's default ACL or, if there is none, by the umask.
pub(super) fn inherit(parent: &Inode, inode: &mut Inode, umask: u32) -> Result<()> {
    let Some(default) = parent.attribute(DEFAULT_ACL) else {
        inode.mode &= !(umask & 0o777);
        return Ok(());
    };
    let mut acl = Acl::parse(default)?;
    acl.set_mode(acl.mode() & inode.mode);
    acl.install(inode);
    if inode.id.is_directory() {
        put_attribute(inode, DEFAULT_ACL, Some(default.clone()));
    }
    Ok(())
}
