//! How a new node is described: its addresses, its disks, and where it stands. Its addresses can change later.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{self, PathBuf};

use wasctl_node::{CertificateFiles, Dns, Doors, Member, NodeConfig, NodeDirectory, StampIdentity, prepare_disk};
use wasctl_proto::api::JoinStamp;
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, ErrorKind, NodeId, Result};

use crate::home::Home;
use crate::input;
use crate::local::check_own;
use crate::session::Stamp;

const DEFAULT_PORT: u16 = 7400;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "A new node")]
pub(crate) struct Site {
    /// Its name (default: the host's)
    #[arg(long, value_parser = input::name)]
    pub(super) name: Option<String>,
    /// Where it listens (default: 127.0.0.1:7400), with S3, Azure and metrics on the next five ports. Any
    /// address beyond loopback uses TLS
    #[arg(long, value_name = "IP[:PORT]", value_parser = socket_address)]
    pub(super) listen: Option<SocketAddr>,
    /// Where others reach it, if not where it listens
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    pub(super) address: Option<Address>,
    /// The domain in its host-style names, such as ACCOUNT.blob.DOMAIN and BUCKET.s3.DOMAIN (default: localhost)
    #[arg(long, value_parser = input::domain)]
    pub(super) domain: Option<String>,
    /// Where it answers DNS for those names (default: on loopback, the sixth port after its own; elsewhere, nowhere)
    #[arg(long, value_name = "IP:PORT")]
    pub(super) dns: Option<SocketAddr>,
    /// Your own certificate chain, in PEM, for S3 and Azure clients that ask for another name than that in --address
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub(super) tls_certificate: Option<PathBuf>,
    /// The key of --tls-certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    pub(super) tls_key: Option<PathBuf>,
    /// An empty directory to keep data in; give one for each disk (default: disk/ in the data directory)
    #[arg(long = "disk", value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub(super) disks: Vec<PathBuf>,
    /// An empty directory on a fast disk, for the journals of all its disks
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub(super) journal_disk: Option<PathBuf>,
    /// Its rack (default: one of its own)
    #[arg(long, value_parser = input::name)]
    pub(super) rack: Option<String>,
    /// Its data centre (default: dc1)
    #[arg(long, alias = "data-center", value_name = "NAME", value_parser = input::name)]
    pub(super) data_centre: Option<String>,
    /// The nodes that may be restarted together with it (default: none)
    #[arg(long, value_name = "NAME", value_parser = input::name)]
    pub(super) upgrade_domain: Option<String>,
}

fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = text.parse().or_else(|_| text.parse::<IpAddr>().map(|ip| SocketAddr::new(ip, DEFAULT_PORT)));
    address
        .ok()
        .filter(|address| address.port() != 0)
        .ok_or("write an IP address of this host, such as 10.0.0.1 or 10.0.0.1:7400")
}

fn host_and_port(text: &str) -> Result<Address, &'static str> {
    let named =
        text.rsplit_once(':').is_some_and(|(host, port)| input::name(host).is_ok() && port.parse::<u16>().is_ok());
    (named || text.parse::<SocketAddr>().is_ok())
        .then(|| Address::new(text))
        .ok_or("write it such as node1.example.org:7400")
}

/// Refuses a move that would cut the node off from its stamp, as far as it knows the others.
fn check_free_to_move(config: &NodeConfig, to: &Address) -> Result<()> {
    config.check_movable()?;
    let mut others = config.voters.iter().filter(|voter| **voter != config.address);
    if others.clone().any(|other| other == to) {
        return Err(ErrorKind::Exists.because(format_args!("another node is at {to}; choose another address")));
    }
    others.find(|other| is_loopback(other) != is_loopback(to)).map_or(Ok(()), |other| {
        Err(ErrorKind::Invalid.because(format_args!(
            "nodes at {to} and {other} could not reach each other: either all are on loopback or none is; the nodes \
             of a local stamp move together, with `wasctl up --listen IP`"
        )))
    })
}

/// Refuses addresses at which a node could not start, or not be reached.
fn check_addresses(listen: SocketAddr, address: &Address, tls: Option<&CertificateFiles>) -> Result<()> {
    if address.as_str().parse::<SocketAddr>().is_ok_and(|address| address.ip().is_unspecified()) {
        return Err(ErrorKind::Invalid
            .because(format_args!("others cannot reach a node at {address}; add --address HOST:PORT")));
    }
    if is_loopback(address) && !listen.ip().is_loopback() {
        return Err(
            ErrorKind::Invalid.because("a node that listens beyond loopback needs an --address beyond loopback")
        );
    }
    if let Some(files) = tls {
        files.read()?;
        if is_loopback(address) {
            return Err(ErrorKind::Invalid
                .because("a node on loopback speaks plain HTTP; give --listen, or leave out --tls-certificate"));
        }
    }
    Doors::check_free(listen)
}

impl Site {
    fn listen(&self) -> SocketAddr {
        self.listen.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into())
    }

    fn address(&self) -> Address {
        self.address.clone().unwrap_or_else(|| Address::new(self.listen()))
    }

    fn name(&self) -> Result<String> {
        let host = || input::name(fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim()).ok();
        self.name
            .clone()
            .or_else(host)
            .ok_or_else(|| ErrorKind::Invalid.because("the host's name will not do for a node; give --name"))
    }

    fn tls(&self) -> Result<Option<CertificateFiles>> {
        let Some((certificate, key)) = self.tls_certificate.as_ref().zip(self.tls_key.as_ref()) else {
            return Ok(None);
        };
        Ok(Some(CertificateFiles { certificate: path::absolute(certificate)?, key: path::absolute(key)? }))
    }

    /// Refuses what would keep the node from starting, before anything is recorded. Yields its address.
    pub(crate) fn prepare(&self, directory: &NodeDirectory) -> Result<Address> {
        if directory.holds_node() {
            return Err(ErrorKind::Exists.because(format_args!(
                "{0} holds a node already; start that with `wasctl node run --data {0}`, or name another directory",
                directory.path().display()
            )));
        }
        let address = self.address();
        check_addresses(self.listen(), &address, self.tls()?.as_ref())?;
        self.dns.map(Dns::bind).transpose()?;
        self.name()?;
        let default = self.disks.is_empty().then(|| directory.default_disk());
        let mut taken = Vec::new();
        for disk in self.disks.iter().chain(&self.journal_disk).chain(&default) {
            taken.push(prepare_disk(disk, directory, &taken)?);
        }
        Ok(address)
    }

    pub(crate) fn config(&self, id: NodeId, voters: Vec<Address>, stamp: StampIdentity) -> Result<NodeConfig> {
        let name = self.name()?;
        let mut member = Member::new(id, &name, self.address(), self.rack.as_ref().unwrap_or(&name));
        member.data_centre = self.data_centre.clone().unwrap_or(member.data_centre);
        member.upgrade_domain = self.upgrade_domain.clone().unwrap_or(member.upgrade_domain);
        let mut config = NodeConfig::new(member, self.listen(), voters, stamp);
        (config.domain, config.dns, config.tls) = (self.domain.clone(), self.dns, self.tls()?);
        if !self.disks.is_empty() {
            config.disks = self.disks.iter().map(path::absolute).collect::<Result<_, _>>()?;
        }
        config.journal_disk = self.journal_disk.as_ref().map(path::absolute).transpose()?;
        Ok(config)
    }

    pub(super) fn is_only_addresses(&self) -> bool {
        *self == Self { listen: self.listen, address: self.address.clone(), ..Self::default() }
    }

    /// Gives the stopped node in `directory` the addresses that are named, if they are new to it.
    pub(super) fn relocate(&self, home: &Home, directory: &NodeDirectory) -> Result<()> {
        let mut config = directory.config()?;
        let (listen, old) = (self.listen.unwrap_or(config.listen), config.address.clone());
        let address = match &self.address {
            Some(address) => address.clone(),
            None if old == Address::new(config.listen) => Address::new(listen),
            None if listen.port() == config.listen.port() => old.clone(),
            None => {
                return Err(ErrorKind::Invalid
                    .because(format_args!("others reach this node at {old}; with another port, give --address too")));
            }
        };
        if (listen, &address) == (config.listen, &old) {
            return Ok(());
        }
        if address != old {
            check_free_to_move(&config, &address)?;
        }
        if !listen.ip().is_unspecified() {
            check_own(listen.ip())?;
        }
        check_addresses(listen, &address, config.tls.as_ref())?;
        // The profile goes first, since only until the node is saved would a second try know the old address. A home
        // that has none, or cannot be written to, is no reason to stop.
        let edited = home.edit_profile(&config.stamp.name, None, |profile| {
            if profile.authority == config.stamp.authority {
                profile.endpoints.retain(|known| *known != old && *known != address);
                profile.endpoints.push(address.clone());
            }
            Ok(())
        });
        edited.ok();
        config.move_to(listen, address);
        directory.save(&config)
    }

    /// Has `stamp` enrol the node, and records it in `directory`.
    pub(super) async fn join(&self, stamp: &Stamp, directory: &NodeDirectory) -> Result<()> {
        let call = JoinStamp { address: self.prepare(directory)?.to_string(), name: self.name()? };
        let enrolment = stamp.admin()?.call(call).await?;
        let (id, voters) = (NodeId(enrolment.id), enrolment.voters.iter().map(Address::new).collect());
        directory.save(&self.config(id, voters, StampIdentity::from_enrolment(enrolment))?)
    }
}
