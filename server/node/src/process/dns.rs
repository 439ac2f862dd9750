//! A node's DNS server, over UDP and TCP.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use wasctl_location::dns::Zone;
use wasctl_proto::{Door, ErrorKind, Result};

use super::ports::listen;
use crate::{Node, NodeConfig};

const USUAL_DOMAIN: &str = "localhost";
const QUESTIONS_AT_ONCE: usize = 256;
const CONNECTIONS: usize = 32;
const LONGEST_QUESTION: usize = 1232;
const LOOK_UP_LIMIT: Duration = Duration::from_secs(2);
const CONNECTION_LIMIT: Duration = Duration::from_secs(10);
const ERROR_PAUSE: Duration = Duration::from_millis(100);

/// Where a node answers unless it is told otherwise: on the port after its doors. Anyone who reaches it can learn
/// which accounts exist, so a node beyond loopback has to be told.
pub fn usual_dns_address(node: SocketAddr) -> Option<SocketAddr> {
    let port = node.port().checked_add(Door::PORTS).filter(|_| node.ip().is_loopback())?;
    Some(SocketAddr::new(node.ip(), port))
}

/// The sockets, bound and not yet served.
pub struct Dns(UdpSocket, TcpListener);

impl Dns {
    pub fn bind(address: SocketAddr) -> Result<Self> {
        let datagrams = || {
            let socket = std::net::UdpSocket::bind(address)?;
            socket.set_nonblocking(true).and_then(|()| UdpSocket::from_std(socket))
        };
        let bound = listen(address).and_then(|listener| Ok(Self(datagrams()?, listener)));
        bound.map_err(|error| error.context(format_args!("DNS at {address}")))
    }

    /// A node does without the usual address if something else has it.
    pub(super) fn for_node(config: &NodeConfig) -> Result<Option<Self>> {
        let usual =
            |address| Self::bind(address).inspect_err(|error| tracing::warn!(%error, "no DNS on this node")).ok();
        Ok(config.dns.map(Self::bind).transpose()?.or_else(|| usual_dns_address(config.listen).and_then(usual)))
    }

    pub(super) fn open(self, node: &Node, domain: Option<&str>) -> Result<()> {
        let server = Arc::new(Server { node: node.clone(), zone: Zone::new(domain.unwrap_or(USUAL_DOMAIN))? });
        node.host.spawn(server.clone().serve_datagrams(self.0.into()));
        node.host.spawn(server.serve_connections(self.1));
        Ok(())
    }
}

struct Server {
    node: Node,
    zone: Zone,
}

impl Server {
    async fn serve_datagrams(self: Arc<Self>, socket: Arc<UdpSocket>) {
        let (turns, mut buffer) = (Arc::new(Semaphore::new(QUESTIONS_AT_ONCE)), vec![0; LONGEST_QUESTION]);
        while let Ok(turn) = turns.clone().acquire_owned().await {
            let Ok((length, asker)) = socket.recv_from(&mut buffer).await else {
                sleep(ERROR_PAUSE).await;
                continue;
            };
            let (server, socket, question) = (self.clone(), socket.clone(), buffer[..length].to_vec());
            self.node.host.spawn(async move {
                if let Some(reply) = server.answer(&question, true).await {
                    socket.send_to(&reply, asker).await.ok();
                }
                drop(turn);
            });
        }
    }

    async fn serve_connections(self: Arc<Self>, listener: TcpListener) {
        let turns = Arc::new(Semaphore::new(CONNECTIONS));
        while let Ok(turn) = turns.clone().acquire_owned().await {
            let Ok((connection, _)) = listener.accept().await else {
                sleep(ERROR_PAUSE).await;
                continue;
            };
            let server = self.clone();
            self.node.host.spawn(async move {
                timeout(CONNECTION_LIMIT, server.converse(connection)).await.ok();
                drop(turn);
            });
        }
    }

    /// Each message follows its length.
    async fn converse(&self, mut connection: TcpStream) -> io::Result<()> {
        loop {
            let mut question = vec![0; connection.read_u16().await?.into()];
            connection.read_exact(&mut question).await?;
            let Some(reply) = self.answer(&question, false).await else { return Ok(()) };
            let length = u16::try_from(reply.len()).map_err(io::Error::other)?;
            connection.write_all(&[&length.to_be_bytes()[..], &reply].concat()).await?;
        }
    }

    async fn answer(&self, question: &[u8], is_datagram: bool) -> Option<Vec<u8>> {
        let late = |_| Err(ErrorKind::Unavailable.because("the stamp does not answer"));
        let look_up =
            |subject| async move { timeout(LOOK_UP_LIMIT, self.node.look_up(subject)).await.unwrap_or_else(late) };
        self.zone.answer(question, is_datagram, look_up).await
    }
}
