//! How a part of a key is spelled on a mount, and a name of a mount in a key. These are first choices:
//! `entries` finds another where one is taken.

use bytes::Bytes;
use md5::{Digest, Md5};
use wasctl_proto::front::{ESCAPE, MAX_NAME_BYTES, SNAPSHOTS_DIRECTORY, as_key};

/// The name under which a container's snapshots are to be found.
pub(crate) const RESERVED: &str = SNAPSHOTS_DIRECTORY;
const EMPTY: &str = "%%empty";
/// Ends the name of a file while a directory has its own.
pub(crate) const BESIDE: &str = "%%file";
const KEPT_OF_LONG: usize = 200;

/// Whether a name is its own part of a key, whatever else its directory holds.
pub(crate) fn is_plain(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(|name| !name.contains(ESCAPE))
}

/// `at_top` is for an entry of a container's own directory.
pub(crate) fn name_for(part: &str, at_top: bool) -> Bytes {
    if part.contains(ESCAPE) {
        let name = unescape(part);
        if name.len() <= MAX_NAME_BYTES && !name.contains(&0) && as_key(&name) == part && name != part.as_bytes() {
            return name.into();
        }
    }
    name_with(part, "", at_top)
}

/// A name for the part that ends in `suffix`, unless it is too long for that.
pub(crate) fn name_with(part: &str, suffix: &str, at_top: bool) -> Bytes {
    let name = match part {
        "" => EMPTY.into(),
        _ if matches!(part, "." | "..") || at_top && part == RESERVED => part.replace('.', "%%2E"),
        _ => part.replace('\0', "%%00"),
    } + suffix;
    if name.len() <= MAX_NAME_BYTES {
        return name.into();
    }
    format!("{}{ESCAPE}{}", &name[..name.floor_char_boundary(KEPT_OF_LONG)], hex::encode(Md5::digest(&name))).into()
}

/// The part for which [`name_for`] gives this name, or else the name as text.
pub(crate) fn part_for(name: &[u8], at_top: bool) -> String {
    let text = as_key(name);
    let unescaped = if text == EMPTY { Ok(String::new()) } else { String::from_utf8(unescape(&text)) };
    unescaped.ok().filter(|part| name_for(part, at_top) == name && !part.contains('/')).unwrap_or(text)
}

fn unescape(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some(first) = text.chars().next() {
        let escaped = text.strip_prefix(ESCAPE).and_then(|rest| hex::decode(rest.get(..2)?).ok());
        let (piece, rest) = text.split_at(if escaped.is_some() { ESCAPE.len() + 2 } else { first.len_utf8() });
        bytes.extend_from_slice(escaped.as_deref().unwrap_or(piece.as_bytes()));
        text = rest;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_side_cannot_spell_comes_back_as_it_was() {
        let pairs: [(&str, &[u8]); 10] = [
            ("plain 100%", b"plain 100%"),
            ("", b"%%empty"),
            (".", b"%%2E"),
            ("..", b"%%2E%%2E"),
            (".was-snapshots", b"%%2Ewas-snapshots"),
            ("a\0b", b"a%%00b"),
            ("caf%%E9", b"caf\xE9"),
            ("%%%FF", b"%\xFF"),
            ("%%41 %%2F %%e9", b"%%41 %%2F %%e9"),
            ("%%C3%%A9", b"%%C3%%A9"),
        ];
        for (part, name) in pairs {
            assert_eq!((part_for(name, true), name_for(part, true)), (part.into(), Bytes::from(name)));
        }
    }

    #[test]
    fn a_long_part_is_cut_between_characters_and_stays_distinct() {
        let [one, other] = ["a", "b"].map(|last| name_for(&format!("x{}{last}", "é".repeat(200)), false));
        assert!(one != other && one.len() <= MAX_NAME_BYTES && str::from_utf8(&one).is_ok());
    }

    #[test]
    fn fuzzed_parts_have_legal_names_and_fuzzed_names_legal_parts() {
        let is_legal = |name: &[u8]| {
            name.len() <= MAX_NAME_BYTES
                && !matches!(name, b"" | b"." | b"..")
                && !name.contains(&0)
                && !name.contains(&b'/')
        };
        let long = "é".repeat(126);
        let samples = ["caf%%E9%%2F%%00", "%%2E%%2E", "..", EMPTY, RESERVED, "a%%file", &long];
        for input in wasctl_fuzz::mutants(5000, &samples) {
            let part = input.text().replace('/', "");
            let name = name_for(&part, true);
            assert!(is_legal(&name) && name != RESERVED, "{name:?}");
            if is_legal(&input) {
                let part = part_for(&input, false);
                assert!(!part.contains('/'));
                // Only a name that holds the escape itself can need an alias.
                assert!(input.text().contains(ESCAPE) || name_for(&part, false) == *input, "{part:?}");
            }
        }
    }
}
