//! A node on a real machine, run from its data directory. No other module touches files or sockets, and the simulation
//! runs none of this one.

pub(crate) mod checkup;
pub(crate) mod diagnostics;
pub(crate) mod directory;
pub(crate) mod dns;
pub(crate) mod doors;
pub(crate) mod files;
pub(crate) mod lock;
mod metrics;
mod ports;
mod premises;

use std::path::PathBuf;
use std::sync::Arc;

use rustix::process::{Resource, Signal, getpid, getrlimit, kill_process};
use tokio::task::JoinHandle;
use wasctl_host::{Host, Pressure, SystemClock};
use wasctl_proto::net::{self, Links, is_loopback};
use wasctl_proto::{Credential, ErrorKind, Result};
use wasctl_stream::OPEN_FILES;

use self::ports::listen;
use self::premises::OwnPremises;
use crate::{Dns, Doors, Node, NodeConfig, NodeDirectory, ProcessLock};

/// The descriptors that a node needs for itself, beside those of its disks, and the least that it needs for clients.
const OWN_FILES: usize = 256;
const LEAST_CONNECTIONS: usize = 128;

pub struct RunningNode {
    node: Node,
    premises: OwnPremises,
    server: JoinHandle<Option<Result<()>>>,
}

/// Why a node has ended.
pub enum Ending {
    Stopped,
    /// The caller is to replace this process with that program.
    Restart(PathBuf),
}

impl RunningNode {
    /// Returns once the node answers calls, which may be before the stamp serves.
    pub async fn start(directory: NodeDirectory, lock: ProcessLock) -> Result<Self> {
        let config = directory.config()?;
        let (listener, doors) = (listen(config.listen)?, Doors::bind(config.listen)?);
        let (dns, trust) = (Dns::for_node(&config)?, config.stamp.node_trust()?);
        let network = Links::new(Credential::Node(config.stamp.node_key.clone()), trust.clone());
        let host = Host::new(
            config.address.clone(),
            config.stamp.node_key.clone(),
            network,
            Arc::new(SystemClock),
            rand::make_rng(),
        );
        if config.stamp.pressure_points {
            host.apply_pressure(Arc::new(Pressure::new(crash)));
        }
        diagnostics::serve(&host, directory.clone(), config.stamp.admin_key.clone());
        let (tls, descriptors) = ((!is_loopback(&config.address)).then_some(trust), spare_descriptors(&config)?);
        let server = host.spawn(net::serve(listener, Arc::new(host.clone()), tls, descriptors));

        let premises = OwnPremises::new(directory, config.clone(), lock)?;
        metrics::publish(&host);
        let setup = premises.setup(&host, config.clone()).await?;
        let node = Node::start(&host, setup).await?;
        doors.open(&node, &config, descriptors)?;
        dns.map(|dns| dns.open(&node, config.domain.as_deref())).transpose()?;
        host.spawn(premises.clone().remember_voters(node.clone()));
        host.spawn(premises.clone().forget_move(node.clone()));
        tracing::info!(name = node.me.name, address = %host.address(), version = env!("CARGO_PKG_VERSION"), "the node is running");
        Ok(Self { node, premises, server })
    }

    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> Result<Ending> {
        let ending = tokio::select! {
            () = stop => Ok(Ending::Stopped),
            program = self.premises.await_restart() => Ok(Ending::Restart(program)),
            ended = self.server => Err(ended.ok().flatten().and_then(Result::err).unwrap_or_else(|| {
                ErrorKind::Io.because("the node stopped itself after a failure; the lines above in its log say which")
            })),
        };
        self.node.host.stop();
        tracing::info!("the node has stopped");
        ending
    }
}

fn crash() {
    wasctl_logs::flush();
    kill_process(getpid(), Signal::KILL).ok();
}

/// How many descriptors clients can have, which is half of those that the node does not need for itself.
fn spare_descriptors(config: &NodeConfig) -> Result<usize> {
    let limit = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
    let own = OWN_FILES + OPEN_FILES * config.disks.len();
    let needed = own + 2 * LEAST_CONNECTIONS;
    if limit < needed {
        return Err(ErrorKind::Io.because(format_args!(
            "the node may open only {limit} files, and needs {needed}; raise the limit with `ulimit -n`, or with \
             LimitNOFILE in its service"
        )));
    }
    Ok((limit - own) / 2)
}
