//! `stamp create`: a first stamp, or one that joins others.

use std::time::Duration;

use wasctl_node::{NodeConfig, StampIdentity};
use wasctl_proto::api::{EnrolStamp, ListStamps};
use wasctl_proto::{Address, Backoff, ErrorKind, NodeId, Result};

use super::{adopt, listed};
use crate::commands::cluster::node::run::{DataDirectory, invitation};
use crate::commands::cluster::node::site::Site;
use crate::commands::setup::launch;
use crate::input::{self, IfNotExists};
use crate::local::{Habits, LocalStamp};
use crate::output::Output;
use crate::session::{Directory, Session, Stamp};

const JOIN_LIMIT: Duration = Duration::from_secs(45);

#[derive(clap::Args)]
pub(crate) struct Create {
    /// The stamp's name
    #[arg(value_name = "NAME", value_parser = input::name)]
    stamp_name: String,
    /// Run all its nodes on this machine, and start them
    #[arg(long, conflicts_with_all = ["Site", "data"])]
    local: bool,
    #[command(flatten)]
    shape: launch::Shape,
    /// The region that it is in
    #[arg(long, value_parser = input::name)]
    region: Option<String>,
    /// Join the stamps whose token is on standard input (see `wasctl stamp token`)
    #[arg(long)]
    join: bool,
    /// Do not join the stamps that are operated from here
    #[arg(long, conflicts_with = "join")]
    alone: bool,
    #[command(flatten)]
    if_not_exists: IfNotExists,
    #[command(flatten)]
    data: DataDirectory,
    #[command(flatten)]
    site: Site,
}

impl Create {
    pub(super) async fn run(self, outer: &Session) -> Result<Output> {
        let (name, session) = (&self.stamp_name, outer.about(&self.stamp_name));
        if !self.local && self.shape.is_given() {
            return Err(ErrorKind::Invalid
                .because("--nodes and --racks need --local; other stamps grow with `wasctl node token`"));
        }
        let local = LocalStamp::named(&session.home, name);
        let _turn = local.take_turn()?;
        let existed = local.exists() || session.home.stamps()?.contains(name);
        let sentence = if existed {
            self.if_not_exists.excuse(&format!("stamp {name}"))?;
            format!("Stamp {name} exists already.")
        } else if self.local {
            let layout = self.shape.lay_out(&local)?;
            let identity = self.identity(outer, layout.listens.iter().map(Address::new).collect()).await?;
            let joins = identity.joined;
            local.create(layout, identity, &Habits::default())?;
            let (status, failures) = launch::bring_up(&session, &local).await?;
            failures.into_iter().try_for_each(Err)?;
            let others = if joins {
                format!(" It is joined to {}.", await_joining(&session.stamp()?).await?)
            } else {
                String::new()
            };
            launch::announce(&local, &status) + &others
        } else {
            let directory = self.data.resolve(&session)?;
            let _lock = directory.lock()?;
            let address = self.site.prepare(&directory)?;
            let identity = self.identity(outer, vec![address.clone()]).await?;
            let state = if identity.joined { "is created, and joins the others once it runs" } else { "is created" };
            let config = self.site.config(NodeId(1), vec![address], identity)?;
            directory.save(&NodeConfig { founders: vec![config.member()], ..config })?;
            adopt(&session, directory.path().into())?;
            format!(
                "Stamp {name} {state}. Start its first node with `wasctl node run --data {}`.",
                directory.path().display()
            )
        };
        Ok(Output::said(sentence, listed(&session.stamp()?, None).with("existed", existed)))
    }

    /// The keys of the stamps that it joins, which record its `nodes`, or else new ones.
    async fn identity(&self, session: &Session, nodes: Vec<Address>) -> Result<StampIdentity> {
        let (name, region) = (self.stamp_name.clone(), self.region.clone());
        // Here --stamp may be the new stamp itself.
        let session = Session { chosen: session.chosen.clone().filter(|chosen| *chosen != name), ..session.clone() };
        let call = EnrolStamp { name, region, nodes: nodes.iter().map(Address::to_string).collect() };
        let enrolment = if self.join {
            invitation(&session, "wasctl stamp token")?.admin()?.call(call).await?
        } else if self.alone || session.families()?.is_empty() {
            return self.shape.identity(&call.name, call.region);
        } else {
            let enrol = async { Directory::of(&session.family()?).await?.admin()?.call(call).await };
            enrol.await.map_err(|error| match error.kind {
                ErrorKind::Exists => error,
                kind => {
                    kind.because(format_args!("cannot join the stamps that are known here: {error}; or add --alone"))
                }
            })?
        };
        let mut identity = StampIdentity::from_enrolment(enrolment);
        identity.pressure_points = self.shape.pressure_points;
        Ok(identity)
    }
}

/// Returns once the stamp can be given accounts and the voters are spread, with the names of the other stamps.
async fn await_joining(stamp: &Stamp) -> Result<String> {
    let (admin, mut backoff) = (stamp.admin()?, Backoff::within(JOIN_LIMIT));
    loop {
        let list = admin.call(ListStamps {}).await?;
        let has_joined = list.stamps.iter().any(|info| info.name == stamp.name && !info.joining);
        let may_wait = backoff.wait().await;
        if has_joined && (list.settled || !may_wait) {
            let others = list.stamps.into_iter().map(|info| info.name).filter(|name| *name != stamp.name);
            return Ok(Vec::from_iter(others).join(", "));
        }
        if !may_wait {
            return Err(ErrorKind::Unavailable.because(format_args!("stamp {} runs, but has yet to join", stamp.name)));
        }
    }
}
