use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use clap::builder::{OsStringValueParser, TypedValueParser};
use futures::TryStreamExt;
use wasctl_node::{at_path, sync_name};
use wasctl_proto::api::{BlobVersion, FileTime, FindVersion, Inode, ShowExtent};
use wasctl_proto::front::{Client, as_key, mode};
use wasctl_proto::{ErrorKind, Result};

use super::access::Through;
use super::extent::copies;
use super::versions::{self, Purging};
use crate::input::Consent;
use crate::output::{Output, Record, Size, Value, unless_pipe_closed};
use crate::session::Session;
use crate::{daemon, progress};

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
        #[arg(value_name = "ACCOUNT/CONTAINER[/PREFIX]", value_parser = blob_path())]
        prefix: BlobPath,
        /// List every version and delete marker, from the newest of each name
        #[arg(long)]
        versions: bool,
    },
    /// Show a blob's size, times, owner and retention
    #[command(after_help = "Example:\n  wasctl blob show home/files/src.tar")]
    Show {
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
        #[arg(value_name = BLOB, value_parser = blob_path())]
        blob: BlobPath,
    },
}

#[derive(Clone)]
pub(crate) struct BlobPath {
    account: String,
    pub(super) container: String,
    pub(super) name: Vec<u8>,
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
            Self::Put { file, blob } => put(session, &file, blob).await,
            Self::Get { blob, file, version } => get(session, &blob, version, file).await,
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

pub(super) fn time(time: FileTime) -> Value {
    jiff::Timestamp::new(time.seconds, time.nanos as i32).ok().into()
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
        .with("modified", time(inode.modified))
        .detail("type", kind)
        .detail("stored_bytes", Size(inode.stored))
        .detail("mode", format!("{:04o}", inode.mode & mode::PERMISSIONS))
        .detail("uid", inode.uid)
        .detail("gid", inode.gid)
        .detail("links", inode.links)
}

async fn put(session: &Session, file: &Path, mut blob: BlobPath) -> Result<Output> {
    let from_input = file == Path::new("-");
    if blob.name.last().is_none_or(|&last| last == b'/') {
        let own = file.file_name().filter(|_| !from_input);
        blob.name.extend(
            own.ok_or_else(|| ErrorKind::Invalid.because(format_args!("give the blob a name after {blob}")))?
                .as_bytes(),
        );
    }
    let client = session.account(&blob.account).await?;
    let inode = if from_input {
        client.put_blob(&blob.container, &blob.name, progress::bytes(None).wrap_async_read(tokio::io::stdin())).await?
    } else {
        let content = tokio::fs::File::open(file).await.map_err(at_path(file))?;
        let metadata = content.metadata().await.map_err(at_path(file))?;
        if metadata.is_dir() {
            let file = file.display();
            return Err(ErrorKind::Invalid.because(format_args!("{file} is a directory; copy it with `wasctl cp`")));
        }
        let content = progress::bytes(metadata.is_file().then_some(metadata.len())).wrap_async_read(content);
        client.put_blob(&blob.container, &blob.name, content).await?
    };
    Ok(Output::said(format!("Stored {} as {blob}.", Size(inode.size)), described(&blob.name, &inode)))
}

async fn get(session: &Session, blob: &BlobPath, version: Option<String>, mut file: PathBuf) -> Result<Output> {
    let (client, inode, _) = blob.find_version(session, version).await?;
    if file == Path::new("-") {
        if session.json {
            return Err(ErrorKind::Invalid.because("standard output cannot take both the blob and JSON; name a file"));
        }
        return unless_pipe_closed(copy(&client, &inode, &mut io::stdout()).await?).map(|()| Output::nothing());
    }
    if file.is_dir() {
        file.push(std::ffi::OsStr::from_bytes(blob.name.rsplit(|&byte| byte == b'/').next().unwrap_or_default()));
    }
    match fs::metadata(&file) {
        Ok(special) if !special.is_file() => {
            let mut out = File::create(&file).map_err(at_path(&file))?;
            copy(&client, &inode, &mut out).await?.map_err(at_path(&file))?;
        }
        Ok(old) => replace(&client, &inode, &file.canonicalize().map_err(at_path(&file))?, Some(old)).await?,
        Err(_) => replace(&client, &inode, &std::path::absolute(&file)?, None).await?,
    }
    Ok(Output::said(format!("Wrote {} to {}.", Size(inode.size), file.display()), described(&blob.name, &inode)))
}

/// Fills a file beside `path` and then renames it, so that a failure leaves what was there.
/// The `old` file passes on its permissions and, where this user may give files away, its owner; but no set-id bit.
async fn replace(client: &Client, inode: &Inode, path: &Path, old: Option<Metadata>) -> Result<()> {
    let (directory, interrupted) = (path.parent().unwrap_or(path), daemon::told_to_stop()?);
    let permissions = Permissions::from_mode(if old.is_some() { 0o600 } else { 0o666 });
    let draft = tempfile::Builder::new().prefix(".wasctl-").permissions(permissions).tempfile_in(directory);
    let mut draft = draft.map_err(|error| at_path(directory)(error.kind().into()))?;
    tokio::select! {
        copied = copy(client, inode, &mut draft) => copied?.map_err(at_path(path))?,
        () = interrupted => return Err(ErrorKind::Io.because("interrupted, so nothing was written")),
    }
    if let Some(old) = old {
        fchown(&draft, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&draft, None, Some(old.gid()))).ok();
        draft.as_file().set_permissions(Permissions::from_mode(old.mode() & 0o777)).map_err(at_path(path))?;
    }
    draft.as_file().sync_all().and_then(|()| Ok(draft.persist(path)?)).map_err(at_path(path))?;
    sync_name(path)
}

/// The outer error is the stamp's, and the inner one that of `out`.
async fn copy(client: &Client, inode: &Inode, out: &mut impl Write) -> Result<io::Result<()>> {
    let (mut chunks, bar) = (client.read_blob(inode), progress::bytes(Some(inode.size)));
    while let Some(chunk) = chunks.try_next().await? {
        if let Err(error) = out.write_all(&chunk) {
            return Ok(Err(error));
        }
        bar.inc(chunk.len() as u64);
    }
    Ok(out.flush())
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
