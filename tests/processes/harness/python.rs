//! Runs the Python tests in `tests/clients`, which start stamps of their own.

use super::Stamp;

pub(crate) const PYTHON_TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/clients");

pub(crate) fn pytest(files: &str) {
    Stamp::empty().sh(&format!("WASCTL=bin/wasctl pytest --basetemp=python --maxfail=5 '{PYTHON_TESTS}'/{files}"));
}
