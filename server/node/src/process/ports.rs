//! Listening on a port, with errors that say what to do.

use std::io;
use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpSocket};
use wasctl_proto::{Error, ErrorKind, Result};

const BACKLOG: u32 = 1024;

pub(super) fn listen(address: SocketAddr) -> Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address).and_then(|()| socket.listen(BACKLOG)).map_err(|error| cannot_listen(address, &error))
}

fn cannot_listen(listen: SocketAddr, error: &io::Error) -> Error {
    let port = listen.port();
    match error.kind() {
        io::ErrorKind::AddrInUse => ErrorKind::Conflict.because(format_args!(
            "port {port} is in use, so the node cannot listen on {listen}; stop the process that has it (`ss -tlpn sport = :{port}` names it)"
        )),
        _ => ErrorKind::Io.because(format_args!("cannot listen on {listen}: {error}; give --listen an address of this machine")),
    }
}
