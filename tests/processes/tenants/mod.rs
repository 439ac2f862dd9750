//! What sets accounts apart: keys, groups and bills.

mod billing;
mod groups;
mod keys;
