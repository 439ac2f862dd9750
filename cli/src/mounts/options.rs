//! What to mount and how, as `wasctl mount`, `mount` and `/etc/fstab` spell it.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use wasctl_fuse::PATIENCE;
use wasctl_proto::front::Client;

use crate::input;

/// No account can have this name, since it has a hyphen.
const ALL_ACCOUNTS: &str = "all-accounts";

/// What is at the top of a mount.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    All,
    Account(String),
    Container(input::InAccount),
}

impl Source {
    pub(crate) fn account(&self) -> Option<&str> {
        match self {
            Self::All => None,
            Self::Account(account) => Some(account),
            Self::Container(container) => Some(&container.account),
        }
    }
}

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim_end_matches('/') {
            ALL_ACCOUNTS => Ok(Self::All),
            account if !account.is_empty() && !account.contains('/') => Ok(Self::Account(account.into())),
            _ => text.parse().map(Self::Container).map_err(|_| "name what to mount as ACCOUNT or ACCOUNT/CONTAINER"),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str(ALL_ACCOUNTS),
            Self::Account(account) => f.write_str(account),
            Self::Container(container) => container.fmt(f),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Options {
    pub(crate) read_only: bool,
    pub(crate) allow_other: bool,
    pub(crate) suid: bool,
    pub(crate) dev: bool,
    pub(crate) no_exec: bool,
    /// Whether a secondary is read in place of the primary, and if so whether it has to be that of one stamp.
    pub(crate) secondary: Option<Option<String>>,
    timeout: Option<Duration>,
    /// As `--home` and `--stamp`, which a line of `/etc/fstab` has no place for.
    pub(crate) home: Option<PathBuf>,
    pub(crate) stamp: Option<String>,
}

impl Options {
    /// How long a call waits for a stamp that is away.
    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(PATIENCE)
    }

    /// Points a new client at the copy that is to be mounted.
    pub(crate) fn reading(&self, client: Client) -> Client {
        match &self.secondary {
            Some(stamp) => client.of_secondary(stamp.as_deref()),
            None => client,
        }
    }

    fn set(&mut self, option: &str) -> Result<(), String> {
        match option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value))) {
            (name @ ("ro" | "rw"), None) => self.read_only = name == "ro",
            (name @ ("suid" | "nosuid"), None) => self.suid = name == "suid",
            (name @ ("dev" | "nodev"), None) => self.dev = name == "dev",
            (name @ ("exec" | "noexec"), None) => self.no_exec = name == "noexec",
            ("allow_other", None) => self.allow_other = true,
            ("secondary", stamp) => self.secondary = Some(stamp.map(input::name).transpose()?),
            ("timeout", Some(time)) => match input::duration(time)? {
                time if (Duration::from_secs(1)..=PATIENCE).contains(&time) => self.timeout = Some(time),
                _ => return Err(format!("timeout has to be from 1s to {PATIENCE:?}")),
            },
            ("home", Some(path)) if !path.is_empty() => self.home = Some(path.into()),
            ("stamp", Some(name)) => self.stamp = Some(input::name(name)?),
            // These describe what a mount does in any case.
            ("" | "defaults" | "async" | "noatime" | "nodiratime" | "default_permissions", None) => {}
            // These are for mount(8) and systemd, which have acted on them by now.
            (
                "_netdev" | "nofail" | "auto" | "noauto" | "user" | "users" | "nouser" | "owner" | "group" | "comment",
                _,
            ) => {}
            (name, _) if name.starts_with("x-") || name.starts_with("X-") => {}
            _ => return Err(format!("`{option}` is not a mount option of wasctl; `wasctl mount --help` lists them")),
        }
        Ok(())
    }
}

impl FromStr for Options {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut options = Self::default();
        text.split(',').try_for_each(|option| options.set(option.trim()))?;
        // mount(8) adds `rw` by itself, so that is no reason to refuse.
        options.read_only |= options.secondary.is_some();
        Ok(options)
    }
}

/// The options that shape the mount itself, in a form that parses back.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.read_only { "ro" } else { "rw" })?;
        let flags =
            [(self.allow_other, "allow_other"), (self.suid, "suid"), (self.dev, "dev"), (self.no_exec, "noexec")];
        flags.iter().filter(|(set, _)| *set).try_for_each(|(_, name)| write!(f, ",{name}"))?;
        match &self.secondary {
            Some(Some(stamp)) => write!(f, ",secondary={stamp}")?,
            Some(None) => f.write_str(",secondary")?,
            None => {}
        }
        self.timeout.map_or(Ok(()), |timeout| write!(f, ",timeout={}ms", timeout.as_millis()))
    }
}

/// For the type `fuse.wasctl`, mount(8) has `wasctl SOURCE /DIR -o OPTIONS` run. No command of ours
/// but `mount` itself has that shape, so it can be told apart even where an account is named `status`.
pub(crate) fn from_mount_helper(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if let [_, source, point, flag, _] = &arguments[..]
        && flag == "-o"
        && Path::new(point).is_absolute()
        && source != "mount"
        && !source.as_encoded_bytes().starts_with(b"-")
    {
        arguments.splice(1..1, ["mount".into(), "--quiet".into()]);
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_of_an_fstab_line_are_understood() {
        let options: Options =
            "rw,nosuid,ro,allow_other,_netdev,nofail,x-systemd.after=a,dev,suid,timeout=2m,home=/etc/wasctl"
                .parse()
                .unwrap();
        assert_eq!(options.to_string(), "ro,allow_other,suid,dev,timeout=120000ms");
        assert_eq!(options.to_string().parse(), Ok(Options { home: None, ..options }));
    }

    #[test]
    fn an_option_that_would_have_no_effect_is_refused() {
        for option in
            ["sync", "uid=5", "ro=1", "strictatime", "timeout=5", "timeout=0s", "home=", "stamp=../x", "secondary="]
        {
            assert!(option.parse::<Options>().is_err(), "{option}");
        }
    }
}
