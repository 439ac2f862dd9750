//! What tables and queues have in common: a name, and a status on a mount.

use wasctl_proto::Result;
use wasctl_proto::api::{CollectionKind, FileStatus};

use crate::{invalid, quoted};

pub fn noun(kind: CollectionKind) -> &'static str {
    match kind {
        CollectionKind::Table => "table",
        CollectionKind::Queue => "queue",
    }
}

pub fn check_name(kind: CollectionKind, name: &str) -> Result<()> {
    let (is_spelt_well, rule) = match kind {
        CollectionKind::Table => (
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && !name.eq_ignore_ascii_case("tables"),
            "letters and digits that start with a letter, other than \"tables\"",
        ),
        CollectionKind::Queue => (
            name.split('-')
                .all(|word| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))),
            "lower-case letters and digits, with single hyphens between them",
        ),
    };
    if is_spelt_well && (3..=63).contains(&name.len()) {
        return Ok(());
    }
    Err(invalid(format_args!("{} cannot name a {}: use 3 to 63 {rule}", quoted(name), noun(kind))))
}

/// `old`, with all that `change` sets.
pub fn changed_status(old: FileStatus, change: FileStatus) -> FileStatus {
    FileStatus {
        mode: change.mode.or(old.mode),
        uid: change.uid.or(old.uid),
        gid: change.gid.or(old.gid),
        modified: change.modified.or(old.modified),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_azures_rules() {
        let valid = |kind, name: &str| check_name(kind, name).is_ok();
        assert!(["abc", "People2", &"t".repeat(63)].iter().all(|name| valid(CollectionKind::Table, name)));
        assert!(
            !["ab", "2abc", "a-b", "Tables", "año", &"t".repeat(64)]
                .iter()
                .any(|name| valid(CollectionKind::Table, name))
        );
        assert!(["abc", "2-a-b"].iter().all(|name| valid(CollectionKind::Queue, name)));
        assert!(
            !["ab", "Abc", "-ab", "ab-", "a--b", "a.b", "a/b"].iter().any(|name| valid(CollectionKind::Queue, name))
        );
    }
}
