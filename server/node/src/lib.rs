//! Assembles the layers into one node, and operates the stamp: admin calls, jobs and voters.
//!
//! [`Node`] reaches the outside only through what it is given, so it also runs under the simulation.
//! [`RunningNode`] gives it a real machine and a data directory.

mod admin;
mod alarms;
mod audit;
mod control;
mod diagnostics;
mod directory;
mod dns;
mod doors;
mod faults;
mod files;
mod identity;
mod jobs;
mod lock;
mod monitor;
mod node;
mod outage;
mod process;
mod registry;
mod site;
mod voters;

pub use admin::{NO_LOCATION_SERVICE, counted};
pub use control::Premises;
pub use diagnostics::{Checkup, DiskFacts, Log, Question, Volume};
pub use directory::{NodeConfig, NodeDirectory, prepare_disk};
pub use dns::{Dns, usual_dns_address};
pub use doors::{CertificateFiles, Doors};
pub use files::{at_path, create_private_directory, read_toml, sync_name, write_toml};
pub use identity::StampIdentity;
pub use lock::ProcessLock;
pub use node::{Node, Setup};
pub use process::{Ending, RunningNode};
pub use voters::first_voters;
pub use wasctl_host::REQUEST_LOG;
pub use wasctl_location::FIRST_JOB as FIRST_LOCATION_JOB;
pub use wasctl_stream::Member;
