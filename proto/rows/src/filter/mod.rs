//! OData's `$filter`, as Azure Tables has it: comparisons of a property with a constant, under `and`,
//! `or` and `not`.

mod parse;

use std::cmp::Ordering;

use wasctl_proto::api::Entity;

use crate::entity::{PARTITION_KEY, ROW_KEY, TIMESTAMP, Value, compare, timestamp_value};

#[derive(Clone, Debug)]
pub enum Filter {
    /// False for an entity that lacks the property, or whose value does not compare with the constant.
    Comparison {
        property: String,
        operator: Operator,
        constant: Value,
    },
    Not(Box<Filter>),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

/// The orders of a property and a constant that make a comparison true.
#[derive(Clone, Copy, Debug)]
pub struct Operator {
    less: bool,
    equal: bool,
    greater: bool,
}

/// The keys from `start` up to, but not including, `end`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyRange {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

impl KeyRange {
    /// Whether it holds `start` and nothing else.
    pub fn is_single(&self) -> bool {
        self.end == Some(successor(&self.start))
    }
}

/// The least key above this one.
pub fn successor(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}

/// A constant that stands for exactly this text.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl Filter {
    pub fn matches(&self, entity: &Entity) -> bool {
        match self {
            Self::Comparison { property, operator, constant } => match order(entity, property, constant) {
                Some(Ordering::Less) => operator.less,
                Some(Ordering::Equal) => operator.equal,
                Some(Ordering::Greater) => operator.greater,
                None => false,
            },
            Self::Not(filter) => !filter.matches(entity),
            Self::All(filters) => filters.iter().all(|filter| filter.matches(entity)),
            Self::Any(filters) => filters.iter().any(|filter| filter.matches(entity)),
        }
    }

    /// A range that holds the `key` of every entity that matches.
    pub fn range_of(&self, key: &str) -> KeyRange {
        let of_each =
            |filters: &[Self]| filters.iter().map(|filter| filter.range_of(key)).collect::<Vec<_>>().into_iter();
        let range = match self {
            Self::Comparison { property, operator, constant: Value::String(text) } if property == key => {
                let (at, after) = (text.as_bytes().to_vec(), successor(text.as_bytes()));
                let (start, end) = if operator.equal { (at, after) } else { (after, at) };
                Some(KeyRange {
                    start: if operator.less { Vec::new() } else { start },
                    end: (!operator.greater).then_some(end),
                })
            }
            Self::Comparison { .. } | Self::Not(_) => None,
            Self::All(filters) => of_each(filters).reduce(|one, other| KeyRange {
                start: one.start.max(other.start),
                end: one.end.into_iter().chain(other.end).min(),
            }),
            Self::Any(filters) => of_each(filters).reduce(|one, other| KeyRange {
                start: one.start.min(other.start),
                end: one.end.zip(other.end).map(|(one, other)| one.max(other)),
            }),
        };
        range.unwrap_or_default()
    }
}

fn order(entity: &Entity, property: &str, constant: &Value) -> Option<Ordering> {
    match (property, constant) {
        (PARTITION_KEY, Value::String(text)) => Some(entity.partition_key.cmp(text)),
        (ROW_KEY, Value::String(text)) => Some(entity.row_key.cmp(text)),
        (TIMESTAMP, _) => compare(&timestamp_value(entity.timestamp), constant),
        _ => compare(entity.properties.iter().find(|own| own.name == property)?.value.as_ref()?, constant),
    }
}

#[cfg(test)]
mod tests;
