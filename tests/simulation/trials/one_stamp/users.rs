//! The users' machines. Each has a mount and a client, runs a process for each workload, and may die.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use wasctl_fuse::tree::{Errno, InodeBounds};
use wasctl_proto::api::{CollectionKind, FileStatus};
use wasctl_proto::front::Client;
use wasctl_proto::{Address, Error, ErrorKind};
use wasctl_rows::Collections;

use super::history::{History, Outcome};
use super::operator::SECOND_POLICY;
use super::{Trial, messages, names, rows, shared_files, snapshots};
use crate::harness::machine::Machine;
use crate::harness::tap::Tap;
use crate::mount::random::Run;
use crate::trials::{Chance, choices, together};

/// The first has the stamp's policy, so its small writes ride in a log. The second's are all uploaded.
pub(super) const CONTAINERS: [&str; 2] = ["files", "second"];
const POSIX_CONTAINER: &str = "posix";
/// In a call that takes longer, a file that was found by its name may be gone before it is opened.
const OPEN_GRACE: Duration = Duration::from_secs(1);

choices!(Workload {
    /// Files that are published, read, moved and removed under a few names, by mounts and as blobs.
    Names,
    /// A number in a file, raised under a lock.
    Counter,
    /// A file that all append to.
    Log,
    /// Batches, reads and queries of a table.
    Rows,
    Messages,
    /// Accounts that come and go, with a little of everything in them.
    Tenants,
    /// Two mounts in turns, with every call of a file system.
    Posix,
    /// Snapshots of a container that keeps changing, which are read, restored and deleted.
    Snapshots,
});

pub(super) struct User {
    pub(super) name: String,
    pub(super) mount: Machine,
    pub(super) client: Client,
    tap: Arc<Tap>,
}

/// All that the users were told.
#[derive(Default)]
pub(super) struct Records {
    pub(super) names: [History<names::Directories>; CONTAINERS.len()],
    pub(super) counter: History<shared_files::Counter>,
    pub(super) log: History<shared_files::Log>,
    pub(super) rows: [History<rows::Rows>; rows::KEYS],
    pub(super) etags: RefCell<rows::Etags>,
    pub(super) messages: RefCell<messages::Ledger>,
    posix: RefCell<Option<Run>>,
    album: RefCell<Option<snapshots::Album>>,
    /// The machines that are up, each with what kills it.
    pub(super) living: RefCell<BTreeMap<Address, CancellationToken>>,
}

impl Trial {
    pub(super) async fn set_the_account_up(&self) {
        let client = self.stamp.client("home").await;
        client.create_container_under(CONTAINERS[1], Some(SECOND_POLICY.into())).await.unwrap();
        client.create_container_under(POSIX_CONTAINER, self.one_in(2).then(|| SECOND_POLICY.into())).await.unwrap();
        let queues = messages::QUEUES.map(|queue| (CollectionKind::Queue, queue));
        for (kind, name) in queues.into_iter().chain([(CollectionKind::Table, rows::TABLE)]) {
            Collections::new(&client, kind).create(name, FileStatus::default()).await.unwrap();
        }
        if self.plan.workloads.contains(&Workload::Snapshots) {
            self.records.album.replace(Some(self.open_album().boxed_local().await));
        }
        let user = self.new_user().await;
        for directory in names::directories() {
            user.mount.mkdir(&directory).await.unwrap();
        }
        for file in [shared_files::COUNTER, shared_files::LOG] {
            user.mount.put(file, b"").await.unwrap();
        }
        user.mount.file_system.shut_down().await.unwrap();
        for _ in 0..2 * rows::KEYS {
            self.use_rows(&user).await;
        }
    }

    async fn new_user(&self) -> User {
        let name = format!("user{}", self.fresh());
        let mount = Machine::mount_tree(&self.stamp, &name, "blobs", InodeBounds::default()).await;
        let (client, tap) = self.stamp.connect(&name, self.stamp.key("home").await);
        User { name, mount, client, tap }
    }

    pub(super) async fn serve_users(&self) {
        let users = (0..self.plan.users).map(|_| self.keep_a_user().boxed_local());
        let alone = self.plan.workloads.iter().filter_map(|&workload| match workload {
            Workload::Tenants => Some(self.repeat(workload, async || self.come_and_go().await).boxed_local()),
            Workload::Posix => Some(self.take_turns().boxed_local()),
            Workload::Snapshots => Some(self.keep_an_album().boxed_local()),
            _ => None,
        });
        together(users.chain(alone)).await;
    }

    async fn repeat(&self, workload: Workload, mut step: impl AsyncFnMut()) {
        while !self.is_over.get() {
            step().await;
            self.count("workload", workload);
            self.pause(self.plan.think_millis).await;
        }
    }

    /// A new machine takes the place of one that dies.
    async fn keep_a_user(&self) {
        while !self.is_over.get() {
            let (user, death) = (&self.new_user().await, CancellationToken::new());
            self.records.living.borrow_mut().insert(user.mount.address.clone(), death.clone());
            let process = |(pid, &workload): (u32, _)| {
                let mount = user.mount.process(pid);
                let step = async move || match workload {
                    Workload::Names => self.use_names(user, &mount).await,
                    Workload::Counter => self.raise_counter(user, &mount).await,
                    Workload::Log => self.use_log(user, &mount).await,
                    Workload::Rows => self.use_rows(user).await,
                    _ => self.use_queue(user).await,
                };
                (![Workload::Tenants, Workload::Posix, Workload::Snapshots].contains(&workload))
                    .then(|| self.repeat(workload, step).boxed_local())
            };
            let processes = together((1..).zip(&self.plan.workloads).filter_map(process));
            let lived = death.run_until_cancelled(processes).await.is_some();
            self.records.living.borrow_mut().remove(&user.mount.address);
            if lived {
                user.mount.file_system.shut_down().await.ok();
                return;
            }
            [&user.tap, &user.mount.tap].into_iter().for_each(|tap| tap.unplug());
        }
    }

    async fn keep_an_album(&self) {
        let mut album = self.records.album.take().unwrap();
        self.repeat(Workload::Snapshots, async || self.use_snapshots(&mut album).await).await;
        self.records.album.replace(Some(album));
    }

    async fn posix_mount(&self) -> Machine {
        Machine::mount_container(&self.stamp, &format!("user{}", self.fresh()), POSIX_CONTAINER).await
    }

    async fn take_turns(&self) {
        let mounts = [self.posix_mount().await, self.posix_mount().await];
        let (mut run, mut turn) = (Run::new(self.below(usize::MAX) as u64), 0);
        let step = async || {
            for _ in 0..4 {
                turn ^= usize::from(self.one_in(3));
                run.step(&mounts[turn]).await;
            }
        };
        self.repeat(Workload::Posix, step).await;
        run.close_all().await;
        self.records.posix.replace(Some(run));
    }

    /// Reads everything once more, from a new machine, and holds all that was ever read against the models.
    pub(super) async fn check_records(&self) {
        let user = self.new_user().await;
        self.check_names(&user).await;
        self.check_shared_files(&user).await;
        self.check_rows(&user).await;
        self.check_messages(&user).await;
        if let Some(album) = self.records.album.take() {
            self.check_album(album).boxed_local().await;
        }
        if let Some(mut run) = self.records.posix.take() {
            run.compare_all(&self.posix_mount().await).await;
        }
    }

    /// A client is patient, so only a full disk is a reason for it to fail.
    #[track_caller]
    pub(super) fn excuse<A>(&self, error: &Error) -> Outcome<A> {
        assert!(error.kind == ErrorKind::NoSpace && self.harm.was_full.get(), "a call failed for no reason: {error:?}");
        Outcome::Unknown
    }

    /// A mount also fails once it has lost its session.
    #[track_caller]
    pub(super) fn excuse_mount<A>(&self, mount: &Machine, began: Instant, errno: Errno) -> Outcome<A> {
        match errno {
            Errno::NOSPC if self.harm.was_full.get() => Outcome::Unknown,
            Errno::IO if mount.tap.may_have_lost_session() => {
                self.count("path", "session lost");
                Outcome::Unknown
            }
            Errno::STALE if began.elapsed() > OPEN_GRACE => Outcome::Void,
            _ => panic!("a call on {} failed for no reason: {errno:?}, after {:?}", mount.address, began.elapsed()),
        }
    }
}
