//! Calls between processes, apart from what carries them: the network, or the simulation.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Address, Credential, ErrorKind, Result, Service};

/// The most that the head and the data of a message may hold together.
pub const MAX_MESSAGE_BYTES: usize = 20 << 20;

/// A request or a reply.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub head: Bytes,
    /// Bulk bytes, which are passed along without being encoded.
    pub data: Bytes,
}

impl Message {
    /// A message between nodes.
    pub fn pack(head: &impl Serialize) -> Result<Self> {
        Ok(Self { head: encode(head)?, data: Bytes::new() })
    }

    pub fn unpack<T: DeserializeOwned>(&self) -> Result<T> {
        decode(&self.head)
    }

    /// A message of the public contract.
    pub fn from_proto(head: &impl prost::Message) -> Self {
        Self { head: head.encode_to_vec().into(), data: Bytes::new() }
    }

    pub fn to_proto<T: prost::Message + Default>(&self) -> Result<T> {
        Ok(T::decode(self.head.clone())?)
    }

    #[must_use]
    pub fn with_data(self, data: Bytes) -> Self {
        Self { data, ..self }
    }

    pub fn size(&self) -> usize {
        self.head.len() + self.data.len()
    }

    /// Refuses a message that no carrier takes.
    pub fn within_limit(self) -> Result<Self> {
        check_size(self.size()).map(|()| self)
    }
}

pub(crate) fn check_size(size: usize) -> Result<()> {
    if size > MAX_MESSAGE_BYTES {
        return Err(
            ErrorKind::TooLarge.because(format_args!("{size} bytes is over the {MAX_MESSAGE_BYTES} of a message"))
        );
    }
    Ok(())
}

/// Gives a call up after `limit`, with the error that [`Network::call`] promises.
pub async fn answer_within(
    limit: Duration,
    to: &Address,
    call: impl Future<Output = Result<Message>>,
) -> Result<Message> {
    let late = |_| Err(ErrorKind::Unavailable.because(format_args!("{to} did not answer within {limit:.1?}")));
    tokio::time::timeout(limit, call).await.unwrap_or_else(late)
}

/// The encoding of values that only nodes read, on the wire and on disk. It names no fields, so a
/// format that uses it carries a version.
pub fn encode(value: &impl Serialize) -> Result<Bytes> {
    postcard::to_stdvec(value).map(Bytes::from).map_err(|error| ErrorKind::Io.because(error).context("cannot encode"))
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|error| ErrorKind::Damaged.because(error).context("cannot decode"))
}

/// Connections to nodes, all under one credential.
#[async_trait]
pub trait Network: Send + Sync + 'static {
    /// Sends one request, once. Calls may overtake each other. `Unavailable` means that no reply
    /// came within `limit` or that the connection broke; the request may still be carried out.
    async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message>;
}

/// Answers calls. Each runs in a task of its own, to its end, whether or not the caller still waits.
#[async_trait]
pub trait Handler: Send + Sync + 'static {
    /// Whether `caller` may make any call to `service`. It is asked before a connection's requests are read,
    /// and does not stand in for the check of each call.
    async fn admit(&self, caller: &Credential, service: Service) -> Result<()>;
    async fn handle(&self, caller: &Credential, service: Service, request: Message) -> Result<Message>;
}
