//! Every decision of the manager, as plain functions of its state and a [`view`] of the disks. Nothing here waits,
//! calls a node or changes the state, so a dry run shows what a real one would do, and a test needs no stamp.
//!
//! [`plan`] gives the next step for one extent, and has [`placement`] choose the disks. The others pick the extents:
//! [`triage`] for background work, [`chores`] and [`rebalance`] for an operator. [`census`] counts them.

pub(super) mod census;
pub(super) mod chores;
pub(super) mod placement;
pub(super) mod plan;
pub(super) mod rebalance;
pub(super) mod triage;
pub(super) mod view;
