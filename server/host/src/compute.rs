//! Work that needs a processor for long.

use tokio::runtime::{Handle, RuntimeFlavor};
use wasctl_proto::{ErrorKind, Result};

/// Runs a long computation on a thread of its own, where it holds up no heartbeat. A simulation has only
/// one thread, and there it takes no time.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    if Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread {
        return Ok(work());
    }
    tokio::task::spawn_blocking(work).await.map_err(|error| ErrorKind::Io.because(error))
}
