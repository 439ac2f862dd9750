//! TLS from a stamp's own certificate authority, for every address but a loopback one.

use std::net::SocketAddr;

use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

use crate::{Address, Secret};

/// The name in every node's certificate. An authority signs only for its own stamp, whose nodes
/// trust each other fully, so the signature says all there is to know and addresses can change.
pub const NODE_NAME: &str = "node.wasctl.invalid";

/// Whom to trust, and what to show them. All of it is PEM.
#[derive(Clone, Debug)]
pub struct Trust {
    pub authority: String,
    /// A node's certificate and its key. Clients have none.
    pub identity: Option<(String, Secret)>,
}

impl Trust {
    fn identity(&self) -> Option<Identity> {
        self.identity.as_ref().map(|(certificate, key)| Identity::from_pem(certificate, key.expose()))
    }

    pub(super) fn for_client(&self) -> ClientTlsConfig {
        let config =
            ClientTlsConfig::new().domain_name(NODE_NAME).ca_certificate(Certificate::from_pem(&self.authority));
        self.identity().into_iter().fold(config, ClientTlsConfig::identity)
    }

    /// Clients need no certificate, since their keys say who they are. One that is shown must be good.
    pub(super) fn for_server(&self) -> ServerTlsConfig {
        let config =
            ServerTlsConfig::new().client_ca_root(Certificate::from_pem(&self.authority)).client_auth_optional(true);
        self.identity().into_iter().fold(config, ServerTlsConfig::identity)
    }
}

/// Whether calls to `address` cannot leave the machine, and so go without TLS. A name never counts,
/// because what it resolves to can change.
pub fn is_loopback(address: &Address) -> bool {
    address.as_str().parse::<SocketAddr>().is_ok_and(|address| address.ip().is_loopback())
}
