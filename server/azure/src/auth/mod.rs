//! Who signed a request, and what that lets it do.

mod sas;
mod shared_key;

use std::cmp::Ordering;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;
pub use sas::reading_link;
use wasctl_frontend::{FrontEnd, Holder};
use wasctl_objects::AccountId;
use wasctl_objects::blobs::{Conditions, Public};
use wasctl_proto::{Door, ErrorKind, Secret};

use crate::call::Call;
use crate::fault::{Code, Fault, Outcome};

pub(crate) struct Grant {
    /// Of the key that signed the request, or its SAS. `scope` can only narrow what that allows.
    pub(crate) holder: Holder,
    pub(crate) scope: Scope,
}

pub(crate) enum Scope {
    /// The request is signed with a key.
    Everything,
    /// An account SAS, with its letters.
    Account { levels: String, permissions: String },
    /// A service SAS for the resource that the request names, or for the table in `rows`.
    Resource { permissions: String, rows: Option<Rows> },
    /// No credential. Whether a blob is public is checked in the call that reads it.
    Public { may_list: bool },
}

/// The entities that a table's SAS reaches. Each bound is a partition key and perhaps a row key, and is included.
pub(crate) struct Rows {
    pub(crate) table: String,
    pub(crate) first: Option<(String, Option<String>)>,
    pub(crate) last: Option<(String, Option<String>)>,
}

impl Rows {
    pub(crate) fn start_after(&self, partition_key: &[u8], row_key: &[u8]) -> bool {
        self.first.as_ref().is_some_and(|first| compare(first, partition_key, row_key).is_gt())
    }

    pub(crate) fn end_before(&self, partition_key: &[u8], row_key: &[u8]) -> bool {
        self.last.as_ref().is_some_and(|last| compare(last, partition_key, row_key).is_lt())
    }
}

fn compare((partition, row): &(String, Option<String>), partition_key: &[u8], row_key: &[u8]) -> Ordering {
    (partition.as_bytes(), row.as_ref().map_or(row_key, String::as_bytes)).cmp(&(partition_key, row_key))
}

/// Each is its letter in an account SAS.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(crate) enum Level {
    Service = b's',
    Container = b'c',
    Object = b'o',
}

/// What an operation asks of a credential other than a key. Any one of the letters will do.
#[derive(Clone, Copy)]
pub(crate) struct Need {
    level: Level,
    letters: &'static str,
    takes_service_sas: bool,
    can_be_public: bool,
}

impl Need {
    pub(crate) const KEY: Self = Self::account(Level::Container, "");

    /// What no service SAS can do.
    pub(crate) const fn account(level: Level, letters: &'static str) -> Self {
        Self { level, letters, takes_service_sas: false, can_be_public: false }
    }

    pub(crate) const fn any(level: Level, letters: &'static str) -> Self {
        Self { takes_service_sas: true, ..Self::account(level, letters) }
    }

    pub(crate) const fn object(letters: &'static str) -> Self {
        Self::any(Level::Object, letters)
    }

    pub(crate) const fn or_public(self) -> Self {
        Self { can_be_public: true, ..self }
    }
}

impl Grant {
    /// The only way to the account, so that no operation can do without the check.
    pub(crate) fn require(&self, need: Need) -> Outcome<AccountId> {
        let permissions = match &self.scope {
            Scope::Everything => return Ok(self.holder.account.id),
            Scope::Public { may_list } => {
                let is_open = need.can_be_public && (*may_list || need.level == Level::Object);
                return if is_open { Ok(self.holder.account.id) } else { Err(hidden()) };
            }
            _ if need.letters.is_empty() => {
                return Err(Code::AuthorizationFailure.because("this needs the account's key, not a SAS"));
            }
            Scope::Account { levels, .. } if !levels.as_bytes().contains(&(need.level as u8)) => {
                let letter = char::from(need.level as u8);
                return Err(
                    Code::AuthorizationResourceTypeMismatch.because(format_args!("this needs srt={letter} in the SAS"))
                );
            }
            Scope::Resource { .. } if !need.takes_service_sas => {
                return Err(Code::AuthorizationFailure.because("this needs the account's key or an account SAS"));
            }
            Scope::Account { permissions, .. } | Scope::Resource { permissions, .. } => permissions,
        };
        if need.letters.chars().any(|letter| permissions.contains(letter)) {
            return Ok(self.holder.account.id);
        }
        let letters = need.letters;
        Err(Code::AuthorizationPermissionMismatch
            .because(format_args!("this needs one of the permissions {letters:?} in the SAS")))
    }
}

/// A stranger does not learn what exists.
pub(crate) fn hidden() -> Fault {
    Code::ResourceNotFound.because("the resource does not exist, or needs a credential")
}

fn failed(reason: impl std::fmt::Display) -> Fault {
    Code::AuthenticationFailed.because(reason)
}

pub(crate) async fn authenticate(front_end: &FrontEnd, call: &Call) -> Outcome<Grant> {
    if let Some(authorization) = call.header("authorization") {
        return Ok(Grant {
            holder: shared_key::check(front_end, call, authorization).await?,
            scope: Scope::Everything,
        });
    }
    if call.parameter("sig").is_some() {
        return Box::pin(sas::check(front_end, call)).await;
    }
    if call.door != Door::Blob {
        return Err(failed("the request has neither an Authorization header nor a SAS"));
    }
    Box::pin(anonymous(front_end, call)).await
}

/// Anything but a read in a container that is open gets one answer, before the rest of the request is looked at.
/// Otherwise an error in that would show that the account or the container exists.
async fn anonymous(front_end: &FrontEnd, call: &Call) -> Outcome<Grant> {
    if call.collection.is_empty() || !call.is_read() {
        return Err(hidden());
    }
    let find = async {
        let account = front_end.account(&call.account).await?;
        let container = front_end.blobs(account.id, &call.collection).container(Conditions::default()).await?;
        Ok::<_, wasctl_proto::Error>((account, container.settings))
    };
    match find.await {
        Ok((account, settings)) if settings.is_open() => {
            let scope = Scope::Public { may_list: call.rest.is_empty() && settings.public == Public::Container };
            Ok(Grant { holder: Holder::stranger(account), scope })
        }
        Err(error) if error.is_transient() || error.kind == ErrorKind::Throttled => Err(error.into()),
        _ => Err(hidden()),
    }
}

/// To Azure's clients the text of a key is base64.
fn signing_key(key: &Secret) -> Option<hmac::Key> {
    STANDARD.decode(key.expose()).ok().map(|key| hmac::Key::new(hmac::HMAC_SHA256, &key))
}

/// Who holds the key that made `signature` from one of the `texts`.
async fn signer(front_end: &FrontEnd, account: &str, texts: &[String], signature: &str) -> Outcome<Holder> {
    let signature = STANDARD.decode(signature).map_err(|_| failed("the signature is not base64"))?;
    let made = |key: hmac::Key| texts.iter().any(|text| hmac::verify(&key, text.as_bytes(), &signature).is_ok());
    front_end.signer(account, |key| signing_key(key).is_some_and(made)).await.map_err(|error| {
        match (error.kind, texts.first()) {
            (ErrorKind::Denied, Some(text)) => {
                failed(format_args!("no key of an account {account:?} gives this signature for {text:?}"))
            }
            _ => error.into(),
        }
    })
}
