//! The visit of a call of the contract.

use std::time::Duration;

use wasctl_proto::api::front_request::Call;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{Change, CollectionKind, EntityAction, LockKind, TableDirectoryAction};
use wasctl_proto::front::MAX_READ_BYTES;
use wasctl_proto::{Error, Message, Result};

use super::rates::Load;
use super::{Ask, Class, Resource, Visit};
use crate::{FrontEnd, Holder};

/// Which parts of a call, and of its answer, are the user's bytes.
#[derive(Clone, Copy)]
pub(crate) struct Cargo {
    load: Load,
    /// Entities and messages come in the head of an answer.
    is_in_head: bool,
}

impl Visit<&FrontEnd> {
    /// For a key of one container, `call` has been confined to that. `message` is the call as it came.
    pub(crate) async fn admit_call(&self, holder: &Holder, call: &Call, message: &Message) -> Result<Cargo> {
        let (mut ask, cargo) = (ask_of(call), cargo_of(call, message));
        if let Some(own) = holder.container() {
            ask.resource = Resource::Container(own.into());
        }
        self.admit(holder, ask, cargo.load).await?;
        let mut report = self.report.lock();
        (report.bytes_in, report.billed_in) = (cargo.load.bytes_in.unwrap_or_default(), billed_in(call));
        Ok(cargo)
    }

    /// For a call that does not get as far as being admitted.
    pub(crate) fn refuse(&self, holder: &Holder, call: &Call, refusal: Error) -> Error {
        self.name(holder, ask_of(call), false);
        refusal
    }

    /// How long the client is to wait, if a rate has refused its call.
    pub(crate) fn pause(&self) -> Option<Duration> {
        self.pause.get().copied()
    }

    /// Counts the bytes of the answer, in place of those that were expected.
    pub(crate) async fn carry_out(&self, cargo: Cargo, answer: Option<&Message>) {
        let Some(expected) = cargo.load.bytes_out else { return };
        let bytes = answer.map_or(0, |answer| if cargo.is_in_head { answer.head.len() } else { answer.data.len() });
        self.report.lock().bytes_out = bytes as u64;
        if let Some(tab) = self.tab.get() {
            tab.charge([0.0, 0.0, bytes as f64 - expected as f64]);
            Box::pin(tab.settle(&self.front_end.objects)).await;
        }
    }
}

/// None unless the call's data travels apart from its commit. A change has to write all that its ticket stands for.
fn billed_in(call: &Call) -> Option<u64> {
    let written = |action: &Action| if let Action::Write(write) = action { u64::from(write.length) } else { 0 };
    match call {
        Call::Upload(_) => Some(0),
        Call::Change(Change { ticket: Some(_), steps, .. }) => {
            Some(steps.iter().filter_map(|step| step.action.as_ref()).map(written).sum())
        }
        _ => None,
    }
}

fn cargo_of(call: &Call, message: &Message) -> Cargo {
    let (bytes_in, bytes_out, is_in_head) = match call {
        Call::Upload(_) | Call::Change(_) | Call::PutBlob(_) => (message.data.len(), None, false),
        Call::WriteEntities(write) if !write.operations.iter().all(|own| own.action() == EntityAction::Delete) => {
            (message.head.len(), None, true)
        }
        Call::SendMessages(send) => (send.bodies.iter().map(|body| body.len()).sum(), None, true),
        Call::UpdateMessage(update) => (update.body.as_ref().map_or(0, |body| body.len()), None, true),
        Call::ReadFile(read) => (0, Some(read.length.min(MAX_READ_BYTES).into()), false),
        Call::GetEntity(_) | Call::QueryEntities(_) => (0, Some(0), true),
        Call::PeekMessages(_) | Call::ReceiveMessages(_) | Call::ReadMessages(_) => (0, Some(0), true),
        _ => (0, None, false),
    };
    // The upload that a ticket stands for has been admitted, and would be lost in a wait.
    let can_wait = !matches!(call, Call::Change(Change { ticket: Some(_), .. }));
    Cargo { load: Load { bytes_in: (bytes_in > 0).then_some(bytes_in as u64), bytes_out, can_wait }, is_in_head }
}

/// Every call is listed, so that no new one gets past a read-only key unseen.
fn ask_of(call: &Call) -> Ask {
    use Class::{Delete, List, Read, Upkeep, Write};
    let numbered = |number| if number == 0 { Resource::Account } else { Resource::Numbered(number) };
    let named = |name: &String| Resource::Container(name.clone());
    let queue = |name: &String| Resource::Queue(name.clone());
    let collection =
        |kind, name: &String| if kind == CollectionKind::Table { Resource::table(name) } else { queue(name) };
    let deletes_if = |only_deletes| if only_deletes { Delete } else { Write };
    let (class, resource) = match call {
        Call::Hello(_) | Call::GetSpace(_) | Call::ListFrontEnds(_) => (Upkeep, Resource::Account),
        Call::BeginSession(_) | Call::RenewSession(_) | Call::EndSession(_) => (Upkeep, Resource::Account),
        Call::AwaitRecalls(_) => (Upkeep, Resource::Account),
        // An account can always learn how it stands.
        Call::GetOwnTerms(_) | Call::GetUsage(_) | Call::GetBill(_) => (Upkeep, Resource::Account),
        // These are refused to any key but the admin's.
        Call::CreateAccount(_)
        | Call::GetAccount(_)
        | Call::ListAccounts(_)
        | Call::ChangePlan(_)
        | Call::ListPlans(_)
        | Call::DeleteAccount(_)
        | Call::RotateAccountKey(_)
        | Call::CreateAccountKey(_)
        | Call::RevokeAccountKey(_) => (Upkeep, Resource::Account),

        Call::SetLock(call) => match call.lock.kind() {
            LockKind::None => (Upkeep, numbered(call.inode.home.container)),
            LockKind::Shared => (Read, numbered(call.inode.home.container)),
            LockKind::Exclusive => (Write, numbered(call.inode.home.container)),
        },
        Call::TestLock(call) => (Read, numbered(call.inode.home.container)),
        Call::Walk(_) => (Read, Resource::Account),
        Call::ViewDirectory(call) => (if call.limit > 0 { List } else { Read }, numbered(call.directory.container)),
        Call::ReadFile(call) => (Read, numbered(call.inode.home.container)),
        Call::MapFile(call) => (Read, numbered(call.inode.home.container)),
        Call::Upload(call) => (Write, numbered(call.container)),
        Call::Change(call) => {
            let only_deletes = call.steps.iter().all(|step| matches!(step.action, Some(Action::Remove(_))));
            (deletes_if(only_deletes), numbered(call.home().container))
        }

        Call::FindBlob(call) => (Read, named(&call.container)),
        Call::PutBlob(call) => (Write, named(&call.container)),
        Call::DeleteBlob(call) => (Delete, named(&call.container)),
        Call::ListBlobs(call) => (List, named(&call.container)),
        Call::GetRules(call) => (Read, named(&call.container)),
        Call::SetRules(call) => (Write, named(&call.container)),
        Call::FindVersion(call) => (Read, named(&call.container)),
        Call::ListVersions(call) => (List, named(&call.container)),
        Call::DeleteVersion(call) => (Delete, named(&call.container)),

        Call::CreateCollection(call) => (Write, collection(call.kind(), &call.name)),
        Call::GetCollection(call) => (Read, collection(call.kind(), &call.name)),
        Call::ListCollections(_) => (List, Resource::Account),
        Call::SetCollectionStatus(call) => (Write, collection(call.kind(), &call.name)),
        Call::DeleteCollection(call) => (Delete, collection(call.kind(), &call.name)),

        Call::GetEntity(call) => (Read, Resource::table(&call.table)),
        Call::WriteEntities(call) => {
            let only_deletes = call.operations.iter().all(|operation| operation.action() == EntityAction::Delete);
            (deletes_if(only_deletes), Resource::table(&call.table))
        }
        Call::QueryEntities(call) => (List, Resource::table(&call.table)),
        Call::ListTableDirectories(call) => (List, Resource::table(&call.table)),
        Call::ChangeTableDirectory(call) => {
            (deletes_if(call.action() == TableDirectoryAction::Remove), Resource::table(&call.table))
        }

        Call::DescribeQueue(call) => (Read, queue(&call.queue)),
        Call::SendMessages(call) => (Write, queue(&call.queue)),
        Call::PeekMessages(call) => (Read, queue(&call.queue)),
        Call::ReceiveMessages(call) => (Write, queue(&call.queue)),
        Call::ReadMessages(call) => (Read, queue(&call.queue)),
        Call::UpdateMessage(call) => (Write, queue(&call.queue)),
        Call::AcknowledgeMessage(call) => (Delete, queue(&call.queue)),

        Call::CreateSnapshot(call) => (Write, numbered(call.container)),
        Call::ListSnapshots(call) => (List, numbered(call.container)),
        Call::DeleteSnapshot(call) => (Delete, numbered(call.container)),
        Call::ScheduleSnapshots(call) => (Write, numbered(call.container)),
        Call::DestroyContainer(call) => (Delete, named(&call.name)),
    };
    Ask { operation: call.name(), class, resource }
}
