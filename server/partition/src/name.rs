//! How rows are addressed: a table, a PartitionName within it, and a row key within that.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{ErrorKind, Result};

pub const MAX_NAME_BYTES: usize = 4 << 10;
pub const MAX_ROW_KEY_BYTES: usize = 8 << 10;

/// An object table. Each is cut into partitions of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Table([u8; 8]);

impl Table {
    /// For constants: a `name` of more than eight bytes does not compile.
    pub const fn new(name: &'static str) -> Self {
        let mut padded = [0; 8];
        padded.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
        Self(padded)
    }

    pub fn name(self, bytes: impl Into<Bytes>) -> PartitionName {
        PartitionName { table: self, bytes: bytes.into() }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(String::from_utf8_lossy(&self.0).trim_end_matches('\0'))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A group of rows that no split ever parts. Names sort by their bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PartitionName {
    pub table: Table,
    pub bytes: Bytes,
}

/// The names from `start` up to, but not including, `end`. The default holds them all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NameRange {
    pub start: Bytes,
    pub end: Option<Bytes>,
}

impl NameRange {
    /// Just this name.
    pub fn only(name: Bytes) -> Self {
        Self { end: Some(successor(&name)), start: name }
    }

    pub fn with_prefix(prefix: Bytes) -> Self {
        Self { end: prefix_end(&prefix), start: prefix }
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        self.start <= name && self.end.as_ref().is_none_or(|end| name < end)
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.contains(&self.start)
    }

    pub(crate) fn intersect(&self, other: &Self) -> Self {
        let end = self.end.iter().chain(&other.end).min().cloned();
        Self { start: (&self.start).max(&other.start).clone(), end }
    }
}

/// The row keys from `start` up to, but not including, `end`. The default holds them all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RowRange {
    pub start: Bytes,
    pub end: Option<Bytes>,
}

impl RowRange {
    pub fn between(start: impl Into<Bytes>, end: impl Into<Bytes>) -> Self {
        Self { start: start.into(), end: Some(end.into()) }
    }

    pub fn with_prefix(prefix: impl Into<Bytes>) -> Self {
        let start = prefix.into();
        Self { end: prefix_end(&start), start }
    }

    /// What is left of the range from `key` on.
    #[must_use]
    pub fn starting_at(self, key: impl Into<Bytes>) -> Self {
        Self { start: self.start.max(key.into()), ..self }
    }

    /// What is left of the range after `key`.
    #[must_use]
    pub fn after(self, key: &[u8]) -> Self {
        self.starting_at(successor(key))
    }
}

pub(crate) fn successor(bytes: &[u8]) -> Bytes {
    [bytes, &[0]].concat().into()
}

fn prefix_end(prefix: &[u8]) -> Option<Bytes> {
    let last = prefix.iter().rposition(|&byte| byte != u8::MAX)?;
    Some([&prefix[..last], &[prefix[last] + 1]].concat().into())
}

/// The engine keeps its own records as rows under a name too, so that they follow splits and merges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Space {
    Rows,
    Outcomes,
    Intents,
    Decisions,
    Marks,
    Tallies,
    /// Never stored: a key here stands for a note, in what a transaction read and in what has changed.
    Notes,
}

impl Space {
    pub(crate) const STORED: [Self; 6] =
        [Self::Rows, Self::Outcomes, Self::Intents, Self::Decisions, Self::Marks, Self::Tallies];
}

/// The place of a row within a partition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    pub(crate) space: Space,
    pub(crate) name: Bytes,
    pub(crate) row: Bytes,
}

impl Key {
    pub(crate) fn new(space: Space, name: &Bytes, row: impl Into<Bytes>) -> Self {
        Self { space, name: name.clone(), row: row.into() }
    }

    pub(crate) fn first_of(space: Space, name: &Bytes) -> Self {
        Self::new(space, name, Bytes::new())
    }

    pub(crate) fn successor(&self) -> Self {
        Self::new(self.space, &self.name, successor(&self.row))
    }

    pub(crate) fn size(&self) -> usize {
        self.name.len() + self.row.len()
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.name.len() > MAX_NAME_BYTES || self.row.len() > MAX_ROW_KEY_BYTES {
            let limits = format!("a partition name holds {MAX_NAME_BYTES} bytes, and a row key {MAX_ROW_KEY_BYTES}");
            return Err(ErrorKind::TooLarge.because(format_args!("the key is too long: {limits}")));
        }
        Ok(())
    }
}

/// The keys from `start` up to, but not including, `end`, or to the end of the space of `start`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KeyRange {
    pub(crate) start: Key,
    pub(crate) end: Option<Key>,
}

impl KeyRange {
    pub(crate) fn of_names(space: Space, names: &NameRange) -> Self {
        Self { start: Key::first_of(space, &names.start), end: names.end.as_ref().map(|end| Key::first_of(space, end)) }
    }

    pub(crate) fn of_rows(name: &Bytes, rows: RowRange) -> Self {
        let end = match rows.end {
            Some(end) => Key::new(Space::Rows, name, end),
            None => Key::first_of(Space::Rows, &successor(name)),
        };
        Self { start: Key::new(Space::Rows, name, rows.start), end: Some(end) }
    }

    /// Whether `key` comes before the end.
    pub(crate) fn reaches(&self, key: &Key) -> bool {
        self.end.as_ref().map_or(key.space <= self.start.space, |end| key < end)
    }

    pub(crate) fn contains(&self, key: &Key) -> bool {
        self.start <= *key && self.reaches(key)
    }

    pub(crate) fn clip(&self, names: &NameRange) -> Self {
        let other = Self::of_names(self.start.space, names);
        Self { end: self.end.iter().chain(&other.end).min().cloned(), start: other.start.max(self.start.clone()) }
    }

    /// The names that have keys in the range.
    pub(crate) fn names(&self) -> NameRange {
        let end = self.end.as_ref().map(|end| if end.row.is_empty() { end.name.clone() } else { successor(&end.name) });
        NameRange { start: self.start.name.clone(), end }
    }

    pub(crate) fn touches(&self, name: &Bytes) -> bool {
        let part = self.clip(&NameRange::only(name.clone()));
        part.reaches(&part.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_range_ends_after_the_last_key_with_that_prefix() {
        assert_eq!(prefix_end(b"ab").unwrap(), &b"ac"[..]);
        assert_eq!(prefix_end(b"a\xff\xff").unwrap(), &b"b"[..]);
        assert_eq!(prefix_end(b"\xff"), None);
        assert_eq!(prefix_end(b""), None);
    }

    #[test]
    fn the_rows_of_a_name_exclude_those_of_longer_names() {
        let rows = KeyRange::of_rows(&Bytes::from("a"), RowRange::default());
        assert!(rows.contains(&Key::new(Space::Rows, &"a".into(), &b"\xff\xff"[..])));
        assert!(!rows.contains(&Key::first_of(Space::Rows, &"a\0".into())));
        assert!(!rows.contains(&Key::first_of(Space::Outcomes, &"a".into())));
    }
}
