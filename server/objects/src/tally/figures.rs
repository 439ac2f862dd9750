//! What the figures of a weight mean, and how a tally is named.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{Share, Table, Weight};

use crate::{AccountId, files, queues, tables};

/// About what a row takes beside its key and its value.
const ROW_OVERHEAD: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Figures {
    pub(crate) bytes: i64,
    pub(crate) objects: i64,
    /// About the bytes of names and attributes. Nobody pays for them, but a quota bounds them.
    pub(crate) metadata: i64,
    /// Those of the bytes and objects that have been deleted, and go once nobody has them open.
    pub(crate) leaving_bytes: i64,
    pub(crate) leaving_objects: i64,
    /// Directories, tables and queues that have been deleted, with whatever they hold.
    pub(crate) leaving_trees: i64,
}

impl Figures {
    /// A row whose key and value have so many bytes, none of which are content.
    pub(crate) fn of_row(bytes: usize) -> Self {
        Self { metadata: (ROW_OVERHEAD + bytes) as i64, ..Self::default() }
    }

    pub(crate) fn of_bytes(bytes: u64) -> Self {
        Self { bytes: bytes.cast_signed(), ..Self::default() }
    }

    pub(crate) fn towards(self, tally: Tally, account: AccountId) -> Share {
        Share { tally: tally.name(account), weight: self.into() }
    }
}

impl From<Weight> for Figures {
    fn from(Weight([bytes, objects, metadata, leaving_bytes, leaving_objects, leaving_trees]): Weight) -> Self {
        Self { bytes, objects, metadata, leaving_bytes, leaving_objects, leaving_trees }
    }
}

impl From<Figures> for Weight {
    fn from(Figures { bytes, objects, metadata, leaving_bytes, leaving_objects, leaving_trees }: Figures) -> Self {
        Self([bytes, objects, metadata, leaving_bytes, leaving_objects, leaving_trees])
    }
}

/// A container, by its number, or a table or a queue, by its name in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Holder {
    Container(u64),
    Table(String),
    Queue(String),
}

impl Holder {
    /// The object table that has its rows.
    pub(crate) fn table(&self) -> Table {
        match self {
            Self::Container(_) => files::TABLE,
            Self::Table(_) => tables::TABLE,
            Self::Queue(_) => queues::TABLE,
        }
    }
}

/// One of an account's tallies. A container has three, so that a watcher can tell which rows were written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tally<'a> {
    Files(u64),
    Snapshots(u64),
    /// What only the container's snapshots keep.
    Kept(u64),
    Table(&'a [u8]),
    Queue(&'a [u8]),
}

impl<'a> Tally<'a> {
    fn name(self, account: AccountId) -> Bytes {
        let name = |tag: u8, rest: &[u8]| [&account.0.to_be_bytes()[..], &[tag], rest].concat().into();
        match self {
            Self::Files(container) => name(b'f', &container.to_be_bytes()),
            Self::Snapshots(container) => name(b's', &container.to_be_bytes()),
            Self::Kept(container) => name(b'k', &container.to_be_bytes()),
            Self::Table(table) => name(b't', table),
            Self::Queue(queue) => name(b'q', queue),
        }
    }

    pub(crate) fn parse(name: &'a [u8]) -> Option<(AccountId, Self)> {
        let (account, rest) = name.split_first_chunk()?;
        let (tag, rest) = rest.split_first()?;
        let container = || rest.try_into().ok().map(u64::from_be_bytes);
        let tally = match tag {
            b'f' => Self::Files(container()?),
            b's' => Self::Snapshots(container()?),
            b'k' => Self::Kept(container()?),
            b't' => Self::Table(rest),
            b'q' => Self::Queue(rest),
            _ => return None,
        };
        Some((AccountId(u64::from_be_bytes(*account)), tally))
    }

    pub(crate) fn holder(self) -> Holder {
        match self {
            Self::Files(number) | Self::Snapshots(number) | Self::Kept(number) => Holder::Container(number),
            Self::Table(name) => Holder::Table(String::from_utf8_lossy(name).into()),
            Self::Queue(name) => Holder::Queue(String::from_utf8_lossy(name).into()),
        }
    }
}
