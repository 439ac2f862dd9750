//! Files of entities: JSON, JSON Lines and CSV.

mod cells;
mod columns;
mod csv_reader;
mod csv_writer;
mod json_reader;

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

pub use cells::guard;
pub use csv_writer::CsvWriter;
use encoding_rs_io::DecodeReaderBytesBuilder;
use wasctl_proto::{Error, Result};

use crate::entity::Type;
use crate::entity::json::Given;
use crate::invalid;

/// The most text that one entity may take in a file. The largest, with every character escaped, fits.
const MAX_RECORD_BYTES: usize = 8 << 20;

/// What a CSV file does not say about itself.
#[derive(Clone, Debug, Default)]
pub struct CsvOptions {
    /// The types of columns, by name. The others get theirs from their cells.
    pub types: Vec<(String, Type)>,
    /// Numbers are written as 1.234,5.
    pub decimal_comma: bool,
}

/// Takes each entity of a file.
pub type Sink<'a> = &'a mut dyn FnMut(Given) -> Result<()>;

/// A private copy of some input, so that it can be checked to its end before any of it is stored.
pub struct Input {
    text: File,
    csv: Option<csv_reader::Layout>,
}

impl Input {
    /// It is JSON if it starts with a brace or a bracket, and CSV otherwise.
    pub fn new(source: impl Read, options: &CsvOptions) -> Result<Self> {
        let mut decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let mut text = spool()?;
        io::copy(&mut decoded, &mut text)?;
        let first = from_start(&text)?.bytes().find(|byte| !byte.as_ref().is_ok_and(u8::is_ascii_whitespace));
        let csv = match first.transpose()? {
            Some(b'{' | b'[') if options.decimal_comma || !options.types.is_empty() => {
                return Err(invalid("this is JSON, and options for types and numbers apply only to CSV"));
            }
            Some(b'{' | b'[') | None => None,
            Some(_) => Some(csv_reader::Layout::of(&text, options)?),
        };
        Ok(Self { text, csv })
    }

    /// An error, also one from `sink`, says where in the file it arose.
    pub fn read(&self, sink: Sink<'_>) -> Result<()> {
        match &self.csv {
            Some(layout) => layout.read(&self.text, sink),
            None => json_reader::read(from_start(&self.text)?, sink),
        }
    }

    /// A phrase for each column of a CSV file that was found to hold, or nearly, something other than text.
    pub fn findings(&self) -> Vec<String> {
        self.csv.as_ref().map(csv_reader::Layout::findings).unwrap_or_default()
    }
}

fn spool() -> Result<File> {
    tempfile::tempfile().map_err(|error| Error::from(error).context("cannot make a temporary file; set TMPDIR"))
}

fn from_start(mut file: &File) -> Result<impl BufRead> {
    file.rewind()?;
    Ok(BufReader::new(file))
}

/// Fails once [`MAX_RECORD_BYTES`] have been read since `taken` was last set to zero.
struct Rationed<'a, R> {
    source: R,
    taken: &'a Cell<usize>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken.get() > MAX_RECORD_BYTES {
            return Err(io::Error::other("an entity takes more than 8 MiB of text, or a quote is never closed"));
        }
        self.source.read(buffer).inspect(|count| self.taken.set(self.taken.get() + count))
    }
}

#[cfg(test)]
mod tests;
