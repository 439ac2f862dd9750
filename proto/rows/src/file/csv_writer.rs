//! Entities as CSV that reads back exactly. They wait in a temporary file until all columns are known.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufWriter, Write};

use wasctl_proto::api::Entity;
use wasctl_proto::{ErrorKind, Result};

use super::cells::{Numbers, Survey, guard};
use super::{from_start, spool};
use crate::entity::json::{ETAG, TYPE_SUFFIX};
use crate::entity::{PARTITION_KEY, ROW_KEY, TIMESTAMP, Type, etag, timestamp_value, to_text};

/// As many as a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;

/// The keys, the version, and for each property its column, its cell and its type.
type Waiting = ([String; 2], [String; 2], Vec<(usize, String, String)>);

pub struct CsvWriter {
    waiting: BufWriter<File>,
    numbers: BTreeMap<String, usize>,
    columns: Vec<Column>,
}

struct Column {
    name: String,
    /// The type of all its values, unless they differ or one has an empty cell.
    only: Option<Type>,
    survey: Survey,
}

impl Column {
    fn needs_types(&self) -> bool {
        self.only.is_none_or(|only| self.survey.verdict() != Ok(only))
    }
}

impl CsvWriter {
    pub fn new() -> Result<Self> {
        Ok(Self { waiting: BufWriter::new(spool()?), numbers: BTreeMap::new(), columns: Vec::new() })
    }

    pub fn add(&mut self, entity: &Entity) -> Result<()> {
        let mut cells = Vec::new();
        for (name, value) in entity.properties.iter().filter_map(|own| Some((&own.name, own.value.as_ref()?))) {
            let of = Type::of(value);
            let text = to_text(value);
            let cell = if matches!(of, Type::String | Type::Binary) { guard(&text).into_owned() } else { text };
            let number = *self.numbers.entry(name.clone()).or_insert_with(|| {
                self.columns.push(Column { name: name.clone(), only: Some(of), survey: Survey::default() });
                self.columns.len() - 1
            });
            let column = &mut self.columns[number];
            column.only = column.only.filter(|&only| only == of && !cell.is_empty());
            column.survey.add(&cell, 0, Numbers::Point);
            cells.push((number, cell, of.to_string()));
        }
        if self.columns.len() > MAX_COLUMNS {
            let limit = format!("CSV has at most {MAX_COLUMNS} properties; select some, or write JSON Lines");
            return Err(ErrorKind::TooLarge.because(limit));
        }
        let keys = [&entity.partition_key, &entity.row_key].map(|key| guard(key).into_owned());
        let row: Waiting = (keys, [to_text(&timestamp_value(entity.timestamp)), etag(entity.timestamp)], cells);
        serde_json::to_writer(&mut self.waiting, &row).map_err(io::Error::from)?;
        Ok(writeln!(self.waiting)?)
    }

    /// The outer error is that of the temporary file, and the inner one that of `out`.
    pub fn finish(mut self, out: impl Write) -> Result<io::Result<()>> {
        self.waiting.flush()?;
        let (mut header, mut places) = (vec![PARTITION_KEY.to_owned(), ROW_KEY.into()], Vec::new());
        for column in &self.columns {
            places.push((header.len(), column.needs_types()));
            header.push(column.name.clone());
            header.extend(column.needs_types().then(|| format!("{}{TYPE_SUFFIX}", column.name)));
        }
        let (mut out, width) = (csv::Writer::from_writer(out), header.len());
        header.extend([TIMESTAMP.into(), ETAG.into()]);
        let mut written = out.write_record(&header);
        let mut lines = from_start(self.waiting.get_ref())?.lines();
        while let (Ok(()), Some(line)) = (&written, lines.next()) {
            let (keys, version, cells): Waiting = serde_json::from_str(&line?).map_err(io::Error::from)?;
            let mut row = Vec::from(keys);
            row.resize(width, String::new());
            for (number, cell, of) in cells {
                let (place, needs_type) = places[number];
                row[place] = cell;
                if needs_type {
                    row[place + 1] = of;
                }
            }
            written = out.write_record(row.iter().chain(&version));
        }
        Ok(match written.map_err(csv::Error::into_kind) {
            Ok(()) => out.flush(),
            Err(csv::ErrorKind::Io(error)) => Err(error),
            Err(other) => Err(io::Error::other(format!("{other:?}"))),
        })
    }
}
