//! TLS from a stamp's own certificate authority, for every address but a loopback one.

use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::unreachable;
use crate::{Address, Error, ErrorKind, Result, Secret};

/// The name in every node's certificate. An authority signs only for its own stamp, whose nodes
/// trust each other fully, so the signature says all there is to know and addresses can change.
pub const NODE_NAME: &str = "node.wasctl.invalid";
/// What a client asks for in its handshake, in place of HTTP/2, to have a link.
pub(super) const LINK_PROTOCOL: &[u8] = b"wasctl-link";

/// Whom to trust, and what to show them. All of it is PEM.
#[derive(Clone, Debug)]
pub struct Trust {
    pub authority: String,
    /// A node's certificate and its key. Clients have none.
    pub identity: Option<(String, Secret)>,
}

impl Trust {
    fn roots(&self) -> Result<RootCertStore> {
        let mut roots = RootCertStore::empty();
        roots.add(certificate(&self.authority)?).map_err(unusable)?;
        Ok(roots)
    }

    fn identity(&self) -> Result<Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>> {
        let Some((own, key)) = &self.identity else { return Ok(None) };
        Ok(Some((vec![certificate(own)?], PrivateKeyDer::from_pem_slice(key.expose().as_bytes()).map_err(unusable)?)))
    }

    pub(super) async fn secure_link(&self, socket: TcpStream) -> Result<TlsStream<TcpStream>> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = builder.map_err(unusable)?.with_root_certificates(self.roots()?);
        let mut config = match self.identity()? {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key).map_err(unusable)?,
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![LINK_PROTOCOL.into()];
        let name = ServerName::try_from(NODE_NAME).map_err(unusable)?;
        TlsConnector::from(Arc::new(config)).connect(name, socket).await.map_err(|error| unreachable(&error))
    }

    /// Clients need no certificate, since their keys say who they are. One that is shown must be good.
    pub(super) fn acceptor(&self) -> Result<TlsAcceptor> {
        let verifier = WebPkiClientVerifier::builder_with_provider(self.roots()?.into(), provider());
        let verifier = verifier.allow_unauthenticated().build().map_err(unusable)?;
        let (chain, key) = self.identity()?.ok_or_else(|| unusable("this node has none"))?;
        let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = builder.map_err(unusable)?.with_client_cert_verifier(verifier);
        let mut config = builder.with_single_cert(chain, key).map_err(unusable)?;
        config.alpn_protocols = vec![LINK_PROTOCOL.into(), b"h2".into()];
        Ok(Arc::new(config).into())
    }

    /// For a node that passes a request on to a [`Door`](crate::Door) of another.
    pub fn http_connector(&self) -> Result<TlsConnector> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        Ok(Arc::new(builder.map_err(unusable)?.with_root_certificates(self.roots()?).with_no_client_auth()).into())
    }

    /// For the clients of a [`Door`](crate::Door), which are never asked for a certificate.
    pub fn http_acceptor(&self) -> Result<TlsAcceptor> {
        let (chain, key) = self.identity()?.ok_or_else(|| unusable("this node has none"))?;
        let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let config = builder.map_err(unusable)?.with_no_client_auth().with_single_cert(chain, key);
        Ok(Arc::new(config.map_err(unusable)?).into())
    }
}

/// rustls deprecates this one for having no post-quantum key exchange. It is the one that tonic uses too.
#[allow(deprecated)]
fn provider() -> Arc<CryptoProvider> {
    ring::default_provider().into()
}

fn certificate(pem: &str) -> Result<CertificateDer<'static>> {
    CertificateDer::from_pem_slice(pem.as_bytes()).map_err(unusable)
}

pub(super) fn unusable(cause: impl Display) -> Error {
    ErrorKind::Invalid.because(cause).context("the stamp's certificate cannot be used")
}

/// Whether calls to `address` cannot leave the machine, and so go without TLS. A name never counts,
/// because what it resolves to can change.
pub fn is_loopback(address: &Address) -> bool {
    address.as_str().parse::<SocketAddr>().is_ok_and(|address| address.ip().is_loopback())
}
