//! Passes each request to the part of the manager that answers it.

use std::sync::Arc;

use async_trait::async_trait;
use wasctl_host::Role;
use wasctl_proto::{Message, Result};

use super::Manager;
use super::decide::chores;
use super::state::Command;
use crate::protocol::{ManagerRequest, no_extent};

pub(super) struct ManagerRole(pub(super) Arc<Manager>);

#[async_trait]
impl Role for ManagerRole {
    async fn answer(&self, message: Message) -> Result<Message> {
        let (manager, state) = (&*self.0, &self.0.state);
        match message.unpack()? {
            ManagerRequest::Open(owner, purpose) => Message::pack(&manager.open(owner, purpose).await?),
            ManagerRequest::Extend(extension) => Message::pack(&manager.extend(extension).await?),
            ManagerRequest::Finish(owner, finished) => {
                done(manager.propose(Command::Finish(owner, finished, manager.host.wall_time())).await)
            }
            ManagerRequest::Edit(owner, edit) => done(manager.propose(Command::Edit(owner, edit)).await),
            ManagerRequest::Delete(owner) => done(manager.propose(Command::Delete(owner)).await),
            ManagerRequest::Locate(id) => {
                let extent =
                    state.read(|state| state.catalogue.get(id).cloned()).await?.ok_or_else(|| no_extent(id))?;
                Message::pack(&(extent.revision, manager.view()?.locate(&extent, None)))
            }
            ManagerRequest::Seal(id) => {
                state.read(|state| state.catalogue.get(id).map(drop)).await?.ok_or_else(|| no_extent(id))?;
                done(manager.seal(id).await)
            }
            ManagerRequest::Heartbeat(beat) => Message::pack(&manager.heartbeat(beat).await?),
            ManagerRequest::Inventory { disk, after } => {
                Message::pack(&state.read(|state| state.inventory(disk, after)).await??)
            }
            ManagerRequest::Members => {
                manager.full_view().await?;
                Message::pack(&state.read(|state| state.roster.members.values().cloned().collect::<Vec<_>>()).await?)
            }
            ManagerRequest::Stream(name) => Message::pack(&state.read(|state| state.stream_report(&name)).await??),
            ManagerRequest::Streams { after } => Message::pack(&state.read(|state| state.stream_page(&after)).await?),
            ManagerRequest::Extents { from, most } => Message::pack(&manager.extent_page(from, most).await?),
            ManagerRequest::Survey => Message::pack(&manager.survey().await?),
            ManagerRequest::Capacity => {
                let view = manager.full_view().await?;
                Message::pack(&view.capacity.get_or_init(|| state.peek(|state| state.capacity(&view))).clone()?)
            }
            ManagerRequest::Policies => Message::pack(&state.read(|state| state.roster.policies.clone()).await?),
            ManagerRequest::Settings => Message::pack(&state.read(|state| state.roster.settings).await?),
            ManagerRequest::Order(order) => done(manager.order(order).await),
            ManagerRequest::Sweep => {
                let view = manager.full_view().await?;
                Message::pack(&manager.sweep(&view).await)
            }
            ManagerRequest::Plan(chore, from) => {
                let view = manager.full_view().await?;
                Message::pack(&manager.study(move |state| chores::plan(state, &view, &chore, from)).await?)
            }
            ManagerRequest::Perform(task) => {
                manager.full_view().await?;
                let outcome = manager.perform(&task).await;
                // A failure is the task's own only if this node led throughout.
                state.read(|_| ()).await?;
                Message::pack(&outcome)
            }
        }
    }
}

fn done<T>(outcome: Result<T>) -> Result<Message> {
    outcome.map(|_| Message::default())
}
