//! What commands return, and the one place that prints it: as a table or as JSON.
//!
//! The result goes to standard output. Notes, warnings and progress bars go to standard error.

mod csv;
mod exit;
pub(crate) mod progress;
mod table;
mod value;

use std::io::{self, BufWriter, Write};

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use wasctl_proto::{Error, Result};

pub(crate) use self::exit::Exit;
pub(crate) use self::table::printable;
pub(crate) use self::value::{Record, Size, Value};

/// A long list is printed in parts of this many rows, so that it takes bounded memory.
const ROWS_AT_ONCE: usize = 1000;

pub(crate) struct Output {
    body: Body,
    exit: Exit,
    is_json: bool,
}

enum Body {
    Nothing,
    Said(Vec<String>, Record),
    One(Record),
    Many(BoxStream<'static, Result<Record>>),
    Csv(&'static [&'static str], Vec<Record>),
}

impl Output {
    /// For a command whose result was bytes that it has written itself.
    pub(crate) fn nothing() -> Self {
        Self::of(Body::Nothing)
    }

    /// A sentence for people, and the same facts for `--json`.
    pub(crate) fn said(sentence: impl Into<String>, facts: Record) -> Self {
        Self::lines(vec![sentence.into()], facts)
    }

    /// What every `create` says. `rest` is what follows "is created" or "exists already", with its full stop.
    pub(crate) fn created(subject: &str, is_new: bool, rest: &str, facts: Record) -> Self {
        let state = if is_new { "is created" } else { "exists already" };
        Self::said(format!("{subject} {state}{rest}"), facts.with("existed", !is_new))
    }

    pub(crate) fn lines(lines: Vec<String>, facts: Record) -> Self {
        Self::of(Body::Said(lines, facts))
    }

    pub(crate) fn one(record: Record) -> Self {
        Self::of(Body::One(record))
    }

    pub(crate) fn list(rows: impl IntoIterator<Item = Record>) -> Self {
        Self::stream(stream::iter(rows.into_iter().map(Ok).collect::<Vec<_>>()))
    }

    /// A list that is fetched while it is printed.
    pub(crate) fn stream(rows: impl Stream<Item = Result<Record>> + Send + 'static) -> Self {
        Self::of(Body::Many(rows.boxed()))
    }

    /// These fields of each record, under a heading.
    pub(crate) fn csv(columns: &'static [&'static str], rows: Vec<Record>) -> Self {
        Self::of(Body::Csv(columns, rows))
    }

    pub(crate) fn with_exit(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    /// As if `--json` had been given.
    pub(crate) fn into_json(self) -> Self {
        Self { is_json: true, ..self }
    }

    fn of(body: Body) -> Self {
        Self { body, exit: Exit::Done, is_json: false }
    }

    pub(crate) async fn print(self, json: bool) -> Result<Exit> {
        let mut out = BufWriter::new(io::stdout());
        let written = self.body.write(json || self.is_json, &mut out).await?.and_then(|()| out.flush());
        unless_pipe_closed(written).map(|()| self.exit)
    }
}

impl Body {
    /// The outer error is the stamp's, and the inner one that of `out`.
    async fn write(self, json: bool, out: &mut impl Write) -> Result<io::Result<()>> {
        Ok(match self {
            Self::Nothing => Ok(()),
            Self::Said(_, record) | Self::One(record) if json => {
                serde_json::to_writer_pretty(&mut *out, &record).map_err(io::Error::from).and_then(|()| writeln!(out))
            }
            Self::Said(lines, _) => lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line))),
            Self::One(record) => table::write_record(out, &record),
            Self::Csv(columns, rows) => csv::write(out, columns, &rows),
            Self::Many(rows) => return write_list(rows, json, out).await,
        })
    }
}

/// An array that an error cuts short is left unclosed, so that no parser takes it for the whole.
async fn write_list(
    rows: BoxStream<'static, Result<Record>>,
    json: bool,
    out: &mut impl Write,
) -> Result<io::Result<()>> {
    let (mut parts, mut columns, mut count) = (rows.try_chunks(ROWS_AT_ONCE), table::Columns::default(), 0);
    while let Some(part) = parts.try_next().await.map_err(|stopped| stopped.1)? {
        let written = if json { write_elements(out, &part, count) } else { columns.write(out, &part) };
        if written.is_err() {
            return Ok(written);
        }
        count += part.len();
    }
    Ok(match (json, count) {
        (true, 0) => writeln!(out, "[]"),
        (true, _) => writeln!(out, "\n]"),
        (false, 0) => {
            note("There are none.");
            Ok(())
        }
        (false, _) => Ok(()),
    })
}

fn write_elements(out: &mut impl Write, rows: &[Record], before: usize) -> io::Result<()> {
    for (index, row) in rows.iter().enumerate() {
        out.write_all(if before + index == 0 { b"[\n  " } else { b",\n  " })?;
        serde_json::to_writer(&mut *out, row)?;
    }
    Ok(())
}

/// A reader that has seen enough, as `head` does, is no failure.
pub(crate) fn unless_pipe_closed(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::from(error).context("cannot write to standard output"))
        }
        _ => Ok(()),
    }
}

/// Says something beside the result, on standard error.
pub(crate) fn note(text: impl AsRef<str>) {
    writeln!(io::stderr(), "{}", printable(text.as_ref())).ok();
}

/// Says that the result lacks a part, or that something needs attention.
pub(crate) fn warn(text: impl AsRef<str>) {
    note(format!("warning: {}", text.as_ref()));
}

#[cfg(test)]
mod tests {
    use wasctl_proto::ErrorKind;

    use super::*;

    async fn shown(output: Output, json: bool) -> (String, bool) {
        let mut out = Vec::new();
        let whole = output.body.write(json, &mut out).await.is_ok();
        (String::from_utf8(out).unwrap(), whole)
    }

    fn row(name: &str) -> Record {
        Record::new().with("name", name).with("stored_bytes", Size(1536)).detail("path", "/disk")
    }

    #[tokio::test]
    async fn a_table_is_for_people_and_json_is_exact() {
        let rows = || Output::list([row("a"), row("two\nlines\x1b[2J")]);
        let table = "NAME                 STORED\na                    1.5 KiB\ntwo\\nlines\\u{1b}[2J  1.5 KiB\n";
        assert_eq!(shown(rows(), false).await.0, table);
        let json: serde_json::Value = serde_json::from_str(&shown(rows(), true).await.0).unwrap();
        assert_eq!(json[1], serde_json::json!({"name": "two\nlines\x1b[2J", "stored_bytes": 1536, "path": "/disk"}));
    }

    #[tokio::test]
    async fn a_long_list_is_one_table_or_one_array() {
        for count in [0, 1, ROWS_AT_ONCE, 2 * ROWS_AT_ONCE + 1] {
            let rows = || Output::list((0..count).map(|n| row(&n.to_string())));
            assert_eq!(shown(rows(), false).await.0.lines().count(), count + count.min(1));
            assert_eq!(
                serde_json::from_str::<Vec<serde_json::Value>>(&shown(rows(), true).await.0).unwrap().len(),
                count
            );
        }
    }

    #[tokio::test]
    async fn a_list_that_fails_midway_is_not_valid_json() {
        let rows = (0..=ROWS_AT_ONCE).map(|_| Ok(row("a"))).chain([Err(ErrorKind::Unavailable.because("gone"))]);
        let (text, whole) = shown(Output::stream(stream::iter(rows)), true).await;
        assert!(!whole);
        assert!(serde_json::from_str::<serde_json::Value>(&text).is_err());
    }
}
