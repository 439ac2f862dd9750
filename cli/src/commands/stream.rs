use futures::{TryStreamExt, stream};
use wasctl_proto::Result;
use wasctl_proto::api::{ListStreams, ListedExtent, SealStream, ShowStream, StreamInfo};

use crate::output::{Output, Record, Size};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the streams
    #[command(after_help = "Example:\n  wasctl stream list")]
    List,
    /// Show a stream and its extents, oldest first
    #[command(after_help = "Example:\n  wasctl stream show \"$(wasctl stream list --json | jq -r '.[0].name')\"")]
    Show { name: String },
    /// Seal a stream's open extent. Its writer goes on in a new one
    #[command(after_help = "Example:\n  wasctl stream list --json | jq -r '.[].name' | xargs -n1 wasctl stream seal")]
    Seal { name: String },
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let admin = session.admin()?;
        match self {
            Self::List => {
                let pages = stream::try_unfold((admin, String::new()), async |(admin, after)| {
                    let page = admin.call(ListStreams { after }).await?.streams;
                    let rows: Vec<_> = page.iter().map(described).map(Ok).collect();
                    Result::<_>::Ok(page.last().map(|last| (stream::iter(rows), (admin, last.name.clone()))))
                });
                Ok(Output::stream(pages.try_flatten()))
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
