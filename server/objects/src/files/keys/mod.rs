//! Carries out the calls of [`Blobs`](crate::blobs::Blobs): each walks its key, and acts on what it finds.

mod containers;
mod describe;
mod edit;
mod list;
mod store;
mod versions;

use bytes::Bytes;
use serde::Serialize;
use wasctl_host::Host;
use wasctl_proto::api::{DirectoryEntry, DirectoryId};
use wasctl_proto::{Result, Timestamp, encode};

use super::node::Node;
use super::tree::Tree;
use crate::blobs::operation::{Call, Operation, Reached, Reply};
use crate::blobs::{BlobError, Outcome, Refusal, Rules};

/// One call, with where its key has led.
struct Walk<'t, 'a> {
    tree: &'t mut Tree<'a>,
    now: Timestamp,

    name: String,
    container: DirectoryId,
    policy: String,
    rules: Rules,
    key: String,
    reached: Option<Reached>,
    /// Of the blob, in the directory that was reached.
    entry: Option<DirectoryEntry>,
}

/// `near` is the directory whose server has the call.
pub(super) async fn answer(
    tree: &mut Tree<'_>,
    host: &Host,
    near: DirectoryId,
    call: Call,
    data: Bytes,
) -> Result<Reply> {
    let now = tree.tx.timestamp();
    (tree.now, tree.by_key) = (now.into(), true);
    let Call { container: name, key, numbers, operation } = call;
    tree.keeper.numbers = numbers;
    let mut walk = Walk {
        tree,
        now,
        name,
        container: DirectoryId::TOP,
        policy: String::new(),
        rules: Rules::default(),
        key,
        reached: None,
        entry: None,
    };
    let outcome = walk.run(near, operation, data).await;
    let reached = walk.reached;
    match outcome {
        Ok(answer) => {
            tree.finish().await?;
            tree.recall_leases(host, None).await?;
            Ok(Reply { reached, outcome: Ok(answer) })
        }
        Err(BlobError::Refused(refusal)) => {
            tree.tx.discard_writes();
            Ok(Reply { reached, outcome: Err(refusal) })
        }
        Err(BlobError::Failed(error)) => Err(error),
    }
}

fn pack(outcome: Outcome<impl Serialize>) -> Outcome<Bytes> {
    Ok(encode(&outcome?)?)
}

impl Walk<'_, '_> {
    async fn run(&mut self, near: DirectoryId, operation: Operation, data: Bytes) -> Outcome<Bytes> {
        if !matches!(operation, Operation::CreateContainer { .. }) {
            self.find_container(near).await?;
            self.follow_key().await?;
        }
        match operation {
            Operation::Open { snapshot, conditions, portion } => pack(self.open(snapshot, &conditions, portion).await),
            Operation::Store(store) => pack(self.store(*store, data).await),
            Operation::Snapshot { conditions, metadata } => pack(self.snapshot(&conditions, metadata).await),
            Operation::Update { conditions, update, seen } => pack(self.update(&conditions, *update, seen).await),
            Operation::Append { conditions, bytes } => pack(self.append(&conditions, bytes, data).await),
            Operation::WritePages { conditions, range, bytes } => {
                pack(self.write_pages(&conditions, range, bytes, data).await)
            }
            Operation::Lease { conditions, action } => pack(self.lease_blob(&conditions, action).await),
            Operation::Delete { conditions, deletion } => pack(self.delete(&conditions, deletion).await),
            Operation::SetLock { snapshot, update, conditions } => {
                pack(self.set_lock(snapshot, update, &conditions).await)
            }
            Operation::BeginUpload(attributes) => pack(self.begin_upload(*attributes).await),
            Operation::ListShelf { upload, from, limit } => pack(self.list_shelf(upload, &from, limit).await),
            Operation::AbortUpload(upload) => pack(self.end_upload(upload).await),
            Operation::List(seek) => pack(self.list(seek).await),
            Operation::ListHidden(hidden, seek) => pack(self.list_hidden(hidden, seek).await),
            Operation::CreateContainer { metadata, public } => pack(self.create_container(metadata, public).await),
            Operation::DescribeContainer { conditions } => pack(self.admitted_container(&conditions).await),
            Operation::UpdateContainer { conditions, update } => pack(self.update_container(&conditions, update).await),
            Operation::DeleteContainer { conditions, with_contents } => {
                pack(self.delete_container(&conditions, with_contents).await)
            }
            Operation::SetRules(update) => pack(Box::pin(self.set_rules(update)).await),
            Operation::ClaimName => pack(self.claim_name().await),
            Operation::LeaseContainer { conditions, action } => pack(self.lease_container(&conditions, action).await),
        }
    }

    async fn find_container(&mut self, near: DirectoryId) -> Outcome<()> {
        self.container = DirectoryId::of_container(near.container);
        let mut label = self.tree.label(self.container).await?.filter(|label| label.name == self.name);
        if label.is_none() {
            self.container = self.container_entry().await?.inode.home;
            label = self.tree.label(self.container).await?;
        }
        let label = label.ok_or(Refusal::NoContainer)?;
        (self.policy, self.rules) = (label.policy, label.rules);
        self.tree.keeper.rules.insert(self.container.container, label.rules);
        Ok(())
    }

    async fn container_entry(&mut self) -> Outcome<DirectoryEntry> {
        let key = DirectoryEntry::directory_key(self.name.as_bytes());
        Ok(self.tree.entry_by_part(DirectoryId::TOP, &key).await?.ok_or(Refusal::NoContainer)?)
    }

    /// Reads only entries, which the writes to other blobs leave alone.
    async fn follow_key(&mut self) -> Result<()> {
        let mut reached = Reached { directory: self.container, bytes: 0 };
        loop {
            let rest = &self.key[reached.bytes..];
            let part = rest.split_inclusive('/').next().unwrap_or_default();
            match self.tree.entry_by_part(reached.directory, part.as_bytes()).await? {
                Some(entry) if entry.inode.is_directory() => {
                    reached = Reached { directory: entry.inode.home, bytes: reached.bytes + part.len() };
                }
                entry => {
                    (self.reached, self.entry) = (Some(reached), entry);
                    return Ok(());
                }
            }
        }
    }

    /// The deepest directory on the way to the key.
    fn directory(&self) -> DirectoryId {
        self.reached.map_or(self.container, |reached| reached.directory)
    }

    /// What is left of the key below that.
    fn rest(&self) -> &str {
        &self.key[self.reached.map_or(0, |reached| reached.bytes)..]
    }

    async fn blob(&mut self) -> Result<Option<Node>> {
        match &self.entry {
            Some(entry) => self.tree.node(entry.inode).await.map(Some),
            None => Ok(None),
        }
    }
}
