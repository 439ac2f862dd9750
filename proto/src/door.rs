//! The ports that a node listens on beside its own.

use crate::net::is_loopback;
use crate::{Address, ErrorKind, Result};

const MONITOR: u16 = Door::Table as u16 + 1;

/// An HTTP service of a node. Each has a port at a fixed distance after the node's own, so whoever knows a
/// node's address knows its doors, for the node's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    S3 = 1,
    Blob,
    Queue,
    Table,
}

impl Door {
    pub const ALL: [Self; 4] = [Self::S3, Self::Blob, Self::Queue, Self::Table];
    /// How many ports in a row a node listens on: its own, the doors', and one for metrics and health.
    pub const PORTS: u16 = MONITOR + 1;

    /// As it is spelt in host names.
    pub fn label(self) -> &'static str {
        match self {
            Self::S3 => "s3",
            Self::Blob => "blob",
            Self::Queue => "queue",
            Self::Table => "table",
        }
    }

    pub fn port(self, node_port: u16) -> Result<u16> {
        port_after(node_port, self as u16)
    }

    /// With no path.
    pub fn url(self, node: &Address) -> Result<String> {
        let (host, port) = host_and_port(node)?;
        Ok(format!("{}://{host}:{}", if is_loopback(node) { "http" } else { "https" }, self.port(port)?))
    }
}

/// Where a node serves metrics and health.
pub fn monitor_port(node_port: u16) -> Result<u16> {
    port_after(node_port, MONITOR)
}

pub fn monitor_address(node: &Address) -> Result<Address> {
    let (host, port) = host_and_port(node)?;
    Ok(Address::new(format!("{host}:{}", monitor_port(port)?)))
}

fn host_and_port(node: &Address) -> Result<(&str, u16)> {
    node.host_and_port().ok_or_else(|| ErrorKind::Invalid.because(format_args!("{node} is not HOST:PORT")))
}

fn port_after(node_port: u16, distance: u16) -> Result<u16> {
    node_port.checked_add(distance).ok_or_else(|| {
        ErrorKind::Invalid
            .because(format_args!("a node also uses the five ports after {node_port}; give it a lower one"))
    })
}
