//! The front end's side of snapshots.

use std::time::Duration;

use rand::RngExt;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use wasctl_host::Host;
use wasctl_partition::{Anchor, Ranges};
use wasctl_proto::api::{
    CreateSnapshot, DeleteSnapshot, DestroyContainer, ListSnapshots, ScheduleSnapshots, Snapshot, Snapshots,
};
use wasctl_proto::front::SCHEDULED_PREFIX;
use wasctl_proto::{ErrorKind, RequestId, Result, Timestamp};

use super::{Recorded, Request, SNAPSHOT_MOMENTS, TOP, moment_name, row_key};
use crate::encoding::Proto;
use crate::files::{self, TABLE, name_of, names_under};
use crate::{AccountId, Container, Gated, Objects, ask};

const MAX_NAME_BYTES: usize = 128;
/// How long a snapshot waits for deleted files to be freed, over all tries of its request.
const FREEING_LIMIT: Duration = Duration::from_secs(5);

impl Objects {
    pub async fn create_snapshot(&self, account: AccountId, id: RequestId, call: CreateSnapshot) -> Result<Snapshot> {
        check_name(&call.name)?;
        let container = Container { account, number: call.container };
        let patience = FREEING_LIMIT.saturating_sub(self.partitions.now().since(id.issued));
        if let Ok(Err(error)) = timeout(patience, Box::pin(free_deleted(&self.partitions, container))).await {
            tracing::info!(%error, "cannot free deleted files before a snapshot");
        }
        take(&self.host, &self.partitions, container, id, Some(call.name)).await
    }

    pub async fn snapshots(&self, account: AccountId, call: ListSnapshots) -> Result<Snapshots> {
        let request = Request::List { container: call.container, name: call.name };
        ask_top(&self.partitions, account, None, request).await.map(|Proto(snapshots)| snapshots)
    }

    pub async fn delete_snapshot(&self, account: AccountId, id: RequestId, call: DeleteSnapshot) -> Result<()> {
        let request = Request::Delete { container: call.container, id: call.id };
        ask_top::<()>(&self.partitions, account, Some(id), request).await?;
        release(&self.partitions, Container { account, number: call.container }, &moment_name(account, call.id)).await;
        Ok(())
    }

    pub async fn schedule_snapshots(&self, account: AccountId, id: RequestId, call: ScheduleSnapshots) -> Result<()> {
        let request = Request::Schedule { container: call.container, schedule: call.schedule.map(Proto) };
        ask_top(&self.partitions, account, Some(id), request).await
    }

    pub async fn destroy_container(&self, account: AccountId, id: RequestId, call: DestroyContainer) -> Result<()> {
        self.survey(account, Some(call.name.as_ref())).await;
        let request = Request::Destroy { name: call.name, client: id.client };
        let number = ask_top(&self.partitions, account, Some(id), request).await?;
        release(&self.partitions, Container { account, number }, SNAPSHOT_MOMENTS).await;
        Ok(())
    }
}

pub(super) async fn ask_top<T: DeserializeOwned>(
    partitions: &Gated,
    account: AccountId,
    id: Option<RequestId>,
    request: Request,
) -> Result<T> {
    ask(partitions, &name_of(account, TOP), id, &files::Request::Snapshots(request)).await
}

/// A snapshot would keep the files that a backup has just deleted or replaced, out of sight but on the bill.
async fn free_deleted(partitions: &Gated, Container { account, number }: Container) -> Result<()> {
    partitions.admit(account).await?;
    while files::reap_now(partitions, account, Some(number)).await? {}
    Ok(())
}

/// Each try keeps a moment of its own, and lets it go again once it is certain that no row names it.
pub(super) async fn take(
    host: &Host,
    partitions: &Gated,
    container: Container,
    request_id: RequestId,
    name: Option<String>,
) -> Result<Snapshot> {
    let (Container { account, number }, id) = (container, host.random(|rng| rng.random_range(1..=u64::MAX)));
    partitions.admit(account).await?;
    let anchor = Anchor { name: name_of(account, TOP), row: row_key(number, id) };
    let moment = partitions.keep_moment(&moment_name(account, id), &ranges(container), anchor).await?;
    let request = Request::Record { container: number, id, name, taken: moment.at };
    let recorded: Result<Recorded> = ask_top(partitions, account, Some(request_id), request).await;
    let unwanted = match &recorded {
        Ok(Recorded { snapshot, deleted }) => {
            [&deleted[..], &Vec::from_iter((snapshot.0.id != id).then_some(id))].concat()
        }
        Err(error) => Vec::from_iter(is_refusal(error.kind).then_some(id)),
    };
    for id in unwanted {
        release(partitions, container, &moment_name(account, id)).await;
    }
    recorded.map(|recorded| recorded.snapshot.0)
}

/// Whether no try of the request can commit after this error. It is recorded if another may be under way.
fn is_refusal(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::Exists | ErrorKind::NotFound | ErrorKind::TooLarge | ErrorKind::OverQuota)
}

async fn release(partitions: &Gated, container: Container, prefix: &str) {
    if let Err(error) = partitions.release_moments(&ranges(container), prefix, Timestamp(u64::MAX)).await {
        tracing::info!(%error, "the moment of a deleted snapshot is left for the next collection to release");
    }
}

pub(super) fn ranges(container: Container) -> Ranges {
    vec![(TABLE, names_under(&[container.account.0, container.number]))]
}

fn check_name(name: &str) -> Result<()> {
    let refuse = |why: &str| Err(ErrorKind::Invalid.because(format_args!("{name:?} cannot name a snapshot: {why}")));
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains(|c: char| c == '/' || c.is_control()) {
        return refuse(&format!("use 1 to {MAX_NAME_BYTES} bytes, with no slash or control character"));
    }
    if matches!(name, "." | "..") {
        return refuse("it has to name a directory");
    }
    if name.starts_with(SCHEDULED_PREFIX) {
        return refuse(&format!("names that start with {SCHEDULED_PREFIX:?} are the schedule's"));
    }
    Ok(())
}
