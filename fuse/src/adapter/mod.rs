//! Passes the kernel's calls to the trees: [`calls`] has a few lines for each, which read its [`arguments`] and hand
//! the outcome to [`replies`]. [`notices`] is the way back.
//!
//! Each call starts on the thread that read it, so one that the caches can answer costs no switch of
//! threads, and calls start in the order in which the kernel sent them. Only a call that has to wait
//! becomes a task. The kernel bounds their number: one for each calling thread, and its background limit.

mod arguments;
mod callers;
mod calls;
mod eager;
mod notices;
mod occupied;
mod replies;

use std::collections::HashMap;
use std::sync::Arc;

use fuser::{FileHandle, INodeNo, ReplyEmpty, Request, RequestId};
pub(crate) use notices::Notices;
use parking_lot::Mutex;
use replies::{Listing, Reply};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::FileSystem;
use crate::tree::{Caller, Context, Errno, Ino, Listed, Lock, Position, Result, Tree};

pub(crate) struct Adapter {
    file_system: Arc<FileSystem>,
    context: Arc<Context>,
    runtime: Handle,
    /// The waits for locks, which any signal interrupts.
    waits: Arc<Mutex<HashMap<RequestId, CancellationToken>>>,
    /// Nobody serves the mount any more, and the runtime may be gone.
    dropped: CancellationToken,
}

impl Adapter {
    pub(crate) fn new(file_system: Arc<FileSystem>, context: Arc<Context>, dropped: CancellationToken) -> Self {
        Self { file_system, context, runtime: Handle::current(), waits: Arc::default(), dropped }
    }

    fn ino(&self, node: INodeNo) -> Ino {
        if node == INodeNo::ROOT { self.file_system.root() } else { node.0 }
    }

    fn position(&self, node: INodeNo, handle: FileHandle, offset: u64) -> Position {
        Position { ino: self.ino(node), handle: handle.0, offset }
    }

    /// A reply that is dropped tells the kernel `EIO`.
    fn start(&self, work: impl Future<Output = ()> + Send + 'static) {
        if !self.dropped.is_cancelled() {
            eager::start(&self.runtime, Box::pin(work));
        }
    }

    /// Answers with what `call` makes of the inode and its tree, unless the caller is killed first.
    fn answer<R: Reply, F: Future<Output = Result<R::Value>> + Send + 'static>(
        &self,
        request: &Request,
        node: INodeNo,
        reply: R,
        call: impl FnOnce(Arc<dyn Tree>, Ino, Caller) -> F,
    ) {
        let (ino, caller) = (self.ino(node), caller(request));
        match self.file_system.tree(ino) {
            Ok(tree) => {
                let work = call(tree, ino, caller);
                self.start(async move { reply.send(unless_killed(caller, work).await) });
            }
            Err(errno) => reply.send(Err(errno)),
        }
    }

    /// As [`Adapter::answer`], for a call that names a second inode.
    fn answer_across<R: Reply, F: Future<Output = Result<R::Value>> + Send + 'static>(
        &self,
        request: &Request,
        [node, other]: [INodeNo; 2],
        reply: R,
        call: impl FnOnce(Arc<dyn Tree>, [Ino; 2], Caller) -> F,
    ) {
        let other = self.ino(other);
        match self.file_system.common_tree(self.ino(node), other) {
            Ok(_) => self.answer(request, node, reply, |tree, ino, caller| call(tree, [ino, other], caller)),
            Err(errno) => reply.send(Err(errno)),
        }
    }

    /// As [`Adapter::answer`], but the call goes on to its end even if the caller is killed.
    fn answer_to_end<R: Reply, F: Future<Output = Result<R::Value>> + Send + 'static>(
        &self,
        request: &Request,
        node: INodeNo,
        reply: R,
        call: impl FnOnce(Arc<dyn Tree>, Ino) -> F,
    ) {
        let (ino, pid) = (self.ino(node), request.pid());
        let mut work = match self.file_system.tree(ino) {
            Ok(tree) => Box::pin(call(tree, ino)),
            Err(errno) => return reply.send(Err(errno)),
        };
        self.start(async move {
            tokio::select! {
                biased;
                outcome = &mut work => return reply.send(outcome),
                () = callers::killed(pid) => reply.send(Err(Errno::INTR)),
            }
            work.await.ok();
        });
    }

    fn set_lock(
        &self,
        request: &Request,
        node: INodeNo,
        handle: FileHandle,
        lock: Lock,
        sleep: bool,
        reply: ReplyEmpty,
    ) {
        let (id, waits, wait) = (request.request_id(), self.waits.clone(), sleep.then(CancellationToken::new));
        if let Some(wait) = &wait {
            waits.lock().insert(id, wait.clone());
        }
        self.answer_to_end(request, node, reply, async move |tree, ino| {
            let outcome = tree.set_lock(ino, handle.0, lock, wait).await;
            waits.lock().remove(&id);
            outcome
        });
    }

    fn list<R: Listing>(&self, request: &Request, at: Position, mut reply: R) {
        let (tree, caller) = (self.file_system.tree(at.ino), caller(request));
        self.start(async move {
            let mut sink = |entry: Listed<'_>| reply.take(entry);
            let outcome = unless_killed(caller, async { tree?.list(at, R::WITH_ATTRIBUTES, &mut sink).await }).await;
            reply.send(outcome);
        });
    }
}

fn caller(request: &Request) -> Caller {
    // The kernel leaves the ids out only on id-mapped mounts, which this one does not allow.
    Caller { uid: request.uid().unwrap_or(u32::MAX), gid: request.gid().unwrap_or(u32::MAX), pid: request.pid() }
}

async fn unless_killed<T>(caller: Caller, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        biased;
        outcome = work => outcome,
        () = callers::killed(caller.pid) => Err(Errno::INTR),
    }
}
