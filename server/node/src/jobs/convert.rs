//! Gives a container a policy, and moves its bytes into extents of that policy.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};
use wasctl_objects::Container;
use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::runner::Run;
use crate::Node;

/// Writes and copies can move old bytes to where a pass has already been.
const MOST_PASSES: usize = 8;
/// Each step makes an extent of its own.
const LEAST_STEP_BYTES: u64 = 4 << 20;
const MOST_STEP_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Conversion {
    pub(crate) account: String,
    pub(crate) container: String,
    pub(crate) policy: String,
}

impl Conversion {
    /// Fails unless both the container and the policy exist.
    pub(crate) async fn find(&self, node: &Node) -> Result<Container> {
        node.front_end.require_policy(&self.policy).await?;
        node.front_end.objects().find_container(&self.account, &self.container).await
    }

    /// The bytes to copy out of each extent.
    pub(crate) async fn plan(&self, node: &Node) -> Result<BTreeMap<ExtentId, u64>> {
        node.front_end.objects().strays(self.find(node).await?, &self.policy).await
    }
}

pub(super) async fn run(run: &Run<'_>, conversion: &Conversion) -> Result<String> {
    let (objects, policy) = (run.node.front_end.objects(), &conversion.policy);
    let container = conversion.find(run.node).await?;
    run.stage("setting the policy");
    objects.set_policy(container, policy).await?;

    let (rate, started, mut copied) = (run.job.bytes_a_second, Instant::now(), 0);
    let step_bytes = rate.unwrap_or(u64::MAX).clamp(LEAST_STEP_BYTES, MOST_STEP_BYTES);
    for _ in 0..MOST_PASSES {
        run.stage("finding the bytes to convert");
        let strays = objects.strays(container, policy).await?;
        if strays.is_empty() {
            let bytes = bytesize::ByteSize(run.progress(|progress| progress.bytes)).display().iec();
            return Ok(format!("the container has policy {policy}, and {bytes} were converted to it"));
        }
        run.progress(|progress| progress.total = progress.done + strays.values().sum::<u64>());
        run.stage("converting");
        let mut pass = objects.convert(container, strays.into_keys().collect(), policy);
        while let Some(bytes) = pass.step(step_bytes).await? {
            copied += bytes;
            run.progress(|progress| (progress.done, progress.bytes) = (progress.done + bytes, progress.bytes + bytes));
            if let Some(rate) = rate {
                sleep_until(started + Duration::from_secs_f64(copied as f64 / rate as f64)).await;
            }
        }
    }
    Err(ErrorKind::Damaged.because(format_args!(
        "new bytes follow policy {policy}, but some old ones could not be converted; run `wasctl fsck`, and then this again"
    )))
}
