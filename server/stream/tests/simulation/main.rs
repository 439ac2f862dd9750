//! The stream layer under the simulation, with the real Raft group.
#![allow(clippy::unwrap_used, clippy::panic)]

mod coding;
mod operating;
mod sealing;
mod stamp;
