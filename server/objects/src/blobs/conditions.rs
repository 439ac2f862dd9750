//! What has to hold for a call to be carried out. It is checked in the transaction that does so.

use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;

use super::{LeaseId, Refusal, Summary, VersionId};

pub(super) const NANOS_A_SECOND: u64 = 1_000_000_000;

/// All of them have to hold, except that of `if_none_match` and `if_modified_since` one is enough.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conditions {
    /// Tags of either kind, without quotes, or `*`. An empty list asks nothing.
    pub if_match: Vec<String>,
    pub if_none_match: Vec<String>,
    /// Times are compared in whole seconds.
    pub if_modified_since: Option<Timestamp>,
    pub if_unmodified_since: Option<Timestamp>,
    /// A change to a leased blob needs it. Any call that has it needs the lease to be in force.
    pub lease: Option<LeaseId>,
    /// For a read: a stranger is asking, so the blob has to be public.
    pub anonymous: bool,
    /// For a put or a copy: a blob that it replaces has to be of its kind.
    pub same_kind: bool,
    /// For a read, a delete, or a change of tags or of a lock: the version that it is about, if not the current one.
    pub version: Option<VersionId>,
    /// A retention of the version's own does not stop the call, unless it is locked.
    pub bypass: bool,

    /// For an append.
    pub append_position: Option<u64>,
    pub max_size: Option<u64>,
    /// For a write to pages.
    pub sequence_at_most: Option<u64>,
    pub sequence_below: Option<u64>,
    pub sequence_equal: Option<u64>,
}

impl Conditions {
    pub fn of_version(version: Option<VersionId>) -> Self {
        Self { version, ..Self::default() }
    }

    /// Without each time that has a tag to go with it, as HTTP has it.
    #[must_use]
    pub fn preferring_tags(self) -> Self {
        let if_modified_since = self.if_modified_since.filter(|_| self.if_none_match.is_empty());
        let if_unmodified_since = self.if_unmodified_since.filter(|_| self.if_match.is_empty());
        Self { if_modified_since, if_unmodified_since, ..self }
    }

    /// The tags and the times, against what the key has now.
    pub(crate) fn check(&self, found: Option<&Summary>) -> Result<(), Refusal> {
        let Some(found) = found else {
            return if self.if_match.is_empty() { Ok(()) } else { Err(Refusal::NothingToMatch) };
        };
        let matches = |tags: &[String]| {
            let is_found = |tag: &String| tag == "*" || found.has_tag(tag);
            (!tags.is_empty()).then(|| tags.iter().any(is_found))
        };
        let is_later = |time: Timestamp| found.modified.0 / NANOS_A_SECOND > time.0 / NANOS_A_SECOND;
        if matches(&self.if_match) == Some(false) || self.if_unmodified_since.is_some_and(is_later) {
            return Err(Refusal::Changed);
        }
        let differs = [matches(&self.if_none_match).map(|same| !same), self.if_modified_since.map(is_later)];
        if differs.contains(&Some(false)) && !differs.contains(&Some(true)) {
            return Err(Refusal::Unchanged(found.clone().into()));
        }
        Ok(())
    }

    pub(crate) fn check_sequence(&self, sequence: u64) -> Result<(), Refusal> {
        let holds = self.sequence_at_most.is_none_or(|most| sequence <= most)
            && self.sequence_below.is_none_or(|bound| sequence < bound)
            && self.sequence_equal.is_none_or(|equal| sequence == equal);
        if holds { Ok(()) } else { Err(Refusal::SequenceNumber) }
    }

    /// For the later steps of a change whose first has passed.
    pub(super) fn only_lease(&self) -> Self {
        Self { lease: self.lease, ..Self::default() }
    }
}
