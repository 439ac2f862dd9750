//! A node's HTTP doors: S3, and Azure's blobs, queues and tables.

use std::net::SocketAddr;

use tokio::net::TcpListener;
use wasctl_http::Server;
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Door, Result};

use crate::process::listen;
use crate::{Node, NodeConfig};

/// The ports of the doors, bound and not yet served.
pub struct Doors(Vec<(Door, TcpListener)>);

impl Doors {
    /// Fails unless the node's own address is free too.
    pub fn check_free(node: SocketAddr) -> Result<()> {
        listen(node).and_then(|_| Self::bind(node)).map(drop)
    }

    pub(crate) fn bind(node: SocketAddr) -> Result<Self> {
        let bind = |door: Door| {
            let listener = listen(SocketAddr::new(node.ip(), door.port(node.port())?));
            Ok((door, listener.map_err(|error| error.context(format_args!("the {} endpoint", door.label())))?))
        };
        Door::ALL.into_iter().map(bind).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn open(self, node: &Node, config: &NodeConfig, descriptors: usize) -> Result<()> {
        let is_plain = is_loopback(&config.address) && config.listen.ip().is_loopback();
        let tls = (!is_plain).then(|| config.stamp.door_trust(host_names(config))?.http_acceptor()).transpose()?;
        let server = Server::new(&node.host, tls, descriptors);
        for (door, listener) in self.0 {
            let service = match door {
                Door::S3 => wasctl_s3::door(node.front_end.clone(), config.domain.as_deref()),
                Door::Blob | Door::Queue | Door::Table => wasctl_azure::door(node.front_end.clone(), door),
            };
            server.serve(listener, service);
        }
        Ok(())
    }
}

/// All by which clients may reach the node.
fn host_names(config: &NodeConfig) -> Vec<String> {
    let own = config.address.host_and_port().map(|(host, _)| host.trim_matches(['[', ']']).to_owned());
    let under =
        |domain| Door::ALL.map(|door| [format!("{}.{domain}", door.label()), format!("*.{}.{domain}", door.label())]);
    own.into_iter().chain(config.domain.iter().flat_map(under).flatten()).collect()
}
