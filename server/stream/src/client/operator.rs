//! What an operator can ask of the stream layer.

use std::collections::BTreeMap;
use std::time::Duration;

use wasctl_proto::{ExtentId, Message, Result, Service};

use super::{Streams, WORK_LIMIT};
use crate::chore::MOST_TASKS;
use crate::protocol::{ManagerRequest, Order, no_extent};
use crate::{
    Capacity, Chore, ExtentReport, Member, Plan, Policy, Settings, StreamReport, StreamSummary, Survey, Target, Task,
};

const QUESTION_LIMIT: Duration = Duration::from_secs(5);
const TASK_LIMIT: Duration = Duration::from_mins(30);

impl Streams {
    pub async fn members(&self) -> Result<Vec<Member>> {
        self.ask(ManagerRequest::Members, QUESTION_LIMIT).await
    }

    pub async fn survey(&self) -> Result<Survey> {
        self.ask(ManagerRequest::Survey, QUESTION_LIMIT).await
    }

    pub async fn capacity(&self) -> Result<Capacity> {
        self.ask(ManagerRequest::Capacity, QUESTION_LIMIT).await
    }

    pub async fn stream(&self, name: &str) -> Result<StreamReport> {
        self.ask(ManagerRequest::Stream(name.into()), QUESTION_LIMIT).await
    }

    /// A page of the streams whose names come after `after`. An empty page is the last.
    pub async fn streams(&self, after: &str) -> Result<Vec<StreamSummary>> {
        self.ask(ManagerRequest::Streams { after: after.into() }, QUESTION_LIMIT).await
    }

    pub async fn extent(&self, id: ExtentId) -> Result<ExtentReport> {
        let page: Vec<ExtentReport> = self.ask(ManagerRequest::Extents { from: id, most: 1 }, QUESTION_LIMIT).await?;
        page.into_iter().find(|extent| extent.id == id).ok_or_else(|| no_extent(id))
    }

    /// A page of the extents whose ids come after `after`; ids start at 1. An empty page is the last.
    pub async fn extents(&self, after: ExtentId) -> Result<Vec<ExtentReport>> {
        self.ask(ManagerRequest::Extents { from: after.next(), most: usize::MAX }, QUESTION_LIMIT).await
    }

    /// Shows `look` every extent, in order, until it fails.
    pub async fn for_each_extent(&self, mut look: impl FnMut(&ExtentReport) -> Result<()>) -> Result<()> {
        let mut page = self.extents(ExtentId(0)).await?;
        while let Some(last) = page.last().map(|extent| extent.id) {
            page.iter().try_for_each(&mut look)?;
            page = self.extents(last).await?;
        }
        Ok(())
    }

    /// Seals an extent, unless it is sealed already. Its writer goes on in a new one.
    pub async fn seal_extent(&self, id: ExtentId) -> Result<()> {
        self.ask(ManagerRequest::Seal(id), WORK_LIMIT).await
    }

    /// Seals every extent that the stream lists.
    pub async fn seal_stream(&self, name: &str) -> Result<()> {
        for extent in self.stream(name).await?.extents.iter().filter(|extent| extent.sealed_length.is_none()) {
            self.seal_extent(extent.id).await?;
        }
        Ok(())
    }

    pub async fn policies(&self) -> Result<BTreeMap<String, Policy>> {
        self.ask(ManagerRequest::Policies, QUESTION_LIMIT).await
    }

    /// Creates or changes a policy, unless the stamp cannot place it. Its extents are converted in the
    /// background, or at once by [`Chore::Repair`].
    pub async fn set_policy(&self, name: &str, policy: Policy) -> Result<()> {
        self.order(Order::SetPolicy(name.into(), policy)).await
    }

    /// Refused while any extent has the policy. One that is not there counts as deleted.
    pub async fn delete_policy(&self, name: &str) -> Result<()> {
        self.order(Order::DeletePolicy(name.into())).await
    }

    pub async fn settings(&self) -> Result<Settings> {
        self.ask(ManagerRequest::Settings, QUESTION_LIMIT).await
    }

    pub async fn set_settings(&self, settings: Settings) -> Result<()> {
        self.order(Order::SetSettings(settings)).await
    }

    /// Stops placing anything on a node or a disk, unless the rest could not hold every policy.
    /// [`Chore::Drain`] then empties it.
    pub async fn drain(&self, target: Target) -> Result<()> {
        self.order(Order::Drain(target, true)).await
    }

    pub async fn cancel_drain(&self, target: Target) -> Result<()> {
        self.order(Order::Drain(target, false)).await
    }

    /// Forgets a node or a disk for good. It has to be empty, or else down, with all that it held
    /// readable elsewhere.
    pub async fn remove(&self, target: Target) -> Result<()> {
        self.order(Order::Remove(target)).await
    }

    /// Returns once the disks that are up have deleted the files of extents that are gone, as they would
    /// by themselves at their next audits. It takes a second for each 100,000 pieces of the stamp.
    pub async fn sweep(&self) -> Result<()> {
        self.ask_patiently(ManagerRequest::Sweep, TASK_LIMIT).await
    }

    /// The tasks that a chore needs now, in the order to do them. A list of over 400,000 is cut
    /// short.
    pub async fn plan(&self, chore: Chore) -> Result<Vec<Task>> {
        let (mut tasks, mut rest) = (Vec::new(), Some(ExtentId(0)));
        while let Some(from) = rest.filter(|_| tasks.len() < MOST_TASKS) {
            let part = self.plan_from(&chore, from).await?;
            tasks.extend(part.tasks);
            rest = part.rest;
        }
        tasks.truncate(MOST_TASKS);
        Ok(tasks)
    }

    /// One part of the same. A job performs each before it asks for the next, and so has no such limit.
    pub async fn plan_from(&self, chore: &Chore, from: ExtentId) -> Result<Plan> {
        self.ask_patiently(ManagerRequest::Plan(chore.clone(), from), WORK_LIMIT).await
    }

    /// Yields how many damaged pieces it found and mended.
    pub async fn perform(&self, task: &Task) -> Result<u64> {
        self.ask_patiently(ManagerRequest::Perform(task.clone()), TASK_LIMIT).await
    }

    async fn order(&self, order: Order) -> Result<()> {
        let limit = if matches!(order, Order::Remove(_)) { WORK_LIMIT } else { QUESTION_LIMIT };
        self.ask(ManagerRequest::Order(order), limit).await
    }

    /// The manager wraps its answer, so that a failure of the work is not taken for the lack of a leader.
    async fn ask_patiently<T: serde::de::DeserializeOwned>(
        &self,
        request: ManagerRequest,
        limit: Duration,
    ) -> Result<T> {
        self.0.leader.call(Service::StreamManager, Message::pack(&request)?, limit, limit).await?.unpack()?
    }
}
