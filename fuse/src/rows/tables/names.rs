//! Keys as file names.
//!
//! A key is its own name, but for a `%` before one that is empty or starts with `.` or `%`. Where that
//! would be too long, the name is its start, then `#`, which no key has, and a hash of the key.

use sha2::{Digest, Sha256};
use wasctl_proto::front::MAX_NAME_BYTES;
use wasctl_rows::entity::check_key;

pub(super) const ROW_SUFFIX: &str = ".json";
const HASH_DIGITS: usize = 32;
const START_BYTES: usize = MAX_NAME_BYTES - ROW_SUFFIX.len() - HASH_DIGITS - 1;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Key<'a> {
    Whole(&'a str),
    StartingWith(&'a str),
}

fn needs_escape(key: &str) -> bool {
    key.is_empty() || key.starts_with(['.', '%'])
}

/// `suffix` is [`ROW_SUFFIX`] for a row key, and empty for a partition key.
pub(super) fn name_of(key: &str, suffix: &str) -> String {
    let escaped = format!("{}{key}", if needs_escape(key) { "%" } else { "" });
    if escaped.len() + suffix.len() <= MAX_NAME_BYTES {
        return escaped + suffix;
    }
    let hash: String = Sha256::digest(key)[..HASH_DIGITS / 2].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{}#{hash}{suffix}", &escaped[..escaped.floor_char_boundary(START_BYTES)])
}

/// None for a name that no key has.
pub(super) fn key_of<'a>(name: &'a str, suffix: &str) -> Option<Key<'a>> {
    let stem = name.strip_suffix(suffix)?;
    let is_cut =
        |(start, hash): &(&str, &str)| start.len() + char::MAX.len_utf8() > START_BYTES && hash.len() == HASH_DIGITS;
    let cut = stem.split_once('#').filter(is_cut);
    let escaped = cut.map_or(stem, |(start, _)| start);
    let key = escaped.strip_prefix('%').unwrap_or(escaped);
    let is_valid = needs_escape(key) == escaped.starts_with('%') && check_key("key", key).is_ok();
    is_valid.then_some(if cut.is_some() { Key::StartingWith(key) } else { Key::Whole(key) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_has_a_name_of_its_own_that_leads_back_to_it() {
        for (key, name) in [("ada", "ada"), ("", "%"), (".", "%."), ("..", "%.."), ("%", "%%"), ("100% é", "100% é")]
        {
            assert_eq!(name_of(key, ""), name);
            assert_eq!(key_of(name, ""), Some(Key::Whole(key)));
        }
        for key in ["x".repeat(251), ".".repeat(250), "😀".repeat(512), format!("a{}", "😀".repeat(99))] {
            let name = name_of(&key, ROW_SUFFIX);
            assert!(name.len() <= MAX_NAME_BYTES && name != name_of(&format!("{key}x"), ROW_SUFFIX));
            assert!(matches!(key_of(&name, ROW_SUFFIX), Some(Key::StartingWith(start)) if key.starts_with(start)));
        }
        assert!(
            [".json", ".a.json", "%a.json", "a#b.json", "a?.json", "a.txt"]
                .iter()
                .all(|name| key_of(name, ROW_SUFFIX).is_none())
        );
    }

    #[test]
    fn a_fuzzed_name_is_the_only_name_of_its_key() {
        let samples =
            ["ada.json".into(), "%.100% é.json".into(), "😀".repeat(61), name_of(&"é".repeat(200), ROW_SUFFIX)];
        for input in wasctl_fuzz::mutants(3000, &samples) {
            let text = input.text();
            if let Some(Key::Whole(key)) = key_of(&text, ROW_SUFFIX).filter(|_| text.len() <= MAX_NAME_BYTES) {
                assert_eq!(name_of(key, ROW_SUFFIX), text);
            }
            if check_key("key", &text).is_ok() {
                let name = name_of(&text, ROW_SUFFIX);
                assert!(name.len() <= MAX_NAME_BYTES && !name.starts_with('.'));
                match key_of(&name, ROW_SUFFIX).unwrap() {
                    Key::Whole(key) => assert_eq!(key, text),
                    Key::StartingWith(start) => assert!(text.starts_with(start)),
                }
            }
        }
    }
}
