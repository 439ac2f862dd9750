//! Answers `Service::Admin`: turns the contract's messages into calls on the layers, and back.

mod data;
mod jobs;
mod nodes;
mod policies;
mod stamps;
mod top;

use async_trait::async_trait;
use wasctl_location::FIRST_JOB;
use wasctl_proto::api::admin_request::Call;
use wasctl_proto::api::{AdminRequest, Done};
use wasctl_proto::{Credential, ErrorKind, ExtentId, Handler, Message, PartitionId, Result, Service};

use crate::control::faults;
use crate::{Node, StampIdentity, status};

pub(crate) struct Admin {
    pub(crate) node: Node,
    pub(crate) stamp: StampIdentity,
}

#[async_trait]
impl Handler for Admin {
    async fn admit(&self, caller: &Credential, _: Service) -> Result<()> {
        self.authorize(caller, true).await
    }

    async fn handle(&self, caller: &Credential, _: Service, request: Message) -> Result<Message> {
        let call = request.to_proto::<AdminRequest>()?.call;
        self.authorize(caller, matches!(call, Some(Call::JoinStamp(_) | Call::EnrolStamp(_)))).await?;
        let unknown = || ErrorKind::Unsupported.because("the stamp does not know this call; upgrade its nodes");
        self.answer(call.ok_or_else(unknown)?).await
    }
}

impl Admin {
    async fn authorize(&self, caller: &Credential, joining: bool) -> Result<()> {
        let refusal = match caller {
            Credential::Admin(key) if *key == self.stamp.admin_key => return Ok(()),
            Credential::Admin(key) if joining && self.node.registry.is_invited(key).await? => return Ok(()),
            Credential::Admin(_) => {
                "the stamp refuses this admin key; `wasctl connect --from-node DIR` gets the right one from a node. \
                 If it is a token for joining, it has run out or is not for this stamp; `wasctl node token` makes one"
            }
            _ => "this call needs the stamp's admin key, and no other key will do",
        };
        Err(ErrorKind::Denied.because(refusal))
    }

    async fn answer(&self, call: Call) -> Result<Message> {
        let node = &self.node;
        match call {
            Call::Ping(_) => done(Ok(())),
            Call::GetStatus(_) => reply(status::gather(node, &self.stamp.name).await),
            Call::GetTop(_) => reply(Box::pin(top::gather(node)).await),
            Call::GetSettings(_) => reply(policies::settings(node).await),
            Call::SetSettings(call) => reply(policies::set_settings(node, call.settings).await),

            Call::GetMetrics(_) => reply(Ok(wasctl_proto::api::MetricsText { text: Box::pin(node.metrics()).await })),
            Call::GetTraffic(call) => reply(node.traffic(call)),

            Call::ListNodes(_) => reply(nodes::list(node).await),
            Call::InviteNode(call) => reply(nodes::invite(node, call).await),
            Call::JoinStamp(call) => reply(nodes::enrol(node, &self.stamp, call).await),
            Call::RemoveNode(call) => done(nodes::remove(node, &call.name).await),
            Call::AddDisk(call) => done(nodes::add_disk(node, call).await),
            Call::RemoveDisk(call) => done(nodes::remove_disk(node, call).await),
            Call::UndoDrain(call) => done(jobs::undo_drain(node, &call.part).await),
            Call::CheckStop(call) => done(node.check_outage(&[node.member(&call.node).await?]).await),

            Call::ListStreams(call) => reply(data::streams(node, &call.after).await),
            Call::ShowStream(call) => reply(data::stream(node, &call.name).await),
            Call::SealStream(call) => done(node.streams.seal_stream(&call.name).await),
            Call::ListExtents(call) => reply(data::extents(node, ExtentId(call.after)).await),
            Call::ShowExtent(call) => reply(node.streams.extent(ExtentId(call.id)).await.map(data::extent)),
            Call::SealExtent(call) => reply(data::seal(node, ExtentId(call.id)).await),
            Call::ListPolicies(_) => reply(policies::list(node).await),
            Call::PutPolicy(call) => done(policies::put(node, call.policy).await),
            Call::PlanPolicy(call) => reply(policies::plan(node, call.policy).await),
            Call::DeletePolicy(call) => done(node.front_end.delete_policy(&call.name).await),

            Call::ListPartitions(_) => reply(data::partitions(node).await),
            Call::ShowPartition(call) => reply(data::partition(node, PartitionId(call.id)).await),
            Call::CheckpointPartition(call) => reply(data::checkpoint(node, PartitionId(call.id)).await),
            Call::SplitPartition(call) => reply(data::split(node, call).await),
            Call::MergePartitions(call) => reply(data::merge(node, call).await),
            Call::MovePartition(call) => reply(data::move_partition(node, call).await),

            Call::PlanWork(call) => reply(jobs::plan(node, call.order).await),
            Call::StartJob(call) => reply(jobs::start(node, call).await),
            Call::ListJobs(_) => reply(jobs::list(node).await),
            Call::ShowJob(call) if call.id >= FIRST_JOB => {
                reply(node.joined().await?.job(call.id).await.map(stamps::job_info))
            }
            Call::CancelJob(call) if call.id >= FIRST_JOB => {
                reply(node.joined().await?.cancel(call.id).await.map(stamps::job_info))
            }
            Call::ShowJob(call) => reply(node.registry.job(call.id).await.map(jobs::info)),
            Call::CancelJob(call) => reply(jobs::cancel(node, call.id).await),

            Call::ListFaults(call) => reply(faults::list(node, &call.node).await),
            Call::CauseFault(call) => done(faults::cause(node, call).await),

            Call::GetTerms(call) => reply(Box::pin(node.front_end.terms(call.name)).await),
            Call::ListTerms(call) => reply(node.front_end.list_terms(call.after).await),
            Call::SetTerms(call) => done(Box::pin(node.front_end.set_terms(call)).await),
            Call::CheckTerms(call) => done(Box::pin(node.front_end.check_terms(call.edit)).await),
            Call::PutGroup(call) => done(Box::pin(node.front_end.put_group(call)).await),
            Call::DeleteGroup(call) => done(Box::pin(node.front_end.delete_group(call)).await),
            Call::GetGroup(call) => reply(Box::pin(node.front_end.group(call.name)).await),
            Call::ListGroups(_) => reply(node.front_end.list_groups().await),
            Call::ReadAudit(call) => reply(node.scribe.read(call).await),

            Call::EnrolStamp(call) => reply(Box::pin(stamps::enrol(node, &self.stamp, call)).await),
            Call::ListStamps(_) => reply(stamps::list(node).await),
            Call::SetStampLimit(call) => {
                done(node.joined().await?.set_limit(call.name, call.migrate_above_percent).await)
            }
            Call::RemoveStamp(call) => done(Box::pin(stamps::remove(node, &call.name, call.lost)).await),
            Call::TakeOver(_) => done(Box::pin(node.joined().await?.take_over()).await),
            Call::OpenAccount(call) => reply(Box::pin(stamps::open(node, call)).await),
            Call::CloseAccount(call) => done(node.joined().await?.close(call.nonce, call.name).await),
            Call::LocateAccount(call) => reply(Box::pin(stamps::locate(node, call)).await),
            Call::ListPlaces(call) => reply(stamps::places(node, &call.after).await),
            Call::MoveAccount(call) => reply(Box::pin(stamps::order(node, call)).await),
            Call::PlanMigration(call) => {
                reply(node.joined().await?.plan_migration(call.name, call.stamp).await.map(stamps::plan))
            }
            Call::BalanceStamps(call) => reply(node.joined().await?.balance(call.dry_run).await.map(stamps::plan)),
        }
    }
}

fn reply(answer: Result<impl prost::Message>) -> Result<Message> {
    Ok(Message::from_proto(&answer?))
}

fn done(outcome: Result<()>) -> Result<Message> {
    reply(outcome.map(|()| Done {}))
}
