use std::io::{self, Write};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use wasctl_proto::TraceId;

use crate::Direction::{Backward, Forward};
use crate::queue::{MOST_WAITING, Queue};
use crate::series::{Appender, FILES};
use crate::*;

struct Log {
    directory: TempDir,
    series: Series,
    appender: Appender,
}

impl Log {
    fn of(total_bytes: u64) -> Self {
        let directory = TempDir::new().unwrap();
        let series = Series::at(directory.path().join("node.log"));
        Self { directory, appender: Appender::new(series.clone(), total_bytes), series }
    }

    fn add(&mut self, line: &Line) {
        self.appender.append((safe_json(line) + "\n").as_bytes()).unwrap();
    }

    fn count(&mut self, numbers: std::ops::Range<u64>) {
        numbers.for_each(|number| self.add(&info(&number.to_string())));
    }

    /// The messages of all pages, and the last page.
    fn read(&self, query: &Query, direction: Direction, mut from: Option<Cursor>) -> (Vec<String>, Page) {
        let mut messages = Vec::new();
        loop {
            let page = self.series.search(&Search { query: query.clone(), direction, from }).unwrap();
            messages.extend(page.lines.iter().map(|line| serde_json::from_str::<Line>(line).unwrap().message));
            if page.is_last {
                return (messages, page);
            }
            from = Some(page.next);
        }
    }

    fn find(&self, query: &Query) -> Vec<String> {
        self.read(query, Forward, None).0
    }
}

fn info(message: &str) -> Line {
    Line::new(Level::Info, "test", message)
}

fn numbers(range: std::ops::Range<u64>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}

#[test]
fn a_log_keeps_its_latest_lines_within_its_bound_and_reads_the_same_both_ways() {
    let mut log = Log::of(640 << 10);
    log.count(0..12_000);
    let sizes: Vec<_> =
        log.directory.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).collect();
    assert!(sizes.len() as u64 == FILES && sizes.iter().sum::<u64>() <= 640 << 10, "{sizes:?}");
    let (forward, mut backward) = (log.find(&Query::default()), log.read(&Query::default(), Backward, None).0);
    backward.reverse();
    assert!(forward.len() > 6000 && forward == backward);
    assert_eq!(forward, numbers(12_000 - forward.len() as u64..12_000));
}

#[test]
fn a_reader_keeps_its_place_across_rotations_and_restarts_and_is_told_when_it_cannot() {
    let (mut log, all) = (Log::of(16 << 10), Query::default());
    let mut next = log.read(&all, Backward, None).1.start;
    for round in 0..20 {
        log.count(round * 70..(round + 1) * 70);
        let (messages, page) = log.read(&all, Forward, Some(next));
        assert_eq!((messages, page.has_gap), (numbers(round * 70..(round + 1) * 70), false));
        (next, log.appender) = (page.next, Appender::new(log.series.clone(), 16 << 10));
    }
    log.count(0..500);
    let page = log.read(&all, Forward, Some(next)).1;
    assert!(page.has_gap);
    log.series.delete().unwrap();
    log.count(0..3);
    assert_eq!(log.read(&all, Forward, Some(page.next)).0, numbers(0..3));
}

#[test]
fn each_part_of_a_query_narrows_it() {
    let (mut log, id) = (Log::of(1 << 20), TraceId::new(1, 2));
    let at = |second| Time(jiff::Timestamp::from_second(second).unwrap());
    log.add(&Line { time: at(1), request: Some(id.to_string()), ..info("one") });
    log.add(&Line { time: at(2), level: Level::Warn, ..info(&format!("Zwölf {id}")) });
    log.add(&Line { time: at(3), fields: [("path".into(), "a \"b\"".into())].into_iter().collect(), ..info("three") });
    let (all, second) = (Query::default, [format!("Zwölf {id}")]);
    assert_eq!(log.find(&Query { request: Some(id), ..all() }), ["one"]);
    assert_eq!(log.find(&Query { level: Level::Warn, ..all() }), second);
    assert_eq!(log.find(&Query { since: Some(at(2)), until: Some(at(2)), ..all() }), second);
    assert_eq!(log.find(&Query { texts: vec!["ZWÖLF".into()], ..all() }), second);
    assert_eq!(log.find(&Query { texts: vec!["path=a \"b".into(), "e".into()], ..all() }), ["three"]);
}

#[test]
fn what_a_dying_process_leaves_is_found_and_spoils_no_later_line() {
    let mut log = Log::of(8 << 20);
    log.count(0..1);
    log.series.open_current().unwrap().write_all(b"stack overflow\n\xff\n{\"time\":\"20").unwrap();
    let errors = Query { level: Level::Error, ..Query::default() };
    assert_eq!(log.find(&errors), ["stack overflow", "\u{fffd}"]);
    log.series.open_current().unwrap().write_all(&[b'x'; 200_000]).unwrap();
    log.count(1..2);
    for direction in [Forward, Backward] {
        let found = log.read(&Query::default(), direction, None).0;
        assert!(["0", "1", "stack overflow"].iter().all(|message| found.contains(&(*message).into())));
    }
}

#[test]
fn text_stays_text_and_secrets_are_left_out() {
    let hostile = "a\n{\"level\":\"error\"}\r\x1b[2J\u{9b}\u{202e}\x7f";
    let line = Line { fields: [("name".into(), hostile.into())].into_iter().collect(), ..info(hostile) };
    for form in [safe_json(&line), line.to_string()] {
        assert!(form.chars().all(|c| c.is_ascii() && !c.is_control()), "{form}");
    }
    assert_eq!(serde_json::from_str::<Line>(&safe_json(&line)).unwrap().fields, line.fields);
    let link = "GET /a?sig=ab%2B&sp=r X-Amz-Signature=00ff;AccountKey=k== sig=sig=é";
    assert_eq!(info(link).message, "GET /a?sig=...&sp=r X-Amz-Signature=...;AccountKey=... sig=...");
    assert!(info(&"€".repeat(100_000)).message.len() < 3000);
    let filter = capture::filter(Some("trace,s3s::ops=debug")).unwrap();
    assert!(!filter.would_enable("s3s::ops", &tracing::Level::ERROR));
    assert!(filter.would_enable("wasctl_node", &tracing::Level::DEBUG));
}

#[test]
fn events_and_panics_are_captured_with_their_request() {
    let (events, requests, id) = (Log::of(0), Log::of(0), TraceId::new(3, 4));
    let apart = Some(("wasctl::apart", requests.series.clone()));
    start(Setup { events: events.series.clone(), apart, total_bytes: 1 << 20 }).unwrap();
    let work = move || {
        tracing::warn!(target: "wasctl::apart", count = 7, "of a request");
        tracing::warn!(target: "s3s", "with a signature");
        panic!("on purpose");
    };
    std::thread::spawn(move || wasctl_proto::traced_now(Some(id), work)).join().unwrap_err();
    let of_request = Query { request: Some(id), ..Query::default() };
    assert_eq!(requests.find(&Query { texts: vec!["count=7".into()], ..of_request.clone() }), ["of a request"]);
    let found = events.find(&of_request);
    assert!(matches!(&found[..], [only] if only.contains("tests.rs") && only.ends_with("on purpose")), "{found:?}");
}

#[test]
fn a_disk_that_hangs_or_is_full_holds_nobody_up_and_the_loss_is_counted() {
    let ((verdicts, next_verdict), (written, lines)) = (mpsc::channel(), mpsc::channel());
    let queue =
        Queue::start(move |line| next_verdict.recv().unwrap_or(Ok(())).map(|()| written.send(line.clone()).unwrap()))
            .unwrap();
    let pushed = 3 * MOST_WAITING as u64;
    (0..pushed).for_each(|_| queue.push(info("line")));
    queue.flush(Instant::now() + Duration::from_millis(1));
    (0..10).for_each(|_| verdicts.send(Err(io::ErrorKind::StorageFull.into())).unwrap());
    drop(verdicts);
    let (mut kept, mut lost) = (0, 0);
    while kept + lost < pushed {
        match lines.recv_timeout(Duration::from_secs(60)).unwrap().fields.get("lines") {
            Some(count) => lost += count.as_u64().unwrap(),
            None => kept += 1,
        }
    }
    assert!(kept + lost == pushed && kept < 2 * MOST_WAITING as u64);
}
