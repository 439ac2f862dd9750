//! `group`: accounts that share limits and a bill.

use wasctl_proto::Result;
use wasctl_proto::api::{DeleteGroup, GetGroup, GroupInfo, ListGroups, PutGroup};

use super::limits::{self, Limits};
use crate::input::{self, IfNotExists};
use crate::output::{Output, Record, warn};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a group, whose limits hold for its members together
    ///
    /// Accounts join it with `wasctl account set NAME --join GROUP`.
    #[command(after_help = "Example:\n  wasctl group create acme --quota 5TB --warn-quota 4TB --max-requests 60000")]
    Create {
        /// A name for the group
        #[arg(value_parser = input::name)]
        name: String,
        #[command(flatten)]
        if_not_exists: IfNotExists,
        #[command(flatten)]
        limits: Limits,
    },
    /// List the groups
    #[command(after_help = "Example:\n  wasctl group list --json")]
    List,
    /// Show a group's members on all stamps, and how much of its limits they use
    #[command(after_help = "Example:\n  wasctl group show acme")]
    Show {
        /// The group, by its name in `wasctl group list`
        name: String,
    },
    /// Change a group's limits
    #[command(after_help = "Example:\n  wasctl group set acme --quota 10TB --max-requests none")]
    Set {
        /// The group, by its name in `wasctl group list`
        name: String,
        #[command(flatten)]
        limits: Limits,
    },
    /// Delete a group that has no members. Its bills stay
    #[command(after_help = "Example:\n  wasctl group delete acme")]
    Delete {
        /// The group, by its name in `wasctl group list`
        name: String,
    },
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let (admin, nonce) = (session.family()?.shared_admin()?, rand::random());
        let show = async |name: &String| admin.call(GetGroup { name: name.clone() }).await.map(described);
        match self {
            Self::Create { name, if_not_exists, limits } => {
                let create = PutGroup { nonce, name: name.clone(), is_new: true, levels: limits.levels() };
                let is_new = if_not_exists.created(admin.call(create).await)?;
                Ok(Output::created(&format!("Group {name}"), is_new, ".", show(&name).await?))
            }
            Self::List => {
                let brief = |group: GroupInfo| limits::shown(Record::new().with("name", group.name), &group.limits);
                Ok(Output::list(admin.call(ListGroups {}).await?.groups.into_iter().map(brief)))
            }
            Self::Show { name } => show(&name).await.map(Output::one),
            Self::Set { name, limits } => {
                let levels = limits.levels();
                if levels.is_empty() {
                    return Err(input::nothing_to_set("group"));
                }
                admin.call(PutGroup { nonce, name: name.clone(), is_new: false, levels }).await?;
                show(&name).await.map(Output::one)
            }
            Self::Delete { name } => {
                admin.call(DeleteGroup { nonce, name: name.clone() }).await?;
                Ok(Output::said(format!("Group {name} is deleted."), Record::new().with("name", name)))
            }
        }
    }
}

fn described(group: GroupInfo) -> Record {
    for stamp in &group.silent_stamps {
        warn(format!("stamp {stamp} does not answer, so its members may be missing; it gets any change on its return"));
    }
    limits::shown(Record::new().with("name", group.name).with("members", group.members), &group.limits)
        .with("warnings", group.warnings)
        .with("silent_stamps", group.silent_stamps)
}
