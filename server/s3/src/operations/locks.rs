//! Object Lock. COMPLIANCE is a retention that is locked, and GOVERNANCE one that is not.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use s3s::dto::{self, *};
use s3s::{S3Request, S3Response, S3Result, s3_error};
use wasctl_objects::blobs::{self, Conditions, Lock, LockUpdate, Period, Refusal, Retention, RulesUpdate};
use wasctl_proto::Timestamp;

use super::Answer;
use super::versions::of_version;
use crate::attributes::{is_true, set, text, time};
use crate::bucket::Bucket;
use crate::errors::{custom, failed, refused};

const MODE: &str = "x-amz-object-lock-mode";
const UNTIL: &str = "x-amz-object-lock-retain-until-date";
const LEGAL_HOLD: &str = "x-amz-object-lock-legal-hold";
/// Each has the word for false first.
const MODES: [&str; 2] = [ObjectLockRetentionMode::GOVERNANCE, ObjectLockRetentionMode::COMPLIANCE];
const HOLDS: [&str; 2] = [ObjectLockLegalHoldStatus::OFF, ObjectLockLegalHoldStatus::ON];
const DAY: Duration = Duration::from_hours(24);

fn truth(words: [&str; 2], word: &str) -> Option<bool> {
    words.iter().position(|known| *known == word).map(|index| index == 1)
}

fn word<T: From<String>>(words: [&str; 2], truth: bool) -> Option<T> {
    Some(words[usize::from(truth)].to_owned().into())
}

/// To the millisecond, as it is given back.
fn date(text: &str) -> Option<Timestamp> {
    let millis = text.parse::<jiff::Timestamp>().ok()?.as_millisecond();
    Some(Timestamp(0).plus(Duration::from_millis(millis.try_into().unwrap_or(0))))
}

/// Whether a request is to go ahead in spite of a GOVERNANCE retention.
pub(crate) fn bypasses(headers: &HeaderMap) -> bool {
    is_true(headers, "x-amz-bypass-governance-retention")
}

/// What a request asks for its new object.
pub(crate) fn in_headers(headers: &HeaderMap) -> S3Result<Lock> {
    let retention = match (text(headers, MODE), text(headers, UNTIL)) {
        (None, None) => None,
        (mode, until) => {
            let given = mode.and_then(|mode| truth(MODES, &mode)).zip(until.as_deref().and_then(date));
            let (is_locked, until) = given.ok_or_else(|| {
                s3_error!(InvalidArgument, "{MODE} is GOVERNANCE or COMPLIANCE, and goes with a date in {UNTIL}.")
            })?;
            Some(Retention { until, is_locked })
        }
    };
    let legal_hold = text(headers, LEGAL_HOLD).map_or(Some(false), |status| truth(HOLDS, &status));
    Ok(Lock {
        retention,
        legal_hold: legal_hold.ok_or_else(|| s3_error!(InvalidArgument, "{LEGAL_HOLD} is ON or OFF."))?,
    })
}

pub(crate) fn set_lock(headers: &mut HeaderMap, lock: Lock) {
    if let Some(Retention { until, is_locked }) = lock.retention {
        set(headers, MODE, MODES[usize::from(is_locked)]);
        set(headers, UNTIL, format!("{:.3}", jiff::Timestamp::from_nanosecond(until.0.into()).unwrap_or_default()));
    }
    if lock.legal_hold {
        set(headers, LEGAL_HOLD, ObjectLockLegalHoldStatus::ON);
    }
}

fn default_retention(asked: dto::DefaultRetention) -> S3Result<blobs::DefaultRetention> {
    let malformed =
        || s3_error!(MalformedXML, "A default retention is GOVERNANCE or COMPLIANCE, for days or for years.");
    let is_locked = asked.mode.and_then(|mode| truth(MODES, mode.as_str())).ok_or_else(malformed)?;
    let days = match (asked.days, asked.years) {
        (Some(days @ 1..=36_500), None) => days.cast_unsigned(),
        (None, Some(years @ 1..=100)) => 365 * years.cast_unsigned() + years.cast_unsigned().div_ceil(4),
        (Some(_), None) | (None, Some(_)) => {
            return Err(custom("InvalidRetentionPeriod", StatusCode::BAD_REQUEST, "It is from a day to 100 years."));
        }
        _ => return Err(malformed()),
    };
    Ok(blobs::DefaultRetention { period: Period { duration: DAY * days, is_locked }, in_years: asked.years.is_some() })
}

fn as_rule(blobs::DefaultRetention { period, in_years }: blobs::DefaultRetention) -> ObjectLockRule {
    let days = (period.duration.as_secs() / DAY.as_secs()) as i32;
    let (days, years) = if in_years { (None, Some(days / 365)) } else { (Some(days), None) };
    ObjectLockRule {
        default_retention: Some(dto::DefaultRetention { days, years, mode: word(MODES, period.is_locked) }),
    }
}

impl Bucket {
    pub(super) async fn get_object_lock_configuration(
        &self,
        _: S3Request<GetObjectLockConfigurationInput>,
    ) -> Answer<GetObjectLockConfigurationOutput> {
        let rules = self.settings().await?.rules;
        if !rules.object_lock {
            return Err(s3_error!(ObjectLockConfigurationNotFoundError, "The bucket has no Object Lock."));
        }
        let object_lock_enabled = Some(ObjectLockEnabled::from_static(ObjectLockEnabled::ENABLED));
        let configuration = ObjectLockConfiguration { object_lock_enabled, rule: rules.default_retention.map(as_rule) };
        Ok(S3Response::new(GetObjectLockConfigurationOutput { object_lock_configuration: Some(configuration) }))
    }

    pub(super) async fn put_object_lock_configuration(
        &self,
        request: S3Request<PutObjectLockConfigurationInput>,
    ) -> Answer<PutObjectLockConfigurationOutput> {
        let asked = request.input.object_lock_configuration.unwrap_or_default();
        if asked.object_lock_enabled.is_none_or(|enabled| enabled.as_str() != ObjectLockEnabled::ENABLED) {
            return Err(s3_error!(MalformedXML, "ObjectLockEnabled has to be Enabled."));
        }
        let default =
            asked.rule.map(|rule| default_retention(rule.default_retention.unwrap_or_default())).transpose()?;
        let update = RulesUpdate { object_lock: true, default_retention: Some(default), ..RulesUpdate::default() };
        self.blobs.set_rules(update).await.map_err(refused)?;
        Ok(S3Response::new(PutObjectLockConfigurationOutput::default()))
    }

    /// Fails unless its objects can have locks.
    async fn lockable(&self) -> S3Result<&blobs::Blobs> {
        if self.settings().await?.rules.blob_locks { Ok(&self.blobs) } else { Err(refused(Refusal::LocksOff.into())) }
    }

    pub(super) async fn get_object_retention(
        &self,
        request: S3Request<GetObjectRetentionInput>,
    ) -> Answer<GetObjectRetentionOutput> {
        let (blobs, input) = (self.lockable().await?, request.input);
        let blob = blobs.info(&input.key, None, of_version(input.version_id.as_deref())?).await.map_err(refused)?;
        let none = || s3_error!(NoSuchObjectLockConfiguration, "The object has no retention of its own.");
        let Retention { until, is_locked } = blob.attributes.lock.retention.ok_or_else(none)?;
        let retention = ObjectLockRetention { mode: word(MODES, is_locked), retain_until_date: time(until) };
        Ok(S3Response::new(GetObjectRetentionOutput { retention: Some(retention) }))
    }

    pub(super) async fn put_object_retention(
        &self,
        request: S3Request<PutObjectRetentionInput>,
    ) -> Answer<PutObjectRetentionOutput> {
        let (blobs, input) = (self.lockable().await?, request.input);
        let malformed = || s3_error!(MalformedXML, "A retention is GOVERNANCE or COMPLIANCE, and has a date.");
        let retention = match input.retention.ok_or_else(malformed)? {
            ObjectLockRetention { mode: None, retain_until_date: None } => None,
            ObjectLockRetention { mode: Some(mode), retain_until_date: Some(until) } => {
                let mut text = Vec::new();
                until.format(TimestampFormat::DateTime, &mut text).map_err(|_| malformed())?;
                let until = date(&String::from_utf8_lossy(&text)).ok_or_else(malformed)?;
                Some(Retention { until, is_locked: truth(MODES, mode.as_str()).ok_or_else(malformed)? })
            }
            _ => return Err(malformed()),
        };
        let bypass = bypasses(&request.headers);
        let conditions = Conditions { bypass, ..of_version(input.version_id.as_deref())? };
        blobs.set_lock(&input.key, None, LockUpdate::Retention(retention), conditions).await.map_err(refused)?;
        Ok(S3Response::new(PutObjectRetentionOutput::default()))
    }

    pub(super) async fn get_object_legal_hold(
        &self,
        request: S3Request<GetObjectLegalHoldInput>,
    ) -> Answer<GetObjectLegalHoldOutput> {
        let (blobs, input) = (self.lockable().await?, request.input);
        let blob = blobs.info(&input.key, None, of_version(input.version_id.as_deref())?).await.map_err(refused)?;
        let legal_hold = ObjectLockLegalHold { status: word(HOLDS, blob.attributes.lock.legal_hold) };
        Ok(S3Response::new(GetObjectLegalHoldOutput { legal_hold: Some(legal_hold) }))
    }

    pub(super) async fn put_object_legal_hold(
        &self,
        request: S3Request<PutObjectLegalHoldInput>,
    ) -> Answer<PutObjectLegalHoldOutput> {
        let (blobs, input) = (self.lockable().await?, request.input);
        let is_held = input.legal_hold.and_then(|hold| truth(HOLDS, hold.status?.as_str()));
        let is_held = is_held.ok_or_else(|| s3_error!(MalformedXML, "The status is ON or OFF."))?;
        if !is_held {
            self.holder.permit_governing().map_err(failed)?;
        }
        let update = LockUpdate::LegalHold(is_held);
        blobs.set_lock(&input.key, None, update, of_version(input.version_id.as_deref())?).await.map_err(refused)?;
        Ok(S3Response::new(PutObjectLegalHoldOutput::default()))
    }
}
