//! Small files that hold secrets: readable by their owner alone, and replaced whole or not at all.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use wasctl_proto::{Error, ErrorKind, Result};

/// Covers every file written here, and the layout of the directories around them.
const VERSION: u32 = 1;

/// Names the file that an I/O error is about.
pub fn at_path(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::from(error).context(path.display())
}

/// Creates `path` and its missing parents, durably.
pub fn create_private_directory(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let path = std::path::absolute(path).map_err(at_path(path))?;
    path.parent().map_or(Ok(()), create_private_directory)?;
    DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(at_path(&path))?;
    sync_name(&path)
}

/// Makes the presence of `path` in its directory, or its absence, survive a crash.
pub fn sync_name(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    File::open(parent).and_then(|directory| directory.sync_all()).map_err(at_path(parent))
}

pub fn write_toml(path: &Path, content: &impl Serialize) -> Result<()> {
    let text = toml::to_string(content).map_err(|error| ErrorKind::Invalid.because(error).context(path.display()))?;
    let replace = || {
        let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        write!(draft, "version = {VERSION}\n{text}")?;
        draft.as_file().sync_all()?;
        draft.persist(path).map(drop).map_err(io::Error::from)
    };
    replace().map_err(at_path(path))?;
    sync_name(path)
}

/// Errors give a line's number and never its text, which may hold a key.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let bytes = fs::read(path).map_err(at_path(path))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let damaged = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.map(|before| format!(", line {}", before.split('\n').count())).unwrap_or_default();
        let cause = error.message().trim_end();
        ErrorKind::Damaged.because(format_args!("{}{line}: {cause}; correct the file or restore it", path.display()))
    };
    let Versioned { version } = toml::from_str(&text).map_err(damaged)?;
    if version > VERSION {
        return Err(ErrorKind::Unsupported.because(format_args!(
            "a newer version of wasctl wrote {} (format {version}; this one reads {VERSION}); run that version",
            path.display()
        )));
    }
    let mut table: toml::Table = toml::from_str(&text).map_err(damaged)?;
    table.remove("version");
    table.try_into().map_err(damaged)
}
