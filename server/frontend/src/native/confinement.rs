//! Keeps the calls of a named key to what is its own.
//!
//! A call names things by number: directories, inodes, sessions, and the client itself. Every row of a container is
//! under that container's number, so it is enough to check each directory that a call names. The numbers of sessions
//! and clients are chosen by the caller, so those of a named key are replaced with ones that only that key leads to.

use ring::digest::{Context, SHA256};
use wasctl_objects::NamedKey;
use wasctl_proto::api::front_request::Call;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{
    Change, CollectionPage, DirectoryId, DirectoryView, FrontRequest, LockAnswer, LockKind, ViewDirectory, Walk,
};
use wasctl_proto::{Message, Result};

use crate::{FrontEnd, Holder};

/// What has to be done to the answer of a call that has been confined.
pub(super) enum Confinement {
    Nothing,
    /// It names the session of a lock that stands in the way. These are the caller's, as it and the stamp know it.
    Lock {
        given: u64,
        replaced: u64,
    },
    /// It is a view of the top directory, which was asked only for the key's container.
    Top {
        wants_named: bool,
        wants_listed: bool,
    },
    /// It is a page of tables or queues, of which the key reaches none.
    Collections,
}

impl FrontEnd {
    /// Refuses a call that names what the key does not reach, and rewrites one that would show it.
    pub(super) async fn confine(&self, holder: &Holder, request: &mut FrontRequest) -> Result<Confinement> {
        let (Some(key), Some(call)) = (&holder.key, &mut request.call) else { return Ok(Confinement::Nothing) };
        request.client = own_number(key, request.client);
        let for_sessions = replace_sessions(key, call);
        let Some(own) = holder.container() else { return Ok(for_sessions) };
        match call {
            Call::ListCollections(_) => return Ok(Confinement::Collections),
            Call::ViewDirectory(view) if view.directory == DirectoryId::TOP && view.snapshot.is_none() => {
                return Ok(narrow_top(view, own));
            }
            _ if governs(call) => holder.permit_governing()?,
            _ => {}
        }
        let numbers = containers_named(call, own).ok_or_else(|| holder.out_of_reach())?;
        let number = match (numbers.first(), near_of(call)) {
            (None, None) => return Ok(for_sessions),
            (expected, _) => self.container_number(holder, own, expected.copied()).await?,
        };
        if numbers.iter().any(|named| Some(*named) != number) {
            return Err(holder.out_of_reach());
        }
        // It may be of an earlier container of the name. Any directory will do.
        if let Some(near) = near_of(call).filter(|near| Some(near.container) != number) {
            *near = DirectoryId::TOP;
        }
        Ok(for_sessions)
    }

    /// What is cached is asked for again unless it is the `expected` number, so a new container works at once.
    async fn container_number(&self, holder: &Holder, name: &str, expected: Option<u64>) -> Result<Option<u64>> {
        let (account, cache) = (holder.account.id, &self.access.containers);
        let place = (account, name.to_owned());
        if let Some(known @ Some(_)) = cache.get(&place).filter(|known| expected.is_none() || *known == expected) {
            return Ok(known);
        }
        let fetch = async {
            let walked = self.objects.walk(account, Walk { names: vec![name.to_owned().into()] }).await?;
            Ok(walked.inodes.first().map(|inode| inode.id.number))
        };
        cache.refresh(place, fetch).await
    }
}

impl Confinement {
    pub(super) fn apply(self, answer: Message) -> Result<Message> {
        Ok(match self {
            Self::Nothing => answer,
            Self::Lock { given, replaced } => {
                let mut answer: LockAnswer = answer.to_proto()?;
                if let Some(held) = &mut answer.conflict {
                    held.session = if held.session == replaced { given } else { 0 };
                }
                Message::from_proto(&answer)
            }
            Self::Top { wants_named, wants_listed } => {
                let mut view: DirectoryView = answer.to_proto()?;
                if wants_listed {
                    let from = view.next.take().unwrap_or_default();
                    view.entries.extend(view.named.clone().filter(|entry| entry.key >= from));
                }
                view.named.take_if(|_| !wants_named);
                Message::from_proto(&view)
            }
            Self::Collections => Message::from_proto(&CollectionPage::default()),
        })
    }
}

/// To come by the number of another key's session would take a search of 2^64.
fn own_number(key: &NamedKey, given: u64) -> u64 {
    let mut digest = Context::new(&SHA256);
    digest.update(key.secret.expose().as_bytes());
    digest.update(&given.to_le_bytes());
    digest.finish().as_ref().iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn replace_sessions(key: &NamedKey, call: &mut Call) -> Confinement {
    let replace = |session: &mut u64| {
        let given = std::mem::replace(session, own_number(key, *session));
        Confinement::Lock { given, replaced: *session }
    };
    let sessions: Vec<_> = match call {
        Call::SetLock(call) => return replace(&mut call.lock.session),
        Call::TestLock(call) => return replace(&mut call.lock.session),
        Call::BeginSession(call) => vec![&mut call.session],
        Call::RenewSession(call) => vec![&mut call.session],
        Call::EndSession(call) => vec![&mut call.session],
        Call::Change(change) => (change.steps.iter_mut())
            .filter_map(|step| match &mut step.action {
                Some(Action::RequireLock(lock)) => Some(&mut lock.session),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    };
    for session in sessions {
        replace(session);
    }
    Confinement::Nothing
}

/// The top directory then seems to hold one container. A view with no limit gives `from` back as its `next`.
fn narrow_top(view: &mut ViewDirectory, own: &str) -> Confinement {
    let wants_named = view.name.as_ref().is_some_and(|name| name == own.as_bytes());
    let wants_listed = std::mem::take(&mut view.limit) > 0;
    view.name = Some(own.to_owned().into());
    Confinement::Top { wants_named, wants_listed }
}

fn near_of(call: &mut Call) -> Option<&mut DirectoryId> {
    match call {
        Call::PutBlob(call) => Some(&mut call.near),
        Call::DeleteBlob(call) => Some(&mut call.near),
        Call::DeleteVersion(call) => Some(&mut call.near),
        _ => None,
    }
}

/// See [`Holder::permit_governing`].
fn governs(call: &Call) -> bool {
    match call {
        Call::DestroyContainer(_) | Call::SetRules(_) | Call::DeleteSnapshot(_) | Call::ScheduleSnapshots(_) => true,
        Call::DeleteVersion(delete) => delete.bypass,
        Call::Change(change) => change.steps.iter().any(|step| match &step.action {
            Some(Action::Remove(_)) => step.inode == Some(DirectoryId::TOP.inode()),
            Some(Action::Create(create)) => create.policy.is_some(),
            _ => false,
        }),
        _ => false,
    }
}

/// The numbers of the containers that a call names. None if it is about anything but containers, or gives another
/// name than `own`. A call that is not listed is refused.
fn containers_named(call: &Call, own: &str) -> Option<Vec<u64>> {
    let by_name = |name: &str| (name == own).then(Vec::new);
    let number = match call {
        Call::Hello(_) | Call::GetSpace(_) | Call::ListFrontEnds(_) | Call::AwaitRecalls(_) => return Some(Vec::new()),
        Call::BeginSession(_) | Call::RenewSession(_) | Call::EndSession(_) => return Some(Vec::new()),
        Call::Walk(call) => return call.names.first().is_none_or(|name| name == own.as_bytes()).then(Vec::new),
        Call::Change(change) => return containers_changed(change, own),
        Call::PutBlob(call) => {
            return by_name(&call.container).map(|_| call.file.iter().map(|file| file.home.container).collect());
        }
        Call::FindBlob(call) => return by_name(&call.container),
        Call::DeleteBlob(call) => return by_name(&call.container),
        Call::ListBlobs(call) => return by_name(&call.container),
        Call::GetRules(call) => return by_name(&call.container),
        Call::FindVersion(call) => return by_name(&call.container),
        Call::ListVersions(call) => return by_name(&call.container),
        Call::DeleteVersion(call) => return by_name(&call.container),
        // It frees only the key's own locks, which have to go though their container is renamed or deleted.
        Call::SetLock(call) if call.lock.kind() == LockKind::None => return Some(Vec::new()),
        Call::SetLock(call) => call.inode.home.container,
        Call::TestLock(call) => call.inode.home.container,
        Call::ViewDirectory(call) => call.directory.container,
        Call::ReadFile(call) => call.inode.home.container,
        Call::MapFile(call) => call.inode.home.container,
        Call::Upload(call) => call.container,
        Call::CreateSnapshot(call) => call.container,
        Call::ListSnapshots(call) => call.container,
        _ => return None,
    };
    Some(vec![number])
}

/// In the top directory a change can only make the key's own container, and do nothing else.
fn containers_changed(change: &Change, own: &str) -> Option<Vec<u64>> {
    if let [step] = &change.steps[..]
        && step.inode == Some(DirectoryId::TOP.inode())
    {
        let Some(Action::Create(create)) = &step.action else { return None };
        return (create.name.as_ref()? == own.as_bytes()).then(Vec::new);
    }
    let mut directories = vec![change.home()];
    for step in &change.steps {
        directories.extend(step.inode.map(|inode| inode.home));
        // Every step is listed, so that no new one names a directory unseen.
        directories.extend(match step.action.as_ref()? {
            Action::Rename(rename) => Some(rename.to),
            Action::Link(link) => Some(link.directory),
            Action::Copy(copy) => Some(copy.source.home),
            Action::Restore(restore) => Some(restore.source.home),
            Action::Respell(respell) => Some(respell.source),
            Action::Reopen(reopen) => reopen.directory,
            Action::Create(_) | Action::Remove(_) | Action::Write(_) | Action::Resize(_) | Action::Allocate(_) => None,
            Action::SetStatus(_) | Action::SetAttribute(_) | Action::RequireLock(_) => None,
        });
    }
    Some(directories.iter().map(|directory| directory.container).collect())
}
