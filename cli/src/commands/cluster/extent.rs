//! `extent`: listing, sealing and coding extents.

use futures::TryStreamExt;
use wasctl_proto::Result;
use wasctl_proto::api::work_order::{Coding, Work};
use wasctl_proto::api::{CopyInfo, ExtentInfo, ListExtents, SealExtent, ShowExtent};

use crate::commands::upkeep::job::Moving;
use crate::output::{Output, Record, Size, Value};
use crate::session::{Session, pages};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the extents, with the nodes that hold them
    #[command(after_help = "Example:\n  wasctl extent list --json | jq -r '.[].copies[].path'")]
    List,
    /// Show an extent, with the file of each copy
    #[command(after_help = "Example:\n  wasctl extent show 7")]
    Show {
        /// The extent, by its id in `wasctl extent list`
        id: u64,
    },
    /// Seal an extent. Its writer goes on in a new one
    #[command(after_help = "Example:\n  wasctl extent seal 7")]
    Seal {
        /// The extent, by its id in `wasctl extent list`
        id: u64,
    },
    /// Keep sealed extents of blob bytes as erasure-coded fragments, in place of replicas
    #[command(
        after_help = "Examples:\n  wasctl extent encode --all --code rs-4-2\n  wasctl extent encode 7 --code lrc-12-2-2 --dry-run"
    )]
    Encode {
        #[command(flatten)]
        which: Which,
        /// Such as rs-4-2 or lrc-12-2-2 (default: that of the extent's policy)
        #[arg(long)]
        code: Option<String>,
        #[command(flatten)]
        how: Moving,
    },
    /// Give coded extents their replicas back
    #[command(after_help = "Example:\n  wasctl extent decode --all")]
    Decode {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        how: Moving,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Which {
    /// One extent
    id: Option<u64>,
    /// Every extent that this can be done to
    #[arg(long)]
    all: bool,
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let admin = session.admin()?;
        match self {
            Self::List => {
                let after = |last: Option<&ExtentInfo>| ListExtents { after: last.map_or(0, |last| last.id) };
                Ok(Output::stream(pages(admin, after, |page| page.extents).map_ok(|extent| described(&extent))))
            }
            Self::Show { id } => Ok(Output::one(described(&admin.call(ShowExtent { id }).await?))),
            Self::Seal { id } => {
                let extent = admin.call(SealExtent { id }).await?;
                Ok(Output::said(format!("Extent {id} is sealed at {} bytes.", extent.length), described(&extent)))
            }
            Self::Encode { which, code, how } => {
                how.run(session, Work::Encode(Coding { extent: which.id, code })).await
            }
            Self::Decode { which, how } => {
                how.run(session, Work::Decode(Coding { extent: which.id, code: None })).await
            }
        }
    }
}

fn described(extent: &ExtentInfo) -> Record {
    Record::new()
        .with("id", extent.id)
        .with("sealed", extent.sealed)
        .with("length", Size(extent.length))
        .with("code", &extent.code)
        .detail("policy", &extent.policy)
        .detail("wanted", extent.wanted)
        .with("margin", extent.margin)
        .with("copies", copies(extent))
        .with("streams", extent.streams.clone())
}

pub(crate) fn copies(extent: &ExtentInfo) -> Value {
    let copy = |copy: &CopyInfo| {
        Record::new()
            .with("node", &copy.node)
            .with("fragment", copy.fragment)
            .with("state", &copy.state)
            .with("path", &copy.path)
    };
    extent.copies.iter().map(copy).collect()
}
