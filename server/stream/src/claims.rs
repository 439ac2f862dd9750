//! Locks on single extents.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::watch;
use wasctl_proto::ExtentId;

/// Lets one piece of slow work at a time have an extent.
#[derive(Default)]
pub(crate) struct Claims(Arc<watch::Sender<BTreeSet<ExtentId>>>);

pub(crate) struct Claim {
    held: Arc<watch::Sender<BTreeSet<ExtentId>>>,
    extent: ExtentId,
}

impl Claims {
    pub(crate) fn try_claim(&self, extent: ExtentId) -> Option<Claim> {
        self.0.send_if_modified(|held| held.insert(extent)).then(|| Claim { held: self.0.clone(), extent })
    }

    pub(crate) async fn claim(&self, extent: ExtentId) -> Claim {
        loop {
            if let Some(claim) = self.try_claim(extent) {
                return claim;
            }
            self.0.subscribe().wait_for(|held| !held.contains(&extent)).await.ok();
        }
    }

    pub(crate) fn held(&self) -> BTreeSet<ExtentId> {
        self.0.borrow().clone()
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.held.send_modify(|held| {
            held.remove(&self.extent);
        });
    }
}
