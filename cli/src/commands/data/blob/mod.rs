//! `blob`: one blob at a time, by its key, as S3 and Azure see it.

mod content;
mod versions;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use futures::TryStreamExt;
use wasctl_proto::Result;
use wasctl_proto::api::{BlobVersion, FindVersion, Inode, ShowExtent};
use wasctl_proto::front::{Client, as_key, mode};

use self::versions::Purging;
use crate::commands::cluster::extent::copies;
use crate::commands::tenants::account::access::Through;
use crate::input::Consent;
use crate::output::{Output, Record, Size};
use crate::session::Session;

const BLOB: &str = "ACCOUNT/CONTAINER/NAME";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Store a file as a blob, in place of any blob of that name
    #[command(
        after_help = "Examples:\n  wasctl blob put report.pdf home/files/2027/\n  tar -c src | wasctl blob put - home/files/src.tar"
    )]
    Put {
        /// The file to read, or - for standard input
        file: PathBuf,
        /// Where to store it. After a container or a final slash, the file's own name is added
        #[arg(value_name = BLOB, value_parser = blob_path())]
        blob: BlobPath,
    },
    /// Fetch a blob
    #[command(
        after_help = "Examples:\n  wasctl blob get home/files/2027/report.pdf .\n  wasctl blob get home/files/src.tar | tar -x"
    )]
    Get {
        /// The blob, such as home/files/notes.txt
        #[arg(value_name = BLOB, value_parser = blob_path())]
        blob: BlobPath,
        /// The file or directory to write to, or - for standard output. A file is replaced only once all has come
        #[arg(default_value = "-")]
        file: PathBuf,
        /// One of `wasctl blob list --versions` (default: the current one)
        #[arg(long, value_name = "ID")]
        version: Option<String>,
    },
    /// List the blobs whose names start with a prefix, in byte order
    #[command(
        after_help = "Examples:\n  wasctl blob list home/files/2027/\n  wasctl blob list home/files/notes.txt --versions"
    )]
    List {
        /// The container, and how the names start
        #[arg(value_name = "ACCOUNT/CONTAINER[/PREFIX]", value_parser = blob_path())]
        prefix: BlobPath,
        /// List every version and delete marker, from the newest of each name
        #[arg(long)]
        versions: bool,
    },
    /// Show a blob's size, times, owner and retention
    #[command(after_help = "Example:\n  wasctl blob show home/files/src.tar")]
    Show {
        /// The blob, such as home/files/notes.txt
        #[arg(value_name = BLOB, value_parser = blob_path())]
        blob: BlobPath,
        /// One of `wasctl blob list --versions` (default: the current one)
        #[arg(long, value_name = "ID")]
        version: Option<String>,
    },
    /// Delete a blob, or versions of it
    ///
    /// Where versioning is on, the blob stays as an earlier version, unless a flag says otherwise.
    #[command(
        after_help = "Examples:\n  wasctl blob delete home/files/src.tar --yes\n  wasctl blob delete home/files/2026/ --recursive --earlier-versions --yes"
    )]
    Delete {
        /// The blob, such as home/files/notes.txt
        #[arg(value_name = BLOB, value_parser = blob_path())]
        blob: BlobPath,
        #[command(flatten)]
        purging: Purging,
        #[command(flatten)]
        consent: Consent,
    },
    /// Print a URL from which anyone can read a blob, until it expires
    #[command(after_help = "Example:\n  wasctl blob share home/files/2027/report.pdf --expires 7d")]
    Share {
        /// The blob, such as home/files/notes.txt
        #[arg(value_name = BLOB, value_parser = blob_path())]
        blob: BlobPath,
        /// For how long it works. Two rotations of the account's keys end it sooner
        #[arg(long, value_name = "TIME", default_value = "1d", value_parser = crate::input::duration)]
        expires: std::time::Duration,
        #[command(flatten)]
        through: Through,
    },
    /// List the extents, nodes and files that hold a blob's bytes
    #[command(after_help = "Example:\n  wasctl blob locate home/files/src.tar --json")]
    Locate {
        /// The blob, such as home/files/notes.txt
        #[arg(value_name = BLOB, value_parser = blob_path())]
        blob: BlobPath,
    },
}

#[derive(Clone)]
pub(crate) struct BlobPath {
    account: String,
    container: String,
    name: Vec<u8>,
}

fn blob_path() -> impl TypedValueParser<Value = BlobPath> {
    OsStringValueParser::new().try_map(|text: OsString| {
        let mut parts = text.as_bytes().splitn(3, |&byte| byte == b'/');
        let mut word = || parts.next().and_then(|part| str::from_utf8(part).ok()).filter(|part| !part.is_empty());
        let (account, container) = word().zip(word()).ok_or("start it with ACCOUNT/CONTAINER, such as home/files")?;
        let name = parts.next().unwrap_or_default().into();
        Ok::<_, &str>(BlobPath { account: account.into(), container: container.into(), name })
    })
}

impl std::fmt::Display for BlobPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}/{}", self.account, self.container, as_key(&self.name))
    }
}

impl BlobPath {
    async fn find(&self, session: &Session) -> Result<(Client, Inode)> {
        let client = session.account(&self.account).await?;
        let inode = client.blob(&self.container, &self.name).await?;
        Ok((client, inode))
    }

    async fn find_version(&self, session: &Session, id: Option<String>) -> Result<(Client, Inode, BlobVersion)> {
        let client = session.account(&self.account).await?;
        let mut version =
            client.call(FindVersion { container: self.container.clone(), key: as_key(&self.name), id }).await?;
        Ok((client, version.inode.take().unwrap_or_default(), version))
    }
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Put { file, blob } => content::put(session, &file, blob).await,
            Self::Get { blob, file, version } => content::get(session, &blob, version, file).await,
            Self::List { prefix, versions: true } => {
                let all =
                    session.account(&prefix.account).await?.list_versions(&prefix.container, &prefix.name).await?;
                Ok(Output::stream(all.map_ok(|version| versions::listed(&version))))
            }
            Self::List { prefix, versions: false } => {
                let blobs = session.account(&prefix.account).await?.list_blobs(&prefix.container, &prefix.name).await?;
                Ok(Output::stream(blobs.map_ok(|blob| described(&blob.name, &blob.inode))))
            }
            Self::Show { blob, version } => {
                let (_, inode, version) = blob.find_version(session, version).await?;
                let record = described(&blob.name, &inode).with("version", version.id.clone());
                Ok(Output::one(versions::with_protection(record, &version)))
            }
            Self::Delete { blob, purging, consent } if purging.is_given() => {
                purging.run(&session.account(&blob.account).await?, &blob, consent).await
            }
            Self::Delete { blob, consent, .. } => {
                let (client, inode) = blob.find(session).await?;
                consent.ask(&format!("delete {blob}"))?;
                client.delete_blob(&blob.container, &blob.name).await?;
                Ok(Output::said(format!("{blob} is deleted."), described(&blob.name, &inode)))
            }
            Self::Share { blob, expires, through } => {
                blob.find(session).await?;
                through.share(session, [&blob.account, &blob.container, &as_key(&blob.name)], expires).await
            }
            Self::Locate { blob } => locate(session, &blob).await,
        }
    }
}

fn described(name: &[u8], inode: &Inode) -> Record {
    let kind = match inode.file_type() {
        mode::REGULAR => "file",
        mode::SYMLINK => "symlink",
        mode::FIFO => "fifo",
        mode::SOCKET => "socket",
        _ => "device",
    };
    Record::new()
        .with("name", as_key(name))
        .with("size", Size(inode.size))
        .with("modified", inode.modified)
        .detail("type", kind)
        .detail("stored_bytes", Size(inode.stored))
        .detail("mode", format!("{:04o}", inode.mode & mode::PERMISSIONS))
        .detail("uid", inode.uid)
        .detail("gid", inode.gid)
        .detail("links", inode.links)
}

async fn locate(session: &Session, blob: &BlobPath) -> Result<Output> {
    let admin = session.primary_of(&blob.account).await?.admin()?;
    let (client, inode) = blob.find(session).await?;
    let mut runs: Vec<(u64, u64, u64)> = Vec::new();
    for piece in client.locate_blob(&inode).await? {
        match runs.last_mut() {
            Some((offset, length, extent)) if *extent == piece.extent && *offset + *length == piece.offset => {
                *length += u64::from(piece.length);
            }
            _ => runs.push((piece.offset, piece.length.into(), piece.extent)),
        }
    }
    let (mut extents, mut rows) = (BTreeMap::new(), Vec::new());
    for (offset, length, id) in runs {
        let extent = match extents.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(admin.call(ShowExtent { id }).await?),
        };
        let row = Record::new().with("offset", offset).with("length", Size(length)).with("extent", id);
        rows.push(row.with("code", &extent.code).with("copies", copies(extent)));
    }
    Ok(Output::list(rows))
}
