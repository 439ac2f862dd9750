//! Ties the location service to this stamp's layers, which know nothing of each other. The service commands the stamp
//! through [`OwnStamp`], and the layers ask where an account is through [`Compass`].

mod compass;
mod site;

pub(crate) use compass::Compass;
pub(crate) use site::OwnStamp;
use wasctl_frontend::Locator;
use wasctl_location::Location;
use wasctl_location::dns::{Found, Subject};
use wasctl_proto::{Address, Error, ErrorKind, Result};

use crate::Node;

impl Node {
    pub(crate) async fn is_joined(&self) -> Result<bool> {
        self.compass.is_joined().await
    }

    /// The location service, on a stamp that has one.
    pub(crate) async fn joined(&self) -> Result<&Location> {
        if self.is_joined().await? {
            return Ok(&self.location);
        }
        Err(ErrorKind::NotFound.because(format_args!(
            "stamp {} is joined to no other; add one with `wasctl stamp create`",
            self.location.guide().stamp()
        )))
    }

    /// The nodes that a name in DNS stands for.
    pub(crate) async fn look_up(&self, Subject { account, secondary }: Subject) -> Result<Found> {
        let (guide, none) = (self.location.guide(), || -> Error { ErrorKind::NotFound.because("no secondary") });
        if !self.is_joined().await? {
            self.front_end.objects().account(account).await?;
            let nodes = self.front_end.front_ends().await?.addresses.iter().map(Address::new).collect();
            return if secondary { Err(none()) } else { Ok(Found { stamp: guide.stamp().into(), nodes }) };
        }
        if guide.chart(|chart| chart.account(&account).is_err()) {
            guide.search().await;
        }
        let (account, roster) = (guide.known_chart(|chart| chart.account(&account).cloned())??, guide.roster());
        let nearest = || account.secondaries.iter().min_by_key(|stamp| !roster.is_up(stamp)).ok_or_else(none);
        let stamp = if secondary { nearest()? } else { &account.primary };
        let seats = roster.stamps.get(stamp).into_iter().flat_map(|stamp| &stamp.nodes);
        let nodes = seats.filter(|seat| seat.up || !roster.is_up(stamp)).map(|seat| seat.address.clone()).collect();
        Ok(Found { stamp: stamp.clone(), nodes })
    }
}
