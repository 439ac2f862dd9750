//! Files by their whole names: the blob `a/b` is the file `b` in the directory `a`.

use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::containers::{no_container, owned};
use super::{Client, Session, mode};
use crate::api::step::Action;
use crate::api::{
    Change, CreateStep, DirectoryId, FilePiece, Inode, InodeId, LinkStep, MapFile, ReadFile, Removal, RemoveStep, Step,
    Walk, WriteStep,
};
use crate::{Error, ErrorKind, Result};

const CHUNK_BYTES: usize = 4 << 20;
const CHUNKS_IN_FLIGHT: usize = 4;

/// An item of a listing.
#[derive(Clone, Debug)]
pub struct Blob {
    pub name: Bytes,
    pub inode: Inode,
}

/// These need an account's key.
impl Client {
    /// Stores all that `content` yields under `name`, in place of any blob of that name. Readers see
    /// the old blob or the new one, whole.
    pub async fn put_blob(&self, container: &str, name: &[u8], mut content: impl AsyncRead + Unpin) -> Result<Inode> {
        let (parents, leaf) = split(name)?;
        let directory = self.make_path(container, &parents).await?;
        let create = CreateStep { mode: mode::REGULAR | 0o644, ..CreateStep::default() };
        let create = Step::on(directory.inode(), Action::Create(create));
        let link = Action::Link(LinkStep { directory, name: leaf, as_blob: true });
        let first = read_chunk(&mut content).await?;
        if first.len() < CHUNK_BYTES {
            let steps = vec![create, Step::then(write(0, first.len())), Step::then(link)];
            return Ok(self.take_steps(steps, first).await?.inode);
        }

        // The file has no name until it is whole. If this process dies, it goes with the session.
        let held = Arc::new(Mutex::new(Vec::new()));
        let open = held.clone();
        let session = Session::begin(self, move || open.clone().lock_owned().map(|open| open.to_vec()).boxed()).await?;
        let stored = async {
            let mut held = held.lock().await;
            let file = self.take_steps(vec![create], Bytes::new()).await?.inode.id;
            held.push(file.number);
            drop(held);
            self.fill(file, first, content).await?;
            Ok(self.take_steps(vec![Step::on(file, link)], Bytes::new()).await?.inode)
        }
        .await;
        if !stored.as_ref().is_err_and(Error::is_transient) {
            session.end().await.ok();
        }
        stored
    }

    async fn fill(&self, file: InodeId, first: Bytes, content: impl AsyncRead + Unpin) -> Result<()> {
        let rest = stream::try_unfold(content, async |mut content| {
            let chunk = read_chunk(&mut content).await?;
            Ok((!chunk.is_empty()).then_some((chunk, content)))
        });
        let stage = |chunk: Bytes| {
            let client = self.clone();
            in_task(async move { Ok((chunk.len(), client.stage(file, chunk).await?)) })
        };
        let mut uploads = pin!(stream::iter([Ok(first)]).chain(rest).map_ok(stage).try_buffered(CHUNKS_IN_FLIGHT));
        let mut offset = 0;
        while let Some((length, staged)) = uploads.try_next().await? {
            let steps = vec![Step::on(file, write(offset, length))];
            self.change(Change { now: self.now().await?.into(), steps, ticket: None }, &staged).await?;
            offset += length as u64;
        }
        Ok(())
    }

    async fn make_path(&self, container: &str, names: &[Bytes]) -> Result<DirectoryId> {
        let found = self.walk(container, names).await?;
        let depth = found.iter().take_while(|inode| inode.id.is_directory()).count();
        let deepest = found[..depth].last().ok_or_else(|| no_container(container))?.id;
        let create = |name: &Bytes| {
            let (name, mode) = (Some(name.clone()), mode::DIRECTORY | 0o755);
            Step::then(Action::Create(CreateStep { name, mode, implicit: Some(true), ..CreateStep::default() }))
        };
        let mut steps: Vec<Step> = names.iter().skip(depth - 1).map(create).collect();
        let Some(first) = steps.first_mut() else { return Ok(deepest.home) };
        first.inode = Some(deepest);
        Ok(self.take_steps(steps, Bytes::new()).await?.inode.id.home)
    }

    /// The inodes of the container and of `names` below it, as far as they exist.
    pub(super) async fn walk(&self, container: &str, names: &[Bytes]) -> Result<Vec<Inode>> {
        let names = [owned(container)].into_iter().chain(names.iter().cloned()).collect();
        let found = self.call(Walk { names }).await?.inodes;
        if found.is_empty() { Err(no_container(container)) } else { Ok(found) }
    }

    /// The blob's directory and its name there, and its inode.
    async fn find_blob(&self, container: &str, name: &[u8]) -> Result<(InodeId, Bytes, Inode)> {
        let (mut names, leaf) = split(name)?;
        names.push(leaf.clone());
        match self.walk(container, &names).await?.get(names.len() - 1..) {
            Some([directory, blob]) if !blob.id.is_directory() => Ok((directory.id, leaf, blob.clone())),
            _ => Err(ErrorKind::NotFound
                .because(format_args!("there is no blob {:?} in {container:?}", String::from_utf8_lossy(name)))),
        }
    }

    pub async fn blob(&self, container: &str, name: &[u8]) -> Result<Inode> {
        Ok(self.find_blob(container, name).await?.2)
    }

    pub async fn delete_blob(&self, container: &str, name: &[u8]) -> Result<()> {
        let (directory, name, _) = self.find_blob(container, name).await?;
        let remove = Action::Remove(RemoveStep { name, removal: Removal::Blob.into() });
        self.take_steps(vec![Step::on(directory, remove)], Bytes::new()).await.map(drop)
    }

    /// The content that `blob` had when it was looked up. Fails with `Conflict` rather than mix two versions.
    pub fn read_blob(&self, blob: &Inode) -> BoxStream<'static, Result<Bytes>> {
        if blob.file_type() != mode::REGULAR {
            let refusal = ErrorKind::Invalid.because("this is a link, a pipe or a device; read it through a mount");
            return stream::iter([Err(refusal)]).boxed();
        }
        let (client, inode, version) = (self.clone(), blob.id, blob.version);
        let read = move |offset| {
            let client = client.clone();
            in_task(async move {
                match client.call_with(ReadFile { inode, offset, length: CHUNK_BYTES as u32 }, Bytes::new()).await {
                    Ok((read, data)) if read.version == version => Ok(data),
                    Err(error) if error.kind != ErrorKind::NotFound => Err(error),
                    _ => Err(ErrorKind::Conflict.because("the blob changed while it was being read; read it again")),
                }
            })
        };
        stream::iter((0..blob.size).step_by(CHUNK_BYTES)).map(read).buffered(CHUNKS_IN_FLIGHT).boxed()
    }

    /// Where the blob's bytes are.
    pub async fn locate_blob(&self, blob: &Inode) -> Result<Vec<FilePiece>> {
        let mut pieces = Vec::<FilePiece>::new();
        loop {
            let offset = pieces.last().map_or(0, |piece| piece.offset + u64::from(piece.length));
            let map = self.call(MapFile { inode: blob.id, offset }).await?;
            pieces.extend(map.pieces);
            if !map.more {
                return Ok(pieces);
            }
        }
    }
}

fn write(offset: u64, length: usize) -> Action {
    Action::Write(WriteStep { offset: Some(offset), length: length as u32 })
}

/// The names of the blob's directories, and its own.
fn split(name: &[u8]) -> Result<(Vec<Bytes>, Bytes)> {
    let mut names: Vec<Bytes> = name.split(|&byte| byte == b'/').map(owned).collect();
    let spellable = names.iter().all(|name| !matches!(&name[..], b"" | b"." | b".."));
    match names.pop() {
        Some(leaf) if spellable => Ok((names, leaf)),
        _ => Err(ErrorKind::Invalid.because(format_args!(
            "{:?} cannot name a blob: no part between slashes may be empty, \".\" or \"..\"",
            String::from_utf8_lossy(name)
        ))),
    }
}

/// A whole chunk, unless the content ends first.
async fn read_chunk(content: &mut (impl AsyncRead + Unpin)) -> Result<Bytes> {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    content.take(CHUNK_BYTES as u64).read_to_end(&mut chunk).await?;
    Ok(chunk.into())
}

/// Lets a call go on while whoever awaits it is busy, so that it does not time out unpolled.
pub fn in_task<T: Send + 'static>(
    call: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let task = AbortOnDropHandle::new(tokio::spawn(call));
    async { task.await.map_err(|error| ErrorKind::Io.because(error))? }
}
