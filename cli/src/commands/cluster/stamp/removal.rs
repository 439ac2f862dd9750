//! `stamp remove` and `stamp takeover`: doing without a stamp.

use std::path::PathBuf;

use tokio::time::timeout;
use wasctl_node::counted;
use wasctl_proto::api::RemoveStamp;
use wasctl_proto::{Backoff, ErrorKind, Result};

use crate::input::{self, Consent};
use crate::output::{Output, Record, note};
use crate::session::{Directory, GLANCE, PATIENCE, Session, Stamp};

#[derive(clap::Args)]
pub(crate) struct Remove {
    /// The stamp's name
    #[arg(value_name = "NAME", value_parser = input::name)]
    stamp_name: String,
    /// It is gone for good: drop its secondaries, and forget the accounts that were nowhere else
    #[arg(long)]
    lost: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Remove {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let name = &self.stamp_name;
        let stamp = match session.about(name).stamp() {
            Err(unknown) if unknown.kind == ErrorKind::NotFound && !session.families()?.is_empty() => {
                let directory = Directory::of(&session.family()?).await?;
                directory.info(name).ok_or(unknown).and_then(|_| directory.stamp(name))?
            }
            stamp => stamp?,
        };
        if stamp.profile.admin_key.is_none() {
            self.consent.ask(&format!("forget stamp {name} here, with the keys that are held for it"))?;
            stamp.forget(None)?;
            return Ok(Output::said(format!("Stamp {name} is forgotten here."), Record::new().with("name", name)));
        }
        if stamp.joined().is_empty() {
            // This finds any that it has been joined to from elsewhere.
            timeout(GLANCE, Directory::of(&stamp)).await.ok();
        }
        let heir = match stamp.joined().into_iter().next() {
            Some(other) => Some(self.unjoin(&stamp, &other).await?),
            None => self.check_alone(&stamp).await.map(|()| None)?,
        };
        let next = match &stamp.local {
            Some(local) => {
                let _turn = local.take_turn()?;
                local.bequeath_mounts(heir.as_ref().and_then(|heir| heir.local.as_ref()))?;
                local.stop_nodes().await?;
                match self.lost {
                    true => format!(" What is left of it is in {}.", local.set_aside()?.display()),
                    false => local.delete().map(|disks| disks.into_iter().map(left_over).collect())?,
                }
            }
            None => " Stop its nodes, and wipe their data directories and disks.".into(),
        };
        stamp.forget(heir.as_ref())?;
        Ok(Output::said(format!("Stamp {name} is removed.{next}"), Record::new().with("name", name)))
    }

    /// Yields a stamp that stays.
    async fn unjoin(&self, stamp: &Stamp, other: &Stamp) -> Result<Stamp> {
        let (name, mut directory) = (&stamp.name, Directory::of(other).await?);
        // The location service takes a few seconds to miss a stamp that has just been stopped.
        let (is_stopped, mut backoff) = (self.lost && stamp.check_running().is_err(), Backoff::within(PATIENCE));
        while is_stopped
            && directory.list.current
            && directory.info(name).is_some_and(|info| info.nodes_up > 0)
            && backoff.wait().await
        {
            directory = Directory::of(other).await?;
        }
        let staying = directory.list.stamps.iter().filter(|info| info.name != *name).max_by_key(|info| info.nodes_up);
        let heir = staying.map_or_else(|| Ok(other.clone()), |info| directory.stamp(&info.name))?;
        let places = directory.places().await?;
        let doomed = places.iter().filter(|place| place.stamp == *name && place.secondaries.is_empty());
        let doomed = doomed.filter(|place| place.former_stamps.is_empty());
        let doomed: Vec<_> = doomed.map(|place| place.name.as_str()).collect();
        if self.lost {
            note(format!(
                "note: without stamp {name}, bills lack every account that was deleted on it or that it alone has, even \
                 for closed periods; groups' bills leave those out"
            ));
        }
        match directory.info(name) {
            Some(_) if self.lost && !doomed.is_empty() => self.consent.ask(&format!(
                "remove stamp {name} for good, and forget {} that it alone has: {}",
                counted(doomed.len(), "account"),
                doomed.join(", ")
            ))?,
            // The location service refuses, and says why.
            Some(info) if !self.lost && info.accounts + info.secondaries > 0 && directory.list.current => {}
            _ => self.consent.ask(&format!("remove stamp {name} for good"))?,
        }
        match heir.admin()?.call(RemoveStamp { name: name.clone(), lost: self.lost }).await {
            // An earlier removal was cut short.
            Err(error) if error.kind == ErrorKind::NotFound => {}
            removed => removed.map(drop)?,
        }
        doomed.iter().filter(|_| self.lost).try_for_each(|account| stamp.drop_key(account))?;
        Ok(heir)
    }

    async fn check_alone(&self, stamp: &Stamp) -> Result<()> {
        let (name, places) = (&stamp.name, async { Directory::of(stamp).await?.places().await }.await);
        let refuse =
            |cause: String| Err(ErrorKind::Conflict.because(format_args!("cannot remove stamp {name}: {cause}")));
        match places {
            Ok(_) if self.lost => refuse("it still answers; stop it, or leave out --lost".into()),
            Ok(places) if !places.is_empty() => {
                refuse(format!("it holds {}; see `wasctl account list`", counted(places.len(), "account")))
            }
            Ok(_) => self.consent.ask(&format!("remove stamp {name} for good")),
            Err(error) if self.lost && error.is_transient() => {
                self.consent.ask(&format!("forget stamp {name}, and every account on it"))
            }
            Err(error) => Err(error),
        }
    }
}

fn left_over(disk: PathBuf) -> String {
    format!(" Its disk {} is left as it is.", disk.display())
}

pub(super) async fn take_over(stamp: &Stamp, consent: Consent) -> Result<Output> {
    let (name, directory) = (&stamp.name, Directory::of(stamp).await?);
    if directory.list.current {
        return Err(ErrorKind::Conflict.because(match directory.is_joined() {
            true => format!(
                "the location service still answers on stamp {}, so a takeover is not safe",
                directory.contact.name
            ),
            false => format!("stamp {name} is joined to no other, so there is nothing to take over"),
        }));
    }
    let lost = directory.list.stamps.iter().filter(|info| info.name != *name && info.voters > 0);
    let lost = Vec::from_iter(lost.map(|info| info.name.as_str())).join(", ");
    consent.ask(&format!(
        "move the location service to stamp {name}, which is safe only if the stamps that do not answer (of {lost}) are \
         stopped: one that runs but is cut off would go on serving its accounts"
    ))?;
    stamp.take_over().await?;
    note(format!("note: start a lost stamp again only where it can reach stamp {name}, or it may serve old data"));
    let sentence =
        format!("Stamp {name} runs the location service. Fail accounts over with `wasctl account failover`.");
    Ok(Output::said(sentence, Record::new().with("name", name)))
}
