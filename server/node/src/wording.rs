//! Phrases that messages share.

use wasctl_stream::Member;

/// "1 node", "3 nodes", "2 copies".
pub fn counted(count: impl TryInto<u64>, thing: &str) -> String {
    match (count.try_into().unwrap_or(u64::MAX), thing.strip_suffix("copy")) {
        (1, _) => format!("1 {thing}"),
        (count, Some(kind)) => format!("{count} {kind}copies"),
        (count, None) => format!("{count} {thing}s"),
    }
}

pub(crate) fn names(members: &[Member]) -> String {
    members.iter().map(|member| member.name.as_str()).collect::<Vec<_>>().join(", ")
}
