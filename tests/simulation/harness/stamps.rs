//! Several simulated stamps, joined by the location service. They are called s0, s1 and so on.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;
use wasctl_fuse::PATIENCE;
use wasctl_host::sim::World;
use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{
    AccountPlace, EnrolStamp, JobInfo, ListStamps, LocateAccount, MoveAccount, OpenAccount, ShowJob,
};
use wasctl_proto::front::Client;
use wasctl_proto::{Address, Credential, Result, Secret};

use super::nodes::{Nodes, Shape, address, admin_key, first_machine, stamp_name};

const POLL: Duration = Duration::from_millis(100);
const MOST_POLLS: usize = 3000;

#[derive(Clone)]
pub(crate) struct Stamps {
    pub(crate) world: World,
    pub(crate) nodes: Vec<Nodes>,
}

impl Stamps {
    pub(crate) async fn found(world: &World, shape: Shape, count: usize) -> Self {
        Self::around(world, Nodes::found(world, shape).await, count).await
    }

    /// Joins others of its shape to `first`, until there are `count`.
    pub(crate) async fn around(world: &World, first: Nodes, count: usize) -> Self {
        let mut stamps = Self { world: world.clone(), nodes: vec![first.clone()] };
        for index in 1..count {
            let nodes = (0..first.shape.nodes).map(|n| address(first_machine(index) + n).to_string()).collect();
            stamps.admin_of(0).call(EnrolStamp { name: stamp_name(index), region: None, nodes }).await.unwrap();
            stamps.nodes.push(Nodes::found_stamp(world, Shape::clone(&first.shape), index).await);
        }
        stamps.settle().await;
        stamps
    }

    /// Waits for every stamp to have joined, and for the voters to be where they belong.
    pub(crate) async fn settle(&self) {
        self.until("the location service settles", async || {
            let listed = self.admin().call(ListStamps {}).await;
            listed.is_ok_and(|list| list.settled && list.stamps.iter().all(|stamp| !stamp.joining))
        })
        .await;
    }

    pub(crate) async fn until(&self, what: &str, holds: impl AsyncFn() -> bool) {
        for _ in 0..MOST_POLLS {
            if holds().await {
                return;
            }
            sleep(POLL).await;
        }
        panic!("it never came about that {what}");
    }

    pub(crate) fn addresses(&self) -> Vec<Address> {
        self.nodes.iter().flat_map(Nodes::addresses).collect()
    }

    pub(crate) fn admin(&self) -> AdminClient {
        self.admin_at(self.addresses())
    }

    pub(crate) fn admin_of(&self, stamp: usize) -> AdminClient {
        self.admin_at(self.nodes[stamp].addresses())
    }

    fn admin_at(&self, nodes: Vec<Address>) -> AdminClient {
        let network = self.world.client(&Address::new("admin"), Credential::Admin(admin_key()));
        AdminClient::new(network, nodes, Duration::from_secs(30))
    }

    /// A client on the machine `name` that knows of one stamp's nodes.
    pub(crate) fn connect(&self, name: &str, credential: Credential, stamp: usize) -> Client {
        let random = StdRng::seed_from_u64(self.world.random(|rng| rng.random()));
        let network = self.world.client(&Address::new(name), credential);
        Client::with_random(network, self.nodes[stamp].addresses(), PATIENCE, random)
    }

    pub(crate) fn nonce(&self) -> u64 {
        self.world.random(|rng| rng.random())
    }

    /// Makes an account, and yields its key.
    pub(crate) async fn create(&self, name: &str, stamp: usize) -> Credential {
        let open = OpenAccount { nonce: self.nonce(), name: name.into(), stamp: Some(stamp_name(stamp)), region: None };
        self.admin().call(open).await.unwrap();
        let account = self.connect("admin", Credential::Admin(admin_key()), stamp).account(name).await.unwrap();
        Credential::Account { name: name.into(), key: Secret::new(&account.key) }
    }

    pub(crate) async fn place(&self, name: &str) -> AccountPlace {
        self.admin().call(LocateAccount { name: name.into(), survey: true }).await.unwrap()
    }

    pub(crate) async fn begin(&self, name: &str, kind: Kind, stamp: Option<usize>) -> Result<JobInfo> {
        let (nonce, stamp) = (self.nonce(), stamp.map(stamp_name));
        self.admin().call(MoveAccount { nonce, name: name.into(), kind: kind.into(), stamp }).await
    }

    pub(crate) async fn wait(&self, mut job: JobInfo) -> JobInfo {
        let admin = self.admin();
        for _ in 0..MOST_POLLS {
            if job.ended.is_some() {
                return job;
            }
            sleep(POLL).await;
            job = admin.call(ShowJob { id: job.id }).await.unwrap_or(job);
        }
        panic!("it never ended: {job:?}");
    }

    pub(crate) async fn order(&self, name: &str, kind: Kind, stamp: Option<usize>) -> JobInfo {
        self.wait(self.begin(name, kind, stamp).await.unwrap()).await
    }

    pub(crate) fn crash(&self, stamp: usize) {
        self.nodes[stamp].addresses().iter().for_each(|node| self.world.crash(node));
    }

    /// Cuts the stamp off from the others, but not from clients.
    pub(crate) fn cut_off(&self, stamp: usize) {
        let own = self.nodes[stamp].addresses();
        for other in self.addresses().iter().filter(|other| !own.contains(other)) {
            for node in &own {
                self.world.cut(node, other);
                self.world.cut(other, node);
            }
        }
    }

    pub(crate) async fn restart_the_dead(&self) {
        for nodes in &self.nodes {
            nodes.restart_the_dead().await;
        }
    }
}
