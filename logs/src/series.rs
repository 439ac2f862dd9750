//! The files of one log.
//!
//! Lines are added to `NAME`. When that is full it becomes `NAME.N`, with `N` one higher each time, and the oldest
//! is deleted. So a file has one number for life, the one that it has or will get, and a reader can keep its place.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// With the current one.
pub(crate) const FILES: u64 = 8;

#[derive(Clone, Debug)]
pub struct Series(PathBuf);

impl Series {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// That of the current file.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The current file, to add to.
    pub fn open_current(&self) -> io::Result<File> {
        OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&self.0)
    }

    pub fn delete(&self) -> io::Result<()> {
        self.rotated()?.into_iter().try_for_each(|number| fs::remove_file(self.numbered(number)))?;
        fs::remove_file(&self.0)
    }

    fn numbered(&self, number: u64) -> PathBuf {
        self.0.with_added_extension(number.to_string())
    }

    fn rotated(&self) -> io::Result<Vec<u64>> {
        let mut numbers = Vec::new();
        for entry in fs::read_dir(self.0.parent().unwrap_or(&self.0))? {
            let path = entry?.path();
            let number = path.extension().and_then(|number| number.to_str()?.parse::<u32>().ok()).map(u64::from);
            numbers.extend(number.filter(|number| self.numbered(*number) == path));
        }
        Ok(numbers)
    }

    /// From the oldest file to the current one.
    pub(crate) fn numbers(&self) -> io::Result<RangeInclusive<u64>> {
        let rotated = self.rotated()?;
        let current = rotated.iter().max().map_or(1, |last| last + 1);
        Ok(rotated.into_iter().filter(|number| number + FILES >= current).min().unwrap_or(current)..=current)
    }

    /// The current file is opened first, so that it is found under its number if it is rotated meanwhile.
    pub(crate) fn open(&self, number: u64, was_current: bool) -> io::Result<Option<File>> {
        let found = |path: &Path| match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        };
        let current = if was_current { found(&self.0)? } else { None };
        Ok(found(&self.numbered(number))?.or(current))
    }

    /// The oldest go first, so the bound holds at every step.
    fn rotate(&self) -> io::Result<()> {
        let rotated = self.rotated()?;
        let number = rotated.iter().max().map_or(1, |last| last + 1);
        for old in rotated.into_iter().filter(|old| old + FILES - 1 <= number) {
            fs::remove_file(self.numbered(old))?;
        }
        fs::rename(&self.0, self.numbered(number))
    }

    pub(crate) fn is_standard_error(&self) -> bool {
        let (own, standard) = (rustix::fs::stat(&self.0), rustix::fs::fstat(io::stderr()));
        own.is_ok_and(|own| standard.is_ok_and(|other| (own.st_dev, own.st_ino) == (other.st_dev, other.st_ino)))
    }
}

/// The one writer of a series.
pub(crate) struct Appender {
    series: Series,
    file_bytes: u64,
    /// Standard error follows the current file, for what a dying process writes there.
    is_standard_error: bool,
    /// It is held open, since a process that has run out of descriptors has to be able to say so.
    file: Option<File>,
}

impl Appender {
    pub(crate) fn new(series: Series, total_bytes: u64) -> Self {
        let (is_standard_error, file) = (series.is_standard_error(), series.open_current().ok());
        Self { series, file_bytes: total_bytes / FILES, is_standard_error, file }
    }

    /// `line` ends in a line break. After a failure the next call starts afresh.
    pub(crate) fn append(&mut self, line: &[u8]) -> io::Result<()> {
        let held = self.file.as_ref().and_then(|file| file.metadata().ok()).map(|held| held.ino());
        let mut length = match fs::metadata(&self.series.0) {
            Ok(named) if Some(named.ino()) == held => named.len(),
            _ => self.reopen()?,
        };
        if length > 0 && length + line.len() as u64 >= self.file_bytes {
            self.series.rotate()?;
            length = self.reopen()?;
        }
        let (mut file, mut last) = (self.file.as_ref().ok_or(io::ErrorKind::NotFound)?, *b"\n");
        // A full disk or a crash may have left half a line.
        if length > 0 && file.read_exact_at(&mut last, length - 1).is_ok() && last != *b"\n" {
            file.write_all(b"\n")?;
        }
        file.write_all(line)
    }

    fn reopen(&mut self) -> io::Result<u64> {
        self.file = None;
        let file = self.file.insert(self.series.open_current()?);
        if self.is_standard_error {
            rustix::stdio::dup2_stderr(&*file)?;
        }
        Ok(file.metadata()?.len())
    }
}
