//! The front end's side of the Blob table.

use std::ops::Range;

use bytes::{Bytes, BytesMut};
use futures::{StreamExt, TryStreamExt, stream};
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{
    Change, Changed, DirectoryId, DirectoryView, FileMap, FilePiece, FileRead, InodeId, LockAnswer, MapFile, ReadFile,
    SetLock, TestLock, ViewDirectory, Walk, Walked,
};
use wasctl_proto::front::MAX_READ_BYTES;
use wasctl_proto::{Address, ErrorKind, Message, RequestId, Result};
use wasctl_stream::Span;

use super::content::Located;
use super::{Request, name_of};
use crate::blobs::operation::{Call, Reply};
use crate::blobs::{Block, ContainerInfo};
use crate::encoding::Proto;
use crate::{AccountId, Caller, Objects, PolicyRead, ask};

const MAX_STEPS: usize = 4096;
/// A step keeps copies of two files at most, and each may change once while its draft is made.
const MOST_DRAFTS: u64 = 4;
const PAGE_CONTAINERS: usize = 256;
const SPANS_AT_ONCE: usize = 16;
/// How often a read asks for the file's map, while garbage collection keeps moving the bytes.
const READ_TRIES: usize = 4;

/// The bytes that a change writes.
pub enum Payload {
    None,
    /// They ride in the commit log.
    Attached(Bytes, PolicyRead),
    /// A stream has to list their extent until the change returns.
    Uploaded(Span, PolicyRead),
}

impl Objects {
    /// The node that serves the directory, if that is known.
    pub fn server_of_directory(&self, account: AccountId, directory: DirectoryId) -> Option<Address> {
        self.partitions.server_of(&name_of(account, directory))
    }

    async fn ask_directory<T: prost::Message + Default>(
        &self,
        account: AccountId,
        directory: DirectoryId,
        id: Option<RequestId>,
        request: Request,
    ) -> Result<T> {
        ask(&self.partitions, &name_of(account, directory), id, &request).await.map(|Proto(answer)| answer)
    }

    pub async fn walk(&self, account: AccountId, walk: Walk) -> Result<Walked> {
        if walk.names.len() > MAX_STEPS {
            return Err(ErrorKind::NameTooLong.because(format_args!("a path has at most {MAX_STEPS} names")));
        }
        self.ask_directory(account, DirectoryId::TOP, None, Request::Walk(Proto(walk))).await
    }

    pub async fn view(&self, caller: Caller, view: ViewDirectory) -> Result<DirectoryView> {
        let (directory, front_end) = (view.directory, self.host.address().clone());
        let request = Request::View { view: Proto(view), client: caller.client, front_end };
        self.ask_directory(caller.account, directory, None, request).await
    }

    pub async fn set_lock(&self, account: AccountId, id: RequestId, set: SetLock) -> Result<LockAnswer> {
        self.ask_directory(account, set.inode.home, Some(id), Request::SetLock(Proto(set))).await
    }

    pub async fn test_lock(&self, account: AccountId, test: TestLock) -> Result<LockAnswer> {
        self.ask_directory(account, test.inode.home, None, Request::TestLock(Proto(test))).await
    }

    pub async fn change(&self, account: AccountId, id: RequestId, change: Change, payload: Payload) -> Result<Changed> {
        if change.steps.len() > MAX_STEPS {
            return Err(ErrorKind::TooLarge.because(format_args!("a change has at most {MAX_STEPS} steps")));
        }
        let name = name_of(account, change.home());
        let created = change.steps.iter().filter(|step| matches!(step.action, Some(Action::Create(_)))).count();
        let copies = change.steps.iter().map(most_copies).max().unwrap_or(0);
        let numbers = self.take_numbers(account, created as u64 + copies).await?;
        let (data, uploaded, policy) = match payload {
            Payload::None => (Bytes::new(), None, None),
            Payload::Attached(data, policy) => (data, None, Some(policy)),
            Payload::Uploaded(span, policy) => (Bytes::new(), Some(span), Some(policy)),
        };
        let mut request =
            Request::Change { change: Proto(change), drafts: Vec::new(), client: id.client, numbers, uploaded, policy };
        for round in 0..=MOST_DRAFTS {
            // Each round has an outcome of its own, which a retry of the whole finds again.
            let id = RequestId { client: id.client.wrapping_add(round), ..id };
            let reply = self.partitions.call(&name, Some(id), Message::pack(&request)?.with_data(data.clone())).await?;
            match (reply.unpack()?, &mut request) {
                (Ok(Proto(changed)), _) => return Ok(changed),
                (Err(long), Request::Change { drafts, .. }) => {
                    drafts.push((long, Box::pin(self.draft_of(account, long)).await?))
                }
                (Err(_), _) => break,
            }
        }
        Err(ErrorKind::Conflict.because("a file keeps changing while its version is being kept"))
    }

    /// The number of a new copy of a long file.
    async fn draft_of(&self, account: AccountId, file: InodeId) -> Result<u64> {
        let (name, draft) = (name_of(account, file.home), self.take_numbers(account, 1).await?.start);
        let fill = Request::FillDraft { source: file.number, draft };
        while !ask::<bool>(&self.partitions, &name, None, &fill).await? {}
        Ok(draft)
    }

    pub async fn map(&self, account: AccountId, map: MapFile) -> Result<FileMap> {
        let located = self.locate(account, map.snapshot, map.inode, map.offset..u64::MAX).await?;
        let piece = |&(offset, span): &(u64, Span)| FilePiece { offset, length: span.len(), extent: span.extent().0 };
        Ok(FileMap { pieces: located.spans.iter().map(piece).collect(), more: located.until != u64::MAX })
    }

    pub async fn read(&self, account: AccountId, read: ReadFile) -> Result<(FileRead, Bytes)> {
        if read.length > MAX_READ_BYTES {
            return Err(ErrorKind::TooLarge.because(format_args!("a read takes at most {MAX_READ_BYTES} bytes")));
        }
        let mut end = read.offset.saturating_add(read.length.into());
        let (mut at, mut parts, mut tries) = (read.offset, Vec::new(), 1);
        loop {
            let located = self.locate(account, read.snapshot, read.inode, at..end).await?;
            match self.fetch(account, located.spans).await {
                Ok(fetched) => parts.extend(fetched),
                Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
                Err(error) if tries == READ_TRIES => return Err(ErrorKind::Damaged.because(error)),
                Err(_) => {
                    tries += 1;
                    continue;
                }
            }
            (end, at) = (end.min(located.size.max(at)), located.until);
            if at >= end {
                return Ok((FileRead { version: located.version }, assemble(read.offset..end, parts)));
            }
        }
    }

    /// Fails with `NotFound` if the bytes have moved since.
    pub(crate) async fn read_located(&self, account: AccountId, located: &Located, range: Range<u64>) -> Result<Bytes> {
        let spans = located.within(range.clone()).collect();
        Ok(assemble(range, self.fetch(account, spans).await?))
    }

    async fn fetch(&self, account: AccountId, spans: Vec<(u64, Span)>) -> Result<Vec<(u64, Bytes)>> {
        let bytes = spans.iter().map(|(_, span)| span.len() as usize).sum();
        let _seat = self.partitions.seat_transfer(account.0, bytes).await;
        let fetch = |(offset, span)| async move { Ok((offset, self.streams.read(span).await?)) };
        stream::iter(spans).map(fetch).buffered(SPANS_AT_ONCE).try_collect().await
    }

    pub(crate) async fn call_by_key(
        &self,
        account: AccountId,
        near: DirectoryId,
        id: Option<RequestId>,
        call: Call,
        data: Bytes,
    ) -> Result<Reply> {
        let request = Message::pack(&Request::ByKey(call.into()))?.with_data(data);
        self.partitions.call(&name_of(account, near), id, request).await?.unpack()
    }

    pub(crate) async fn layout(&self, account: AccountId, id: InodeId) -> Result<Vec<Block>> {
        ask(&self.partitions, &name_of(account, id.home), None, &Request::Layout { number: id.number }).await
    }

    /// Up to `limit` of the containers whose names start with `prefix`, and the `from` of the next page.
    pub async fn containers(
        &self,
        account: AccountId,
        prefix: &str,
        from: &str,
        limit: usize,
    ) -> Result<(Vec<ContainerInfo>, Option<String>)> {
        let (mut containers, mut next) = (Vec::new(), Some(from.to_owned()));
        while let Some(from) = next.take_if(|_| containers.len() < limit) {
            let limit = (limit - containers.len()).min(PAGE_CONTAINERS);
            let request = Request::ListContainers { prefix: prefix.into(), from, limit };
            let page: Vec<_>;
            (page, next) = ask(&self.partitions, &name_of(account, DirectoryId::TOP), None, &request).await?;
            containers.extend(page);
        }
        Ok((containers, next))
    }

    pub(crate) async fn locate(
        &self,
        account: AccountId,
        snapshot: Option<u64>,
        id: InodeId,
        range: Range<u64>,
    ) -> Result<Located> {
        ask(&self.partitions, &name_of(account, id.home), None, &Request::Locate { number: id.number, range, snapshot })
            .await
    }
}

/// How many files a step may have to copy in order to keep their versions.
fn most_copies(step: &wasctl_proto::api::Step) -> u64 {
    match step.action {
        Some(Action::Create(_)) => 0,
        Some(Action::Rename(_)) => 2,
        _ => 1,
    }
}

/// The bytes of `range`, from `parts` that lie in it in order, with zeros in the holes between them.
fn assemble(range: Range<u64>, parts: Vec<(u64, Bytes)>) -> Bytes {
    let length = (range.end - range.start) as usize;
    if let [(_, whole)] = &parts[..]
        && whole.len() == length
    {
        return whole.clone();
    }
    let mut bytes = BytesMut::with_capacity(length);
    for (offset, part) in parts {
        bytes.resize((offset - range.start) as usize, 0);
        bytes.extend_from_slice(&part);
    }
    bytes.resize(length, 0);
    bytes.freeze()
}
