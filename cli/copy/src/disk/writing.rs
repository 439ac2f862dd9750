//! A local file is made under a hidden name, synced, and only then renamed into place.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, OFlags, mknodat};
use tempfile::{Builder, NamedTempFile, TempPath};
use wasctl_proto::api::Inode;
use wasctl_proto::front::mode;

use super::status::User;
use crate::tree::{Action, DRAFT_PREFIX, DRAFT_SUFFIX, Edit, Item, Pieces};

const PRIVATE_FILE: u32 = 0o600;
const PRIVATE_DIRECTORY: u32 = 0o700;

fn hidden<T>(directory: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    Builder::new().prefix(DRAFT_PREFIX).rand_bytes(32).suffix(DRAFT_SUFFIX).make_in(directory, make)
}

fn open(path: &Path, is_new: bool) -> io::Result<File> {
    let flags = OFlags::NOFOLLOW.bits().cast_signed();
    OpenOptions::new().write(true).create_new(is_new).mode(PRIVATE_FILE).custom_flags(flags).open(path)
}

/// A regular file that is being filled.
pub(super) struct Draft {
    file: File,
    path: TempPath,
    /// It is left for the next run if this one does not finish it.
    is_lasting: bool,
}

impl Draft {
    pub(super) fn new(directory: &Path) -> io::Result<Self> {
        let (file, path) = hidden(directory, |path| open(path, true))?.into_parts();
        Ok(Self { file, path, is_lasting: false })
    }

    pub(super) fn lasting(path: &Path, is_new: bool) -> io::Result<Self> {
        let (file, mut path) = (open(path, is_new)?, TempPath::try_from_path(path)?);
        path.disable_cleanup(true);
        Ok(Self { file, path, is_lasting: true })
    }

    pub(super) fn write(&self, pieces: &Pieces) -> io::Result<()> {
        pieces.iter().try_for_each(|(offset, data)| self.file.write_all_at(data, *offset))?;
        if self.is_lasting { self.file.sync_data() } else { Ok(()) }
    }

    pub(super) fn finish(self, user: &User, inode: &Inode, path: &Path) -> io::Result<()> {
        self.file.set_len(inode.size)?;
        user.set_status(&self.path, inode)?;
        self.file.sync_all()?;
        Ok(self.path.persist(path)?)
    }
}

/// Opens a read-only directory to its owner, until it gets its status again.
pub(super) fn make_writable(user: &User, directory: &Item) {
    if !user.is_root() && directory.inode.mode & PRIVATE_DIRECTORY != PRIVATE_DIRECTORY {
        // If this fails, so does each edit, with its own name.
        fs::set_permissions(&directory.path, Permissions::from_mode(directory.inode.mode | PRIVATE_DIRECTORY)).ok();
    }
}

pub(super) fn apply(user: &User, directory: &Path, Edit { name, old, action }: Edit) -> io::Result<Option<Item>> {
    let path = directory.join(name);
    match action {
        Action::Remove if old.as_ref().is_some_and(Item::is_directory) => return fs::remove_dir(path).map(|()| None),
        Action::Remove => return fs::remove_file(path).map(|()| None),
        Action::SetStatus(inode) => user.set_status(&path, &inode)?,
        Action::Link(file) => hidden(directory, |draft| fs::hard_link(&file.path, draft))?.persist(&path)?,
        Action::Put(inode, _) if inode.file_type() == mode::DIRECTORY => {
            old.map_or(Ok(()), |_| fs::remove_file(&path))?;
            DirBuilder::new().mode(PRIVATE_DIRECTORY).create(&path)?;
        }
        Action::Put(inode, pieces) if inode.file_type() == mode::REGULAR => {
            let draft = Draft::new(directory)?;
            draft.write(&pieces)?;
            draft.finish(user, &inode, &path)?;
        }
        Action::Put(inode, _) => {
            let (file_type, private) = (FileType::from_raw_mode(inode.mode), Mode::from_raw_mode(PRIVATE_FILE));
            let draft = hidden(directory, |draft| match &inode.target {
                Some(target) => symlink(OsStr::from_bytes(target), draft),
                None => Ok(mknodat(CWD, draft, file_type, private, inode.device().into())?),
            })?;
            user.set_status(draft.path(), &inode)?;
            draft.persist(&path)?;
        }
    }
    user.describe(&path).map(Some)
}
