//! How the blob layer stores the bodies of requests.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_objects::blobs::{Uploaded, Uploader};
use wasctl_objects::{Container, Objects, PolicyRead};
use wasctl_proto::Result;

use super::Uploads;
use crate::cached::Cached;

const POLICIES_KEPT: Duration = Duration::from_secs(1);

/// Stores bytes under their container's policy.
pub(crate) struct Intake {
    objects: Arc<Objects>,
    uploads: Arc<Uploads>,
    policies: Cached<Container, PolicyRead>,
}

impl Intake {
    pub(crate) fn new(objects: Arc<Objects>, uploads: Arc<Uploads>) -> Arc<Self> {
        Arc::new(Self { objects, uploads, policies: Cached::new(POLICIES_KEPT) })
    }

    pub(crate) async fn read_policy(&self, container: Container) -> Result<PolicyRead> {
        self.policies.get_or(container, self.objects.policy(container)).await
    }
}

#[async_trait]
impl Uploader for Intake {
    async fn policy(&self, container: Container) -> Result<String> {
        Ok(self.read_policy(container).await?.name)
    }

    async fn upload(&self, policy: &str, data: Bytes) -> Result<Uploaded> {
        Ok(self.uploads.store(policy, data).await?.hold())
    }
}
