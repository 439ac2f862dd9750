//! A large file has no name until it is whole. If this process dies, it goes with the session.

use std::pin::pin;

use futures::{FutureExt, TryStreamExt};
use wasctl_proto::Result;
use wasctl_proto::api::step::Action as Do;
use wasctl_proto::api::{Change, InodeId, LinkStep, RenameStep, Replacement, ResizeStep};
use wasctl_proto::front::{Session, in_task};

use super::Stamp;
use super::steps::{Steps, bytes, inherited};
use crate::tree::{CHUNKS_IN_FLIGHT, Item, LargeFile, Pieces};

impl Stamp {
    pub(super) async fn store_large(&self, directory: &Item, file: LargeFile<'_>) -> Result<Item> {
        let mut create = Steps::default();
        create.create(directory, file.draft.as_ref().map(|(name, _)| name.as_os_str()), file.inode);
        let id = match &file.draft {
            Some((_, Some(left))) => left.inode.id,
            Some((_, None)) => self.commit(create).await?.inode.id,
            None => {
                let held = self.held.clone();
                let open = move || held.clone().lock_owned().map(|held| held.iter().copied().collect()).boxed();
                self.session.get_or_try_init(|| Session::begin(&self.client, open)).await?;
                // A census waits for the answer, since until then nothing else keeps the file.
                let mut held = self.held.lock().await;
                let id = self.commit(create).await?.inode.id;
                held.insert(id.number);
                id
            }
        };
        let stored = self.fill(directory, id, file).await;
        self.held.lock().await.remove(&id.number);
        stored
    }

    /// Chunks are uploaded side by side, and committed in order.
    async fn fill(&self, directory: &Item, id: InodeId, file: LargeFile<'_>) -> Result<Item> {
        let client = self.client.clone();
        let stage = move |pieces: Pieces| {
            let (client, mut steps) = (client.clone(), Steps::default());
            steps.write(Some(id), &pieces);
            in_task(async move { Ok((client.stage(id, steps.take_data()).await?, steps.steps)) })
        };
        let mut uploads = pin!(file.chunks.map_ok(stage).try_buffered(CHUNKS_IN_FLIGHT));
        while let Some((staged, steps)) = uploads.try_next().await? {
            self.client.change(Change { now: self.client.now().await?.into(), steps, ticket: None }, &staged).await?;
        }
        let (mut steps, name, home) = (Steps::default(), bytes(file.name), directory.inode.id.home);
        steps.push(Some(id), Do::Resize(ResizeStep { size: file.inode.size }));
        match &file.draft {
            Some((draft, _)) => {
                let rename =
                    RenameStep { name: bytes(draft), to: home, to_name: name, replacement: Replacement::Allow.into() };
                steps.push(Some(directory.inode.id), Do::Rename(rename));
            }
            None => steps.push(Some(id), Do::Link(LinkStep { directory: home, name, replace: true })),
        }
        steps.set_status(Some(id), file.inode, inherited(directory));
        Ok(Item { path: directory.path.join(file.name), inode: self.commit(steps).await?.inode })
    }
}
