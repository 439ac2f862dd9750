//! Whether the stamp can do without some of its nodes for a while.

use std::collections::BTreeSet;

use wasctl_proto::{ErrorKind, ExtentId, NodeId, Result};
use wasctl_stream::{CopyHealth, Member};

use crate::Node;

impl Node {
    /// Fails with `Conflict` if, without `leaving`, the stamp could not elect, write, or read all that it now can.
    pub(crate) async fn check_outage(&self, leaving: &[Member]) -> Result<()> {
        let names = leaving.iter().map(|member| member.name.as_str()).collect::<Vec<_>>().join(", ");
        let refuse = |cause: String| Err(ErrorKind::Conflict.because(format_args!("without {names}, {cause}")));
        let members = self.streams.members().await?;
        let stays = |member: &Member| leaving.iter().all(|other| other.id != member.id);
        let answers = members.iter().zip(self.processes(&members).await);
        let left: BTreeSet<NodeId> = answers
            .filter(|(member, process)| process.is_some() && stays(member))
            .map(|(member, _)| member.id)
            .collect();

        let voters = self.registry.quorum().await?.voters;
        if 2 * voters.intersection(&left).count() <= voters.len() {
            return refuse("a majority of the stamp's voters would not be up".into());
        }
        for (name, policy) in self.streams.policies().await? {
            if left.len() < policy.least(members.len()) {
                return refuse(format!("too few nodes would be up for a write under the policy {name}"));
            }
        }
        let mut after = ExtentId(0);
        loop {
            let page = self.streams.extents(after).await?;
            for extent in &page {
                let lost =
                    extent.copies.iter().filter(|copy| copy.health == CopyHealth::Good && !left.contains(&copy.node));
                if extent.margin.is_some_and(|margin| lost.count() > margin) {
                    return refuse(format!("extent {} could not be read", extent.id));
                }
            }
            match page.last() {
                Some(last) => after = last.id,
                None => return Ok(()),
            }
        }
    }
}
