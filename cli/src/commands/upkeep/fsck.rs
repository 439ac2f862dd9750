//! `fsck`, and the search for the files that damaged extents affect.

use std::future::ready;

use futures::TryStreamExt;
use wasctl_proto::api::work_order::Plain;
use wasctl_proto::api::{Inode, ListBlobs, ListedBlob};
use wasctl_proto::front::{Client, mode};
use wasctl_proto::{ErrorKind, Result, Secret};

use super::job::{Pace, plain};
use crate::output::{Output, progress, warn};
use crate::session::{PATIENCE, Session};

const FILES_AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub(crate) struct Fsck {
    /// Trust what the stamp knows of its copies, and do not read them
    #[arg(long, conflicts_with = "rate")]
    quick: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Fsck {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        self.pace.run(session, plain(if self.quick { Plain::QuickCheck } else { Plain::Check })).await
    }
}

/// The files that cannot be read, among those with bytes in `extents`, as ACCOUNT/CONTAINER/NAME.
pub(super) async fn damaged_files(session: &Session, extents: &[u64]) -> Vec<String> {
    let mut files = Vec::new();
    if extents.is_empty() {
        return files;
    }
    let search = async {
        let (stamp, bar) = (session.stamp()?, progress::count("files searched for the damage"));
        for account in stamp.accounts()?.accounts().await? {
            let client = stamp.client(&account.name, &Secret::new(&account.key), PATIENCE);
            for container in client.containers().await? {
                let container = String::from_utf8_lossy(&container.name).into_owned();
                let check =
                    async |blob: ListedBlob| Ok(is_damaged(&client, &blob.inode, extents).await.then_some(blob));
                let all = ListBlobs { container: container.clone(), snapshots: true, ..ListBlobs::default() };
                let mut checks = client.list(all).await?.map_ok(check).try_buffered(FILES_AT_ONCE);
                while let Some(damaged) = checks.try_next().await? {
                    bar.inc(1);
                    files.extend(damaged.map(|blob| {
                        let sort = if blob.snapshot.is_some() { " (a snapshot)" } else { "" };
                        format!("{}/{container}/{}{sort}", account.name, blob.key)
                    }));
                }
            }
        }
        Result::<()>::Ok(())
    };
    if let Err(error) = search.await {
        warn(format!("more files may be damaged, since not all could be listed: {error}"));
    }
    files
}

/// Damage to an extent spares the files in its other blocks, so a suspect is read to be sure.
async fn is_damaged(client: &Client, file: &Inode, extents: &[u64]) -> bool {
    let read = async {
        if file.file_type() == mode::REGULAR
            && client.locate_blob(file).await?.iter().any(|piece| extents.contains(&piece.extent))
        {
            client.read_blob(file).try_for_each(|_| ready(Ok(()))).await?;
        }
        Result::<()>::Ok(())
    };
    // One that was changed or deleted meanwhile is no longer the file that was listed.
    read.await.is_err_and(|error| !matches!(error.kind, ErrorKind::Conflict | ErrorKind::NotFound))
}
