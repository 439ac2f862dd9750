//! Which stamp is to answer for an account, and what this stamp knows of the others.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout_at};
use wasctl_objects::{AccountRecord, Pass, Role};
use wasctl_proto::{Address, Error, ErrorKind, Message, Result};

use crate::FrontEnd;

/// How often a call that waits for an account to arrive or to leave looks again.
const POLL: Duration = Duration::from_millis(20);

/// Which copy of an account a request is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted<'a> {
    Primary,
    /// That on this stamp, or any.
    Secondary(Option<&'a str>),
}

pub(crate) enum Whereabouts {
    Primary(Arc<AccountRecord>, Pass),
    Secondary(Arc<AccountRecord>),
    /// By the directory of this epoch.
    Elsewhere(Vec<Address>, u64),
    /// No stamp has such an account.
    Nowhere,
}

pub(crate) struct Search<'a> {
    pub(crate) account: &'a str,
    pub(crate) wanted: Wanted<'a>,
    /// The epoch by which another stamp has sent the request here. Only a later one sends it on, so it cannot loop.
    pub(crate) sent_by: Option<u64>,
    /// How long to wait while no stamp is known to serve the account.
    pub(crate) limit: Duration,
}

impl FrontEnd {
    pub(crate) async fn whereabouts(&self, search: &Search<'_>) -> Result<Whereabouts> {
        let (locator, deadline) = (self.partitions.locator(), Instant::now() + search.limit);
        let mut has_asked = false;
        loop {
            let account = self.access.local(&self.objects, search.account).await?;
            if let Some(here) = account.as_ref().and_then(|account| self.here(account, search.wanted)) {
                return Ok(here);
            }
            let place = locator.place(search.account);
            if let Some(place) = &place {
                let stamps = match search.wanted {
                    Wanted::Secondary(None) if !place.secondaries.is_empty() => place.secondaries.clone(),
                    Wanted::Secondary(Some(stamp)) if place.secondaries.iter().any(|own| own == stamp) => {
                        vec![stamp.into()]
                    }
                    Wanted::Secondary(Some(stamp)) if place.primary != stamp => Vec::new(),
                    _ => vec![place.primary.clone()],
                };
                if let (Wanted::Secondary(Some(stamp)), true) = (search.wanted, has_asked && stamps.is_empty()) {
                    return Err(no_copy(search.account, stamp));
                }
                let others = stamps.iter().filter(|stamp| *stamp != locator.stamp());
                let addresses: Vec<_> = others.flat_map(|stamp| locator.addresses(stamp)).collect();
                // The directory is of no use to one that has heard of a later move already.
                let known = account.as_ref().map_or(0, |account| account.standing.epoch.0);
                if !addresses.is_empty()
                    && search.sent_by.is_none_or(|sent_by| sent_by < place.epoch)
                    && (has_asked || place.epoch >= known)
                {
                    return Ok(Whereabouts::Elsewhere(addresses, place.epoch));
                }
            } else if has_asked && search.sent_by.is_none() {
                match (&account, search.wanted) {
                    // A node that has just started cannot tell, and a client does not try again after a denial.
                    (None, _) if locator.known_until().is_some() || !locator.is_joined().await? => {
                        return Ok(Whereabouts::Nowhere);
                    }
                    (Some(account), Wanted::Secondary(Some(stamp))) if account.standing.is_primary() => {
                        return Err(no_copy(search.account, stamp));
                    }
                    _ => {}
                }
            }
            if Instant::now() >= deadline {
                return Err(unserved(search.account, account.map(|account| account.standing.role)));
            }
            if has_asked {
                sleep(POLL).await;
            }
            timeout_at(deadline, locator.find(search.account)).await.ok();
            has_asked = true;
        }
    }

    /// A reader of a secondary is served by the primary once that is the copy which it reads, or the only one.
    fn here(&self, account: &Arc<AccountRecord>, wanted: Wanted<'_>) -> Option<Whereabouts> {
        let locator = self.partitions.locator();
        let may_be_primary = match wanted {
            Wanted::Primary => true,
            Wanted::Secondary(Some(stamp)) if stamp != locator.stamp() => return None,
            Wanted::Secondary(_) if account.standing.role == Role::Secondary => {
                return Some(Whereabouts::Secondary(account.clone()));
            }
            Wanted::Secondary(Some(_)) => true,
            Wanted::Secondary(None) => locator.place(&account.name).is_none_or(|place| place.secondaries.is_empty()),
        };
        let pass =
            self.partitions.admit_with(account.id, &account.name, &account.standing).filter(|_| may_be_primary)?;
        Some(Whereabouts::Primary(account.clone(), pass))
    }

    /// The next page of the accounts whose primary this stamp is. It is empty only after the last.
    pub(crate) async fn own_accounts(&self, mut after: String) -> Result<Vec<AccountRecord>> {
        loop {
            let mut page = self.objects.accounts(after).await?;
            let Some(last) = page.last() else { return Ok(page) };
            after = last.name.clone();
            page.retain(|account| account.standing.holds_latest());
            if !page.is_empty() {
                return Ok(page);
            }
        }
    }

    /// Another stamp's request. It names the stamp that it is for, since an address may have passed to another.
    pub(crate) fn unpack_for_stamp<T: DeserializeOwned>(&self, request: Message) -> Result<T> {
        match request.unpack::<(String, T)>()? {
            (stamp, asked) if stamp == self.partitions.locator().stamp() => Ok(asked),
            (stamp, _) => Err(ErrorKind::Unavailable.because(format_args!("the node is not one of stamp {stamp}"))),
        }
    }

    /// The nodes of the stamps that this one is joined to, one of each stamp in turn.
    pub(crate) fn nodes_of_other_stamps(&self) -> Vec<Address> {
        let locator = self.partitions.locator();
        let others = locator.stamps().into_iter().filter(|stamp| stamp != locator.stamp());
        let mut ranked: Vec<_> = others.flat_map(|stamp| locator.addresses(&stamp).into_iter().enumerate()).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, address)| address).collect()
    }
}

fn no_copy(account: &str, stamp: &str) -> Error {
    ErrorKind::Conflict.because(format_args!(
        "stamp {stamp} holds no secondary of account {account}; see `wasctl account show {account}`"
    ))
}

/// `Unavailable` has a client ask other stamps.
fn unserved(account: &str, role: Option<Role>) -> Error {
    match role {
        Some(Role::Paused) => {
            ErrorKind::Unavailable.because(format_args!("account {account} is paused while it moves to another stamp"))
        }
        Some(Role::Primary { .. }) => ErrorKind::Unavailable.because(format_args!(
            "this stamp has not heard from the location service that it is still the primary of account {account}"
        )),
        _ => ErrorKind::Unavailable.because(format_args!(
            "no stamp is known to serve account {account}: it is being moved, or the location service does not answer; see `wasctl account show {account}`"
        )),
    }
}
