//! The Blob table: containers, directories and files. A PartitionName is a directory.
//!
//! ```text
//! row              value
//! "b" number       the blocks or parts that a file was put together from
//! "c"              of a container: its settings
//! "e" key          an entry: the inode that a name stands for
//! "g" container    of the top directory: the container can hold something protected; see `versions::survey`
//! "h" sort key id  of a container: a snapshot, an earlier version, an upload or staged blocks; see `names::hidden`
//! "i" number       an inode whose home the directory is; its own among them
//! "k" key          an entry again, if it is spelled differently in a blob's key; see `names::entries`
//! "l" number       the locks on such an inode
//! "n"              of a container: its name, its policy and its rules
//! "o" number       says that the inode has no name left
//! "p" number end   a piece of a file's content, if it has too many for its inode
//! "r"              the revision
//! "s" container id of the top directory: a snapshot of a container; see `snapshots`
//! "t" container    of the top directory: when to take those
//! "u" container id of the top directory: what only that snapshot keeps
//! "v" sort key id  of a container: the earlier versions and the delete markers of a key; see `versions::history`
//! "x" time number  of a container: an upload or staged blocks that may have been abandoned by then
//! ```
//!
//! A front end sends a [`Request`] to a directory's server (`calls`), which runs it on a [`Tree`] of `node`s:
//!
//! | Module | Does |
//! |---|---|
//! | `view`, `change` | a mount's reads and steps |
//! | `keys` | the calls of S3, Azure and `wasctl blob`, which walk a key |
//! | `names`, `content`, `status`, `acl` | what both of those are made of |
//! | `containers`, `versions`, `snapshots`, `sharing` | settings, earlier versions, snapshots, locks and leases |
//! | `reaper`, `weights`, `fsck` | frees what has no name, counts what is stored, and checks the invariants |

mod acl;
mod calls;
mod change;
mod containers;
mod content;
mod fsck;
mod keys;
mod names;
mod node;
mod reaper;
mod sharing;
pub(crate) mod snapshots;
mod status;
mod tree;
mod versions;
mod view;
mod weights;

use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
pub use calls::Payload;
pub use containers::labels::{container_of, labelled, policy_at};
pub use containers::policies::{Container, PolicyRead};
pub(crate) use content::Located;
pub use fsck::{Checked, Damage};
pub(crate) use names::places::title;
pub(crate) use names::{check_container_name, create_top, has_containers, remove_top};
pub use reaper::reap;
pub(crate) use reaper::{keep_reaping, reap_now};
use serde::{Deserialize, Serialize};
pub(crate) use sharing::recalls::Mailboxes;
use tree::Tree;
pub(crate) use versions::rules::UNWATCHED_FOR;
use versions::rules::Unwatched;
pub(crate) use versions::survey::require_unprotected;
use wasctl_host::Host;
use wasctl_partition::{Blob, NameRange, PartitionName, Procedure, Table, Transaction};
use wasctl_proto::api::{Change, DirectoryId, InodeId, SetLock, TestLock, ViewDirectory, Walk};
use wasctl_proto::{Address, Message, Result};
use wasctl_stream::Span;
pub(crate) use weights::{count, weigh};

use crate::AccountId;
use crate::blobs::operation::Call;
use crate::encoding::{Proto, key, numbers};

pub(crate) const TABLE: Table = Table::new("blob");

const ALIAS: u8 = b'k';
const BLOCKS: u8 = b'b';
const ENTRY: u8 = b'e';
const EXPIRY: u8 = b'x';
const GUARDED: u8 = b'g';
const HIDDEN: u8 = b'h';
const HISTORY: u8 = b'v';
const INODE: u8 = b'i';
const LOCKS: u8 = b'l';
const ORPHAN: u8 = b'o';
const PIECE: u8 = b'p';
const LABEL: &str = "n";
const REVISION: &str = "r";
const SETTINGS: &str = "c";

fn name_of(account: AccountId, directory: DirectoryId) -> PartitionName {
    TABLE.name(key(b'd', &[account.0, directory.container, directory.area, directory.number]))
}

/// The directories whose ids start with these numbers: an account's, and then a container's.
fn names_under(numbers: &[u64]) -> NameRange {
    NameRange::with_prefix(key(b'd', numbers))
}

fn parse_name(name: &PartitionName) -> Result<(AccountId, DirectoryId)> {
    let [account, container, area, number] = numbers(&name.bytes)?;
    Ok((AccountId(account), DirectoryId { container, area, number }))
}

/// The account, and for some the directory, are those of the PartitionName that is called.
#[derive(Serialize, Deserialize)]
enum Request {
    Walk(Proto<Walk>),
    View {
        view: Proto<ViewDirectory>,
        client: u64,
        front_end: Address,
    },
    Locate {
        number: u64,
        range: Range<u64>,
        snapshot: Option<u64>,
    },
    /// Answered by what changed, or else by a long file of which it needs a draft; see `versions::duplicates`.
    Change {
        change: Proto<Change>,
        drafts: Vec<(InodeId, u64)>,
        client: u64,
        numbers: Range<u64>,
        uploaded: Option<Span>,
        policy: Option<PolicyRead>,
    },
    FillDraft {
        source: u64,
        draft: u64,
    },
    ListGuarded(Option<Bytes>),
    Path,
    Survey,
    SetLock(Proto<SetLock>),
    TestLock(Proto<TestLock>),
    ListOrphans {
        from: u64,
    },
    Reap(Vec<u64>),
    SetPolicy(String),
    Scan {
        from: Bytes,
        until: Option<Bytes>,
    },
    ByKey(Box<Call>),
    Layout {
        number: u64,
    },
    ListContainers {
        prefix: String,
        from: String,
        limit: usize,
    },
    NameHolder(String),
    ReleaseName(String, AccountId),
    Snapshots(snapshots::Request),
}

pub(crate) struct FileProcedure {
    host: Host,
    unwatched: Unwatched,
}

impl FileProcedure {
    pub(crate) fn new(host: &Host) -> Self {
        Self { host: host.clone(), unwatched: Unwatched::default() }
    }
}

#[async_trait]
impl Procedure for FileProcedure {
    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message> {
        // A scan starts wherever a partition does, which need not be at a directory's name.
        let (account, home) = parse_name(tx.home()).unwrap_or((AccountId(0), DirectoryId::TOP));
        let mut tree = Tree::new(tx, account);
        match request.unpack()? {
            Request::Walk(walk) => Message::pack(&Proto(tree.walk(walk.0).await?)),
            Request::View { view, client, front_end } => {
                Message::pack(&Proto(tree.view(view.0, client, front_end).await?))
            }
            Request::Locate { number, range, snapshot } => {
                tree.read_in(snapshot, home).await?;
                Message::pack(&tree.locate(InodeId { home, number }, range).await?)
            }
            Request::Snapshots(request) => Box::pin(snapshots::answer(&mut tree, &self.host, request)).await,
            Request::Change { change, drafts, client, numbers, uploaded, policy } => {
                if let Some(policy) = policy {
                    tree.require_policy(home.container, &policy).await?;
                }
                let data = uploaded.map_or(Blob::Attached(request.data), Blob::Stored);
                let keeper = &mut tree.keeper;
                (keeper.client, keeper.drafts, keeper.unwatched) = (Some(client), drafts, Some(self.unwatched.clone()));
                let outcome = match (tree.change(change.0, numbers, data).await, tree.keeper.wanted) {
                    (Err(_), Some(long)) => {
                        tree.tx.discard_writes();
                        Err(long)
                    }
                    (changed, _) => Ok(Proto(changed?)),
                };
                tree.recall_leases(&self.host, Some(client)).await?;
                Message::pack(&outcome)
            }
            Request::FillDraft { source, draft } => {
                Message::pack(&Box::pin(tree.fill_draft(InodeId { home, number: source }, draft)).await?)
            }
            Request::ListGuarded(name) => Message::pack(&Box::pin(tree.guarded(name)).await?),
            Request::Path => Message::pack(&Box::pin(tree.path_of(home)).await?),
            Request::Survey => Message::pack(&Box::pin(tree.survey(home)).await?),
            Request::SetLock(set) => Message::pack(&Proto(tree.set_lock(set.0).await?)),
            Request::TestLock(test) => Message::pack(&Proto(tree.test_lock(test.0).await?)),
            Request::ListOrphans { from } => Message::pack(&tree.list_orphans(home, from).await?),
            Request::Reap(numbers) => {
                let done = tree.reap(home, &numbers).await?;
                tree.recall_leases(&self.host, None).await?;
                Message::pack(&done)
            }
            Request::SetPolicy(policy) => {
                tree.set_policy(home, policy).await?;
                Message::pack(&tree.recall_leases(&self.host, None).await?)
            }
            Request::Scan { from, until } => fsck::scan::answer(tree.tx, from, until).await,
            Request::ByKey(call) => {
                Message::pack(&Box::pin(keys::answer(&mut tree, &self.host, home, *call, request.data)).await?)
            }
            Request::Layout { number } => Message::pack(&tree.layout(InodeId { home, number }).await?),
            Request::ListContainers { prefix, from, limit } => {
                Message::pack(&tree.list_containers(&prefix, &from, limit).await?)
            }
            Request::ReleaseName(name, holder) => Message::pack(&tree.release(name.into(), holder).await?),
            Request::NameHolder(name) => Message::pack(&tree.name_holder(name.as_bytes()).await?),
        }
    }
}
