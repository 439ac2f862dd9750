//! What Azure's clients keep on a table or a queue.

use serde::{Deserialize, Serialize};

/// Whoever sets these checks their form and size.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CollectionSettings {
    pub metadata: Vec<(String, String)>,
    pub policies: Vec<AccessPolicy>,
}

/// The terms of the shared access signatures that name it, which can so be changed or revoked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccessPolicy {
    pub id: String,
    pub start: Option<String>,
    pub expiry: Option<String>,
    pub permissions: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum CollectionSetting {
    Metadata(Vec<(String, String)>),
    Policies(Vec<AccessPolicy>),
}

impl CollectionSettings {
    pub(super) fn set(&mut self, setting: CollectionSetting) {
        match setting {
            CollectionSetting::Metadata(metadata) => self.metadata = metadata,
            CollectionSetting::Policies(policies) => self.policies = policies,
        }
    }
}
