//! A read-only web console for one stamp.
//!
//! Pages are made here, from admin calls, and hold no script. So the admin key never reaches the browser, and
//! there is no request that changes anything: each action is shown as the `wasctl` command that does it.
//!
//! `server` takes a request and has `login` admit it. One of the `pages` then asks the `source`, which calls the stamp
//! within time limits and keeps its last answers, and lays out what comes back.

mod chart;
mod command;
mod format;
mod login;
mod pages;
mod query;
mod server;
mod source;
mod traffic;

pub use server::Console;
pub use source::Target;
