//! Whether the stamp can do without some of its nodes for a while.

use std::collections::BTreeSet;

use wasctl_proto::{ErrorKind, NodeId, Result};
use wasctl_stream::{CopyHealth, ExtentReport, Member};

use crate::Node;
use crate::wording::names;

impl Node {
    /// Fails with `Conflict` if, without `leaving`, the stamp could not elect, write, or read all that it now can.
    pub(crate) async fn check_outage(&self, leaving: &[Member]) -> Result<()> {
        let refuse =
            |cause: String| Err(ErrorKind::Conflict.because(format_args!("without {}, {cause}", names(leaving))));
        let members = self.streams.members().await?;
        let mut left: BTreeSet<NodeId> = self.processes(&members).await.into_keys().collect();
        left.retain(|id| leaving.iter().all(|member| member.id != *id));

        let voters = self.registry.quorum().await?.voters;
        if 2 * voters.intersection(&left).count() <= voters.len() {
            return refuse("a majority of the stamp's voters would not be up".into());
        }
        for (name, policy) in self.streams.policies().await? {
            if left.len() < policy.least(members.len()) {
                return refuse(format!("too few nodes would be up for a write under the policy {name}"));
            }
        }
        let check = |extent: &ExtentReport| {
            let lost =
                extent.copies.iter().filter(|copy| copy.health == CopyHealth::Good && !left.contains(&copy.node));
            if extent.margin.is_some_and(|margin| lost.count() > margin) {
                return refuse(format!("extent {} could not be read", extent.id));
            }
            Ok(())
        };
        self.streams.for_each_extent(check).await
    }
}
