//! What a key allows.

use std::sync::Arc;

use wasctl_objects::terms::State;
use wasctl_objects::{AccountRecord, NamedKey};
use wasctl_proto::{Error, ErrorKind, Result, Secret};

use crate::visits::{Class, Resource};

/// An account, and the key by which a request has reached it. A signature allows no more than the key that made it.
#[derive(Clone, Debug)]
pub struct Holder {
    pub account: Arc<AccountRecord>,
    /// Absent for the account's own two keys, and for a stranger, whom the door keeps to what is public.
    pub key: Option<Arc<NamedKey>>,
}

impl Holder {
    pub fn stranger(account: Arc<AccountRecord>) -> Self {
        Self { account, key: None }
    }

    /// The first of the account's keys that passes the test.
    pub(super) fn find(account: &Arc<AccountRecord>, test: impl Fn(&Secret) -> bool) -> Option<(Self, &Secret)> {
        let own = account.keys.iter().map(|secret| (secret, None));
        let named = account.named_keys.iter().map(|key| (&key.secret, Some(key)));
        let (secret, key) = own.chain(named).find(|(secret, _)| test(secret))?;
        Some((Self { account: account.clone(), key: key.cloned() }, secret))
    }

    /// The only container that the key reaches.
    pub(crate) fn container(&self) -> Option<&str> {
        self.key.as_ref()?.container.as_deref()
    }

    /// A visit checks what its request is about. A door has to check whatever else that names, such as the source
    /// of a copy.
    pub fn permit(&self, class: Class, resource: &Resource) -> Result<()> {
        let (account, state) = (&self.account.name, self.account.terms.state);
        if class == Class::Upkeep {
            return Ok(());
        }
        if state == State::Suspended {
            return Err(ErrorKind::Suspended
                .because(format_args!("account {account} is suspended; ask the stamp's operator to resume it")));
        }
        if !self.reaches(resource) {
            return Err(self.out_of_reach());
        }
        match &self.key {
            _ if matches!(class, Class::Read | Class::List) => Ok(()),
            Some(key) if key.read_only => Err(ErrorKind::ReadOnly.because(format_args!(
                "key {} of account {account} is read-only; use another key to change anything",
                key.name
            ))),
            _ if state == State::ReadOnly => Err(ErrorKind::ReadOnly
                .because(format_args!("account {account} is read-only; ask the stamp's operator to allow changes"))),
            _ => Ok(()),
        }
    }

    /// For a request that deletes a container, opens anything in it to strangers, changes what it keeps, or gets
    /// past a retention or a legal hold. A key of one container may not, since revoking the key would not undo that.
    pub fn permit_governing(&self) -> Result<()> {
        let Some(container) = self.container() else { return Ok(()) };
        Err(ErrorKind::NotPermitted.because(format_args!(
            "this key reaches only the contents of {}/{container}; use a key of the whole account to delete a \
             container or a snapshot, to change settings, to bypass a retention, to lift a legal hold, or to make \
             anything public",
            self.account.name
        )))
    }

    pub fn reaches(&self, resource: &Resource) -> bool {
        self.container().is_none_or(|own| matches!(resource, Resource::Container(name) if name == own))
    }

    pub(crate) fn out_of_reach(&self) -> Error {
        ErrorKind::NotPermitted.because(format_args!(
            "this key reaches only the container {}/{}; use another key for anything else",
            self.account.name,
            self.container().unwrap_or_default()
        ))
    }
}
