//! Restores a file that is in more pieces than one commit can copy. It has no name until it is whole.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::Mutex;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{CopyStep, CreateStep, Inode, InodeId, RestoreStep, Step};
use wasctl_proto::front::Session;
use wasctl_proto::{ErrorKind, Result};

use super::Restore;

#[derive(Default)]
pub(super) struct Workbench {
    /// Keeps the file from being deleted meanwhile. It is locked for each file, and begins with the first.
    session: Mutex<Option<Session>>,
    /// The file's number. Locked while that is not known yet.
    open: Arc<Mutex<Option<u64>>>,
}

impl Workbench {
    pub(super) async fn close(&self) -> Result<()> {
        match self.session.lock().await.take() {
            Some(session) => session.end().await,
            None => Ok(()),
        }
    }
}

impl Restore {
    pub(super) async fn make_large(
        &self,
        directory: InodeId,
        old: &Inode,
        respelling: Option<Step>,
        link: Action,
    ) -> Result<Inode> {
        let (client, snapshot, mut session) = (&self.client, self.snapshot, self.large.session.lock().await);
        if session.is_none() {
            let open = self.large.open.clone();
            let census = move || {
                let open = open.clone();
                Box::pin(async move { Vec::from_iter(*open.lock().await) }) as _
            };
            *session = Some(Session::begin(client, census).await?);
        }
        let file = {
            let mut open = self.large.open.lock().await;
            let create = Action::Create(CreateStep { mode: old.mode, ..CreateStep::default() });
            let file = client.take_steps(vec![Step::on(directory, create)], Bytes::new()).await?.inode.id;
            *open = Some(file.number);
            file
        };
        let mut copied = 0;
        while copied < old.size {
            let (source, length, snapshot) = (old.id, old.size - copied, Some(snapshot));
            let copy = Action::Copy(CopyStep { source, source_offset: copied, offset: copied, length, snapshot });
            match client.take_steps(vec![Step::on(file, copy)], Bytes::new()).await?.progress {
                0 => return Err(ErrorKind::Damaged.because("the file in the snapshot ends before its size")),
                progress => copied += progress,
            }
        }
        let restore = Step::on(file, Action::Restore(RestoreStep { snapshot, source: old.id, copied }));
        let steps = respelling.into_iter().chain([restore, Step::then(link)]).collect();
        Ok(client.take_steps(steps, Bytes::new()).await?.inode)
    }
}
