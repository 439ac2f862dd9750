//! The calls of the contract for versions, and for the rules of containers.

use std::time::Duration;

use wasctl_objects::AccountId;
use wasctl_objects::blobs::{
    BlobInfo, Conditions, Deletion, Listed, Period, Query, Rules, RulesUpdate, VersionId, Versioning,
};
use wasctl_proto::api::{
    self, BlobVersion, ContainerRules, DeleteVersion, FindVersion, GetRules, ListVersions, RetentionPeriod, SetRules,
    VersionPage,
};
use wasctl_proto::{ErrorKind, RequestId, Result};

use super::blobs::{PAGE_BLOBS, about, marker};
use crate::FrontEnd;

impl FrontEnd {
    pub(super) async fn rules(&self, account: AccountId, call: GetRules) -> Result<ContainerRules> {
        self.blobs(account, &call.container).rules().await.map(to_rules).map_err(about(&call.container, ""))
    }

    pub(super) async fn set_rules(&self, account: AccountId, call: SetRules) -> Result<ContainerRules> {
        let versioning = |number| match api::Versioning::try_from(number) {
            Ok(api::Versioning::Off) => Ok(Versioning::Off),
            Ok(api::Versioning::Enabled) => Ok(Versioning::Enabled),
            Ok(api::Versioning::Suspended) => Ok(Versioning::Suspended),
            Err(error) => Err(ErrorKind::Unsupported.because(error)),
        };
        let period = |RetentionPeriod { millis, locked }| {
            (millis > 0).then(|| Period { duration: Duration::from_millis(millis), is_locked: locked })
        };
        let (versioning, retention) = (call.versioning.map(versioning).transpose()?, call.retention.map(period));
        let update = RulesUpdate { versioning, retention, legal_hold: call.legal_hold, ..RulesUpdate::default() };
        self.blobs(account, &call.container).set_rules(update).await.map(to_rules).map_err(about(&call.container, ""))
    }

    pub(super) async fn find_version(&self, account: AccountId, call: FindVersion) -> Result<BlobVersion> {
        let conditions = Conditions::of_version(call.id.as_deref().map(version_id).transpose()?);
        let found = self.blobs(account, &call.container).info(&call.key, None, conditions).await;
        found.map(to_version).map_err(about(&call.container, &call.key))
    }

    pub(super) async fn list_versions(&self, account: AccountId, call: ListVersions) -> Result<VersionPage> {
        let query = Query { prefix: call.prefix, from: marker(call.from)?, limit: PAGE_BLOBS, ..Query::default() };
        let listing = self.blobs(account, &call.container).list_versions(&query).await;
        let listing = listing.map_err(about(&call.container, &query.prefix))?;
        let listed = |item| if let Listed::Item(blob) = item { Some(to_version(blob)) } else { None };
        let versions = listing.items.into_iter().filter_map(listed).collect();
        Ok(VersionPage { versions, next: listing.next.map(|next| next.token()) })
    }

    pub(super) async fn delete_version(&self, account: AccountId, id: RequestId, call: DeleteVersion) -> Result<()> {
        let conditions = Conditions { bypass: call.bypass, ..Conditions::of_version(Some(version_id(&call.id)?)) };
        let blobs = self.blobs(account, &call.container).once(id, call.near);
        blobs.delete(&call.key, Deletion::Blob, conditions).await.map(drop).map_err(about(&call.container, &call.key))
    }
}

fn version_id(text: &str) -> Result<VersionId> {
    let malformed = || format!("{text:?} is no id of a version; `wasctl blob list --versions` shows them");
    VersionId::parse(text).ok_or_else(|| ErrorKind::Invalid.because(malformed()))
}

fn to_rules(rules: Rules) -> ContainerRules {
    let period =
        |period: Period| RetentionPeriod { millis: period.duration.as_millis() as u64, locked: period.is_locked };
    let versioning = match rules.versioning {
        Versioning::Off => api::Versioning::Off,
        Versioning::Enabled => api::Versioning::Enabled,
        Versioning::Suspended => api::Versioning::Suspended,
    };
    ContainerRules {
        versioning: versioning.into(),
        retention: rules.retention.map(period),
        legal_hold: rules.legal_hold,
        object_lock: rules.object_lock,
        default_retention: rules.default_retention.map(|default| period(default.period)),
    }
}

fn to_version(blob: BlobInfo) -> BlobVersion {
    let (version, retention) = (blob.summary.version, blob.protection.retention);
    BlobVersion {
        key: blob.key,
        id: version.map(|version| version.id().to_string()),
        inode: (!blob.is_marker).then_some(blob.summary.inode),
        latest: blob.is_latest,
        time: version.map(|version| version.time.0),
        retained_until: retention.map(|retention| retention.until.0),
        retention_locked: retention.is_some_and(|retention| retention.is_locked),
        legal_hold: blob.protection.legal_hold,
    }
}
