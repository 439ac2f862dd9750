//! Removes what the destination has and the source lacks.

use std::ffi::OsString;
use std::path::Path;

use futures::FutureExt;
use futures::future::BoxFuture;
use wasctl_proto::Result;

use super::Directory;
use super::carry::BATCH_EDITS;
use crate::transfer::{Deed, Event};
use crate::tree::{Action, Edit, Item, Listed};

impl Directory {
    /// Says whether all the entries are gone. What is excluded stays, and so do the directories above it.
    pub(super) fn prune<'a>(
        &'a self,
        parent: &'a Item,
        relative: &'a Path,
        entries: Vec<(OsString, Listed)>,
    ) -> BoxFuture<'a, Result<bool>> {
        async move {
            let (destination, mut left, mut doomed) = (&self.transfer.destination, entries.len(), Vec::new());
            for (name, listed) in entries {
                let relative = relative.join(&name);
                let Some(item) = self.admit(&relative, listed) else { continue };
                if item.is_directory() {
                    let Some(inner) = self.transfer.survive(&relative, destination.list(&item).await)? else {
                        continue;
                    };
                    if !self.prune(&item, &relative, inner).await? {
                        continue;
                    }
                }
                doomed.push((name, item));
            }
            for batch in doomed.chunks(BATCH_EDITS) {
                let removal = |(name, item): &(OsString, Item)| Edit {
                    name: name.clone(),
                    old: Some(item.clone()),
                    action: Action::Remove,
                };
                let removed = destination.apply(parent, batch.iter().map(removal).collect()).await?;
                for ((name, _), outcome) in batch.iter().zip(removed) {
                    let relative = relative.join(name);
                    if self.transfer.survive(&relative, outcome)?.is_some() {
                        self.tell(Event::Did(Deed::Delete, &relative, 0));
                        left -= 1;
                    }
                }
            }
            Ok(left == 0)
        }
        .boxed()
    }
}
