//! `metrics`: what Prometheus needs to watch a stamp.

use std::path::{Path, PathBuf};

use serde_json::json;
use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::GetMetrics;
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, Result, Secret, monitor_address};

use crate::output::{Output, Record, note};
use crate::session::{PATIENCE, Session, Stamp, no_node};

const RULES: &str = include_str!("../../../../packaging/prometheus/alerts.yml");

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a Prometheus configuration that scrapes every node
    ///
    /// It holds a key that reads metrics and nothing else. Print it again after a node is added or removed.
    #[command(
        after_help = "Examples:\n  wasctl metrics config > prometheus.yml\n  wasctl metrics config --ca-dir /etc/prometheus"
    )]
    Config {
        /// Where to write the certificate by which Prometheus knows nodes beyond loopback (default: in the home)
        #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
        ca_dir: Option<PathBuf>,
    },
    /// Print example alert rules for Prometheus
    #[command(after_help = "Example:\n  wasctl metrics rules > /etc/prometheus/wasctl-alerts.yml")]
    Rules,
    /// Print a node's metrics, as Prometheus gets them
    #[command(after_help = "Example:\n  wasctl metrics show node-1 | grep wasctl_disk")]
    Show {
        /// The default is the leader, which also has those of the whole stamp
        node: Option<String>,
    },
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let text = match self {
            Self::Config { ca_dir } => return config(session, ca_dir.as_deref()).await,
            Self::Rules => RULES.into(),
            Self::Show { node } => {
                let stamp = session.stamp()?;
                let (network, node) = (stamp.admin_network(Stamp::check_running)?, address(&stamp, node).await?);
                AdminClient::new(network, vec![node], PATIENCE / 4).call(GetMetrics {}).await?.text
            }
        };
        Ok(Output::lines(text.lines().map(Into::into).collect(), Record::new().with("text", text)))
    }
}

/// A node that is known by name is reached with no quorum.
async fn address(stamp: &Stamp, name: Option<String>) -> Result<Address> {
    if let Some((address, _)) = stamp.profile.names.iter().find(|(_, known)| Some(*known) == name.as_ref()) {
        return Ok(address.clone());
    }
    let node =
        stamp.nodes().await?.into_iter().find(|node| name.as_ref().map_or(node.leader, |name| *name == node.name));
    node.map(|node| Address::new(node.address)).ok_or_else(|| no_node(name.as_deref().unwrap_or("that leads")))
}

async fn config(session: &Session, ca_dir: Option<&Path>) -> Result<Output> {
    let stamps = session.operated_stamps().await?;
    let (mut lines, mut jobs) = (vec!["scrape_configs:".to_owned()], Vec::new());
    for stamp in stamps {
        let nodes = stamp.nodes().await.map_err(|error| error.context(format_args!("stamp {}", stamp.name)))?;
        let key = stamp.profile.admin_key.as_ref().map(Secret::for_metrics);
        let mut job = json!({
            "job_name": format!("wasctl-{}", stamp.name),
            "scrape_interval": "15s",
            "authorization": {"credentials": key},
        });
        if nodes.iter().any(|node| !is_loopback(&Address::new(&node.address))) {
            job["scheme"] = "https".into();
            job["tls_config"] = json!({"ca_file": save_authority(&stamp, ca_dir)?});
        }
        // YAML takes JSON for a value, and so nothing in a name can be mistaken for more.
        for (index, (name, value)) in job.as_object().into_iter().flatten().enumerate() {
            lines.push(format!("  {} {name}: {value}", if index == 0 { '-' } else { ' ' }));
        }
        lines.push("    static_configs:".into());
        let mut targets = Vec::new();
        for node in nodes {
            let target = json!({
                "targets": [monitor_address(&Address::new(node.address))?],
                "labels": {"job": "wasctl", "stamp": stamp.name, "node": node.name},
            });
            lines.push(format!("      - targets: {}", target["targets"]));
            lines.push(format!("        labels: {}", target["labels"]));
            targets.push(target);
        }
        job["static_configs"] = targets.into();
        jobs.push(job);
    }
    Ok(Output::lines(lines, Record::new().with("scrape_configs", jobs)))
}

fn save_authority(stamp: &Stamp, directory: Option<&Path>) -> Result<String> {
    let path = stamp.save_authority(directory)?;
    if directory.is_none() {
        note(format!("Prometheus has to read {}. If it runs as another user, give --ca-dir.", path.display()));
    }
    Ok(path.display().to_string())
}
