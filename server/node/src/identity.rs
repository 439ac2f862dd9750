//! What makes nodes one stamp: its name, its keys and its certificate authority.

use rand::{CryptoRng, RngExt};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use serde::{Deserialize, Serialize};
use wasctl_proto::api::Enrolment;
use wasctl_proto::net::{NODE_NAME, Trust};
use wasctl_proto::{Error, ErrorKind, Result, Secret};

/// Every node holds all of this, so that any one can let another join.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StampIdentity {
    pub name: String,
    pub region: Option<String>,
    /// Whether `wasctl fault` works.
    #[serde(default)]
    pub pressure_points: bool,
    /// Whether it was founded as one of several, which share the keys and the authority below.
    #[serde(default)]
    pub joined: bool,
    pub admin_key: Secret,
    pub node_key: Secret,
    /// The authority's certificate, as PEM.
    pub authority: String,
    authority_key: Secret,
}

impl StampIdentity {
    pub fn generate(name: &str, region: Option<String>, random: &mut impl CryptoRng) -> Result<Self> {
        let key = KeyPair::generate().map_err(unusable)?;
        Ok(Self {
            name: name.into(),
            region,
            pressure_points: false,
            joined: false,
            admin_key: Secret::from_random(random.random()),
            node_key: Secret::from_random(random.random()),
            authority: authority().self_signed(&key).map_err(unusable)?.pem(),
            authority_key: Secret::new(&key.serialize_pem()),
        })
    }

    pub(crate) fn enrolment(&self, id: u64, voters: Vec<String>) -> Enrolment {
        Enrolment {
            id,
            voters,
            stamp: self.name.clone(),
            region: self.region.clone(),
            pressure_points: self.pressure_points,
            joined: self.joined,
            admin_key: self.admin_key.expose().into(),
            node_key: self.node_key.expose().into(),
            authority: self.authority.clone(),
            authority_key: self.authority_key.expose().into(),
        }
    }

    pub fn from_enrolment(enrolment: Enrolment) -> Self {
        Self {
            name: enrolment.stamp,
            region: enrolment.region,
            pressure_points: enrolment.pressure_points,
            joined: enrolment.joined,
            admin_key: Secret::new(&enrolment.admin_key),
            node_key: Secret::new(&enrolment.node_key),
            authority: enrolment.authority,
            authority_key: Secret::new(&enrolment.authority_key),
        }
    }

    /// Signs a certificate for one run of a node. Its key is never stored.
    pub fn node_trust(&self) -> Result<Trust> {
        self.sign(
            vec![NODE_NAME.into()],
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth],
        )
    }

    /// As [`Self::node_trust`], for a node's HTTP doors, whose clients check the name.
    pub(crate) fn door_trust(&self, names: Vec<String>) -> Result<Trust> {
        self.sign(names, vec![ExtendedKeyUsagePurpose::ServerAuth])
    }

    fn sign(&self, names: Vec<String>, purposes: Vec<ExtendedKeyUsagePurpose>) -> Result<Trust> {
        let issuer = Issuer::new(authority(), KeyPair::from_pem(self.authority_key.expose()).map_err(unusable)?);
        let key = KeyPair::generate().map_err(unusable)?;
        let mut node = CertificateParams::new(names).map_err(unusable)?;
        node.distinguished_name.push(DnType::CommonName, "wasctl node");
        (node.extended_key_usages, node.use_authority_key_identifier_extension) = (purposes, true);
        let certificate = node.signed_by(&key, &issuer).map_err(unusable)?.pem();
        Ok(Trust {
            authority: self.authority.clone(),
            identity: Some((certificate, Secret::new(&key.serialize_pem()))),
        })
    }
}

fn authority() -> CertificateParams {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "wasctl stamp authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    authority
}

fn unusable(error: rcgen::Error) -> Error {
    ErrorKind::Damaged.because(error).context("the stamp's certificate authority cannot sign")
}
