//! A layer's replicated state: typed for the layer, and as bytes for Raft.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use wasctl_proto::{ErrorKind, Result, decode, encode};

use crate::Group;

/// State that changes only by commands, and the same way on every voter: `apply` may use no clock,
/// no randomness and no I/O. The state and its commands are stored, in an encoding that names no fields.
pub trait Machine: Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Tells this machine's commands and snapshots from the others'.
    const SECTION: &'static str;
    type Command: Serialize + DeserializeOwned + Send + Sync;
    type Reply: Serialize + DeserializeOwned;

    fn apply(&mut self, command: Self::Command) -> Self::Reply;

    /// Rebuilds whatever is derived and not stored, after the state was read from a snapshot.
    fn restored(&mut self) {}

    /// A copy to write a snapshot from, while commands go on. Only a large state needs one, and it has to be
    /// far quicker to make than the snapshot.
    fn freeze(&self) -> Option<Self> {
        None
    }
}

/// One machine of a group, on one node. It is a cheap handle: clone it freely.
pub struct Replicated<M> {
    pub(crate) state: Arc<RwLock<M>>,
    pub(crate) group: Group,
}

impl<M> Clone for Replicated<M> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), group: self.group.clone() }
    }
}

impl<M: Machine> Replicated<M> {
    /// Applies a command once a majority has synced it.
    ///
    /// After `Moved` (this node does not lead) or `Unavailable` the command may yet apply, even much
    /// later. So a command has to state what it assumes, and be safe to repeat.
    pub async fn propose(&self, command: M::Command) -> Result<M::Reply> {
        decode(&self.group.propose(Command { section: M::SECTION.into(), body: encode(&command)? }).await?)
    }

    /// Looks at a state that holds every command committed before this call. It costs a round trip to a
    /// majority, which also shows that this node still led after the call began.
    pub async fn read<T>(&self, look: impl FnOnce(&M) -> T) -> Result<T> {
        self.group.confirm_leadership().await?;
        Ok(self.peek(look))
    }

    /// Looks at this node's copy, which may be out of date.
    pub fn peek<T>(&self, look: impl FnOnce(&M) -> T) -> T {
        look(&self.state.read())
    }

    /// The term, while this node believes that it leads. One that is cut off goes on believing so.
    pub fn leadership(&self) -> watch::Receiver<Option<u64>> {
        self.group.leadership()
    }
}

/// A command of any machine, so that openraft is compiled only once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Command {
    pub(crate) section: String,
    pub(crate) body: Bytes,
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes for {}", self.body.len(), self.section)
    }
}

/// Adds a machine's state, as it was, to a snapshot.
pub(crate) type Saved = Box<dyn FnOnce(&mut Vec<u8>) -> Result<()> + Send + Sync>;

/// A machine of any type.
pub(crate) trait Section: Send + Sync {
    fn apply(&self, command: &[u8]) -> Result<Bytes>;
    fn save(&self) -> Saved;
    /// Takes its state from the start of `saved`, and yields the rest.
    fn restore<'a>(&self, saved: &'a [u8]) -> Result<&'a [u8]>;
}

impl<M: Machine> Section for RwLock<M> {
    fn apply(&self, command: &[u8]) -> Result<Bytes> {
        encode(&self.write().apply(decode(command)?))
    }

    fn save(&self) -> Saved {
        let state = self.read();
        if let Some(frozen) = state.freeze() {
            return Box::new(move |image| put(&frozen, image));
        }
        let encoded = encode(&*state);
        Box::new(move |image| encoded.map(|bytes| image.extend_from_slice(&bytes)))
    }

    fn restore<'a>(&self, saved: &'a [u8]) -> Result<&'a [u8]> {
        let (mut state, rest): (M, _) = take(saved)?;
        state.restored();
        // The old state is freed after the lock is.
        std::mem::swap(&mut *self.write(), &mut state);
        Ok(rest)
    }
}

/// As [`encode`], but with no copy of what may be gigabytes.
pub(crate) fn put(value: &impl Serialize, image: &mut Vec<u8>) -> Result<()> {
    postcard::to_io(value, image).map(drop).map_err(|error| ErrorKind::Io.because(error).context("cannot encode"))
}

pub(crate) fn take<T: DeserializeOwned>(image: &[u8]) -> Result<(T, &[u8])> {
    postcard::take_from_bytes(image).map_err(|error| ErrorKind::Damaged.because(error).context("cannot decode"))
}
