//! Log lines on standard output.

use std::io::{self, BufWriter, Stdout, Write};

use serde::Serialize;
use wasctl_logs::{Line, safe_json};

use super::reader::{Found, Source};
use crate::output::note;

/// Prints lines as they come. In JSON they are one array, unless there is no end to them.
pub(super) struct Printer {
    out: BufWriter<Stdout>,
    is_json: bool,
    is_endless: bool,
    has_printed: bool,
}

#[derive(Serialize)]
struct Shown<'a> {
    stamp: Option<&'a str>,
    node: &'a str,
    #[serde(flatten)]
    line: &'a Line,
}

impl Printer {
    pub(super) fn new(is_json: bool, is_endless: bool) -> Self {
        Self { out: BufWriter::new(io::stdout()), is_json, is_endless, has_printed: false }
    }

    pub(super) fn print(&mut self, Found { source, line }: &Found) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.has_printed, true);
        if !self.is_json {
            return writeln!(self.out, "{} {} {line}", line.time, source.label().escape_debug());
        }
        let json = safe_json(&match &**source {
            Source::Node(contact, _) => Shown { stamp: Some(&contact.stamp), node: &contact.name, line },
            Source::Files(label, _) => Shown { stamp: None, node: label, line },
        });
        match self.is_endless {
            true => writeln!(self.out, "{json}"),
            false => write!(self.out, "{}\n  {json}", if is_first { "[" } else { "," }),
        }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    pub(super) fn finish(&mut self) -> io::Result<()> {
        match (self.is_json, self.has_printed) {
            (true, true) => writeln!(self.out, "\n]")?,
            (true, false) => writeln!(self.out, "[]")?,
            (false, true) => {}
            (false, false) => note("No line was found."),
        }
        self.flush()
    }
}
