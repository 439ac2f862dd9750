//! Calls between real processes. A node's one port takes two carriers of the same calls: gRPC, which any
//! language can speak, and links, which cost a third as much and carry the traffic of nodes and mounts.
//!
//! `listen` accepts a connection, `tls` secures it, and `intake` decides whether there is room for it. It then goes to
//! `grpc` or to `link`, which pass each call to the node's [`Handler`](crate::Handler).

mod fair;
mod grpc;
mod intake;
mod link;
mod listen;
mod seated;
#[cfg(test)]
mod tests;
mod tls;

use std::time::Duration;

pub use grpc::Grpc;
pub use link::Links;
pub use listen::serve;
pub use tls::{NODE_NAME, Trust, is_loopback};

use crate::{Error, ErrorKind, Message, Service};

const WIRE_VERSION: &str = "1";
const CONNECT_LIMIT: Duration = Duration::from_secs(3);
/// An idle connection is probed after this long, and given up after as long again.
const KEEPALIVE: Duration = Duration::from_secs(15);

/// An extent node's data is blocks, which have checksums of their own.
fn checksum(service: Service, message: &Message) -> u32 {
    let head = crc32c::crc32c(&message.head);
    if service == Service::ExtentNode { head } else { crc32c::crc32c_append(head, &message.data) }
}

fn damaged() -> Error {
    ErrorKind::Unavailable.because("a message was damaged on its way")
}

fn other_version() -> Error {
    ErrorKind::Unsupported.because(format_args!(
        "this node speaks wire version {WIRE_VERSION}; use a wasctl of the same release as the stamp"
    ))
}

fn no_credential() -> Error {
    ErrorKind::Denied.because("the request carries no credential")
}

fn unsendable_credential() -> Error {
    ErrorKind::Denied.because("the key or the account name holds characters that none can have")
}

fn unreachable(mut error: &dyn std::error::Error) -> Error {
    while let Some(source) = error.source() {
        error = source;
    }
    ErrorKind::Unavailable.because(error)
}
