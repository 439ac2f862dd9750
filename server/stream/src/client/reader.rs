//! Reads, from the places that an extent was last seen in or, failing that, where it is now.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;
use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::{Streams, WORK_LIMIT};
use crate::fetcher::Fetcher;
use crate::protocol::{Location, ManagerRequest, Urgency};
use crate::{Span, block};

/// On a first try, a disk that is further behind than this says so at once.
const DEADLINE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
enum Wanted {
    Span(Span),
    BlocksFrom(u64),
}

impl Streams {
    /// Fails with `NotFound` if the extent is gone, `Damaged` if the bytes are lost, and `Unavailable`
    /// if a node that may have them did not answer.
    pub async fn read(&self, span: Span) -> Result<Bytes> {
        if span.is_empty() {
            return Ok(Bytes::new());
        }
        self.fetch(span.extent(), Wanted::Span(span)).await
    }

    /// The records of an extent from `from`, where one starts, to `to`, where one ends.
    pub fn scan(&self, extent: ExtentId, from: u64, to: u64) -> Scan {
        Scan {
            streams: self.clone(),
            extent,
            start: from,
            offset: from,
            to,
            partial: Vec::new(),
            ready: VecDeque::new(),
        }
    }

    async fn fetch(&self, extent: ExtentId, wanted: Wanted) -> Result<Bytes> {
        let began = Instant::now();
        let found = self.search(extent, wanted).await;
        self.0.activity.reads.ended(began, &found, Bytes::len);
        found
    }

    /// Gives up only when the extent has not moved during the last try.
    async fn search(&self, extent: ExtentId, wanted: Wanted) -> Result<Bytes> {
        let known = self.0.locations.lock().get(&extent).cloned();
        if let Some(location) = known
            && let Ok(found) = self.fetch_at(extent, &location, wanted, Urgency::Within(DEADLINE)).await
        {
            return Ok(found);
        }
        let mut failed = None;
        loop {
            let (revision, location): (u64, Arc<Location>) =
                self.ask(ManagerRequest::Locate(extent), WORK_LIMIT).await?;
            if let Some((_, error)) = failed.take_if(|(tried, _)| *tried == revision) {
                return Err(error);
            }
            self.0.locations.lock().insert(extent, location.clone());
            match self.fetch_at(extent, &location, wanted, Urgency::Foreground).await {
                Ok(found) => return Ok(found),
                Err(error) => failed = Some((revision, error.context(format_args!("extent {extent}")))),
            }
        }
    }

    async fn fetch_at(&self, extent: ExtentId, location: &Location, wanted: Wanted, urgency: Urgency) -> Result<Bytes> {
        let fetcher = Fetcher { host: &self.0.host, suspects: &self.0.suspects, urgency };
        match wanted {
            Wanted::Span(span) => fetcher.span(location, span).await,
            Wanted::BlocksFrom(offset) => fetcher.blocks(extent, location, offset).await,
        }
    }
}

/// Reads an extent's records in order.
pub struct Scan {
    streams: Streams,
    extent: ExtentId,
    /// Where the record in `partial` starts.
    start: u64,
    offset: u64,
    to: u64,
    partial: Vec<u8>,
    ready: VecDeque<(Span, Bytes)>,
}

impl Scan {
    pub async fn next(&mut self) -> Result<Option<(Span, Bytes)>> {
        while self.ready.is_empty() && (self.offset < self.to || !self.partial.is_empty()) {
            self.fetch().await?;
        }
        Ok(self.ready.pop_front())
    }

    async fn fetch(&mut self) -> Result<()> {
        let (extent, offset) = (self.extent, self.offset);
        let mut framed =
            if offset < self.to { self.streams.fetch(extent, Wanted::BlocksFrom(offset)).await? } else { Bytes::new() };
        framed.truncate((self.to - offset) as usize);
        for block in block::blocks(extent, offset, &framed) {
            self.partial.extend_from_slice(block.payload);
            self.offset = offset + block.end as u64;
            if block.last {
                let record = std::mem::take(&mut self.partial);
                self.ready.push_back((Span::of_record(extent, self.start, record.len()), record.into()));
                self.start = self.offset;
            }
        }
        if self.offset == offset {
            return Err(ErrorKind::Damaged.because(format_args!("no record of extent {extent} ends at {}", self.to)));
        }
        Ok(())
    }
}
