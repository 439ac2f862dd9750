//! What `/proc` says about the thread that made a call.

use std::time::Duration;

use procfs::process::Process;
use tokio::time::sleep;

/// A call that is answered sooner than this never looks at its caller.
const FIRST_LOOK: Duration = Duration::from_secs(1);
const NEXT_LOOK: Duration = Duration::from_millis(200);

/// Returns once the thread is dying of a signal.
///
/// The kernel's own interrupts come for every handled signal too, and a call on a local disk does
/// not fail for those. A fatal signal shows as a pending SIGKILL or, while the thread closes its
/// files, in its exit code.
pub(super) async fn killed(pid: u32) {
    sleep(FIRST_LOOK).await;
    while !is_killed(pid).unwrap_or(false) {
        sleep(NEXT_LOOK).await;
    }
}

fn is_killed(pid: u32) -> procfs::ProcResult<bool> {
    const EXITING: u32 = 0x4;
    let thread = Process::new(pid.cast_signed())?;
    let (status, stat) = (thread.status()?, thread.stat()?);
    let is_pending = (status.sigpnd | status.shdpnd) & 1 << (libc::SIGKILL - 1) != 0;
    Ok(is_pending || (stat.flags & EXITING != 0 && stat.exit_code.is_some_and(|code| libc::WIFSIGNALED(code))))
}

pub(super) fn groups(pid: u32) -> Vec<u32> {
    Process::new(pid.cast_signed()).and_then(|thread| thread.status()).map(|status| status.groups).unwrap_or_default()
}
