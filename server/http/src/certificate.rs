//! An operator's own certificate, beside the one that a node has from its stamp.

use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring::sign::any_supported_type;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;
use wasctl_proto::{ErrorKind, Result};

#[derive(Debug)]
pub struct Certificate(Arc<CertifiedKey>);

impl Certificate {
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self> {
        let invalid = |cause: &str| ErrorKind::Invalid.because(cause);
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>().ok();
        let chain = chain.filter(|chain| !chain.is_empty()).ok_or_else(|| invalid("the certificate is not in PEM"))?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| invalid("the key is not in PEM, or is encrypted"))?;
        let key = any_supported_type(&key).map_err(|_| invalid("the key has to be RSA, P-256, P-384 or Ed25519"))?;
        let certified = CertifiedKey::new(chain, key);
        certified.keys_match().map_err(|_| invalid("the key has to be that of the first certificate"))?;
        Ok(Self(certified.into()))
    }

    /// Shows this to clients that ask for any name but `kept`. The others get what `acceptor` shows.
    pub fn beside(self, acceptor: &TlsAcceptor, kept: String) -> TlsAcceptor {
        let mut config = ServerConfig::clone(acceptor.config());
        config.cert_resolver = Arc::new(ByName { own: self, kept, usual: config.cert_resolver });
        Arc::new(config).into()
    }
}

#[derive(Debug)]
struct ByName {
    own: Certificate,
    kept: String,
    usual: Arc<dyn ResolvesServerCert>,
}

impl ResolvesServerCert for ByName {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        match hello.server_name() {
            Some(name) if !name.eq_ignore_ascii_case(&self.kept) => Some(self.own.0.clone()),
            _ => self.usual.resolve(hello),
        }
    }
}
