//! The rare paths of the Raft group.

wasctl_host::points! {
    reach SNAPSHOT_INSTALLED = "raft.snapshot-installed": "a voter was too far behind for the log, and took a snapshot";
    reach VOTERS_CHANGED = "raft.voters-changed": "the leader has changed the set of voters";
}
