//! The header of a CSV file.

use std::collections::BTreeSet;

use csv::StringRecord;
use wasctl_proto::Result;

use crate::entity::json::{ACTION, ETAG, TYPE_SUFFIX, is_metadata};
use crate::entity::{PARTITION_KEY, ROW_KEY, TIMESTAMP, check_property_name};
use crate::{invalid, quoted};

/// What Azure Storage Explorer puts after the name of a column of types.
const EXPLORER_SUFFIX: &str = "@type";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Column {
    PartitionKey,
    RowKey,
    Etag,
    Action,
    Property(String),
    TypeOf(String),
    /// The stamp sets it.
    Ignored,
    /// It has to be empty.
    Unnamed,
}

/// A property has underscores where its column has spaces or hyphens.
pub(super) fn property_name(heading: &str) -> String {
    heading.trim().replace([' ', '-', '\u{a0}'], "_")
}

fn column(heading: &str) -> Result<Column> {
    let heading = heading.trim();
    let typed = heading.strip_suffix(TYPE_SUFFIX).or_else(|| heading.strip_suffix(EXPLORER_SUFFIX));
    let name = property_name(typed.unwrap_or(heading));
    Ok(match (name.as_str(), typed) {
        ("", None) => Column::Unnamed,
        (PARTITION_KEY, None) => Column::PartitionKey,
        (ROW_KEY, None) => Column::RowKey,
        (ETAG, None) => Column::Etag,
        (ACTION, None) => Column::Action,
        (PARTITION_KEY | ROW_KEY | TIMESTAMP, _) => Column::Ignored,
        (name, _) if is_metadata(name) => Column::Ignored,
        (_, Some(_)) => Column::TypeOf(name),
        (_, None) => check_property_name(&name).map(|()| Column::Property(name))?,
    })
}

pub(super) fn parse(header: &StringRecord) -> Result<Vec<Column>> {
    let mut columns: Vec<_> = header.iter().map(column).collect::<Result<_>>()?;
    // A key's column may be spelt in any case, unless another one is spelt exactly.
    for (name, key) in [(PARTITION_KEY, Column::PartitionKey), (ROW_KEY, Column::RowKey)] {
        let is_close = |column: &Column| matches!(column, Column::Property(own) if own.replace('_', "").eq_ignore_ascii_case(name));
        if let Some(close) = columns.iter().position(is_close).filter(|_| !columns.contains(&key)) {
            columns[close] = key;
        }
    }
    let mut seen = BTreeSet::new();
    for (column, heading) in columns.iter().zip(header) {
        if !matches!(column, Column::Ignored | Column::Unnamed) && !seen.insert(column) {
            return Err(invalid(format_args!("two columns are named {}", quoted(heading))));
        }
        if matches!(column, Column::TypeOf(name) if !columns.contains(&Column::Property(name.clone()))) {
            return Err(invalid(format_args!("the column {} gives the types of no column", quoted(heading))));
        }
    }
    Ok(columns)
}
