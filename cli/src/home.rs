//! Where a user's configuration, keys and local stamps are kept.
//!
//! ```text
//! stamps/NAME.toml    how to reach a stamp, and the keys held for it    ~/.config/wasctl
//! local/NAME/NODE/    the data directories of a local stamp             ~/.local/share/wasctl
//! node/               the data directory of a node that names none      ~/.local/share/wasctl
//! mounts/             a lock, a record and a log for each mount point   ~/.local/share/wasctl
//! ```

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};
use wasctl_node::{ProcessLock, StampIdentity, at_path, create_private_directory, read_toml, write_toml};
use wasctl_proto::{Address, ErrorKind, Result, Secret};

#[derive(Clone, Debug)]
pub(crate) struct Home {
    config: PathBuf,
    data: PathBuf,
}

/// What this user knows of one stamp.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    pub(crate) endpoints: Vec<Address>,
    /// Those of its nodes, for when the stamp cannot tell.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) names: BTreeMap<Address, String>,
    /// The nodes of the stamps that it is joined to, where its accounts may have gone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) elsewhere: Vec<Address>,
    pub(crate) region: Option<String>,
    /// The certificate of the stamp's authority, as PEM.
    pub(crate) authority: String,
    pub(crate) admin_key: Option<Secret>,
    /// The key of each account.
    #[serde(default)]
    pub(crate) accounts: BTreeMap<String, Secret>,
}

impl Profile {
    pub(crate) fn of_operator(stamp: &StampIdentity, endpoints: Vec<Address>) -> Self {
        Self {
            endpoints,

            region: stamp.region.clone(),
            authority: stamp.authority.clone(),
            admin_key: Some(stamp.admin_key.clone()),
            ..Self::default()
        }
    }
}

impl Home {
    /// Everything under `chosen`, or else in the XDG directories.
    pub(crate) fn locate(chosen: Option<&Path>) -> Result<Self> {
        if let Some(chosen) = chosen {
            let root = path::absolute(chosen).map_err(at_path(chosen))?;
            return Ok(Self { config: root.clone(), data: root });
        }
        let xdg = etcetera::choose_base_strategy()
            .map_err(|_| ErrorKind::NotFound.because("this user has no home directory; set WASCTL_HOME"))?;
        Ok(Self { config: xdg.config_dir().join("wasctl"), data: xdg.data_dir().join("wasctl") })
    }

    /// The arguments that make another `wasctl` use this home.
    pub(crate) fn arguments(&self) -> Vec<OsString> {
        if self.config == self.data { vec!["--home".into(), self.data.clone().into()] } else { Vec::new() }
    }

    pub(crate) fn local_stamps(&self) -> PathBuf {
        self.data.join("local")
    }

    /// The data directory of a node that is given none.
    pub(crate) fn node(&self) -> PathBuf {
        self.data.join("node")
    }

    pub(crate) fn mounts(&self) -> PathBuf {
        self.data.join("mounts")
    }

    pub(crate) fn profiles(&self) -> PathBuf {
        self.config.join("stamps")
    }

    pub(crate) fn profile_path(&self, stamp: &str) -> PathBuf {
        self.profiles().join(format!("{stamp}.toml"))
    }

    /// The names of the stamps that have a profile.
    pub(crate) fn stamps(&self) -> Result<Vec<String>> {
        Ok(entries(&self.profiles())?.iter().filter_map(|name| name.strip_suffix(".toml")).map(Into::into).collect())
    }

    pub(crate) fn profile(&self, stamp: &str) -> Result<Profile> {
        read_toml(&self.profile_path(stamp)).map_err(|error| match error.kind {
            ErrorKind::NotFound => {
                error.kind.because(format_args!("no stamp named {stamp} is known here; see `wasctl stamp list`"))
            }
            _ => error,
        })
    }

    /// Takes the endpoints and keys of `news`, unless the name is that of another stamp.
    pub(crate) fn add_to_profile(&self, stamp: &str, news: Profile) -> Result<()> {
        self.edit_profile(stamp, Some(news.clone()), |profile| {
            if profile.authority != news.authority {
                return Err(ErrorKind::Exists.because(format_args!(
                    "another stamp is known as {stamp} in {}; give this one another name with --stamp",
                    self.profile_path(stamp).display()
                )));
            }
            (profile.endpoints, profile.elsewhere) = (news.endpoints, news.elsewhere);
            profile.admin_key = news.admin_key.or(profile.admin_key.take());
            profile.accounts.extend(news.accounts);
            Ok(())
        })
    }

    pub(crate) fn delete_profile(&self, stamp: &str) -> Result<()> {
        let (path, _turn) = (self.profile_path(stamp), ProcessLock::wait(&self.profiles().join("lock"))?);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(at_path(&path)(error)),
            _ => Ok(()),
        }
    }

    /// Changes a profile, starting from `first` if there is none yet. Other processes wait their turn.
    pub(crate) fn edit_profile(
        &self,
        stamp: &str,
        first: Option<Profile>,
        edit: impl FnOnce(&mut Profile) -> Result<()>,
    ) -> Result<()> {
        create_private_directory(&self.profiles())?;
        let _turn = ProcessLock::wait(&self.profiles().join("lock"))?;
        let mut profile = match (self.profile(stamp), first) {
            (Err(error), Some(first)) if error.kind == ErrorKind::NotFound => first,
            (found, _) => found?,
        };
        edit(&mut profile)?;
        write_toml(&self.profile_path(stamp), &profile)
    }
}

/// The sorted names in a directory that may not have been made yet.
pub(crate) fn entries(directory: &Path) -> Result<Vec<String>> {
    let listing = match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(at_path(directory))?,
    };
    let mut names: Vec<_> = listing.into_iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}
