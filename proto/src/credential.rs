use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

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
