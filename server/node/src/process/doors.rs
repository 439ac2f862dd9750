//! A node's HTTP ports: the doors for S3 and for Azure's blobs, queues and tables, and one for metrics and health.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use wasctl_http::{Certificate, Forwarder, Server};
use wasctl_proto::net::{Trust, is_loopback};
use wasctl_proto::{Door, Result, monitor_port};

use super::ports::listen;
use crate::monitor::Endpoint;
use crate::{Node, NodeConfig, at_path};

/// An operator's own certificate for the doors. The files are read each time that the node starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CertificateFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl CertificateFiles {
    pub fn read(&self) -> Result<Certificate> {
        let [chain, key] = [&self.certificate, &self.key].map(|path| fs::read(path).map_err(at_path(path)));
        Certificate::from_pem(&chain?, &key?)
            .map_err(|error| error.context(format_args!("{} with {}", self.certificate.display(), self.key.display())))
    }
}

/// The ports of the doors, bound and not yet served.
pub struct Doors {
    doors: Vec<(Door, TcpListener)>,
    monitor: TcpListener,
}

impl Doors {
    /// Fails unless the node's own address is free too.
    pub fn check_free(node: SocketAddr) -> Result<()> {
        listen(node).and_then(|_| Self::bind(node)).map(drop)
    }

    pub(super) fn bind(node: SocketAddr) -> Result<Self> {
        let bind = |door: Door| {
            let listener = listen(SocketAddr::new(node.ip(), door.port(node.port())?));
            Ok((door, listener.map_err(|error| error.context(format_args!("the {} endpoint", door.label())))?))
        };
        let doors = Door::ALL.into_iter().map(bind).collect::<Result<_>>()?;
        let monitor = listen(SocketAddr::new(node.ip(), monitor_port(node.port())?));
        Ok(Self { doors, monitor: monitor.map_err(|error| error.context("the endpoint for metrics and health"))? })
    }

    pub(super) fn open(self, node: &Node, config: &NodeConfig, descriptors: usize) -> Result<()> {
        let is_plain = is_loopback(&config.address) && config.listen.ip().is_loopback();
        let tls = (!is_plain).then(|| config.stamp.door_trust(host_names(config))?.http_acceptor()).transpose()?;
        // `account env` has clients trust only the stamp's authority at the node's own address.
        let tls = match (tls, &config.tls) {
            (Some(usual), Some(files)) => Some(files.read()?.beside(&usual, own_host(config).unwrap_or_default())),
            (usual, _) => usual,
        };
        Server::new(&node.host, tls.clone(), Endpoint::DESCRIPTORS)
            .serve(self.monitor, Arc::new(Endpoint(node.clone())));
        let server = Server::new(&node.host, tls, descriptors);
        let trust = Trust { authority: config.stamp.authority.clone(), identity: None };
        let forwarder = Arc::new(Forwarder::new(&node.host, trust.http_connector()?));
        for (door, listener) in self.doors {
            let service = match door {
                Door::S3 => wasctl_s3::door(node.front_end.clone(), config.domain.as_deref()),
                Door::Blob | Door::Queue | Door::Table => wasctl_azure::door(node.front_end.clone(), door),
            };
            let (front_end, shared) = (node.front_end.clone(), &config.stamp.admin_key);
            server.serve(listener, wasctl_frontend::steered(front_end, forwarder.clone(), shared, service));
        }
        Ok(())
    }
}

fn own_host(config: &NodeConfig) -> Option<String> {
    config.address.host_and_port().map(|(host, _)| host.trim_matches(['[', ']']).to_owned())
}

/// All by which clients may reach the node.
fn host_names(config: &NodeConfig) -> Vec<String> {
    let under =
        |domain| Door::ALL.map(|door| [format!("{}.{domain}", door.label()), format!("*.{}.{domain}", door.label())]);
    own_host(config).into_iter().chain(config.domain.iter().flat_map(under).flatten()).collect()
}
