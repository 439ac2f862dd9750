//! Each of the kernel's calls, and the call of a tree that answers it. The signatures are `fuser`'s, and nothing is
//! decided here.

use std::ffi::OsStr;
use std::path::Path;
use std::time::SystemTime;

use bytes::Bytes;
use fuser::*;
use wasctl_proto::front::mode;

use super::Adapter;
use super::arguments::{self, bytes, lock, open_mode};
use super::replies::{Reply, from_time};
use crate::tree::{NewAttributes, NewNode, Opened};

/// Each that the kernel has is taken. Its writeback cache stays off: with it the kernel would own
/// sizes and times, and other clients' changes would be lost.
const CAPABILITIES: [InitFlags; 11] = [
    InitFlags::FUSE_ATOMIC_O_TRUNC,
    InitFlags::FUSE_CACHE_SYMLINKS,
    InitFlags::FUSE_DIRECT_IO_ALLOW_MMAP,
    InitFlags::FUSE_DONT_MASK,
    InitFlags::FUSE_DO_READDIRPLUS,
    InitFlags::FUSE_FLOCK_LOCKS,
    InitFlags::FUSE_HANDLE_KILLPRIV_V2,
    InitFlags::FUSE_PARALLEL_DIROPS,
    InitFlags::FUSE_POSIX_ACL,
    InitFlags::FUSE_POSIX_LOCKS,
    InitFlags::FUSE_READDIRPLUS_AUTO,
];
const MAX_WRITE_BYTES: u32 = 1 << 20;
const MAX_BACKGROUND_CALLS: u16 = 64;
/// The reply counts the bytes in 32 bits.
const MAX_COPY_BYTES: u64 = 1 << 31;

impl Adapter {
    fn make(&self, request: &Request, parent: INodeNo, name: &OsStr, new: NewNode, reply: ReplyEntry) {
        let name = bytes(name);
        self.answer(request, parent, reply, async move |tree, parent, caller| {
            tree.make(caller, parent, name, new).await
        });
    }

    fn remove(&self, request: &Request, parent: INodeNo, name: &OsStr, is_directory: bool, reply: ReplyEmpty) {
        let name = bytes(name);
        self.answer(request, parent, reply, async move |tree, parent, caller| {
            tree.remove(caller, parent, name, is_directory).await
        });
    }
}

impl Filesystem for Adapter {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> std::io::Result<()> {
        for capability in CAPABILITIES {
            config.add_capabilities(capability).ok();
        }
        config.set_max_write(MAX_WRITE_BYTES).ok();
        config.set_max_background(MAX_BACKGROUND_CALLS).ok();
        Ok(())
    }

    fn interrupt(&self, _: &Request, interrupted: RequestId) -> Result<(), fuser::Errno> {
        if let Some(wait) = self.waits.lock().get(&interrupted) {
            wait.cancel();
        }
        Ok(())
    }

    fn lookup(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let name = bytes(name);
        self.answer(request, parent, reply, async move |tree, parent, caller| tree.lookup(caller, parent, name).await);
    }

    fn forget(&self, _: &Request, node: INodeNo, lookups: u64) {
        if let Ok(tree) = self.file_system.tree(node.0) {
            tree.forget(node.0, lookups);
        }
    }

    fn getattr(&self, request: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        self.answer(request, node, reply, async move |tree, ino, _| tree.attributes(ino).await);
    }

    fn setattr(
        &self,
        request: &Request,
        node: INodeNo,
        mode: Option<u32>,
        uid: Option<u32>,
        gid: Option<u32>,
        size: Option<u64>,
        accessed: Option<TimeOrNow>,
        modified: Option<TimeOrNow>,
        _: Option<SystemTime>,
        handle: Option<FileHandle>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<BsdFileFlags>,
        clear_set_id: bool,
        reply: ReplyAttr,
    ) {
        let now = self.context.now();
        let time = |time| match time {
            TimeOrNow::SpecificTime(time) => from_time(time),
            TimeOrNow::Now => now,
        };
        let new = NewAttributes {
            mode,
            uid,
            gid,
            size,
            accessed: accessed.map(time),
            modified: modified.map(time),
            clear_set_id,
        };
        let handle = handle.map(|handle| handle.0);
        self.answer(request, node, reply, async move |tree, ino, caller| {
            tree.set_attributes(caller, ino, handle, new).await
        });
    }

    fn readlink(&self, request: &Request, node: INodeNo, reply: ReplyData) {
        self.answer(request, node, reply, async move |tree, ino, _| tree.read_link(ino).await);
    }

    fn mknod(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        umask: u32,
        device: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        self.make(request, parent, name, NewNode { mode, umask, device: Some(device), ..NewNode::default() }, reply);
    }

    fn mkdir(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        bits: u32,
        umask: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        self.make(request, parent, name, NewNode { mode: mode::DIRECTORY | bits, umask, ..NewNode::default() }, reply);
    }

    fn symlink(&self, request: &Request, parent: INodeNo, name: &OsStr, target: &Path, _: Owner, reply: ReplyEntry) {
        let new = NewNode { mode: mode::SYMLINK | 0o777, target: Some(bytes(target)), ..NewNode::default() };
        self.make(request, parent, name, new, reply);
    }

    fn create(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        umask: u32,
        flags: i32,
        clear_set_id: bool,
        _: Owner,
        reply: ReplyCreate,
    ) {
        let scratch = flags & (libc::O_ACCMODE | libc::O_EXCL) == libc::O_RDWR | libc::O_EXCL;
        let (name, new, mode) =
            (Some(bytes(name)), NewNode { mode, umask, scratch, ..NewNode::default() }, open_mode(flags, clear_set_id));
        self.answer(request, parent, reply, async move |tree, parent, caller| {
            tree.create(caller, parent, name, new, mode).await
        });
    }

    fn tmpfile(
        &self,
        request: &Request,
        parent: INodeNo,
        mode: u32,
        umask: u32,
        flags: i32,
        _: bool,
        _: Owner,
        reply: ReplyCreate,
    ) {
        let (new, mode) = (NewNode { mode, umask, ..NewNode::default() }, open_mode(flags, false));
        self.answer(request, parent, reply, async move |tree, parent, caller| {
            tree.create(caller, parent, None, new, mode).await
        });
    }

    fn link(&self, request: &Request, node: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let name = bytes(name);
        self.answer_across(request, [node, parent], reply, async move |tree, [ino, parent], caller| {
            tree.link(caller, ino, parent, name).await
        });
    }

    fn unlink(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.remove(request, parent, name, false, reply);
    }

    fn rmdir(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.remove(request, parent, name, true, reply);
    }

    fn rename(
        &self,
        request: &Request,
        from: INodeNo,
        name: &OsStr,
        to: INodeNo,
        to_name: &OsStr,
        flags: RenameFlags,
        _: Option<Owner>,
        reply: ReplyEmpty,
    ) {
        let (name, to_name) = (bytes(name), bytes(to_name));
        self.answer_across(request, [from, to], reply, async move |tree, [from, to], caller| {
            tree.rename(caller, (from, name), (to, to_name), arguments::replacement(flags)?).await
        });
    }

    fn open(&self, request: &Request, node: INodeNo, flags: OpenFlags, clear_set_id: bool, reply: ReplyOpen) {
        let mode = open_mode(flags.0, clear_set_id);
        self.answer(request, node, reply, async move |tree, ino, caller| tree.open(caller, ino, mode).await);
    }

    fn read(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        offset: u64,
        length: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        let at = self.position(node, handle, offset);
        self.answer(request, node, reply, async move |tree, _, _| tree.read(at, length).await);
    }

    fn write(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        offset: u64,
        data: &[u8],
        origin: WriteFlags,
        flags: OpenFlags,
        owner: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        let (length, write) = (data.len() as u32, arguments::write(offset, data, origin, flags, owner));
        self.answer(request, node, reply, async move |tree, ino, _| {
            tree.write(ino, handle.0, write).await.map(|()| length)
        });
    }

    fn flush(&self, request: &Request, node: INodeNo, handle: FileHandle, owner: LockOwner, reply: ReplyEmpty) {
        self.answer_to_end(request, node, reply, async move |tree, ino| tree.flush(ino, handle.0, owner.0).await);
    }

    fn fsync(&self, request: &Request, node: INodeNo, handle: FileHandle, _: bool, reply: ReplyEmpty) {
        self.answer(request, node, reply, async move |tree, ino, _| tree.sync(ino, handle.0).await);
    }

    fn release(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        _: Option<LockOwner>,
        _: bool,
        reply: ReplyEmpty,
    ) {
        self.answer_to_end(request, node, reply, async move |tree, ino| {
            tree.release(ino, handle.0).await;
            Ok(())
        });
    }

    fn opendir(&self, request: &Request, node: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        self.answer(request, node, reply, async move |tree, ino, caller| {
            Ok(Opened { handle: tree.open_directory(caller, ino).await?, ..Opened::default() })
        });
    }

    fn readdir(&self, request: &Request, node: INodeNo, handle: FileHandle, offset: u64, reply: ReplyDirectory) {
        self.list(request, self.position(node, handle, offset), reply);
    }

    fn readdirplus(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        offset: u64,
        reply: ReplyDirectoryPlus,
    ) {
        self.list(request, self.position(node, handle, offset), reply);
    }

    fn releasedir(&self, _: &Request, node: INodeNo, handle: FileHandle, _: OpenFlags, reply: ReplyEmpty) {
        let ino = self.ino(node);
        reply.send(self.file_system.tree(ino).map(|tree| tree.release_directory(ino, handle.0)));
    }

    /// Every change to a directory was durable when it returned.
    fn fsyncdir(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        reply.ok();
    }

    /// Many programs ask of every file whether it is a terminal.
    fn ioctl(
        &self,
        _: &Request,
        _: INodeNo,
        _: FileHandle,
        _: IoctlFlags,
        _: u32,
        _: &[u8],
        _: u32,
        reply: ReplyIoctl,
    ) {
        reply.error(fuser::Errno::ENOTTY);
    }

    fn statfs(&self, request: &Request, node: INodeNo, reply: ReplyStatfs) {
        let file_system = self.file_system.clone();
        self.answer(request, node, reply, async move |_, ino, _| file_system.space(ino).await);
    }

    fn getxattr(&self, request: &Request, node: INodeNo, name: &OsStr, room: u32, reply: ReplyXattr) {
        let name = bytes(name);
        self.answer(request, node, reply, async move |tree, ino, _| Ok((tree.get_extended(ino, name).await?, room)));
    }

    fn listxattr(&self, request: &Request, node: INodeNo, room: u32, reply: ReplyXattr) {
        self.answer(request, node, reply, async move |tree, ino, caller| {
            let names = tree.list_extended(caller, ino).await?;
            Ok((names.into_iter().flat_map(|name| name.into_iter().chain([0])).collect(), room))
        });
    }

    fn setxattr(
        &self,
        request: &Request,
        node: INodeNo,
        name: &OsStr,
        value: &[u8],
        flags: i32,
        _: u32,
        reply: ReplyEmpty,
    ) {
        let (name, value) = (bytes(name), Some(Bytes::copy_from_slice(value)));
        self.answer(request, node, reply, async move |tree, ino, caller| {
            tree.set_extended(caller, ino, name, value, arguments::must_exist(flags)).await
        });
    }

    fn removexattr(&self, request: &Request, node: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        let name = bytes(name);
        self.answer(request, node, reply, async move |tree, ino, caller| {
            tree.set_extended(caller, ino, name, None, Some(true)).await
        });
    }

    fn getlk(
        &self,
        request: &Request,
        node: INodeNo,
        _: FileHandle,
        owner: LockOwner,
        first: u64,
        last: u64,
        kind: i32,
        pid: u32,
        reply: ReplyLock,
    ) {
        let lock = lock(owner, false, kind, (first, last), pid);
        self.answer(request, node, reply, async move |tree, ino, _| tree.test_lock(ino, lock).await);
    }

    fn setlk(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        first: u64,
        last: u64,
        kind: i32,
        pid: u32,
        sleep: bool,
        reply: ReplyEmpty,
    ) {
        self.set_lock(request, node, handle, lock(owner, false, kind, (first, last), pid), sleep, reply);
    }

    fn flock(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        kind: i32,
        pid: u32,
        sleep: bool,
        reply: ReplyEmpty,
    ) {
        self.set_lock(request, node, handle, lock(owner, true, kind, (0, u64::MAX), pid), sleep, reply);
    }

    fn fallocate(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        offset: u64,
        length: u64,
        mode: i32,
        reply: ReplyEmpty,
    ) {
        self.answer(request, node, reply, async move |tree, ino, caller| {
            tree.allocate(caller, ino, handle.0, arguments::allocation(offset, length, mode)?).await
        });
    }

    fn lseek(&self, request: &Request, node: INodeNo, handle: FileHandle, offset: i64, whence: i32, reply: ReplyLseek) {
        let from = self.position(node, handle, offset.cast_unsigned());
        self.answer(request, node, reply, async move |tree, _, _| tree.seek(from, whence == libc::SEEK_HOLE).await);
    }

    fn copy_file_range(
        &self,
        request: &Request,
        source: INodeNo,
        source_handle: FileHandle,
        source_offset: u64,
        node: INodeNo,
        handle: FileHandle,
        offset: u64,
        length: u64,
        _: CopyFileRangeFlags,
        reply: ReplyWrite,
    ) {
        let (from, to) = (self.position(source, source_handle, source_offset), self.position(node, handle, offset));
        let tree = self.file_system.copying_tree(from.ino, to.ino);
        self.answer(request, node, reply, async move |_, _, caller| {
            Ok(tree?.copy(caller, from, to, length.min(MAX_COPY_BYTES)).await? as u32)
        });
    }
}
