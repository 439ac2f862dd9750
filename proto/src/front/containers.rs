//! Containers, which are the entries of an account's top directory.

use bytes::Bytes;
use futures::TryStreamExt;

use super::{Blob, Client, mode};
use crate::api::step::Action;
use crate::api::{Change, Changed, CreateStep, DirectoryId, Inode, Removal, RemoveStep, Step, Walk};
use crate::{Error, ErrorKind, Result};

/// These need an account's key.
impl Client {
    pub async fn create_container(&self, name: &str) -> Result<Inode> {
        self.create_container_under(name, None).await
    }

    /// With no policy, its bytes follow the stamp's own.
    pub async fn create_container_under(&self, name: &str, policy: Option<String>) -> Result<Inode> {
        let create =
            CreateStep { name: Some(owned(name)), mode: mode::DIRECTORY | 0o755, policy, ..CreateStep::default() };
        let steps = vec![Step::on(DirectoryId::TOP.inode(), Action::Create(create))];
        Ok(self.take_steps(steps, Bytes::new()).await?.inode)
    }

    /// The container's own directory.
    pub async fn container(&self, name: &str) -> Result<Inode> {
        self.call(Walk { names: vec![owned(name)] }).await?.inodes.pop().ok_or_else(|| no_container(name))
    }

    pub async fn containers(&self) -> Result<Vec<Blob>> {
        self.list_directory(DirectoryId::TOP).try_collect().await
    }

    /// Without `with_contents`, fails with `NotEmpty` if the container holds anything. It does either way if it
    /// has snapshots: see [`Client::destroy_container`].
    pub async fn delete_container(&self, name: &str, with_contents: bool) -> Result<()> {
        let removal = if with_contents { Removal::Tree } else { Removal::EmptyDirectory };
        let remove = RemoveStep { name: owned(name), removal: removal.into() };
        match self.take_steps(vec![Step::on(DirectoryId::TOP.inode(), Action::Remove(remove))], Bytes::new()).await {
            Err(error) if error.kind == ErrorKind::NotFound => Err(no_container(name)),
            outcome => outcome.map(drop),
        }
    }

    pub async fn take_steps(&self, steps: Vec<Step>, data: Bytes) -> Result<Changed> {
        self.change(Change { now: self.now().await?.into(), steps, ticket: None }, &data.into()).await
    }
}

fn owned(name: impl AsRef<[u8]>) -> Bytes {
    Bytes::copy_from_slice(name.as_ref())
}

pub fn no_container(name: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no container {name:?}"))
}
