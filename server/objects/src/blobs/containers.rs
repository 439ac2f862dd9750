//! Containers, which are also S3's buckets.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;
use wasctl_proto::api::DirectoryId;

use super::operation::Operation;
use super::{Blobs, Conditions, CorsRule, LeaseAction, LeaseState, Leased, Outcome, Pairs, Rules};

/// What strangers may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Public {
    #[default]
    Nothing,
    /// Read blobs.
    Blobs,
    /// Also list them.
    Container,
    /// Only list them, through S3. This is what `public-read` means on a bucket.
    Keys,
}

impl Public {
    pub fn shows_blobs(self) -> bool {
        matches!(self, Self::Blobs | Self::Container)
    }

    pub fn shows_keys(self) -> bool {
        matches!(self, Self::Container | Self::Keys)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub public: Public,
    /// Whether any of its blobs was ever made public by itself.
    pub has_public_blobs: bool,
    /// Whether a request that names no account means this container.
    pub holds_name: bool,
    /// Azure's stored access policies, as that door encodes them.
    pub access_policies: Bytes,
    pub cors: Vec<CorsRule>,
    pub tags: Pairs,
    pub rules: Rules,
}

impl Settings {
    /// Whether strangers may read anything in the container.
    pub fn is_open(&self) -> bool {
        self.public != Public::Nothing || self.has_public_blobs
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContainerInfo {
    pub name: String,
    pub(crate) number: u64,
    /// This and `modified` follow the metadata and the settings, not the blobs.
    pub etag: String,
    pub modified: Timestamp,
    pub created: Timestamp,
    pub metadata: Pairs,
    pub settings: Settings,
    pub lease: LeaseState,
}

/// What is absent stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ContainerUpdate {
    pub metadata: Option<Pairs>,
    pub public: Option<Public>,
    pub access_policies: Option<Bytes>,
    pub cors: Option<Vec<CorsRule>>,
    pub tags: Option<Pairs>,
}

impl Blobs {
    pub async fn create_container(&self, metadata: Pairs, public: Public) -> Outcome<ContainerInfo> {
        self.call_at(Some(DirectoryId::TOP), "", Operation::CreateContainer { metadata, public }, Bytes::new()).await
    }

    /// As it is at this moment: nothing is cached.
    pub async fn container(&self, conditions: Conditions) -> Outcome<ContainerInfo> {
        self.call("", Operation::DescribeContainer { conditions }).await
    }

    pub async fn update_container(&self, update: ContainerUpdate, conditions: Conditions) -> Outcome<ContainerInfo> {
        self.call("", Operation::UpdateContainer { conditions, update }).await
    }

    /// Makes this the container that its name means with no account, until it is deleted or renamed. False if
    /// another account's is.
    pub async fn claim_name(&self) -> Outcome<bool> {
        if self.container(Conditions::default()).await?.settings.holds_name {
            return Ok(true);
        }
        self.objects.name_holder(&self.container).await?;
        self.call("", Operation::ClaimName).await
    }

    /// It guards only against the deletion and the renaming of the container.
    pub async fn lease_container(&self, action: LeaseAction, conditions: Conditions) -> Outcome<Leased> {
        self.call("", Operation::LeaseContainer { conditions, action }).await
    }

    /// The name is free at once. Without `with_contents` it may hold empty directories and unfinished
    /// uploads, but no blob, version or snapshot. With it, it may hold nothing that is protected.
    pub async fn delete_container(&self, with_contents: bool, conditions: Conditions) -> Outcome<ContainerInfo> {
        if with_contents {
            self.objects.survey(self.account, Some(self.container.as_bytes())).await;
        }
        self.call("", Operation::DeleteContainer { conditions, with_contents }).await
    }
}
