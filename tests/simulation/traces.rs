//! One id follows a request to every node, and only a request that is slow or fails leaves lines.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::sleep;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::FormattedFields;
use tracing_subscriber::fmt::format::DefaultFields;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use wasctl_host::{Action, REQUEST_LOG, Trigger};
use wasctl_partition::points::COMMIT_AFTER_SYNC;
use wasctl_proto::TraceId;

use crate::harness::stamp::simulate;

/// The request, the machine and the fields.
type Line = (Option<TraceId>, String, String);

/// Those about requests.
#[derive(Clone, Default)]
struct Lines(Arc<Mutex<Vec<Line>>>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        if event.metadata().target() == REQUEST_LOG {
            let span = context.lookup_current().unwrap();
            let machine = span.extensions().get::<FormattedFields<DefaultFields>>().unwrap().to_string();
            self.0.lock().push((TraceId::current(), machine, format!("{event:?}")));
        }
    }
}

/// Yields the fingerprint of all messages.
fn write_quickly_and_then_slowly(lines: &Lines) -> u32 {
    simulate(3, async |stamp| {
        let client = stamp.client("home").await;
        lines.0.lock().clear();
        client.put_blob("files", b"quick", &b"text"[..]).await.unwrap();
        client.container("missing").await.unwrap_err();
        sleep(Duration::from_secs(1)).await;
        assert_eq!(lines.0.lock().len(), 0);

        let delay = Trigger { action: Action::Delay(Duration::from_millis(1200)), after: 0, times: u32::MAX };
        stamp.nodes.addresses().iter().for_each(|node| stamp.world.pressure(node).arm(COMMIT_AFTER_SYNC, delay));
        client.put_blob("files", b"slow", &b"text"[..]).await.unwrap();
        sleep(Duration::from_secs(1)).await;
        stamp.world.fingerprint()
    })
}

#[test]
fn a_slow_write_leaves_lines_on_every_replica_and_logging_changes_no_run() {
    let (lines, unheard) = (Lines::default(), write_quickly_and_then_slowly(&Lines::default()));
    let spans = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(std::io::sink);
    let filter = Targets::new().with_target("wasctl", LevelFilter::INFO);
    let subscriber = tracing_subscriber::registry().with(spans).with(lines.clone()).with(filter);
    assert_eq!(tracing::subscriber::with_default(subscriber, || write_quickly_and_then_slowly(&lines)), unheard);

    let lines = lines.0.lock();
    let machines = |words| BTreeSet::from_iter(lines.iter().filter(|line| line.2.contains(words)).map(|line| &line.1));
    // A client that tires of one front end asks another, under the same id.
    assert!(!machines("was slow").is_empty(), "{lines:#?}");
    assert_eq!(["partition-server", "extent-node"].map(|layer| machines(layer).len()), [1, 3], "{lines:#?}");
    assert!(lines.iter().all(|line| line.0.is_some() && line.0 == lines[0].0), "{lines:#?}");
}
