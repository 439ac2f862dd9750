//! CSV with a header. One pass finds the type of each column, and later ones give the entities.

use std::cell::Cell;
use std::fs::File;
use std::io::{BufRead, Read};

use csv::{ReaderBuilder, StringRecord};
use wasctl_proto::{Error, Result};

use super::cells::{self, Numbers, Survey};
use super::columns::{self, Column, property_name};
use super::{CsvOptions, Rationed, Sink, from_start};
use crate::entity::json::Given;
use crate::entity::{Type, check, property};
use crate::{invalid, quoted};

/// The last of these wins a tie.
const SEPARATORS: [u8; 4] = *b"|\t;,";
/// Read after the file. The parser takes a quote that is never closed to reach the end, and so swallows this.
const END: &str = "\0end";
const MAX_HEADER_BYTES: u64 = 1 << 20;

pub(super) struct Layout {
    separator: u8,
    decimal_comma: bool,
    fields: Vec<Field>,
}

struct Field {
    column: Column,
    /// That of the cells for which no other column gives one.
    of: Type,
    /// What was inferred, if that is worth saying.
    finding: Option<String>,
    typed_by: Option<usize>,
}

/// Excel writes and obeys a first line such as `sep=;`.
fn is_separator_line(line: &[u8]) -> bool {
    line.starts_with(b"sep=")
}

/// The one that the header has most of, outside quotes.
fn separator(text: &File) -> Result<u8> {
    for line in from_start(text)?.take(MAX_HEADER_BYTES).split(b'\n') {
        let line = line?;
        let header = line.trim_ascii_start().split(|&byte| byte == b'\r').next().unwrap_or_default();
        let unquoted = || header.split(|&byte| byte == b'"').step_by(2).flatten();
        if !header.is_empty() {
            let count = |separator: &u8| unquoted().filter(|&byte| byte == separator).count();
            return Ok(SEPARATORS.into_iter().max_by_key(count).unwrap_or(b','));
        }
    }
    Ok(b',')
}

/// Names the line of the row that the parser began to look for at `offset`. Its own count is off after
/// CRLF and after empty lines.
fn locate(text: &File, offset: u64, error: Error) -> Error {
    let (mut line, mut previous) = (1, 0);
    for (at, byte) in (0..).zip(from_start(text).into_iter().flat_map(Read::bytes).map_while(Result::ok)) {
        if at >= offset && !matches!(byte, b'\r' | b'\n') {
            break;
        }
        line += u64::from(byte == b'\r' || byte == b'\n' && previous != b'\r');
        previous = byte;
    }
    error.context(format_args!("line {line}"))
}

/// For a file that has a space after each separator. The parser sees no quote after one.
fn without_spaces(row: &StringRecord) -> Result<StringRecord> {
    if row.iter().any(|cell| cell.starts_with(" \"")) {
        return Err(invalid("a space stands between a separator and a quote; remove the spaces after the separators"));
    }
    Ok(row.iter().map(|cell| cell.strip_prefix(' ').unwrap_or(cell)).collect())
}

/// Gives each row that is not blank, with its offset. The first is the header.
fn rows(text: &File, separator: u8, mut take: impl FnMut(&StringRecord, u64) -> Result<()>) -> Result<()> {
    let taken = Cell::new(0);
    let source = Rationed { source: from_start(text)?.chain(&b"\n"[..]).chain(END.as_bytes()), taken: &taken };
    let mut reader = ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source);
    let (mut row, mut is_first, mut is_spaced) = (StringRecord::new(), true, None);
    loop {
        let offset = reader.position().byte();
        let at_line = |error| locate(text, offset, error);
        match reader.read_record(&mut row) {
            Err(error) if error.is_io_error() => return Err(at_line(invalid(error))),
            Err(_) => return Err(at_line(invalid("this is not UTF-8; save the file as \"CSV UTF-8\""))),
            Ok(more) if !more || row.len() == 1 && &row[0] == END => return Ok(()),
            Ok(_) if row.as_slice().ends_with(END) => return Err(at_line(invalid("a quote is never closed"))),
            Ok(_) if row.as_slice().trim().is_empty() => {}
            Ok(_) if std::mem::take(&mut is_first) && is_separator_line(row[0].as_bytes()) => {}
            Ok(_)
                if *is_spaced
                    .get_or_insert_with(|| row.len() > 1 && row.iter().skip(1).all(|name| name.starts_with(' '))) =>
            {
                without_spaces(&row).and_then(|row| take(&row, offset)).map_err(at_line)?;
            }
            Ok(_) => take(&row, offset).map_err(at_line)?,
        }
        taken.set(0);
    }
}

impl Layout {
    pub(super) fn of(text: &File, options: &CsvOptions) -> Result<Self> {
        let separator = separator(text)?;
        let numbers = match separator {
            _ if options.decimal_comma => Numbers::Comma,
            b';' => Numbers::Unknown,
            _ => Numbers::Point,
        };
        let (mut columns, mut surveys) = (Vec::new(), Vec::new());
        rows(text, separator, |row, offset| {
            if columns.is_empty() {
                columns =
                    columns::parse(row).map_err(|error| error.context("the first row has to name the columns"))?;
                surveys.resize(columns.len(), Survey::default());
                return Ok(());
            }
            let is_named = |index: usize| columns.get(index).is_some_and(|column| *column != Column::Unnamed);
            if let Some((index, cell)) =
                row.iter().enumerate().find(|(index, cell)| !is_named(*index) && !cell.trim().is_empty())
            {
                return Err(invalid(format_args!(
                    "{} is in column {}, which the first row gives no name; remove any title, and quote text that has a separator in it",
                    quoted(cell),
                    index + 1
                )));
            }
            surveys.iter_mut().zip(row).for_each(|(survey, cell)| survey.add(cell, offset, numbers));
            Ok(())
        })?;
        let is_absent = |name: &&String| !columns.contains(&Column::Property(property_name(name)));
        if let Some(name) = options.types.iter().map(|(name, _)| name).find(is_absent) {
            return Err(invalid(format_args!("a type is given for {}, but no property has that column", quoted(name))));
        }
        let fields =
            columns.iter().zip(&surveys).map(|(column, survey)| Field::new(text, column, survey, &columns, options));
        Ok(Self { separator, decimal_comma: options.decimal_comma, fields: fields.collect::<Result<_>>()? })
    }

    pub(super) fn findings(&self) -> Vec<String> {
        self.fields.iter().filter_map(|field| field.finding.clone()).collect()
    }

    pub(super) fn read(&self, text: &File, sink: Sink<'_>) -> Result<()> {
        let mut is_header = true;
        rows(
            text,
            self.separator,
            |row, _| if std::mem::take(&mut is_header) { Ok(()) } else { sink(self.entity(row)?) },
        )
    }

    fn entity(&self, row: &StringRecord) -> Result<Given> {
        let mut given = Given::default();
        for (field, cell) in self.fields.iter().zip(row) {
            let word = || Some(cell.trim().to_owned()).filter(|word| !word.is_empty());
            match &field.column {
                Column::PartitionKey => given.partition_key = Some(cells::unguard(cell).into()),
                Column::RowKey => given.row_key = Some(cells::unguard(cell).into()),
                Column::Etag => given.etag = word(),
                Column::Action => given.action = word(),
                Column::Property(name) => {
                    let about = |error: Error| error.context(format_args!("column {}", quoted(name)));
                    let declared =
                        field.typed_by.and_then(|index| row.get(index)).map(str::trim).filter(|of| !of.is_empty());
                    let declared = declared.map(str::parse).transpose().map_err(about)?;
                    let of = declared.unwrap_or(field.of);
                    let is_absent = match of {
                        Type::String => cell.is_empty() && declared.is_none(),
                        Type::Binary if declared.is_some() => false,
                        _ => cell.trim().is_empty(),
                    };
                    if !is_absent {
                        given
                            .properties
                            .push(property(name, cells::value(cell, of, self.decimal_comma).map_err(about)?));
                    }
                }
                Column::TypeOf(_) | Column::Ignored | Column::Unnamed => {}
            }
        }
        let [partition_key, row_key] =
            [&given.partition_key, &given.row_key].map(|key| key.as_deref().unwrap_or_default());
        check(partition_key, row_key, &given.properties).map(|()| given)
    }
}

impl Field {
    fn new(text: &File, column: &Column, survey: &Survey, columns: &[Column], options: &CsvOptions) -> Result<Self> {
        let mut field = Self { column: column.clone(), of: Type::String, finding: None, typed_by: None };
        let Column::Property(name) = column else { return Ok(field) };
        field.typed_by = columns.iter().position(|other| matches!(other, Column::TypeOf(typed) if typed == name));
        if let Some((_, of)) = options.types.iter().rfind(|(typed, _)| property_name(typed) == *name) {
            field.of = *of;
        } else if field.typed_by.is_none() {
            field.of = survey.verdict().map_err(|(cell, offset)| {
                let doubt = invalid(format_args!(
                    "{} in the column {name} can be read in more than one way; add --decimal-comma if numbers are \
                     written as 1.234,5, or --type {name}=double for 1234.5, or --type {name}=string",
                    quoted(cell)
                ));
                locate(text, *offset, doubt)
            })?;
            field.finding = match field.of {
                Type::String => survey.odd_cell().map(|cell| format!("{name} as text because of {}", quoted(cell))),
                of => Some(format!("{name} as {of}")),
            };
        }
        Ok(field)
    }
}
