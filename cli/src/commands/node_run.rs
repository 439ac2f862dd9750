//! `node run`, and how a node on a real host is described the first time.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::process::CommandExt;
use std::path::{self, PathBuf};

use wasctl_node::{
    CertificateFiles, Dns, Doors, Ending, Log, Member, NodeConfig, NodeDirectory, REQUEST_LOG, RunningNode,
    StampIdentity, at_path, prepare_disk,
};
use wasctl_proto::api::JoinStamp;
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, Error, ErrorKind, NodeId, Result};

use crate::home::Profile;
use crate::output::Output;
use crate::session::{Session, Stamp};
use crate::token::{Grant, Token};
use crate::{daemon, input};

const DEFAULT_PORT: u16 = 7400;
const LOG_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    data: DataDirectory,
    /// First make a new node, and join the stamp whose token is on standard input
    #[arg(long)]
    join: bool,
    /// How many threads do its work, apart from those that wait for disks (default: one for each core)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(super) threads: Option<u16>,
    #[command(flatten)]
    site: Site,
}

#[derive(clap::Args)]
pub(crate) struct DataDirectory {
    /// The node's data directory (default: node/ in the home)
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    data: Option<PathBuf>,
}

/// Where a node stands.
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
    #[arg(long, value_parser = domain)]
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

pub(super) fn domain(text: &str) -> Result<String, &'static str> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.split('.').all(is_label).then(|| text.to_ascii_lowercase()).ok_or("write it such as storage.example.org")
}

impl DataDirectory {
    pub(super) fn resolve(&self, session: &Session) -> Result<NodeDirectory> {
        let path = self.data.clone().unwrap_or_else(|| session.home.node());
        Ok(NodeDirectory::at(path::absolute(&path).map_err(at_path(&path))?))
    }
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
    pub(super) fn prepare(&self, directory: &NodeDirectory) -> Result<Address> {
        if directory.holds_node() {
            return Err(ErrorKind::Exists.because(format_args!(
                "{0} holds a node already; start that with `wasctl node run --data {0}`, or name another directory",
                directory.path().display()
            )));
        }
        let address = self.address();
        if address.as_str().parse::<SocketAddr>().is_ok_and(|address| address.ip().is_unspecified()) {
            return Err(ErrorKind::Invalid
                .because(format_args!("others cannot reach a node at {address}; add --address HOST:PORT")));
        }
        if is_loopback(&address) && !self.listen().ip().is_loopback() {
            return Err(
                ErrorKind::Invalid.because("a node that listens beyond loopback needs an --address beyond loopback")
            );
        }
        if let Some(files) = self.tls()? {
            files.read()?;
            if is_loopback(&address) {
                return Err(ErrorKind::Invalid
                    .because("a node on loopback speaks plain HTTP; give --listen, or leave out --tls-certificate"));
            }
        }
        Doors::check_free(self.listen())?;
        self.dns.map(Dns::bind).transpose()?;
        self.name()?;
        let default = self.disks.is_empty().then(|| directory.default_disk());
        let mut taken = Vec::new();
        for disk in self.disks.iter().chain(&self.journal_disk).chain(&default) {
            taken.push(prepare_disk(disk, directory, &taken)?);
        }
        Ok(address)
    }

    pub(super) fn config(&self, id: NodeId, voters: Vec<Address>, stamp: StampIdentity) -> Result<NodeConfig> {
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

    /// Has `stamp` enrol the node, and records it in `directory`.
    pub(super) async fn join(&self, stamp: &Stamp, directory: &NodeDirectory) -> Result<()> {
        let call = JoinStamp { address: self.prepare(directory)?.to_string(), name: self.name()? };
        let enrolment = stamp.admin()?.call(call).await?;
        let (id, voters) = (NodeId(enrolment.id), enrolment.voters.iter().map(Address::new).collect());
        directory.save(&self.config(id, voters, StampIdentity::from_enrolment(enrolment))?)
    }
}

impl Run {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        if !self.join && self.site != Site::default() {
            return Err(ErrorKind::Invalid
                .because("only a new node is described, with --join; one that exists needs just --data"));
        }
        let directory = self.data.resolve(session)?;
        let invited = if self.join {
            Some(invitation(session, "wasctl node token")?)
        } else {
            directory.config().map(|_| None)?
        };
        let lock = directory.lock()?;
        if let Some(stamp) = invited {
            self.site.join(&stamp, &directory).await?;
        }
        let (events, requests) = (directory.log(Log::Events), directory.log(Log::Requests));
        daemon::settle_in(wasctl_logs::Setup { events, apart: Some((REQUEST_LOG, requests)), total_bytes: LOG_BYTES })?;
        let stop = daemon::told_to_stop()?;
        let node = RunningNode::start(directory.clone(), lock).await?;
        if session.detached {
            daemon::report(&Ok(()));
        }
        match node.serve_until(stop).await? {
            Ending::Stopped => Ok(Output::nothing()),
            Ending::Restart(program) => {
                wasctl_logs::flush();
                let mut again = std::process::Command::new(program);
                again.args(["node", "run"]).args(self.threads.map(|threads| format!("--threads={threads}")));
                let error = again.args(session.home.arguments()).arg("--data").arg(directory.path()).exec();
                Err(Error::from(error).context("cannot restart"))
            }
        }
    }
}

/// The stamp of the token on standard input, with the token's key as its admin key.
pub(super) fn invitation(session: &Session, maker: &str) -> Result<Stamp> {
    let Token { stamp, region, endpoints, authority, grant } = Token::from_standard_input(maker)?;
    let Grant::Join(key) = grant else {
        return Err(
            ErrorKind::Invalid.because(format_args!("this token is for an account; a node needs one from `{maker}`"))
        );
    };
    let profile = Profile {
        endpoints,
        names: Default::default(),
        elsewhere: Vec::new(),
        region,
        authority,
        admin_key: Some(key),
        accounts: Default::default(),
    };
    Ok(Stamp::unrecorded(&session.home, stamp, profile))
}
