//! The mount: file system logic, and a kernel adapter over it.
//!
//! A [`FileSystem`] is made of [`tree::Tree`]s and needs no mount. [`mount`] puts the kernel in front of one.

mod adapter;
mod blobs;
mod file_system;
mod mount;
mod rows;
pub mod tree;

pub use file_system::{FileSystem, Keyring, Root};
pub use mount::{Mount, OUR_TYPE, Options, PATIENCE, mount};
