//! Links: many calls at once on one connection, answered in any order, with next to nothing around them.
//!
//! A commit is three round trips, and HTTP/2 made each of them cost more than the work that it carried.
//! A link serves one service, so that a heartbeat never queues behind data. It starts with a line of text,
//! and the rest is [frames](frame) either way.
//!
//! ```text
//! wasctl-link VERSION SERVICE CREDENTIAL\n
//! ```

mod client;
mod frame;
mod outbox;
mod server;

use std::io;

pub use client::Links;
pub(super) use server::answer;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;

use super::KEEPALIVE;

const GREETING: &str = "wasctl-link";
/// HTTP/2 starts with another.
pub(super) const FIRST_BYTE: u8 = GREETING.as_bytes()[0];
const READ_BUFFER_BYTES: usize = 32 << 10;

pub(super) fn tune(socket: TcpStream) -> io::Result<TcpStream> {
    let options = SockRef::from(&socket);
    options.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE / 3))?;
    options.set_tcp_user_timeout(Some(2 * KEEPALIVE))?;
    socket.set_nodelay(true).map(|()| socket)
}
