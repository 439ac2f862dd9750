use crate::net::is_loopback;
use crate::{Address, ErrorKind, Result};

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
    /// How many ports in a row a node listens on.
    pub const PORTS: u16 = Self::Table as u16 + 1;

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
        node_port.checked_add(self as u16).ok_or_else(|| {
            ErrorKind::Invalid
                .because(format_args!("a node also uses the four ports after {node_port}; give it a lower one"))
        })
    }

    /// With no path.
    pub fn url(self, node: &Address) -> Result<String> {
        let (host, port) =
            node.host_and_port().ok_or_else(|| ErrorKind::Invalid.because(format_args!("{node} is not HOST:PORT")))?;
        Ok(format!("{}://{host}:{}", if is_loopback(node) { "http" } else { "https" }, self.port(port)?))
    }
}
