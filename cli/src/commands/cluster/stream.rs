//! `stream`: listing and sealing streams.

use futures::TryStreamExt;
use wasctl_proto::Result;
use wasctl_proto::api::{ListStreams, ListedExtent, SealStream, ShowStream, StreamInfo};

use crate::output::{Output, Record, Size};
use crate::session::{Session, pages};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the streams
    #[command(after_help = "Example:\n  wasctl stream list")]
    List,
    /// Show a stream and its extents, oldest first
    #[command(after_help = "Example:\n  wasctl stream show \"$(wasctl stream list --json | jq -r '.[0].name')\"")]
    Show {
        /// The stream, by its name in `wasctl stream list`
        name: String,
    },
    /// Seal a stream's open extent. Its writer goes on in a new one
    #[command(after_help = "Example:\n  wasctl stream list --json | jq -r '.[].name' | xargs -n1 wasctl stream seal")]
    Seal {
        /// The stream, by its name in `wasctl stream list`
        name: String,
    },
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let admin = session.admin()?;
        match self {
            Self::List => {
                let after = |last: Option<&StreamInfo>| ListStreams {
                    after: last.map(|last| last.name.clone()).unwrap_or_default(),
                };
                Ok(Output::stream(pages(admin, after, |page| page.streams).map_ok(|stream| described(&stream))))
            }
            Self::Show { name } => {
                let stream = admin.call(ShowStream { name: name.clone() }).await?;
                let extents: Vec<_> = stream.extents.iter().map(listed).collect();
                Ok(Output::one(Record::new().with("name", name).with("epoch", stream.epoch).with("extents", extents)))
            }
            Self::Seal { name } => {
                admin.call(SealStream { name: name.clone() }).await?;
                Ok(Output::said(format!("Stream {name} is sealed."), Record::new().with("name", name)))
            }
        }
    }
}

fn described(stream: &StreamInfo) -> Record {
    Record::new()
        .with("name", &stream.name)
        .with("epoch", stream.epoch)
        .with("extents", stream.extents)
        .with("sealed_bytes", Size(stream.sealed_bytes))
        .with("open_extent", stream.tail)
}

fn listed(extent: &ListedExtent) -> Record {
    let length = extent.sealed_length;
    Record::new().with("id", extent.id).with("sealed", length.is_some()).with("length", length.map(Size))
}
