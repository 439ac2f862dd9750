//! The two ends of a copy, as people name them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use wasctl_node::{NodeDirectory, at_path};
use wasctl_proto::{Error, ErrorKind, Result};

use crate::input::InAccount;
use crate::local::LocalStamp;
use crate::mounts::point::our_mounts;
use crate::session::Session;

const SCHEME: &[u8] = b"was:";

pub(super) struct Place {
    /// None for a local path.
    pub(super) account: Option<String>,
    /// In a stamp it starts with the container.
    pub(super) path: PathBuf,
    pub(super) ends_with_slash: bool,
    pub(super) typed: PathBuf,
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    ErrorKind::Invalid.because(reason)
}

impl Place {
    /// It is in a stamp if it starts with `was:`, or with an account whose key is held.
    pub(super) fn parse(session: &Session, typed: &OsStr) -> Result<Self> {
        let marked = typed.as_bytes().strip_prefix(SCHEME).map(|rest| rest.strip_prefix(b"//").unwrap_or(rest));
        let path = Path::new(marked.map_or(typed, OsStr::from_bytes));
        let local = Self {
            account: None,
            path: path.into(),
            ends_with_slash: typed.as_bytes().ends_with(b"/"),
            typed: typed.into(),
        };
        let mut parts = path.components();
        let account = match (parts.next(), parts.clone().next()) {
            (Some(Component::Normal(account)), Some(Component::Normal(_))) => account.to_str(),
            _ => None,
        };
        let stamps = session.stamps()?;
        let is_held = |account: &&str| stamps.iter().any(|stamp| stamp.profile.accounts.contains_key(*account));
        let shown = path.display();
        match account.filter(|account| marked.is_some() || is_held(account)) {
            None if marked.is_some() => Err(invalid(format_args!("write was:{shown} as was:ACCOUNT/CONTAINER[/PATH]"))),
            None => Ok(local),
            Some(_) if marked.is_none() && path.iter().take(2).collect::<PathBuf>().exists() => {
                Err(invalid(format_args!("{shown} could be here or in the stamp; write ./{shown} or was:{shown}")))
            }
            Some(_) if parts.clone().any(|part| part == Component::ParentDir) => {
                Err(invalid(format_args!("{shown}: a path in a stamp cannot have \"..\" in it")))
            }
            Some(account) => Ok(Self { account: Some(account.into()), path: parts.collect(), ..local }),
        }
    }

    /// Makes a local path absolute and free of links, but for a last one that is not to be followed.
    pub(super) fn resolve(mut self, follow: bool) -> Result<Self> {
        if self.account.is_none() {
            let path = std::path::absolute(&self.path).map_err(at_path(&self.typed))?;
            let start = path.ancestors().skip((!follow && !self.ends_with_slash && path.file_name().is_some()).into());
            let existing = start.into_iter().find(|above| above.exists()).unwrap_or(&path);
            let mut resolved = existing.canonicalize().map_err(at_path(&self.typed))?;
            resolved.extend(path.strip_prefix(existing).into_iter().flatten());
            self.path = resolved;
        }
        Ok(self)
    }

    /// None for a local path.
    pub(super) fn container(&self) -> Option<InAccount> {
        Some(InAccount { account: self.account.clone()?, name: self.path.iter().next()?.to_string_lossy().into() })
    }

    pub(super) fn name(&self) -> Result<OsString> {
        let nameless =
            || invalid(format_args!("{} has no name to copy it under; use `wasctl sync`", self.typed.display()));
        self.path.file_name().map(Into::into).ok_or_else(nameless)
    }
}

/// Says why a local directory is not to be copied, overwritten or deleted.
pub(super) fn guard(session: &Session) -> Result<impl Fn(&Path) -> Option<&'static str> + use<>> {
    let mut own = vec![session.home.local_stamps(), session.home.mounts()];
    let mut nodes = vec![NodeDirectory::at(session.home.node())];
    for stamp in LocalStamp::all(&session.home)? {
        nodes.extend(stamp.nodes()?.into_iter().map(|node| node.directory));
    }
    for node in nodes.iter().filter(|node| node.holds_node()) {
        let config = node.config()?;
        own.push(node.path().into());
        own.extend(config.disks.iter().chain(&config.journal_disk).map(|disk| node.path().join(disk)));
    }
    let (own, is_mount): (Vec<_>, _) =
        (own.iter().filter_map(|path| path.canonicalize().ok()).collect(), our_mounts()?);
    Ok(move |path: &Path| {
        let is_running =
            |node: NodeDirectory| node.holds_node() && node.process().is_ok_and(|process| process.is_some());
        if is_mount(path) {
            return Some("it is a mount of a stamp");
        }
        (own.iter().any(|own| own == path) || is_running(NodeDirectory::at(path.into())))
            .then_some("it holds a stamp's own data")
    })
}
