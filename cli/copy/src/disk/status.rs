//! A local file's type, mode, owner, time and extended attributes, as an inode.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use bytes::Bytes;
use rustix::fs::{
    AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, XattrFlags, lgetxattr, llistxattr, llistxattr_query, lremovexattr,
    lsetxattr, utimensat,
};
use rustix::io::Errno;
use rustix::process::{Gid, getegid, geteuid, getgroups};
use wasctl_proto::api::{DirectoryId, ExtendedAttribute, FileTime, Inode, InodeId};
use wasctl_proto::front::{ACCESS_ACL, DEFAULT_ACL, mode};

use crate::tree::Item;

/// Linux's limit for a value, and for a list of names.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

/// Only root can read or set all namespaces. The rest of `system` is each file system's own.
fn is_kept(name: &[u8], is_root: bool) -> bool {
    name == ACCESS_ACL || name == DEFAULT_ACL || name.starts_with(b"user.") || is_root && !name.starts_with(b"system.")
}

/// Whose rights the files are written with.
pub(super) struct User {
    uid: u32,
    groups: Vec<u32>,
}

impl User {
    pub(super) fn current() -> io::Result<Self> {
        Ok(Self {
            uid: geteuid().as_raw(),
            groups: getgroups()?.into_iter().chain([getegid()]).map(Gid::as_raw).collect(),
        })
    }

    pub(super) fn is_root(&self) -> bool {
        self.uid == 0
    }

    /// A set-id bit goes with its owner, or the copy would run as someone else.
    pub(super) fn adapt(&self, inode: &mut Inode) {
        inode.attributes.retain(|own| is_kept(&own.name, self.is_root()));
        inode.uid = inode.uid.filter(|&uid| self.is_root() || uid == self.uid);
        inode.gid = inode.gid.filter(|gid| self.is_root() || self.groups.contains(gid));
        if inode.file_type() == mode::REGULAR {
            inode.mode &= !(inode.uid.map_or(mode::SET_USER, |_| 0) | inode.gid.map_or(mode::SET_GROUP, |_| 0));
        }
    }

    fn attribute_names(&self, path: &Path) -> io::Result<Vec<Bytes>> {
        if let Ok(0) | Err(Errno::NOTSUP) = llistxattr_query(path) {
            return Ok(Vec::new());
        }
        let mut list = vec![0_u8; MAX_ATTRIBUTE_BYTES];
        let length = llistxattr(path, &mut list[..])?;
        Ok(list[..length]
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty() && is_kept(name, self.is_root()))
            .map(Bytes::copy_from_slice)
            .collect())
    }

    pub(super) fn describe(&self, path: &Path) -> io::Result<Item> {
        let mut inode = inode_of(&fs::symlink_metadata(path)?)?;
        if inode.file_type() == mode::SYMLINK {
            inode.target = Some(fs::read_link(path)?.into_os_string().into_vec().into());
        }
        for name in self.attribute_names(path)? {
            let mut value = vec![0_u8; MAX_ATTRIBUTE_BYTES];
            let length = lgetxattr(path, &name[..], &mut value[..])?;
            inode.attributes.push(ExtendedAttribute { name, value: Bytes::copy_from_slice(&value[..length]) });
        }
        Ok(Item { path: path.into(), inode })
    }

    /// The owner comes first, since a change of it clears set-id bits and capabilities. The access ACL
    /// and the mode come last, since they can take away the right to set attributes.
    pub(super) fn set_status(&self, path: &Path, inode: &Inode) -> io::Result<()> {
        lchown(path, inode.uid, inode.gid)?;
        for name in self.attribute_names(path)?.iter().filter(|name| inode.attribute(name).is_none()) {
            // A security module may insist on labels of its own.
            match lremovexattr(path, &name[..]) {
                Err(Errno::ACCESS | Errno::PERM) if name.starts_with(b"security.") => {}
                removed => removed?,
            }
        }
        let (acl, others): (Vec<_>, Vec<_>) = inode.attributes.iter().partition(|own| own.name == ACCESS_ACL);
        for ExtendedAttribute { name, value } in others.into_iter().chain(acl) {
            lsetxattr(path, &name[..], value, XattrFlags::empty()).map_err(|errno| {
                // ext4 says so of one file with more than a block of them, however empty the disk is.
                let kind = if errno == Errno::NOSPC { io::ErrorKind::Other } else { errno.kind() };
                io::Error::new(kind, format!("cannot set the attribute {}: {errno}", String::from_utf8_lossy(name)))
            })?;
        }
        if inode.file_type() != mode::SYMLINK {
            fs::set_permissions(path, Permissions::from_mode(inode.mode & mode::PERMISSIONS))?;
        }
        let last_modification = Timespec { tv_sec: inode.modified.seconds, tv_nsec: inode.modified.nanos.into() };
        let times = Timestamps { last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }, last_modification };
        Ok(utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
    }
}

/// Without its target and its attributes.
pub(super) fn inode_of(metadata: &Metadata) -> io::Result<Inode> {
    let time = |seconds, nanos: i64| FileTime { seconds, nanos: nanos as u32 };
    let is_device = matches!(metadata.mode() & mode::TYPE, mode::BLOCK_DEVICE | mode::CHARACTER_DEVICE);
    Ok(Inode {
        id: InodeId {
            home: DirectoryId { container: metadata.dev(), ..DirectoryId::default() },
            number: metadata.ino(),
        },
        mode: metadata.mode(),
        uid: Some(metadata.uid()),
        gid: Some(metadata.gid()),
        links: metadata.nlink().clamp(1, u32::MAX.into()) as u32,
        size: metadata.size(),
        stored: metadata.blocks().saturating_mul(512),
        modified: time(metadata.mtime(), metadata.mtime_nsec()),
        changed: time(metadata.ctime(), metadata.ctime_nsec()),
        device: is_device.then(|| u32::try_from(metadata.rdev())).transpose().map_err(io::Error::other)?,
        ..Inode::default()
    })
}
