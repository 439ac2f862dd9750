//! Files by their keys: the blob `a/b` is the file `b` in the directory `a`.

use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::{Client, Session, mode};
use crate::api::step::Action;
use crate::api::{
    BlobFound, Change, CreateStep, DeleteBlob, DirectoryId, FilePiece, FindBlob, Inode, InodeId, MapFile, PutBlob,
    ReadFile, Step, WriteStep,
};
use crate::{Error, ErrorKind, Result};

/// Starts the spelling of what a key, or a name on a mount, cannot hold.
pub const ESCAPE: &str = "%%";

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
        let near = self.find_blob(container, name).await?.near;
        let put = PutBlob { container: container.into(), key: as_key(name), near, file: None };
        let first = read_chunk(&mut content).await?;
        if first.len() < CHUNK_BYTES {
            return Ok(self.call_with(put, first).await?.0);
        }

        // The file has no name until it is whole. If this process dies, it goes with the session.
        let held = Arc::new(Mutex::new(Vec::new()));
        let open = held.clone();
        let session = Session::begin(self, move || open.clone().lock_owned().map(|open| open.to_vec()).boxed()).await?;
        let stored = async {
            let mut held = held.lock().await;
            let create = Action::Create(CreateStep { mode: mode::REGULAR | 0o644, ..CreateStep::default() });
            let create_in =
                |home: DirectoryId| self.take_steps(vec![Step::on(home.inode(), create.clone())], Bytes::new());
            let file = match create_in(near).await {
                // The directory has gone with its last blob since.
                Err(error) if error.kind == ErrorKind::NotFound => {
                    create_in(DirectoryId::of_container(near.container)).await?
                }
                created => created?,
            };
            let file = file.inode.id;
            held.push(file.number);
            drop(held);
            self.fill(file, first, content).await?;
            self.call(PutBlob { file: Some(file), ..put }).await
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

    async fn find_blob(&self, container: &str, name: &[u8]) -> Result<BlobFound> {
        self.call(FindBlob { container: container.into(), key: as_key(name) }).await
    }

    pub async fn blob(&self, container: &str, name: &[u8]) -> Result<Inode> {
        self.find_blob(container, name).await?.inode.ok_or_else(|| no_blob(container, &as_key(name)))
    }

    pub async fn delete_blob(&self, container: &str, name: &[u8]) -> Result<()> {
        let near = self.find_blob(container, name).await?.near;
        self.call(DeleteBlob { container: container.into(), key: as_key(name), near }).await.map(drop)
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
                match client
                    .call_with(ReadFile { inode, offset, length: CHUNK_BYTES as u32, snapshot: None }, Bytes::new())
                    .await
                {
                    Ok((read, data)) if read.version == version => Ok(data),
                    Err(error) if error.kind != ErrorKind::NotFound => Err(error),
                    _ => Err(blob_changed()),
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
            let map = self.call(MapFile { inode: blob.id, offset, snapshot: None }).await?;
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

/// A key is text, so a byte that is not UTF-8 is spelled `%%FF` in it.
pub fn as_key(name: &[u8]) -> String {
    let mut key = String::new();
    for chunk in name.utf8_chunks() {
        key.push_str(chunk.valid());
        key.extend(chunk.invalid().iter().map(|byte| format!("{ESCAPE}{byte:02X}")));
    }
    key
}

pub fn no_blob(container: &str, key: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no blob {key:?} in {container:?}"))
}

pub fn blob_changed() -> Error {
    ErrorKind::Conflict.because("the blob changed while it was being read; read it again")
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
