//! Tables and queues as both ends see them, so that the stamp, its doors, mounts and commands agree.
//!
//! [`collection`], [`entity`] and [`message`] have the limits and the forms as text. [`filter`] parses and applies
//! OData filters, and [`mod@file`] reads and writes whole files of entities. [`Table`] and [`Queue`] are the clients.

mod client;
pub mod collection;
pub mod entity;
pub mod file;
pub mod filter;
#[cfg(test)]
mod fuzz;
pub mod message;

pub use client::{Collections, Query, Queue, Table};
use wasctl_proto::{Error, ErrorKind};

fn invalid(reason: impl std::fmt::Display) -> Error {
    ErrorKind::Invalid.because(reason)
}

/// Someone's text within a message: quoted, and cut short if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
