//! Three nodes and a client, each in a network namespace of its own, set up as docs/operating.md says.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::{Child, Stdio};
use std::time::Duration;

use wasctl_node::{NodeDirectory, StampIdentity};
use wasctl_proto::api::{AdminRequest, Ping, admin_request};
use wasctl_proto::grpc::{GrpcNetwork, Trust};
use wasctl_proto::{Address, Credential, ErrorKind, Message, Network, Secret, Service};

use crate::harness::{Ran, Stamp, Writer, column, wait_until};

const HOSTS: [&str; 4] = ["one", "two", "three", "laptop"];

/// The hosts are on a bridge in one more namespace, so nothing touches this machine's own network.
struct Site {
    stamp: Stamp,
    nodes: Vec<Child>,
}

impl Site {
    fn new() -> Self {
        let site = Self { stamp: Stamp::empty(), nodes: Vec::new() };
        let switch = namespace("switch");
        site.stamp.sh(&format!("ip netns add {switch}; ip -n {switch} link add bridge0 up type bridge"));
        for (number, host) in (1..).zip(HOSTS) {
            let own = namespace(host);
            site.stamp.sh(&format!(
                "ip netns add {own}; ip -n {switch} link add port{number} type veth peer eth0 netns {own}
                 ip -n {switch} link set port{number} master bridge0 up
                 ip -n {own} address add 10.0.0.{number}/24 dev eth0; ip -n {own} link set eth0 up; ip -n {own} link set lo up"
            ));
        }
        site
    }

    fn shell(&self, host: &str, script: &str) -> std::process::Command {
        let mut command = self.stamp.command("nsenter");
        command.arg(format!("--net=/run/netns/{}", namespace(host))).args(["bash", "-euo", "pipefail", "-c", script]);
        command.env("WASCTL_HOME", self.stamp.path(&format!("{host}/home")));
        command
    }

    fn run(&self, host: &str, script: &str) -> Ran {
        Ran::of(&mut self.shell(host, script))
    }

    fn start(&mut self, host: &str, script: &str) {
        let log = File::create(self.stamp.path(&format!("{host}.log"))).unwrap();
        self.nodes.push(self.shell(host, script).stdout(Stdio::null()).stderr(log).spawn().unwrap());
    }

    fn nodes(&self) -> Vec<serde_json::Value> {
        serde_json::from_str(&self.run("one", "wasctl node list --json").out).unwrap_or_default()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for node in &mut self.nodes {
            node.kill().and_then(|()| node.wait()).ok();
        }
        for host in HOSTS.into_iter().chain(["switch"]) {
            self.stamp.try_sh(&format!("ip netns delete {}", namespace(host)));
        }
    }
}

fn namespace(host: &str) -> String {
    format!("wasctl-{}-{host}", std::process::id())
}

/// One call to the first node, from the client's host.
fn call(credential: Credential, trust: Trust, service: Service) -> wasctl_proto::Result<Message> {
    let exchange = move || {
        let laptop = File::open(format!("/run/netns/{}", namespace("laptop"))).unwrap();
        // SAFETY: it takes an open descriptor, and changes only which network this thread sees.
        #[allow(unsafe_code)]
        let entered = unsafe { libc::setns(laptop.as_raw_fd(), libc::CLONE_NEWNET) };
        assert_eq!(entered, 0);
        let ping = Message::from_proto(&AdminRequest { call: Some(admin_request::Call::Ping(Ping {})) });
        let (network, node) = (GrpcNetwork::new(credential, trust), Address::new("10.0.0.1:7400"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(network.call(&node, service, ping, Duration::from_secs(20)))
    };
    std::thread::spawn(exchange).join().unwrap()
}

fn check_refusals(site: &Site, account_key: &str) {
    let ours = NodeDirectory::at(site.stamp.path("one/node")).config().unwrap().stamp;
    let strangers = StampIdentity::generate("prod", None, &mut rand::rng()).unwrap().node_trust().unwrap();
    let client = Trust { authority: ours.authority.clone(), identity: None };
    let (admin, node) = (Credential::Admin(ours.admin_key.clone()), Credential::Node(ours.node_key.clone()));
    call(admin.clone(), client.clone(), Service::Admin).unwrap();

    let account = Credential::Account { name: "backups".into(), key: Secret::new(account_key) };
    assert_eq!(call(account.clone(), client.clone(), Service::Admin).unwrap_err().kind, ErrorKind::Denied);
    assert_eq!(call(account, client.clone(), Service::StreamManager).unwrap_err().kind, ErrorKind::Denied);
    assert!(call(node, client.clone(), Service::Raft).unwrap_err().message.contains("has to show a certificate"));
    call(admin.clone(), Trust { identity: strangers.identity.clone(), ..client }, Service::Admin).unwrap_err();
    assert!(call(admin, strangers, Service::Admin).unwrap_err().message.contains("certificate"));
}

#[test]
fn hosts_form_a_stamp_over_tls_and_strangers_are_refused() {
    let mut site = Site::new();
    let place = |number, host| {
        format!(
            "--data {host}/node --name {host} --listen 10.0.0.{number} --disk {host}/d1 --disk {host}/d2 --rack r{number}"
        )
    };
    site.run("one", &format!("wasctl stamp create prod {}", place(1, "one"))).succeeded("stamp create");
    site.start("one", "exec wasctl node run --data one/node");
    site.run("one", "wasctl node token > token; wasctl node token --valid-for 1ms > stale").succeeded("node token");
    site.run("two", &format!("wasctl node run --join {} < stale", place(2, "two"))).failed(5, &["run out"]);
    site.run("two", &format!("wasctl node run --join {} < token", place(2, "two").replace("name two", "name one")))
        .failed(4, &["already"]);
    site.start("two", &format!("exec wasctl node run --join {} --journal-disk two/fast < token", place(2, "two")));
    site.start("three", &format!("exec wasctl node run --join {} < token", place(3, "three")));
    wait_until("all three vote", || site.nodes().iter().filter(|node| !node["role"].is_null()).count() == 3);
    assert_eq!(column(&site.nodes(), "state"), ["up"; 3]);

    let invite = "wasctl account create backups; wasctl container create backups/laptop; wasctl account invite backups > invitation";
    site.run("one", invite).succeeded(invite);
    site.run("laptop", "wasctl connect < token").failed(2, &["node run --join"]);
    site.run("laptop", "wasctl connect < invitation; wasctl mount backups/laptop first").succeeded("connect");
    site.run("laptop", "wasctl node list").failed(5, &["admin key"]);
    let writer = Writer::start(&site.stamp.path("first"));
    let key = site.run("one", "wasctl account keys backups --json | jq -j .key").succeeded("account keys");
    check_refusals(&site, &key);

    site.run("one", "wasctl repair; wasctl stamp upgrade").succeeded("stamp upgrade");
    site.nodes[0].kill().unwrap();
    let written = writer.finish();
    site.run("laptop", "wasctl mount backups/laptop second").succeeded("mount");
    written.check(&site.stamp.path("second"));
    site.run("two", "wasctl connect --from-node two/node; wasctl status").failed(7, &[]);
}
