//! What both ends know about the messages of `files.proto`.

use bytes::Bytes;

use crate::Timestamp;
use crate::api::{Change, DirectoryEntry, DirectoryId, FileTime, Inode, InodeId, SetStatusStep, Step, step};

pub const MAX_NAME_BYTES: usize = 255;
pub const MAX_FILE_BYTES: u64 = i64::MAX as u64;
pub const MAX_READ_BYTES: u32 = 8 << 20;
/// The width of an inode's number.
pub const NUMBER_BITS: u32 = 44;
/// Start and end the hidden name of a copy that is not whole yet. Such a file is no version of anything.
pub const PARTIAL_PREFIX: &str = ".wasctl-";
pub const PARTIAL_SUFFIX: &str = ".part";

/// The extended attributes that hold POSIX ACLs, in Linux's format.
pub const ACCESS_ACL: &[u8] = b"system.posix_acl_access";
pub const DEFAULT_ACL: &[u8] = b"system.posix_acl_default";

/// The bits of [`Inode::mode`].
pub mod mode {
    pub const TYPE: u32 = 0o170_000;
    pub const SOCKET: u32 = 0o140_000;
    pub const SYMLINK: u32 = 0o120_000;
    pub const REGULAR: u32 = 0o100_000;
    pub const BLOCK_DEVICE: u32 = 0o060_000;
    pub const DIRECTORY: u32 = 0o040_000;
    pub const CHARACTER_DEVICE: u32 = 0o020_000;
    pub const FIFO: u32 = 0o010_000;

    pub const PERMISSIONS: u32 = 0o7777;
    pub const SET_USER: u32 = 0o4000;
    pub const SET_GROUP: u32 = 0o2000;
    pub const GROUP_EXECUTE: u32 = 0o010;
}

impl DirectoryId {
    /// The directory whose entries are an account's containers.
    pub const TOP: Self = Self { container: 0, area: 0, number: 0 };

    /// The own directory of the container of this number.
    pub fn of_container(number: u64) -> Self {
        Self { container: number, area: number, number }
    }

    pub fn is_container(self) -> bool {
        self != Self::TOP && self.number == self.container
    }

    pub fn inode(self) -> InodeId {
        InodeId { home: self, number: self.number }
    }
}

impl InodeId {
    pub fn is_directory(self) -> bool {
        self.number == self.home.number
    }
}

impl From<Timestamp> for FileTime {
    fn from(time: Timestamp) -> Self {
        Self { seconds: (time.0 / 1_000_000_000) as i64, nanos: (time.0 % 1_000_000_000) as u32 }
    }
}

/// The nearest that there is.
impl From<FileTime> for Timestamp {
    fn from(time: FileTime) -> Self {
        let nanos = i128::from(time.seconds) * 1_000_000_000 + i128::from(time.nanos);
        Self(nanos.clamp(0, u64::MAX.into()) as u64)
    }
}

impl DirectoryEntry {
    /// The key of `name` if it is a directory's. Any other name is its own key.
    pub fn directory_key(name: &[u8]) -> Bytes {
        [name, b"/"].concat().into()
    }

    pub fn name(&self) -> Bytes {
        self.key.slice_ref(self.key.strip_suffix(b"/").unwrap_or(&self.key))
    }
}

impl Inode {
    pub fn file_type(&self) -> u32 {
        self.mode & mode::TYPE
    }

    /// A number and a version. Files of an account that have the same, have the same content.
    pub fn content(&self) -> (u64, u64) {
        let origin = self.origin.filter(|origin| origin.own_version == self.version);
        origin.map_or((self.id.number, self.version), |origin| (origin.number, origin.version))
    }

    pub fn attribute(&self, name: &[u8]) -> Option<&Bytes> {
        self.attributes.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
    }
}

impl SetStatusStep {
    /// Sets the fields that the step names. An ACL is left as it is.
    pub fn apply_to(&self, inode: &mut Inode) {
        if self.clear_set_id() && inode.file_type() != mode::DIRECTORY {
            inode.mode = without_set_id(inode.mode);
        }
        if let Some(permissions) = self.mode {
            inode.mode = inode.file_type() | permissions & mode::PERMISSIONS;
        }
        inode.uid = self.uid.or(inode.uid);
        inode.gid = self.gid.or(inode.gid);
        inode.accessed = self.accessed.unwrap_or(inode.accessed);
        inode.modified = self.modified.unwrap_or(inode.modified);
    }

    /// Makes this one step, on a regular file, do what it did and then what `later` does.
    pub fn extend(&mut self, later: Self) {
        if later.clear_set_id() {
            (self.clear_set_id, self.mode) = (Some(true), self.mode.map(without_set_id));
        }
        self.mode = later.mode.or(self.mode);
        self.uid = later.uid.or(self.uid);
        self.gid = later.gid.or(self.gid);
        self.accessed = later.accessed.or(self.accessed);
        self.modified = later.modified.or(self.modified);
    }
}

fn without_set_id(bits: u32) -> u32 {
    bits & !(mode::SET_USER | if bits & mode::GROUP_EXECUTE == 0 { 0 } else { mode::SET_GROUP })
}

impl Change {
    /// The directory on whose server the change is made.
    pub fn home(&self) -> DirectoryId {
        self.steps.first().and_then(|step| step.inode).unwrap_or_default().home
    }
}

impl Step {
    pub fn on(inode: InodeId, action: step::Action) -> Self {
        Self { inode: Some(inode), action: Some(action) }
    }

    /// A step on what the step before acted on or created.
    pub fn then(action: step::Action) -> Self {
        Self { inode: None, action: Some(action) }
    }
}
