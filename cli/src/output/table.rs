//! Records as text in columns, with no borders, so that `grep`, `cut` and `awk` work on it.

use std::borrow::Cow;
use std::io::{self, Write};

use comfy_table::{ColumnConstraint, Table, Width, presets};
use jiff::tz::TimeZone;
use serde_json::Value as Json;

use super::value::Field;
use super::{Record, Value};

const GAP: u16 = 2;
const DAY: u64 = 86_400;

/// Escapes what a terminal would obey instead of show.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars().map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The columns of a list that is written in parts. They only widen, so that the parts line up.
#[derive(Default)]
pub(super) struct Columns {
    names: Vec<Cow<'static, str>>,
    widths: Vec<u16>,
}

impl Columns {
    pub(super) fn write(&mut self, out: &mut impl Write, rows: &[Record]) -> io::Result<()> {
        self.lines(rows.iter(), |field| field.in_lists).iter().try_for_each(|line| writeln!(out, "{line}"))
    }

    fn lines<'a>(&mut self, rows: impl Iterator<Item = &'a Record> + Clone, shown: fn(&Field) -> bool) -> Vec<String> {
        let known = self.names.len();
        for field in rows.clone().flat_map(|row| &row.0).filter(|field| shown(field)) {
            if !self.names.contains(&field.name) {
                self.names.push(field.name.clone());
            }
        }
        let mut table = Table::new();
        if self.names.len() > known {
            let fields =
                |name: Cow<'static, str>| rows.clone().flat_map(|row| &row.0).filter(move |field| field.name == name);
            let heading = |name: &Cow<'static, str>| fields(name.clone()).map(label).min_by_key(String::len);
            table.add_row(
                self.names.iter().map(|name| heading(name).unwrap_or_else(|| printable(name).into()).to_uppercase()),
            );
        }
        for row in rows {
            let find = |name: &Cow<str>| row.0.iter().find(|field| field.name == *name);
            table.add_row(self.names.iter().map(|name| find(name).map_or("-".into(), |field| cell(&field.value))));
        }
        self.widths.resize(self.names.len(), 0);
        for (kept, now) in self.widths.iter_mut().zip(table.column_max_content_widths()) {
            *kept = now.max(*kept);
        }
        table.set_constraints(
            self.widths.iter().map(|width| ColumnConstraint::LowerBoundary(Width::Fixed(width.saturating_add(GAP)))),
        );
        lay_out(table)
    }
}

/// One line for each field, and then a table for each field that lists records.
pub(super) fn write_record(out: &mut impl Write, record: &Record) -> io::Result<()> {
    let (lists, plain): (Vec<_>, Vec<_>) = record.0.iter().partition(|field| records(&field.value).next().is_some());
    let mut table = Table::new();
    table.add_rows(plain.iter().map(|field| [label(field), cell(&field.value)]));
    lay_out(table).iter().try_for_each(|line| writeln!(out, "{line}"))?;
    for field in lists {
        writeln!(out, "\n{}:", label(field))?;
        let lines = Columns::default().lines(records(&field.value), |_| true);
        lines.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    Ok(())
}

fn records(value: &Value) -> impl Iterator<Item = &Record> + Clone {
    let values = if let Value::List(values) = value { &values[..] } else { &[] };
    values.iter().filter_map(|value| if let Value::Record(record) = value { Some(record) } else { None })
}

fn lay_out(mut table: Table) -> Vec<String> {
    table.load_style(presets::NOTHING);
    for column in table.column_iter_mut() {
        column.set_padding((0, GAP));
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

/// A size or a span of time shows its own unit, so its label names none.
fn label(field: &Field) -> String {
    let unit = match field.value {
        Value::Size(_) => "_bytes",
        Value::Span(_) => "_seconds",
        _ => "",
    };
    printable(field.name.strip_suffix(unit).unwrap_or(&field.name)).into_owned()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Plain(Json::Null) => "-".into(),
        Value::Plain(Json::Bool(yes)) => if *yes { "yes" } else { "no" }.into(),
        Value::Plain(Json::String(text)) => printable(text).into_owned(),
        Value::Plain(other) => printable(&other.to_string()).into_owned(),
        Value::Size(size) => size.to_string(),
        Value::Time(time) => TimeZone::system().to_datetime(*time).strftime("%F %T").to_string(),
        Value::Span(span) if span.as_secs() >= DAY && span.as_millis() % u128::from(1000 * DAY) == 0 => {
            format!("{}d", span.as_secs() / DAY)
        }
        Value::Span(span) => {
            format!("{:#}", jiff::SignedDuration::try_from(*span).unwrap_or(jiff::SignedDuration::MAX))
        }
        Value::List(values) if values.is_empty() => "-".into(),
        Value::List(values) => values.iter().map(cell).collect::<Vec<_>>().join(","),
        Value::Record(record) => record.0.first().map_or("-".into(), |field| cell(&field.value)),
    }
}
