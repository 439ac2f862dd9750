//! A forced failover takes the account back to an earlier moment. The mount then drops all that it knows, and fails
//! the handles that were open: what was read or written through them may be gone, though it was acknowledged.

use super::{Blobs, State};
use crate::tree::Errno;

impl Blobs {
    /// Comes before any use of the cache or of a handle.
    pub(super) fn notice_era(&self, state: &mut State) {
        let passed = self.client.eras_passed();
        if std::mem::replace(&mut state.eras_passed, passed) == passed {
            return;
        }
        state.cache = super::cache::Cache::default();
        state.nodes.forget_versions();
        for file in state.files.values_mut() {
            file.locks.clear();
            file.fail(Errno::IO);
            file.handles.values_mut().for_each(|handle| handle.failed = Some(Errno::IO));
        }
        state.files.retain(|_, file| !file.handles.is_empty());
        let (kernel, open) = (self.context.kernel.clone(), state.files.keys().map(|&number| self.ino(number)));
        let open: Vec<_> = open.collect();
        tracing::warn!(files = open.len(), "files that were open before the failover now fail with EIO");
        tokio::spawn(async move {
            for ino in open {
                kernel.drop_pages(ino).await;
            }
        });
    }
}
