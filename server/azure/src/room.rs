//! Bounds the memory of requests that hold a large body or reply whole. The bytes of blobs are streamed.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::timeout;
use wasctl_objects::AccountId;
use wasctl_proto::{Door, Share, Shares};

use crate::call::{Call, parsed};
use crate::fault::{Code, Outcome};

/// Each holds a few MiB, or some tens with the largest metadata. One account can have 24.
const BULKY_AT_ONCE: usize = 32;
const WAIT_LIMIT: Duration = Duration::from_secs(10);
const SMALL_BYTES: usize = 128 << 10;

pub(crate) struct Room(Shares);

/// A place in the room, for a request that needs one.
pub(crate) struct Place(Option<Share>);

fn is_bulky(call: &Call) -> bool {
    let is_large = |length: &str| parsed::<usize>(length).is_none_or(|length| length > SMALL_BYTES);
    let sends_much = call.header("transfer-encoding").is_some() || call.header("content-length").is_some_and(is_large);
    match (call.door, call.operation()) {
        (_, (_, "list" | "blocklist" | "pagelist" | "batch")) => true,
        (Door::Table, ("GET", _)) => !call.collection.contains('='),
        (Door::Table, _) => sends_much || call.collection == "$batch",
        (Door::Queue, _) => sends_much || call.parameter("numofmessages").is_some_and(|count| count != "1"),
        _ => call.header("x-ms-range-get-content-md5").or(call.header("x-ms-range-get-content-crc64")).is_some(),
    }
}

impl Room {
    pub(crate) fn new() -> Self {
        Self(Shares::new(BULKY_AT_ONCE))
    }

    pub(crate) async fn enter(&self, account: AccountId, call: &Call) -> Outcome<Place> {
        if !is_bulky(call) {
            return Ok(Place(None));
        }
        match timeout(WAIT_LIMIT, self.0.take(account.0, 1)).await {
            Ok(permit) => Ok(Place(Some(permit))),
            _ => Err(Code::ServerBusy.because("this node has all the large requests that it takes; try again shortly")),
        }
    }
}

impl Place {
    /// A large reply keeps the place until it has been sent.
    pub(crate) fn until_sent(self, body: Bytes) -> Bytes {
        match self.0.filter(|_| body.len() > SMALL_BYTES) {
            Some(permit) => permit.keep_with(body),
            None => body,
        }
    }
}
