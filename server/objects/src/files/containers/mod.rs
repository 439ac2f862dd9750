//! What a container has beyond being a directory: its `settings`, its policy (`policies`), and its label, which copies
//! what most calls need of those into one row that seldom changes (`labels`).

pub(super) mod labels;
pub(super) mod policies;
pub(super) mod settings;
