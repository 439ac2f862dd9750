//! Sizes that tests make small, to reach checkpoints and compactions soon.

/// The sizes that bound a partition server's memory, and the time that a partition takes to load.
#[derive(Clone, Debug)]
pub struct Tuning {
    /// A partition is checkpointed when its memory table holds this much, or its commit log
    /// `log_bytes`. Commits wait while either is twice as large.
    pub memtable_bytes: usize,
    pub log_bytes: usize,
    /// For the indexes, blocks and rows of all the server's partitions.
    pub cache_bytes: usize,
    /// A checkpoint is written in segments, and read in blocks.
    pub segment_bytes: usize,
    pub block_bytes: usize,
    /// Of the machine. What the throttle lets heavy owners do is in proportion.
    pub cores: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            memtable_bytes: 8 << 20,
            log_bytes: 64 << 20,
            cache_bytes: 64 << 20,
            segment_bytes: 1 << 20,
            block_bytes: 8 << 10,
            cores: 2,
        }
    }
}
