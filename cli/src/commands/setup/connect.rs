//! `connect`, and the tokens that it and joining nodes are given.

use std::path::PathBuf;

use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, ErrorKind, Result, Secret};

use crate::commands::cluster::stamp::adopt;
use crate::commands::tenants::account::named;
use crate::home::Profile;
use crate::output::{Output, Record, note, warn};
use crate::session::{Grant, Session, Stamp, Token};

#[derive(clap::Args)]
pub(crate) struct Connect {
    /// Become an operator of a stamp instead, with the keys in a node's data directory
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    from_node: Option<PathBuf>,
}

impl Connect {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self.from_node {
            Some(directory) => adopt(session, directory),
            None => accept_invitation(session).await,
        }
    }
}

pub(crate) fn print_token(stamp: Stamp, endpoints: Vec<Address>, grant: Grant) -> Result<Output> {
    if endpoints.iter().all(is_loopback) {
        warn(format!(
            "stamp {} listens on loopback alone, so this token works only on this machine; for other hosts, {}",
            stamp.name,
            if stamp.local.is_some() {
                "run `wasctl down` and `wasctl up --listen IP`"
            } else {
                "stop its node, and start it with `wasctl node run --listen IP`"
            }
        ));
    }
    let Profile { region, authority, .. } = stamp.profile;
    let token = Token { stamp: stamp.name, region, endpoints, authority, grant }.encode()?;
    Ok(Output::said(&token, Record::new().with("token", &token)))
}

/// Keeps an invitation's key, once the stamp has accepted it.
async fn accept_invitation(session: &Session) -> Result<Output> {
    let token = Token::from_standard_input("wasctl account invite")?;
    let mut invited = token.profile();
    let Grant::Account { name, .. } = token.grant else {
        return Err(ErrorKind::Invalid.because("this token is for a new node; give it to `wasctl node run --join`"));
    };
    let stamp = Stamp::unrecorded(&session.home, session.chosen.clone().unwrap_or(token.stamp), invited.clone());
    let client = stamp.account(&name).await.map_err(|error| match error.kind {
        ErrorKind::Denied => error.kind.because("the stamp refuses the key in this token; ask for a new invitation"),
        _ => error.context("cannot reach the stamp at the addresses in this token"),
    })?;
    // A token lists the nodes of all stamps, and only they can tell which are whose.
    if let Some(learnt) = client.learnt().filter(|learnt| learnt.stamp.is_some()) {
        (invited.endpoints, invited.elsewhere) = (learnt.endpoints, learnt.others);
    }
    let held = session.home.profile(&stamp.name).ok().and_then(|mut profile| profile.accounts.remove(&name));
    let narrows = held.is_some_and(|held| !held.is_named()) && invited.accounts.values().all(Secret::is_named);
    session.home.add_to_profile(&stamp.name, invited)?;
    if narrows {
        note(format!("This named key replaces the key of {name} that was held here, and may allow less."));
    }
    let sentence =
        format!("Connected to account {name} on stamp {}. Mount it with `wasctl mount {name} DIR`.", stamp.name);
    Ok(Output::said(sentence, named(&stamp, &name)))
}
