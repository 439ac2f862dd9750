//! The mount: file system logic, and a kernel adapter over it.
//!
//! ```text
//! mount, adapter   the kernel's calls, as plain values; nothing else knows of FUSE
//! file_system      finds the tree of an inode, and has the directories of accounts
//! tree             what is asked of every tree
//! blobs, rows      the trees: files and their snapshots; tables and queues
//! ```
//!
//! The trees reach a stamp through the clients of `wasctl_proto`, and the kernel's caches through [`tree::Kernel`]. So
//! a [`FileSystem`] needs no mount, and runs under the simulation. [`mount`] puts the kernel in front of one.

mod adapter;
mod blobs;
mod file_system;
mod mount;
mod rows;
pub mod tree;

pub use file_system::{FileSystem, Keyring, Root};
pub use mount::{Mount, OUR_TYPE, Options, PATIENCE, mount};
