//! The files that programs write beside a row or a queue and then rename over it. They exist only in
//! this mount's memory.

use wasctl_proto::api::FileTime;

use super::nodes::Nodes;
use super::store::{end_of, overwrite};
use crate::tree::{Errno, Ino, Result, Write};

const MAX_BYTES: usize = 128 << 20;
const MAX_FILES: usize = 1024;

pub(super) fn is_temporary(name: &str) -> bool {
    let is_random = |text: &str, length| text.len() == length && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let hidden_suffix = name.strip_prefix('.').and_then(|rest| rest.rsplit_once('.')).map(|(_, suffix)| suffix);
    let is_of_rsync_or_vim =
        |suffix: &str| is_random(suffix, 6) || suffix.strip_prefix("sw").is_some_and(|last| last.len() == 1);
    hidden_suffix.is_some_and(is_of_rsync_or_vim)
        || [("sed", 6), ("tmp", 0), ("tmp.", 10), (".goutputstream-", 6)]
            .iter()
            .any(|&(start, length)| name.strip_prefix(start).is_some_and(|rest| is_random(rest, length)))
        || name.ends_with('~')
        || name.ends_with(".tmp")
        || name.starts_with('#') && name.ends_with('#')
}

impl Nodes {
    pub(super) fn check_room_for_temporary(&self, bytes: usize) -> Result<()> {
        if self.temporaries.len() < MAX_FILES && bytes <= self.temporary_room() { Ok(()) } else { Err(Errno::NOSPC) }
    }

    fn temporary_room(&self) -> usize {
        let sizes = self.temporaries.iter().filter_map(|ino| self.peek(*ino)?.content.as_ref()).map(Vec::len);
        MAX_BYTES.saturating_sub(sizes.sum())
    }

    /// Says whether the inode is a temporary file. `edit` is told how large the content may become.
    fn edit_temporary(
        &mut self,
        ino: Ino,
        now: FileTime,
        edit: impl FnOnce(&mut Vec<u8>, usize) -> Option<()>,
    ) -> Result<bool> {
        let room = self.temporary_room();
        let node = self.get(ino)?;
        let Some(content) = &mut node.content else { return Ok(false) };
        edit(content, content.len() + room).ok_or(Errno::NOSPC)?;
        (node.found.size, node.found.changed, node.found.status.modified) = (content.len() as u64, Some(now), None);
        Ok(true)
    }

    pub(super) fn write_temporary(&mut self, ino: Ino, now: FileTime, write: &Write) -> Result<bool> {
        self.edit_temporary(ino, now, |content, limit| {
            end_of(content, write, limit).map(|end| overwrite(content, end, &write.data))
        })
    }

    pub(super) fn resize_temporary(&mut self, ino: Ino, now: FileTime, size: u64) -> Result<bool> {
        self.edit_temporary(ino, now, |content, limit| {
            content.resize(usize::try_from(size).ok().filter(|&size| size <= limit)?, 0);
            content.shrink_to_fit();
            Some(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_documented_names_are_temporary() {
        let temporary =
            [".a.json.Xy12Zq", ".a.json.swp", "sedAb12cd", "tmp", "tmp.0123456789", "a.json~", "a.tmp", "#a.json#"];
        assert!(temporary.into_iter().all(is_temporary));
        assert!(
            ![".a.json", ".hidden", "a.txt", "a.json.bak", "sed", "4913", "tmp.json"].into_iter().any(is_temporary)
        );
    }
}
