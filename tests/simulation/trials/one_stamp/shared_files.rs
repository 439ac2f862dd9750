//! Two files that all mounts change in place: one under a lock, and one by appending.

use tokio::time::Instant;
use wasctl_fuse::tree::{NewAttributes, Result};
use wasctl_proto::api::LockKind;

use super::Trial;
use super::history::{Model, Outcome};
use super::users::User;
use crate::harness::machine::{APPEND, File, Machine, WRITE};
use crate::trials::Chance;

pub(super) const COUNTER: &str = "files/x/counter";
pub(super) const LOG: &str = "files/z/log";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Counter(u32);

#[derive(Debug)]
pub(super) struct Raise;

impl Model for Counter {
    type Call = Raise;
    type Answer = u32;

    fn apply(&mut self, _: &Raise) -> u32 {
        self.0 += 1;
        self.0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Log(Vec<u32>);

#[derive(Clone, Copy, Debug)]
pub(super) enum LogCall {
    Append(u32),
    Truncate,
    Read,
}

impl Model for Log {
    type Call = LogCall;
    /// Empty, except from a read.
    type Answer = Vec<u32>;

    fn apply(&mut self, call: &LogCall) -> Vec<u32> {
        match *call {
            LogCall::Append(record) => self.0.push(record),
            LogCall::Truncate => self.0.clear(),
            LogCall::Read => return self.0.clone(),
        }
        Vec::new()
    }

    fn may_show(records: &Vec<u32>, call: &LogCall) -> bool {
        !matches!(call, LogCall::Append(record) if !records.contains(record))
    }
}

fn numbers(bytes: &[u8]) -> Vec<u32> {
    let (numbers, []) = bytes.as_chunks() else { panic!("a file ends in part of a write: {bytes:?}") };
    numbers.iter().copied().map(u32::from_be_bytes).collect()
}

async fn then_close<T>(file: File, work: impl AsyncFnOnce(&File) -> Result<T>) -> Result<T> {
    let outcome = work(&file).await;
    let closed = file.close().await;
    outcome.and_then(|outcome| closed.map(|()| outcome))
}

impl Trial {
    async fn judged<A>(&self, mount: &Machine, work: impl Future<Output = Result<A>>) -> Outcome<A> {
        let began = Instant::now();
        work.await.map_or_else(|errno| self.excuse_mount(mount, began, errno), Outcome::Answered)
    }

    pub(super) async fn raise_counter(&self, user: &User, mount: &Machine) {
        let raise = async |file: &File| {
            file.lock(LockKind::Exclusive).await?;
            let raised = numbers(&file.read().await?).first().map_or(1, |number| number + 1);
            self.pause(50).await;
            file.write(0, &raised.to_be_bytes()).await.map(|()| raised)
        };
        let work = async { then_close(mount.open(COUNTER, WRITE).await?, raise).await };
        self.records.counter.record(&user.name, Raise, self.judged(mount, work)).await;
    }

    /// A read follows each change, so that the order of appends never stays open for long.
    pub(super) async fn use_log(&self, user: &User, mount: &Machine) {
        let change = if self.one_in(10) { LogCall::Truncate } else { LogCall::Append(self.fresh()) };
        for call in [change, LogCall::Read] {
            self.call_log(user, mount, call).await;
        }
    }

    async fn call_log(&self, user: &User, mount: &Machine, call: LogCall) {
        let work = async {
            match call {
                LogCall::Append(record) => {
                    let append = async |file: &File| file.write(0, &record.to_be_bytes()).await;
                    then_close(mount.open(LOG, APPEND).await?, append).await?;
                }
                LogCall::Truncate => drop(mount.set(LOG, NewAttributes { size: Some(0), ..Default::default() }).await?),
                LogCall::Read => return Ok(numbers(&mount.get(LOG).await?)),
            }
            Ok(Vec::new())
        };
        self.records.log.record(&user.name, call, self.judged(mount, work)).await;
    }

    pub(super) async fn check_shared_files(&self, user: &User) {
        self.call_log(user, &user.mount, LogCall::Read).await;
        self.records.log.check("the file that all append to");
        self.raise_counter(user, &user.mount).await;
        self.records.counter.check("the counter under a lock");
    }
}
