//! Prints new lines as they come. Each log is read at its own pace, so a silent node holds up no other.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, FuturesUnordered};
use tokio::time::{Instant, interval, sleep};
use wasctl_logs::{Direction, Line, Query, Time};
use wasctl_proto::Result;

use super::printer::Printer;
use super::reader::{Found, Reader, Source};
use crate::output::{note, warn};

const POLL: Duration = Duration::from_millis(250);
/// A line waits this long for earlier ones from other nodes, unless that many are waiting.
const HOLD: Duration = Duration::from_millis(400);
const MOST_HELD: usize = 10_000;
const TICK: Duration = Duration::from_millis(100);
/// How often nodes that have joined are looked for.
const ROLL_PERIOD: Duration = Duration::from_secs(10);

/// It ends only when it cannot print.
pub(super) async fn follow(
    readers: Vec<Reader>,
    sources: impl AsyncFn() -> Result<Vec<Source>>,
    (query, began): (Query, Time),
    printer: &mut Printer,
) -> io::Result<()> {
    let label = |reader: &Reader| reader.source.label().to_owned();
    let mut known: BTreeSet<_> = readers.iter().map(label).collect();
    let mut silent: BTreeSet<_> = readers.iter().filter(|reader| reader.failure.is_some()).map(label).collect();
    let mut pages: FuturesUnordered<_> = readers.into_iter().map(|reader| read(reader.turn_to_news(began))).collect();
    let mut rolls = Box::pin(stream::repeat(()).then(|()| async {
        sleep(ROLL_PERIOD).await;
        sources().await.unwrap_or_default()
    }));
    let (mut held, mut ticks) = (Vec::new(), interval(TICK));
    loop {
        tokio::select! {
            Some((reader, page)) = pages.next() => {
                match &page {
                    Ok(_) if silent.remove(&label(&reader)) => note(format!("{} answers again.", label(&reader))),
                    Err(error) if silent.insert(label(&reader)) => {
                        warn(format!("{} does not answer: {error}", label(&reader)));
                    }
                    _ => {}
                }
                let found = |line| (Instant::now(), Found { source: Arc::clone(&reader.source), line });
                held.extend(page.into_iter().flatten().map(found));
                pages.push(read(reader));
                if held.len() > MOST_HELD {
                    release(&mut held, Duration::ZERO, printer)?;
                }
            }
            Some(mut sources) = rolls.next() => {
                sources.retain(|source| !known.contains(source.label()));
                known.extend(sources.iter().map(|source| source.label().to_owned()));
                let new = |source| read(Reader::new(source, query.clone(), Direction::Forward).turn_to_news(began));
                pages.extend(sources.into_iter().map(new));
            }
            _ = ticks.tick() => release(&mut held, HOLD, printer)?,
        }
    }
}

async fn read(mut reader: Reader) -> (Reader, Result<Vec<Line>>) {
    if reader.is_at_end || reader.failure.is_some() {
        sleep(POLL).await;
    }
    let page = reader.next_page().await;
    reader.failure = page.as_ref().err().cloned();
    (reader, page)
}

/// Prints, in order, up to the latest line that has waited for `hold`.
fn release(held: &mut Vec<(Instant, Found)>, hold: Duration, printer: &mut Printer) -> io::Result<()> {
    held.sort_by_key(|(_, found)| found.line.time);
    let due = held.iter().rposition(|(came, _)| came.elapsed() >= hold).map_or(0, |last| last + 1);
    held.drain(..due).try_for_each(|(_, found)| printer.print(&found))?;
    printer.flush()
}
