//! The command line as a whole, and how it is installed.

mod bad_input;
mod commands;
mod copying;
mod first_run;
mod installing;
mod logs;
mod manual;
