//! Keys, and the claim that a caller makes with one.

use std::fmt;
use std::sync::Arc;

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

const ACCOUNT_DIGITS: usize = 16;
/// One of these ends a named key. They are not hexadecimal, and each is a whole group of base64.
const NAMED: &str = "Nkey";
const READ_ONLY: &str = "Rkey";

/// A key. It compares in constant time, and `Debug` does not show it.
#[derive(Clone, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(Arc<str>);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    pub fn from_random(bytes: [u8; 32]) -> Self {
        Self(hex::encode(bytes).into())
    }

    /// The keys of one account start alike, so that a holder can tell a rotation from a new account of the
    /// same name. The text is also valid base64, which Azure's clients ask of a key.
    pub fn for_account(account: u64, random: [u8; 32]) -> Self {
        Self(format!("{account:0ACCOUNT_DIGITS$x}{}", hex::encode(random)).into())
    }

    /// A further key of an account. Its text tells its holder what it is, though the stamp does not go by that.
    pub fn named(account: u64, random: [u8; 32], is_read_only: bool) -> Self {
        Self(format!("{}{}", Self::for_account(account, random).0, if is_read_only { READ_ONLY } else { NAMED }).into())
    }

    /// No rotation replaces such a key.
    pub fn is_named(&self) -> bool {
        self.0.ends_with(NAMED) || self.is_read_only()
    }

    pub fn is_read_only(&self) -> bool {
        self.0.ends_with(READ_ONLY)
    }

    pub fn is_for_account_of(&self, other: &Self) -> bool {
        self.0.get(..ACCOUNT_DIGITS) == other.0.get(..ACCOUNT_DIGITS)
    }

    /// What S3's clients send to say which key of which account they sign with. It is no secret.
    pub fn access_key_id(&self, account: &str) -> String {
        format!("{account}-{}", hex::encode(&digest(&SHA256, self.0.as_bytes()).as_ref()[..4]))
    }

    /// Of the admin key: the key that reads metrics and nothing else. It tells nothing of the admin key.
    pub fn for_metrics(&self) -> Self {
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, self.0.as_bytes());
        Self(hex::encode(ring::hmac::sign(&key, b"wasctl metrics key")).into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// Who a caller claims to be. Whoever handles the call checks the claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Credential {
    Account { name: String, key: Secret },
    Admin(Secret),
    Node(Secret),
}

impl Credential {
    pub(crate) fn to_header(&self) -> String {
        match self {
            Self::Account { name, key } => format!("account {} {name}", key.expose()),
            Self::Admin(key) => format!("admin {}", key.expose()),
            Self::Node(key) => format!("node {}", key.expose()),
        }
    }

    pub(crate) fn from_header(header: &str) -> Option<Self> {
        match *header.splitn(3, ' ').collect::<Vec<_>>() {
            ["account", key, name] => Some(Self::Account { name: name.into(), key: Secret::new(key) }),
            ["admin", key] => Some(Self::Admin(Secret::new(key))),
            ["node", key] => Some(Self::Node(Secret::new(key))),
            _ => None,
        }
    }
}
