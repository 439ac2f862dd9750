//! `policy`: how many copies data has, and where.

use std::collections::BTreeMap;

use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::{DeletePolicy, ListPolicies, PlanPolicy, PolicyInfo, PutPolicy};
use wasctl_proto::{ErrorKind, Result};

use crate::commands::upkeep::job::steps_of;
use crate::input::{self, IfNotExists};
use crate::output::{Output, Record, Value, note};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a policy, unless the stamp cannot place it
    #[command(
        after_help = "Examples:\n  wasctl policy create archive --code rs-4-2\n  wasctl policy create twosites --copies east=2,west=2 --placement ring"
    )]
    Create {
        /// A name for the policy
        #[arg(value_parser = input::name)]
        name: String,
        #[command(flatten)]
        terms: Terms,
        #[command(flatten)]
        if_not_exists: IfNotExists,
    },
    /// List the policies. The one named "default" is the stamp's own
    #[command(after_help = "Example:\n  wasctl policy list")]
    List,
    /// Show a policy
    #[command(after_help = "Example:\n  wasctl policy show default")]
    Show {
        /// The policy, by its name in `wasctl policy list`
        name: String,
    },
    /// Change a policy. Its data is converted in the background, or at once by `wasctl repair`
    #[command(after_help = "Example:\n  wasctl policy set default --write-level all")]
    #[command(mut_group("Terms", |terms| terms.required(true)))]
    Set {
        /// The policy, by its name in `wasctl policy list`
        name: String,
        #[command(flatten)]
        terms: Terms,
        /// List the extents that would be converted, and change nothing
        #[arg(long, short = 'n')]
        dry_run: bool,
    },
    /// Delete a policy that nothing has
    #[command(after_help = "Example:\n  wasctl policy delete archive")]
    Delete {
        /// The policy, by its name in `wasctl policy list`
        name: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Terms {
    /// Replicas: a number, DATA_CENTRE=N for each data centre, or auto for three as the stamp allows (default: auto)
    #[arg(long, value_parser = copies)]
    copies: Option<Copies>,
    /// How few of its replicas a new extent may have while nodes are down (default: quorum)
    #[arg(long, value_parser = ["one", "quorum", "all"])]
    write_level: Option<String>,
    /// How disks are chosen (default: balanced)
    #[arg(long, value_parser = ["balanced", "ring"])]
    placement: Option<String>,
    /// For sealed extents: a code such as rs-4-2 or lrc-12-2-2, none, or auto for the cheapest safe one once cold (default: auto)
    #[arg(long)]
    code: Option<String>,
}

#[derive(Clone, Default)]
struct Copies(Option<u64>, BTreeMap<String, u64>);

fn copies(text: &str) -> Result<Copies, &'static str> {
    let entry = |entry: &str| {
        entry.split_once('=').and_then(|(name, count)| Some((name.trim().into(), count.trim().parse().ok()?)))
    };
    match (text, text.parse()) {
        ("auto", _) => Ok(Copies::default()),
        (_, Ok(total)) => Ok(Copies(Some(total), BTreeMap::new())),
        _ => {
            let each = text.split(',').map(entry).collect::<Option<BTreeMap<_, _>>>();
            let each = each.filter(|each| each.len() == text.split(',').count());
            each.map(|each| Copies(None, each))
                .ok_or("write a number, auto, or each data centre once, such as east=2,west=1")
        }
    }
}

impl Terms {
    fn over(self, policy: PolicyInfo) -> PolicyInfo {
        let Copies(copies, copies_by_data_centre) =
            self.copies.unwrap_or(Copies(policy.copies, policy.copies_by_data_centre));
        PolicyInfo {
            name: policy.name,
            copies,
            copies_by_data_centre,
            write_level: self.write_level.unwrap_or(policy.write_level),
            placement: self.placement.unwrap_or(policy.placement),
            code: self.code.unwrap_or(policy.code),
        }
    }
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let admin = session.admin()?;
        match self {
            Self::Create { name, terms, if_not_exists } => {
                let subject = format!("Policy {name}");
                let (policy, is_new) = match find(&admin, &name).await {
                    Ok(policy) => if_not_exists.excuse(&format!("policy {name}")).map(|()| (policy, false))?,
                    Err(error) if error.kind == ErrorKind::NotFound => {
                        let (write_level, placement, code) = ("quorum".into(), "balanced".into(), "auto".into());
                        let usual = PolicyInfo { name, write_level, placement, code, ..PolicyInfo::default() };
                        (put(&admin, terms.over(usual)).await?, true)
                    }
                    Err(error) => return Err(error),
                };
                Ok(Output::created(&subject, is_new, ".", described(&policy)))
            }
            Self::List => Ok(Output::list(admin.call(ListPolicies {}).await?.policies.iter().map(described))),
            Self::Show { name } => Ok(Output::one(described(&find(&admin, &name).await?))),
            Self::Set { name, terms, dry_run } => {
                let policy = terms.over(find(&admin, &name).await?);
                if dry_run {
                    return admin.call(PlanPolicy { policy }).await.map(steps_of);
                }
                Ok(Output::one(described(&put(&admin, policy).await?)))
            }
            Self::Delete { name } => {
                let policy = find(&admin, &name).await?;
                admin.call(DeletePolicy { name }).await?;
                Ok(Output::said(format!("Policy {} is deleted.", policy.name), described(&policy)))
            }
        }
    }
}

async fn find(admin: &AdminClient, name: &str) -> Result<PolicyInfo> {
    let found = admin.call(ListPolicies {}).await?.policies.into_iter().find(|policy| policy.name == name);
    found
        .ok_or_else(|| ErrorKind::NotFound.because(format_args!("there is no policy {name}; see `wasctl policy list`")))
}

async fn put(admin: &AdminClient, policy: PolicyInfo) -> Result<PolicyInfo> {
    admin.call(PutPolicy { policy: policy.clone() }).await?;
    if policy.copies == Some(1) || policy.write_level == "one" {
        note("note: under this policy a write can have only one copy, so losing a disk can lose data");
    }
    find(admin, &policy.name).await
}

fn described(policy: &PolicyInfo) -> Record {
    let each: Vec<_> = policy.copies_by_data_centre.iter().map(|(name, copies)| format!("{name}={copies}")).collect();
    let copies = match policy.copies {
        Some(total) => Value::from(total),
        None if each.is_empty() => "auto".into(),
        None => each.join(",").into(),
    };
    Record::new()
        .with("name", &policy.name)
        .with("copies", copies)
        .with("write_level", &policy.write_level)
        .with("placement", &policy.placement)
        .with("code", &policy.code)
}
