//! `blob put` and `blob get`: bytes between a blob and a local file or a pipe.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use futures::TryStreamExt;
use wasctl_node::{at_path, sync_name};
use wasctl_proto::api::Inode;
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Result};

use super::{BlobPath, described};
use crate::daemon;
use crate::output::{Output, Size, progress, unless_pipe_closed};
use crate::session::Session;

pub(super) async fn put(session: &Session, file: &Path, mut blob: BlobPath) -> Result<Output> {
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

pub(super) async fn get(
    session: &Session,
    blob: &BlobPath,
    version: Option<String>,
    mut file: PathBuf,
) -> Result<Output> {
    let (client, inode, _) = blob.find_version(session, version).await?;
    if file == Path::new("-") {
        if session.json {
            return Err(ErrorKind::Invalid.because("standard output cannot take both the blob and JSON; name a file"));
        }
        return unless_pipe_closed(copy(&client, &inode, &mut io::stdout()).await?).map(|()| Output::nothing());
    }
    if file.as_os_str().as_bytes().ends_with(b"/") && !file.is_dir() {
        return Err(
            ErrorKind::NotFound.because(format_args!("there is no directory {}; make it first", file.display()))
        );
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
