//! An entity as the text of its file.

use std::borrow::Cow;

use serde_json::{Map, Value};
use wasctl_proto::api::{Entity, Property};
use wasctl_proto::{ErrorKind, Result};
use wasctl_rows::entity::json::{self, ACTION, Given};
use wasctl_rows::entity::{MAX_TEXT_BYTES, PARTITION_KEY, ROW_KEY};
use wasctl_rows::quoted;

use super::names::{Key, ROW_SUFFIX, key_of, name_of};

/// The largest entity fits, with every character escaped.
pub(super) const MAX_FILE_BYTES: usize = 8 << 20;

/// A key that its name does not spell out is in the text, so that a copy of the file is a whole backup.
pub(super) fn of(entity: &Entity) -> Vec<u8> {
    let keys = [(PARTITION_KEY, &entity.partition_key, ""), (ROW_KEY, &entity.row_key, ROW_SUFFIX)];
    let is_cut =
        |(_, key, suffix): &(&str, &String, &str)| key_of(&name_of(key, suffix), suffix) != Some(Key::Whole(key));
    let keys: Map<_, _> =
        keys.into_iter().filter(is_cut).map(|(name, key, _)| (name.into(), key.as_str().into())).collect();
    match &entity.text {
        Some(text) if keys.is_empty() => text.clone().into(),
        _ => lay_out(keys, &entity.properties).into(),
    }
}

fn lay_out(mut members: Map<String, Value>, properties: &[Property]) -> String {
    members.extend(json::members(properties));
    format!("{:#}\n", Value::from(members))
}

/// UTF-8, or whatever a byte order mark says. Unless it `is_whole`, it may end within a character.
fn decode(content: &[u8], is_whole: bool) -> Result<String> {
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(content.len()).unwrap_or_default());
    match decoder.decode_to_string(content, &mut text, is_whole) {
        (_, _, false) => Ok(text),
        _ => Err(ErrorKind::Invalid.because("the text is not UTF-8")),
    }
}

fn check_fit(given: Given, partition: &str, row: &str) -> Result<Given> {
    let keys = [(PARTITION_KEY, &given.partition_key, partition, ""), (ROW_KEY, &given.row_key, row, ROW_SUFFIX)];
    for (which, key, name, suffix) in keys {
        if let Some(key) = key.as_ref().filter(|key| name_of(key, suffix) != name) {
            return Err(
                ErrorKind::Invalid.because(format_args!("the {which} {} is not that of the file's path", quoted(key)))
            );
        }
    }
    match given.action {
        Some(_) => Err(ErrorKind::Invalid.because(format_args!("only `wasctl table batch` obeys {ACTION}"))),
        None => Ok(given),
    }
}

/// Fails if no file at this path can start with `content`.
pub(super) fn check_start(content: &[u8], partition: &str, row: &str) -> Result<()> {
    check_fit(json::parse_start(&decode(content, false)?)?, partition, row).map(drop)
}

/// The entity, and the text to keep with it so that the file reads as it was written.
pub(super) fn parse(content: &[u8], partition: &str, row: &str) -> Result<(Given, Option<String>)> {
    let text = decode(content, true)?;
    let given = check_fit(json::parse(&text)?, partition, row)?;
    let text = if text.contains('\r') { Cow::from(text.replace("\r\n", "\n")) } else { text.into() };
    let is_kept = given.is_plain && text.len() <= MAX_TEXT_BYTES && text != lay_out(Map::new(), &given.properties);
    Ok((given, is_kept.then(|| text.into_owned())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_start_of_a_fuzzed_row_that_is_valid_is_refused() {
        let text = "\u{feff}{\"RowKey\": \"ada\", \"é\": -1.5e3, \"n\": \"7\", \"n@odata.type\": \"Edm.Int64\"}\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for input in wasctl_fuzz::mutants(1500, &[text.as_bytes(), &utf16]) {
            let is_valid = parse(&input, "uk", "ada.json").is_ok();
            for length in (0..input.len()).step_by(1 + input.len() / 7) {
                check_start(&input[..length], "uk", "ada.json").unwrap_or_else(|error| assert!(!is_valid, "{error}"));
            }
        }
    }
}
