//! Real mounts. docs/mount.md names the test of each promise.

mod mounting;
mod posix;
