//! `bench`: clients that each make one call after another, in a container, a table and queues of their own.

mod workloads;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use clap::ValueEnum;
use futures::future::try_join_all;
use hdrhistogram::Histogram;
use tokio::task::JoinSet;
use wasctl_proto::api::{CollectionKind, FileStatus};
use wasctl_proto::{Error, ErrorKind, Result};
use wasctl_rows::Collections;
use workloads::{BLOB_BYTES, Worker, Workload};

use crate::daemon::told_to_stop;
use crate::input;
use crate::output::{Output, Record, note, progress};
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Bench {
    /// The workloads to run (default: all)
    #[arg(value_enum, value_name = "WORKLOAD")]
    workloads: Vec<Workload>,
    /// The account to work in (default: the only one whose key is held)
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// How many clients call at once
    #[arg(long, short, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=256))]
    clients: u16,
    /// For how long each workload runs
    #[arg(long, short, value_name = "TIME", default_value = "5s", value_parser = input::duration)]
    duration: Duration,
    /// Before queue-receive, pass this many messages through each client's queue
    #[arg(long, value_name = "N", default_value_t = 0)]
    queue_history: u64,
}

/// The latencies of calls in microseconds, and the sum over the clients of their calls a second.
struct Measured {
    latencies: Histogram<u64>,
    rate: f64,
}

fn broken(error: impl std::fmt::Display) -> Error {
    ErrorKind::Io.because(error)
}

impl Measured {
    fn new() -> Result<Self> {
        Ok(Self { latencies: Histogram::new(3).map_err(broken)?, rate: 0.0 })
    }

    /// The time of a refill counts for nothing.
    async fn of(worker: Arc<Worker>, workload: Workload, duration: Duration) -> Result<Self> {
        let (mut measured, mut busy) = (Self::new()?, Duration::ZERO);
        while busy < duration {
            worker.refill(workload).await?;
            let start = Instant::now();
            worker.call(workload).await?;
            let latency = start.elapsed();
            measured.latencies.record(latency.as_micros() as u64).map_err(broken)?;
            busy += latency;
        }
        Ok(Self { rate: measured.latencies.len() as f64 / busy.as_secs_f64(), ..measured })
    }

    fn record(&self, name: &str, workload: Workload, clients: u16) -> Record {
        let (items, bytes) = workload.load();
        let rounded = |number: f64, scale: f64| serde_json::Value::from((number * scale).round() / scale);
        let millis = |quantile| rounded(self.latencies.value_at_quantile(quantile) as f64 / 1000.0, 1000.0);
        let items_a_second = self.rate * items as f64;
        let record = Record::new()
            .with("workload", name)
            .detail("clients", u32::from(clients))
            .with("calls", self.latencies.len());
        record
            .with("items_per_s", rounded(items_a_second, 10.0))
            .with("mib_per_s", rounded(items_a_second * bytes as f64 / f64::from(1 << 20), 100.0))
            .with("p50_ms", millis(0.5))
            .with("p90_ms", millis(0.9))
            .with("p99_ms", millis(0.99))
            .with("max_ms", millis(1.0))
    }
}

impl Bench {
    fn workloads(&self) -> &[Workload] {
        if self.workloads.is_empty() { Workload::value_variants() } else { &self.workloads }
    }

    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        if self.duration.is_zero() {
            return Err(ErrorKind::Invalid.because("--duration has to be above zero"));
        }
        if self.queue_history > 0 && !self.workloads().contains(&Workload::QueueReceive) {
            return Err(ErrorKind::Invalid.because("--queue-history is only for the workload queue-receive"));
        }
        let held = Vec::from_iter(session.stamps()?.into_iter().flat_map(|stamp| stamp.profile.accounts.into_keys()));
        let ((Some(account), _) | (None, [account])) = (&self.account, &held[..]) else {
            return Err(ErrorKind::Invalid.because("choose an account with --account; see `wasctl account list`"));
        };
        let (name, mut data) = (format!("bench{:016x}", rand::random::<u64>()), vec![0; BLOB_BYTES]);
        rand::fill(&mut data[..]);
        let (data, mut workers) = (Bytes::from(data), Vec::new());
        for number in 0..self.clients {
            let (client, queue, key) =
                (session.account(account).await?, format!("{name}-{number}"), format!("{number:03}"));
            let (calls, waiting) = Default::default();
            workers.push(Arc::new(Worker {
                client,
                name: name.clone(),
                queue,
                key,
                data: data.clone(),
                calls,
                waiting,
            }));
        }
        let interrupted = told_to_stop()?;
        let rows = tokio::select! {
            rows = self.measure(&workers) => rows,
            () = interrupted => Err(broken("interrupted")),
        };
        let cleaned = clean_up(&workers).await;
        if cleaned.is_err() {
            note(format!(
                "The container, table and queues of account {account} whose names start with {name} are left; delete them."
            ));
        }
        rows.and_then(|rows| cleaned.map(|()| Output::list(rows)))
    }

    async fn measure(&self, workers: &[Arc<Worker>]) -> Result<Vec<Record>> {
        if let Some(first) = workers.first() {
            first.client.create_container(&first.name).await?;
        }
        try_join_all(
            collections(workers).map(|(all, name)| async move { all.create(name, FileStatus::default()).await }),
        )
        .await?;
        let workloads = self.workloads();
        let (bar, mut rows) = (progress::steps(), Vec::new());
        bar.set_length(workloads.len() as u64);
        for &workload in workloads {
            let name = workload.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
            bar.set_message(name.clone());
            if workload == Workload::QueueReceive {
                try_join_all(workers.iter().map(|worker| worker.pass_messages(self.queue_history))).await?;
            }
            try_join_all(workers.iter().map(|worker| worker.prepare(workload))).await?;
            let mut running: JoinSet<_> =
                workers.iter().map(|worker| Measured::of(worker.clone(), workload, self.duration)).collect();
            let mut all = Measured::new()?;
            while let Some(one) = running.join_next().await {
                let one = one.map_err(broken)?.map_err(|error| error.context(&name))?;
                all.latencies.add(one.latencies).map_err(broken)?;
                all.rate += one.rate;
            }
            rows.push(all.record(&name, workload, self.clients));
            bar.inc(1);
        }
        Ok(rows)
    }
}

/// The table, and the queue of each worker.
fn collections(workers: &[Arc<Worker>]) -> impl Iterator<Item = (Collections, &str)> {
    let table = workers.first().map(|first| (Collections::new(&first.client, CollectionKind::Table), &first.name[..]));
    table.into_iter().chain(
        workers.iter().map(|worker| (Collections::new(&worker.client, CollectionKind::Queue), &worker.queue[..])),
    )
}

/// The run may have ended before all was made.
async fn clean_up(workers: &[Arc<Worker>]) -> Result<()> {
    let gone = |deleted: Result<()>| {
        deleted.or_else(|error| if error.kind == ErrorKind::NotFound { Ok(()) } else { Err(error) })
    };
    if let Some(first) = workers.first() {
        gone(first.client.delete_container(&first.name, true).await)?;
    }
    try_join_all(collections(workers).map(|(all, name)| async move { gone(all.delete(name, true).await) }))
        .await
        .map(drop)
}
