//! Assembles the layers into one node, and operates the stamp.
//!
//! [`Node`] reaches the outside only through what it is given, so it also runs under the simulation.
//! [`RunningNode`] gives it a real machine and a data directory.
//!
//! | Module | Holds |
//! |---|---|
//! | `process` | all that needs a real machine: the data directory, disks, ports, and diagnostics |
//! | `node`, `identity` | the assembly, and the stamp's keys |
//! | `admin`, `audit` | an operator's calls, and the record of them |
//! | `status`, `monitor` | the stamp's health, for people and for Prometheus |
//! | `leading`, `jobs` | what only the leader does: it runs jobs, chooses voters and watches limits |
//! | `registry` | the replicated state of those: jobs, invitations and retiring nodes |
//! | `control` | what one node does at another's request |
//! | `joined` | ties the location service to this stamp's layers |

mod admin;
mod audit;
mod control;
mod identity;
mod jobs;
mod joined;
mod leading;
mod monitor;
mod node;
mod process;
mod registry;
mod status;
mod wording;

pub use control::Premises;
pub use identity::StampIdentity;
pub use leading::voters::first_voters;
pub use node::{Node, Setup};
pub use process::checkup::{Checkup, DiskFacts, Volume};
pub use process::diagnostics::{Log, Question};
pub use process::directory::{NodeConfig, NodeDirectory, prepare_disk};
pub use process::dns::{Dns, usual_dns_address};
pub use process::doors::{CertificateFiles, Doors};
pub use process::files::{at_path, create_private_directory, read_toml, sync_name, write_toml};
pub use process::lock::ProcessLock;
pub use process::{Ending, RunningNode};
pub use status::NO_LOCATION_SERVICE;
pub use wasctl_host::REQUEST_LOG;
pub use wasctl_location::FIRST_JOB as FIRST_LOCATION_JOB;
pub use wasctl_stream::Member;
pub use wording::counted;
