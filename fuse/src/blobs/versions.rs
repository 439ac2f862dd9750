//! Tells the stamp where one version of a file ends, in a container that keeps or protects versions.

use wasctl_proto::api::step::Action;
use wasctl_proto::api::{DirectoryId, InodeId, ReopenStep};

use super::Blobs;
use super::nodes::NAME_IN_USE;
use crate::tree::{Result, inode_errno};

impl Blobs {
    /// For an open for writing, and a truncation by path. A protected file fails here, and not only at `close`, where
    /// many programs do not look.
    ///
    /// A file that this mount has written says itself that it is guarded. For the others, the walk to the file has
    /// just fetched the container, so a container with no rules pays nothing for this.
    pub(super) async fn reopen(&self, id: InodeId) -> Result<()> {
        let since = self.moment().saturating_sub(NAME_IN_USE);
        let is_guarded =
            async |id| Result::Ok(self.find_inode(id, since, Vec::new).await?.is_some_and(|inode| inode.guarded()));
        if !is_guarded(id).await? && !is_guarded(DirectoryId::of_container(id.home.container).inode()).await? {
            return Ok(());
        }
        let (directory, name) = {
            let nodes = &self.state.lock().nodes;
            let name = nodes.get(id.number).and_then(|node| node.names.last());
            name.and_then(|name| Some((nodes.get(name.parent)?.id.home, name.name.clone()))).unzip()
        };
        self.edit(id, vec![Action::Reopen(ReopenStep { directory, name })], inode_errno, |_, _| ()).await
    }
}
