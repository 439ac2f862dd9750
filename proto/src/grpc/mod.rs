//! Calls carried over gRPC streams.

mod client;
mod server;
mod tls;

use std::time::Duration;

pub use client::GrpcNetwork;
pub use server::serve;
pub use tls::{NODE_NAME, Trust, is_loopback};

use crate::api::{Failure, Frame};
use crate::{ErrorKind, MAX_MESSAGE_BYTES, Message, Result, Service};

const WIRE_VERSION: &str = "1";
const VERSION_HEADER: &str = "wasctl-version";
const SERVICE_HEADER: &str = "wasctl-service";
const CREDENTIAL_HEADER: &str = "authorization";

const MAX_FRAME_BYTES: usize = MAX_MESSAGE_BYTES + (64 << 10);
// HTTP/2's defaults halve the throughput of large messages.
const HTTP2_FRAME_BYTES: u32 = 1 << 20;
const HTTP2_WINDOW_BYTES: u32 = 8 << 20;
const KEEPALIVE: Duration = Duration::from_secs(15);
/// Frames that may wait for one connection's socket.
const QUEUED_FRAMES: usize = 16;

fn checksum(service: Service, message: &Message) -> u32 {
    let head = crc32c::crc32c(&message.head);
    if service == Service::ExtentNode { head } else { crc32c::crc32c_append(head, &message.data) }
}

/// A frame that is too large would break the stream for every call on it, so it is refused alone.
fn within_limit(message: Message) -> Result<Message> {
    match message.size() {
        ..=MAX_MESSAGE_BYTES => Ok(message),
        size => {
            Err(ErrorKind::TooLarge.because(format_args!("{size} bytes is over the {MAX_MESSAGE_BYTES} of a message")))
        }
    }
}

fn to_frame(call: u64, service: Service, content: Result<Message>) -> Frame {
    match content {
        Ok(message) => {
            Frame { call, checksum: checksum(service, &message), head: message.head, data: message.data, failure: None }
        }
        Err(error) => Frame {
            call,
            failure: Some(Failure { kind: error.kind.into(), message: error.message }),
            ..Frame::default()
        },
    }
}

fn from_frame(frame: Frame, service: Service) -> Result<Message> {
    if let Some(failure) = frame.failure {
        return Err(failure.kind().because(failure.message));
    }
    let message = Message { head: frame.head, data: frame.data };
    if checksum(service, &message) != frame.checksum {
        return Err(ErrorKind::Unavailable.because("a message was damaged on its way"));
    }
    Ok(message)
}
