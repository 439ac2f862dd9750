//! Reads logs a page at a time, and merges them by time. It holds one page of each.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use futures::future::join_all;
use wasctl_logs::{Cursor, Direction, Line, Page, Query, Search, Series, Time};
use wasctl_node::{Log, Question, at_path};
use wasctl_proto::{Error, ErrorKind, Result};

use crate::output::warn;
use crate::session::Contact;

pub(super) enum Source {
    Node(Contact, Log),
    /// On this machine, and what to call it.
    Files(String, Series),
}

pub(super) struct Found {
    pub(super) source: Arc<Source>,
    pub(super) line: Line,
}

impl Source {
    pub(super) fn label(&self) -> &str {
        match self {
            Self::Node(contact, _) => &contact.label,
            Self::Files(label, _) => label,
        }
    }
}

pub(super) struct Reader {
    pub(super) source: Arc<Source>,
    search: Search,
    /// Where the first page started.
    start: Option<Cursor>,
    lines: VecDeque<Line>,
    pub(super) is_at_end: bool,
    pub(super) failure: Option<Error>,
}

impl Reader {
    pub(super) fn new(source: Source, query: Query, direction: Direction) -> Self {
        let (source, search) = (Arc::new(source), Search { query, direction, from: None });
        Self { source, search, start: None, lines: VecDeque::new(), is_at_end: false, failure: None }
    }

    /// Makes it read what has been logged since `began`, and that it has not read.
    pub(super) fn turn_to_news(mut self, began: Time) -> Self {
        if self.search.direction == Direction::Backward {
            (self.search.direction, self.search.from) = (Direction::Forward, self.start);
        }
        if self.search.from.is_none() {
            self.search.query.since = self.search.query.since.max(Some(began));
        }
        self
    }

    /// After a failure it can be called again.
    pub(super) async fn next_page(&mut self) -> Result<Vec<Line>> {
        let page: Page = match &*self.source {
            Source::Node(contact, log) => contact.ask(&Question::Search(*log, self.search.clone())).await?,
            Source::Files(_, series) => series.search(&self.search).map_err(at_path(series.path()))?,
        };
        if page.has_gap && self.search.direction == Direction::Forward {
            warn(format!("some lines of {} were rotated away before they were read", self.source.label()));
        }
        let lines = page.lines.iter().map(|line| serde_json::from_str(line)).collect::<Result<_, _>>();
        let lines = lines.map_err(|error| ErrorKind::Damaged.because(error))?;
        (self.start, self.search.from) = (self.start.or(Some(page.start)), Some(page.next));
        self.is_at_end = page.is_last;
        Ok(lines)
    }

    async fn fill(&mut self) {
        while self.lines.is_empty() && !self.is_at_end && self.failure.is_none() {
            match self.next_page().await {
                Ok(lines) => self.lines = lines.into(),
                Err(error) => self.failure = Some(error),
            }
        }
    }
}

pub(super) struct Merge(Vec<Reader>);

impl Merge {
    pub(super) async fn start(mut readers: Vec<Reader>) -> Self {
        join_all(readers.iter_mut().map(Reader::fill)).await;
        Self(readers)
    }

    pub(super) async fn next(&mut self) -> Option<Found> {
        let rank = |reader: &Reader| {
            let time = reader.lines.front()?.time.0.as_nanosecond();
            Some(if reader.search.direction == Direction::Forward { time } else { -time })
        };
        let ranked = self.0.iter_mut().filter_map(|reader| Some((rank(reader)?, reader)));
        let (_, reader) = ranked.min_by_key(|(rank, _)| *rank)?;
        let line = reader.lines.pop_front()?;
        reader.fill().await;
        Some(Found { source: reader.source.clone(), line })
    }

    /// One for each node.
    pub(super) fn failures(&self) -> Vec<(&Source, &Error)> {
        let failed = self.0.iter().filter_map(|reader| Some((&*reader.source, reader.failure.as_ref()?)));
        failed.map(|failure| (failure.0.label(), failure)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    pub(super) fn require_an_answer(&self) -> Result<()> {
        let failures = self.failures();
        match failures.first() {
            Some((_, error)) if self.0.iter().all(|reader| reader.failure.is_some() && reader.start.is_none()) => {
                let labels: Vec<_> = failures.iter().map(|(source, _)| source.label()).collect();
                Err(error.kind.because(format_args!("{} did not answer: {error}", labels.join(", "))))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn take_readers(&mut self) -> Vec<Reader> {
        std::mem::take(&mut self.0)
    }
}
