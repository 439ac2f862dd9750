//! The immutability policies and legal holds of single blobs.

use wasctl_objects::blobs::{Blobs, Conditions, Lock, LockUpdate, Retention, RulesUpdate};

use super::Job;
use super::describe::Fact;
use crate::auth::Need;
use crate::call::{missing_header, truth};
use crate::fault::{Code, Outcome};
use crate::reply::Reply;
use crate::time;

const UNTIL: &str = "x-ms-immutability-policy-until-date";
const MODE: &str = "x-ms-immutability-policy-mode";
const LEGAL_HOLD: &str = "x-ms-legal-hold";
const MODES: [&str; 2] = ["unlocked", "locked"];
const SET: Need = Need::object("i");

pub(super) fn policy_facts(Lock { retention, .. }: Lock) -> [Fact; 2] {
    [
        Fact::new(UNTIL, "ImmutabilityPolicyUntilDate", retention.map(|retention| time::http_of(retention.until))),
        Fact::new(MODE, "ImmutabilityPolicyMode", retention.map(|retention| MODES[usize::from(retention.is_locked)])),
    ]
}

pub(super) fn hold_fact(lock: Lock) -> Fact {
    Fact::new(LEGAL_HOLD, "LegalHold", lock.legal_hold.then_some(true))
}

impl Job<'_> {
    /// Lets the container's blobs have locks. In Azure this is done beforehand, through its API for management.
    async fn allow_locks(self, blobs: &Blobs) -> Outcome<()> {
        if !blobs.rules().await?.blob_locks {
            self.grant.holder.permit_governing()?;
            blobs.set_rules(RulesUpdate { blob_locks: true, ..RulesUpdate::default() }).await?;
        }
        Ok(())
    }

    fn retention(self) -> Outcome<Option<Retention>> {
        let mode = |text: &str| MODES.iter().position(|mode| text.eq_ignore_ascii_case(mode));
        match (self.call.header_with(UNTIL, time::parse_http_timestamp)?, self.call.header_with(MODE, mode)?) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(missing_header(UNTIL)),
            (Some(until), mode) => Ok(Some(Retention { until, is_locked: mode == Some(1) })),
        }
    }

    /// The one that a new blob is to have.
    pub(super) async fn lock(self) -> Outcome<Lock> {
        let lock =
            Lock { retention: self.retention()?, legal_hold: self.call.header_with(LEGAL_HOLD, truth)? == Some(true) };
        if lock != Lock::default() {
            Box::pin(self.allow_locks(&self.blobs(SET)?)).await?;
        }
        Ok(lock)
    }

    /// An unlocked policy can be changed in any way, and a hold lifted, except by a key of one container.
    async fn set_lock(self, update: LockUpdate) -> Outcome<Lock> {
        let bypass = self.grant.holder.permit_governing().is_ok();
        let (blobs, conditions) = (self.blobs(SET)?, Conditions { bypass, ..self.conditions()? });
        match update {
            LockUpdate::Retention(Some(_)) | LockUpdate::LegalHold(true) => Box::pin(self.allow_locks(&blobs)).await?,
            LockUpdate::LegalHold(false) => self.grant.holder.permit_governing()?,
            LockUpdate::Retention(None) => {}
        }
        Ok(blobs.set_lock(&self.call.rest, self.snapshot()?, update, conditions).await?)
    }

    pub(super) async fn set_immutability_policy(self) -> Outcome<Reply> {
        let retention = self.retention()?.ok_or_else(|| missing_header(UNTIL))?;
        let lock = self.set_lock(LockUpdate::Retention(Some(retention))).await?;
        Ok(policy_facts(lock).into_iter().fold(Reply::new(200), Fact::in_reply))
    }

    pub(super) async fn delete_immutability_policy(self) -> Outcome<Reply> {
        self.set_lock(LockUpdate::Retention(None)).await.map(|_| Reply::new(200)).map_err(|fault| match fault.code {
            Code::BlobImmutableDueToPolicy => Code::ImmutabilityPolicyDeleteOnLockedPolicy.because(fault.message),
            _ => fault,
        })
    }

    pub(super) async fn set_legal_hold(self) -> Outcome<Reply> {
        let is_held = self.call.header_with(LEGAL_HOLD, truth)?.ok_or_else(|| missing_header(LEGAL_HOLD))?;
        Ok(Reply::new(200).with(LEGAL_HOLD, self.set_lock(LockUpdate::LegalHold(is_held)).await?.legal_hold))
    }
}
