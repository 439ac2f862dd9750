//! Finds lines in a log, a page at a time. It keeps nothing between pages, so the writer may restart meanwhile.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use jiff::SignedDuration;
use memchr::{memchr, memmem, memrchr};
use serde::{Deserialize, Serialize};
use wasctl_proto::TraceId;

use crate::{Level, Line, Series, Time};

const BLOCK_BYTES: u64 = 64 << 10;
/// A page ends once it has this much, or that much has been read for it.
const PAGE_BYTES: usize = 64 << 10;
const READ_BYTES: usize = 2 << 20;
/// A file's time comes from a coarser clock than its lines' do.
const FILE_TIME_SLACK: SignedDuration = SignedDuration::from_secs(2);

/// A line has to meet all of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    /// In its message or its fields, in any case.
    pub texts: Vec<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// The lowest.
    pub level: Level,
    pub request: Option<TraceId>,
}

/// A place between two lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    file: u64,
    offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub query: Query,
    pub direction: Direction,
    /// By default, the end of the log from which `direction` leads away.
    pub from: Option<Cursor>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Page {
    /// Each a [`Line`] in JSON, in the order of the search. There may be none, though later pages have some.
    pub lines: Vec<String>,
    pub start: Cursor,
    pub next: Cursor,
    /// Forward, `next` is then where new lines will appear.
    pub is_last: bool,
    /// Lines that came next have been rotated away.
    pub has_gap: bool,
}

/// One file of the series, as long as it was when it was opened.
struct Part {
    file: File,
    length: u64,
    modified: Time,
}

impl Series {
    pub fn search(&self, search: &Search) -> io::Result<Page> {
        let (numbers, is_forward) = (self.numbers()?, search.direction == Direction::Forward);
        let (oldest, current) = (Cursor { file: *numbers.start(), offset: 0 }, *numbers.end());
        let start = match search.from {
            Some(from) if numbers.contains(&from.file) => from,
            None if !is_forward => {
                Cursor { file: current, offset: self.part(current, true)?.map_or(Ok(0), Part::end)? }
            }
            _ => oldest,
        };
        let has_gap = search.from.is_some_and(|from| from.file < oldest.file);
        let mut page = Page { lines: Vec::new(), start, next: start, is_last: false, has_gap };
        let (sieve, mut read, mut found) = (Sieve::new(&search.query), 0, 0);
        let mut part = self.part(start.file, start.file == current)?;
        while read < READ_BYTES && found < PAGE_BYTES {
            let is_current = page.next.file == current;
            let wanted = part.as_ref().filter(|part| is_current || !sieve.is_after(part.modified));
            let block = match wanted {
                Some(part) if is_forward => part.after(page.next.offset, is_current)?,
                Some(part) => part.before(page.next.offset)?,
                None => (0, Vec::new()),
            };
            if let (Some(part), (at, block)) = (wanted, block)
                && !block.is_empty()
            {
                let end = at + block.len() as u64;
                let mut lines = sieve.sift(&block, part.modified, end == part.length);
                if !is_forward {
                    lines.reverse();
                }
                (read, found) = (read + block.len(), found + lines.iter().map(String::len).sum::<usize>());
                page.lines.append(&mut lines);
                page.next.offset = if is_forward { end } else { at };
                continue;
            }
            page.next = match search.direction {
                Direction::Forward if !is_current => Cursor { file: page.next.file + 1, offset: 0 },
                Direction::Backward if page.next.file > oldest.file => {
                    Cursor { file: page.next.file - 1, offset: u64::MAX }
                }
                _ => return Ok(Page { is_last: true, ..page }),
            };
            part = self.part(page.next.file, page.next.file == current)?;
        }
        Ok(page)
    }

    fn part(&self, number: u64, is_current: bool) -> io::Result<Option<Part>> {
        let Some(file) = self.open(number, is_current)? else { return Ok(None) };
        let facts = file.metadata()?;
        Ok(Some(Part { file, length: facts.len(), modified: facts.modified()?.into() }))
    }
}

impl Part {
    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut block = vec![0; (range.end - range.start) as usize];
        self.file.read_exact_at(&mut block, range.start).map(|()| block)
    }

    /// That of its last whole line.
    fn end(self) -> io::Result<u64> {
        let start = self.length.saturating_sub(BLOCK_BYTES);
        Ok(start + memrchr(b'\n', &self.read(start..self.length)?).map_or(0, |last| last as u64 + 1))
    }

    /// Some whole lines, and where they start. The last line of a file that is growing may be yet to end.
    fn after(&self, offset: u64, is_growing: bool) -> io::Result<(u64, Vec<u8>)> {
        // Someone has emptied the file.
        let start = if offset > self.length { 0 } else { offset };
        let mut block = self.read(start..self.length.min(start + BLOCK_BYTES))?;
        match memrchr(b'\n', &block) {
            Some(last) => block.truncate(last + 1),
            None if is_growing && (block.len() as u64) < BLOCK_BYTES => block.clear(),
            None => {}
        }
        Ok((start, block))
    }

    fn before(&self, offset: u64) -> io::Result<(u64, Vec<u8>)> {
        let end = offset.min(self.length);
        let start = end.saturating_sub(BLOCK_BYTES);
        let mut block = self.read(start..end)?;
        let partial = memchr(b'\n', &block).map(|first| first + 1).filter(|cut| start > 0 && *cut < block.len());
        block.drain(..partial.unwrap_or(0));
        Ok((end - block.len() as u64, block))
    }
}

struct Sieve<'a> {
    query: &'a Query,
    texts: Vec<String>,
    request: Option<String>,
}

impl<'a> Sieve<'a> {
    fn new(query: &'a Query) -> Self {
        let texts = query.texts.iter().map(|text| text.to_lowercase()).collect();
        Self { query, texts, request: query.request.map(|id| id.to_string()) }
    }

    fn is_after(&self, modified: Time) -> bool {
        self.query.since.is_some_and(|since| since.0.duration_since(modified.0) > FILE_TIME_SLACK)
    }

    /// What is not a [`Line`] was written to standard error by a process that could not start or go on. It counts
    /// as an error at the time of the next line, or at the file's time if it is the last.
    fn sift(&self, block: &[u8], modified: Time, is_last: bool) -> Vec<String> {
        if self.request.as_ref().is_some_and(|id| memmem::find(block, id.as_bytes()).is_none()) {
            return Vec::new();
        }
        let block = String::from_utf8_lossy(block);
        let texts = block.lines().filter(|text| !text.trim().is_empty());
        let lines: Vec<_> = texts.map(|text| (text, serde_json::from_str::<Line>(text).ok())).collect();
        let latest = lines.iter().rev().find_map(|(_, line)| Some(line.as_ref()?.time));
        let mut time = if is_last { latest.max(Some(modified)) } else { latest }.unwrap_or(modified);
        let mut found = Vec::new();
        for (text, line) in lines.into_iter().rev() {
            let is_plain = line.is_none();
            let line = line.unwrap_or_else(|| Line { time, ..Line::new(Level::Error, "stderr", text) });
            time = line.time;
            if self.passes(&line) {
                found.push(if is_plain { crate::safe_json(&line) } else { text.into() });
            }
        }
        found.reverse();
        found
    }

    fn passes(&self, line: &Line) -> bool {
        let has_texts = || {
            let words = line.words().to_lowercase();
            self.texts.iter().all(|text| words.contains(text))
        };
        line.level >= self.query.level
            && self.query.since.is_none_or(|since| line.time >= since)
            && self.query.until.is_none_or(|until| line.time <= until)
            && (self.request.is_none() || line.request == self.request)
            && (self.texts.is_empty() || has_texts())
    }
}
