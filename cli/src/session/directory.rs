//! The stamps that are joined together, as their location service lists them.

use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt};
use tokio::time::timeout;
use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::{AccountPlace, ListPlaces, ListStamps, LocateAccount, StampInfo, StampList, TakeOver};
use wasctl_proto::{Address, ErrorKind, Result};

use super::{PATIENCE, Session, Stamp, pages};
use crate::home::Profile;
use crate::output::warn;

/// How long a command that works without the directory waits for it.
pub(crate) const GLANCE: Duration = Duration::from_millis(2500);
/// How long the other stamps are given, once one has answered that it cannot reach the location service.
const SECOND_OPINION: Duration = Duration::from_secs(2);

pub(crate) struct Directory {
    /// The stamp that answered. It reaches the location service, if any does.
    pub(crate) contact: Stamp,
    pub(crate) list: StampList,
}

impl Session {
    /// One stamp of each set of joined stamps that this user operates.
    pub(crate) fn families(&self) -> Result<Vec<Stamp>> {
        let mut families = Vec::<Stamp>::new();
        for stamp in self.known_stamps()?.into_iter().filter(|stamp| stamp.profile.admin_key.is_some()) {
            if families.iter().all(|other| other.profile.authority != stamp.profile.authority) {
                families.push(stamp);
            }
        }
        Ok(families)
    }

    /// The chosen stamp, or any if all that this user operates are joined.
    pub(crate) fn family(&self) -> Result<Stamp> {
        <[Stamp; 1]>::try_from(self.families()?).map_or_else(|_| self.stamp(), |[stamp]| Ok(stamp))
    }

    /// As [`Session::stamps`], with those that others have joined to them meanwhile.
    pub(crate) async fn all_stamps(&self) -> Result<Vec<Stamp>> {
        if self.chosen.is_none() {
            let families = self.families()?;
            timeout(GLANCE, futures::future::join_all(families.iter().map(Directory::of))).await.ok();
        }
        self.stamps()
    }

    /// As [`Session::all_stamps`], but without those that this user is only invited to, if there are others.
    pub(crate) async fn operated_stamps(&self) -> Result<Vec<Stamp>> {
        let mut stamps = self.all_stamps().await?;
        if stamps.iter().any(|stamp| stamp.profile.admin_key.is_some()) {
            stamps.retain(|stamp| stamp.profile.admin_key.is_some());
        }
        Ok(stamps)
    }

    /// The stamp that serves the account now.
    pub(crate) async fn primary_of(&self, account: &str) -> Result<Stamp> {
        let directory = Directory::of(&self.stamp_of(account)?).await?;
        directory.stamp(&directory.locate(account, false).await?.stamp)
    }
}

impl Directory {
    /// Asks `stamp` and those that it is joined to, and brings the home's profiles up to date.
    pub(crate) async fn of(stamp: &Stamp) -> Result<Self> {
        let mut stamps = stamp.joined();
        stamps.retain(|other| other.admin().is_ok());
        if stamps.is_empty() || stamp.admin().is_ok() {
            stamps.push(stamp.clone());
        }
        let ask = async |contact: Stamp| Ok(Self { list: contact.admin()?.call(ListStamps {}).await?, contact });
        let mut answers: FuturesUnordered<_> = stamps.into_iter().map(ask).collect();
        let mut best: Result<Self> = Err(ErrorKind::Unavailable.because("no stamp answers"));
        while !best.as_ref().is_ok_and(|best| best.list.current) {
            let limit = if best.is_ok() { SECOND_OPINION } else { Duration::MAX };
            let Ok(Some(answer)) = timeout(limit, answers.next()).await else { break };
            if best.is_err() || answer.as_ref().is_ok_and(|answer: &Self| answer.list.current) {
                best = answer;
            }
        }
        best.inspect(Self::record)
    }

    /// Adds, updates and deletes profiles to match the list. Failures are ignored: a home may be read-only.
    fn record(&self) {
        let home = &self.contact.home;
        for info in self.list.stamps.iter().filter(|_| self.list.current) {
            match home.profile(&info.name) {
                Err(_) => drop(home.add_to_profile(&info.name, self.profile(info))),
                Ok(_) => self.stamp(&info.name).iter().for_each(|stamp| stamp.learn_endpoints(addresses(info))),
            }
        }
        let is_listed = |stamp: &Stamp| {
            let shares = |info: &StampInfo| addresses(info).iter().any(|node| stamp.profile.endpoints.contains(node));
            self.list.stamps.iter().any(|info| info.name == stamp.name || shares(info))
        };
        for removed in self.contact.joined().iter().filter(|stamp| stamp.local.is_none() && !is_listed(stamp)) {
            if self.list.current && self.is_joined() && removed.profile.admin_key.is_some() {
                removed.forget(Some(&self.contact)).ok();
            }
        }
    }

    fn profile(&self, info: &StampInfo) -> Profile {
        let Profile { authority, admin_key, .. } = self.contact.profile.clone();
        Profile { region: info.region.clone(), endpoints: addresses(info), authority, admin_key, ..Profile::default() }
    }

    pub(crate) fn is_joined(&self) -> bool {
        !self.list.stamps.is_empty()
    }

    pub(crate) fn info(&self, name: &str) -> Option<&StampInfo> {
        self.list.stamps.iter().find(|info| info.name == name)
    }

    pub(crate) fn stamp(&self, name: &str) -> Result<Stamp> {
        let home = &self.contact.home;
        match (Stamp::open(home, name.into()), self.info(name)) {
            _ if !self.is_joined() => Ok(self.contact.clone()),
            (Ok(stamp), _) if stamp.profile.authority == self.contact.profile.authority => Ok(stamp),
            (_, Some(info)) => Ok(Stamp::unrecorded(home, name.into(), self.profile(info))),
            (_, None) => Err(ErrorKind::NotFound.because(format_args!(
                "no stamp named {name} is joined to {}; see `wasctl stamp list`",
                self.contact.name
            ))),
        }
    }

    pub(crate) fn admin(&self) -> Result<AdminClient> {
        self.contact.admin()
    }

    /// With `survey`, the account's stamps are asked how they are.
    pub(crate) async fn locate(&self, account: &str, survey: bool) -> Result<AccountPlace> {
        let place = self.admin()?.call(LocateAccount { name: account.into(), survey }).await?;
        // A lone stamp may be known here by another name.
        Ok(if self.is_joined() { place } else { AccountPlace { stamp: self.contact.name.clone(), ..place } })
    }

    pub(crate) async fn places(&self) -> Result<Vec<AccountPlace>> {
        if !self.is_joined() {
            let own = self.contact.accounts()?.accounts().await?.into_iter();
            let stamp = || self.contact.name.clone();
            return Ok(own
                .map(|it| AccountPlace {
                    name: it.name,
                    stamp: stamp(),
                    created: it.created,
                    ..AccountPlace::default()
                })
                .collect());
        }
        let after =
            |last: Option<&AccountPlace>| ListPlaces { after: last.map(|it| it.name.clone()).unwrap_or_default() };
        pages(self.admin()?, after, |page| page.places).try_collect().await
    }
}

impl Stamp {
    /// For calls that any of the joined stamps can answer.
    pub(crate) fn shared_admin(&self) -> Result<AdminClient> {
        let endpoints = self.profile.endpoints.iter().cloned().chain(self.others()).collect();
        Ok(AdminClient::new(self.admin_network(Self::check_reachable)?, endpoints, PATIENCE))
    }

    /// Moves the location service to this stamp. Local stamps that are stopped are told, in case they start alone.
    pub(crate) async fn take_over(&self) -> Result<()> {
        self.admin()?.call(TakeOver {}).await?;
        for local in
            self.joined().into_iter().filter(|other| other.check_running().is_err()).filter_map(|other| other.local)
        {
            for error in local.nodes()?.iter().filter_map(|node| node.directory.depose().err()) {
                warn(format!("start stamp {} only while stamp {} runs: {error}", local.name, self.name));
            }
        }
        Ok(())
    }

    /// Deletes the profile. Its keys pass to `heir`.
    pub(crate) fn forget(&self, heir: Option<&Self>) -> Result<()> {
        let keys = self.refreshed().map(|stamp| stamp.profile.accounts).unwrap_or_default();
        if let Some(heir) = heir {
            heir.edit_profile(|profile| {
                profile.elsewhere.retain(|node| !self.profile.endpoints.contains(node));
                profile.accounts = keys.into_iter().chain(std::mem::take(&mut profile.accounts)).collect();
            })?;
        }
        self.home.delete_profile(&self.name)
    }
}

fn addresses(info: &StampInfo) -> Vec<Address> {
    let mut addresses: Vec<_> = info.nodes.iter().map(Address::new).collect();
    addresses.sort();
    addresses
}
