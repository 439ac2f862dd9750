//! Entities: what makes one valid, and its forms as text.

pub mod json;
mod value;

use std::collections::BTreeSet;

pub use value::{TICK_NANOS, Type, compare, timestamp_value, to_text};
pub use wasctl_proto::api::property::Value;
use wasctl_proto::api::{EntityAction, EntityOperation, Property};
use wasctl_proto::{ErrorKind, Result};

use crate::{invalid, quoted};

pub const PARTITION_KEY: &str = "PartitionKey";
pub const ROW_KEY: &str = "RowKey";
pub const TIMESTAMP: &str = "Timestamp";

pub const MAX_PROPERTIES: usize = 252;
const MAX_ENTITY_BYTES: usize = 1 << 20;
/// Of the text that is kept beside an entity.
pub const MAX_TEXT_BYTES: usize = 2 << 20;
pub const MAX_BATCH_OPERATIONS: usize = 100;
pub const MAX_BATCH_BYTES: usize = 4 << 20;
const MAX_KEY_CHARACTERS: usize = 1024;
const MAX_NAME_CHARACTERS: usize = 255;

pub fn property(name: impl Into<String>, value: Value) -> Property {
    Property { name: name.into(), value: Some(value) }
}

pub fn operation(action: EntityAction, row_key: impl Into<String>, properties: Vec<Property>) -> EntityOperation {
    EntityOperation { action: action.into(), row_key: row_key.into(), properties, ..EntityOperation::default() }
}

/// The ETag of an entity with this timestamp.
pub fn etag(timestamp: u64) -> String {
    format!("0x{timestamp:X}")
}

pub fn parse_etag(etag: &str) -> Result<u64> {
    let timestamp = etag.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    timestamp.ok_or_else(|| invalid(format_args!("{} is no ETag; give the odata.etag of the entity", quoted(etag))))
}

/// `which` is [`PARTITION_KEY`] or [`ROW_KEY`].
pub fn check_key(which: &str, key: &str) -> Result<()> {
    if key.encode_utf16().count() > MAX_KEY_CHARACTERS {
        return Err(ErrorKind::TooLarge.because(format_args!("a {which} has at most {MAX_KEY_CHARACTERS} characters")));
    }
    match key.chars().find(|&character| character.is_control() || "/\\#?".contains(character)) {
        Some(bad) => Err(invalid(format_args!(
            "the {which} {} has {bad:?} in it; a key cannot have /, \\, #, ? or a control character",
            quoted(key)
        ))),
        None => Ok(()),
    }
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn check_property_name(name: &str) -> Result<()> {
    if name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(is_name_character)
        && name.chars().count() <= MAX_NAME_CHARACTERS
    {
        return Ok(());
    }
    Err(invalid(format_args!(
        "{} cannot name a property: use up to {MAX_NAME_CHARACTERS} letters, digits and underscores, and no digit first",
        quoted(name)
    )))
}

/// What counts towards an entity's limit of 1 MiB: the keys, and the name and value of each property.
pub fn size(partition_key: &str, row_key: &str, properties: &[Property]) -> usize {
    let of = |property: &Property| property.name.len() + property.value.as_ref().map_or(0, value::size);
    partition_key.len() + row_key.len() + properties.iter().map(of).sum::<usize>()
}

pub fn check(partition_key: &str, row_key: &str, properties: &[Property]) -> Result<()> {
    check_key(PARTITION_KEY, partition_key)?;
    check_key(ROW_KEY, row_key)?;
    if properties.len() > MAX_PROPERTIES {
        return Err(too_many_properties());
    }
    let mut names = BTreeSet::new();
    for Property { name, value } in properties {
        check_property_name(name)?;
        if [PARTITION_KEY, ROW_KEY, TIMESTAMP].contains(&name.as_str()) || !names.insert(name) {
            return Err(given_twice(name));
        }
        if !value.as_ref().is_some_and(value::is_valid) {
            return Err(invalid(format_args!("the property {name} has no valid value")));
        }
    }
    match size(partition_key, row_key, properties) {
        ..=MAX_ENTITY_BYTES => Ok(()),
        size => Err(ErrorKind::TooLarge.because(format_args!(
            "an entity holds at most 1 MiB, and this has {size} bytes; keep large values in blobs"
        ))),
    }
}

fn too_many_properties() -> wasctl_proto::Error {
    ErrorKind::TooLarge.because(format_args!("an entity has at most {MAX_PROPERTIES} properties beside its keys"))
}

fn given_twice(name: &str) -> wasctl_proto::Error {
    invalid(format_args!("{} is given twice", quoted(name)))
}

/// What counts towards [`MAX_BATCH_BYTES`].
pub fn operation_size(operation: &EntityOperation) -> usize {
    size("", &operation.row_key, &operation.properties) + operation.text.as_ref().map_or(0, String::len)
}

pub fn check_batch(partition_key: &str, operations: &[EntityOperation]) -> Result<()> {
    let too_large =
        |limit: &str| Err(ErrorKind::TooLarge.because(format_args!("a batch has at most {limit}; split it")));
    if operations.len() > MAX_BATCH_OPERATIONS {
        return too_large("100 operations");
    }
    let mut keys = BTreeSet::new();
    for EntityOperation { row_key, properties, text, .. } in operations {
        check(partition_key, row_key, properties)?;
        if !keys.insert(row_key) {
            return Err(invalid(format_args!(
                "a batch can name an entity only once, and this names {} twice",
                quoted(row_key)
            )));
        }
        if text.as_ref().is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
            return too_large("2 MiB of text for an entity");
        }
    }
    if operations.iter().map(operation_size).sum::<usize>() > MAX_BATCH_BYTES { too_large("4 MiB") } else { Ok(()) }
}

#[cfg(test)]
mod tests;
