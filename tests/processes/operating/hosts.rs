//! Three nodes and a client, each in a network namespace of its own, set up as docs/operating.md says.

use std::fs::File;
use std::process::{Child, Stdio};
use std::time::Duration;

use wasctl_node::{NodeDirectory, StampIdentity};
use wasctl_proto::api::{AdminRequest, Ping, admin_request};
use wasctl_proto::net::{Links, Trust};
use wasctl_proto::{Address, Credential, ErrorKind, Message, Network as _, Secret, Service};

use crate::harness::{Network, Ran, Stamp, Writer, column, wait_until};

const GUIDE: &str = include_str!("../../../docs/operating.md");
const HOSTS: [&str; 4] = ["one", "two", "three", "laptop"];

struct Site {
    stamp: Stamp,
    network: Network,
    nodes: Vec<Child>,
}

impl Site {
    fn new() -> Self {
        Self { stamp: Stamp::empty(), network: Network::of(&HOSTS), nodes: Vec::new() }
    }

    fn shell(&self, host: &str, script: &str) -> std::process::Command {
        let mut command = self.stamp.command("nsenter");
        command.arg(format!("--net={}", self.network.file(host))).args(["bash", "-euo", "pipefail", "-c", script]);
        command.env("WASCTL_HOME", self.stamp.path(&format!("{host}/home")));
        command
    }

    fn run(&self, host: &str, script: &str) -> Ran {
        Ran::of(&mut self.shell(host, script))
    }

    /// Runs each line of one of the guide's examples on its host, with the host's paths in its own directory.
    fn follow(&mut self, example: &str) {
        let mut host = "";
        for line in example.lines() {
            let command = line.replace(" /", &format!(" {host}/"));
            match line.strip_prefix("# On ") {
                Some(named) => host = named,
                None if line.starts_with("wasctl node run") => self.start(host, &format!("exec {command}")),
                None => drop(self.run(host, &command).succeeded(line)),
            }
        }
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
    }
}

fn check_refusals(site: &Site, account_key: &str) {
    let call = |credential, trust, service| {
        let ping = Message::from_proto(&AdminRequest { call: Some(admin_request::Call::Ping(Ping {})) });
        let (links, node) = (Links::new(credential, trust), Address::new("10.0.0.1:7400"));
        site.network.on("laptop", async move || links.call(&node, service, ping, Duration::from_secs(20)).await)
    };
    let ours = NodeDirectory::at(site.stamp.path("one/var/lib/wasctl")).config().unwrap().stamp;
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
    let examples = GUIDE.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let examples: Vec<_> = examples.filter(|example| example.starts_with("# On ")).collect();
    site.follow(examples[0]);
    site.run("one", "wasctl node token --valid-for 1ms > stale").succeeded("node token");
    site.run("two", "wasctl node run --join --listen 10.0.0.2 --name two < stale").failed(5, &["run out"]);
    site.run("two", "wasctl node run --join --listen 10.0.0.2 --name one < token").failed(4, &["already"]);
    site.follow(examples[1]);
    wait_until("all three vote", || site.nodes().iter().filter(|node| !node["role"].is_null()).count() == 3);
    assert_eq!(column(&site.nodes(), "state"), ["up"; 3]);

    site.run("laptop", "wasctl connect < token").failed(2, &["node run --join"]);
    site.follow(examples[2]);
    site.run("laptop", "wasctl node list").failed(5, &["admin key"]);
    let writer = Writer::start(&site.stamp.path("laptop/mnt/backups"));
    let key = site.run("one", "wasctl account keys backups --json | jq -j .key").succeeded("account keys");
    check_refusals(&site, &key);
    let clients =
        format!("PEER=stamp pytest '{}/test_azure_blobs.py' -k 'batch or ranges'", crate::harness::PYTHON_TESTS);
    site.run("laptop", &format!(r#"eval "$(wasctl account env backups)"; {clients}"#))
        .succeeded("Azure's SDK over TLS");

    site.run("one", "wasctl repair; wasctl stamp upgrade").succeeded("stamp upgrade");
    site.nodes[0].kill().unwrap();
    let written = writer.finish();
    site.run("laptop", "wasctl mount backups/laptop second").succeeded("mount");
    written.check(&site.stamp.path("second"));
    site.run("two", "wasctl connect --from-node two/var/lib/wasctl; wasctl status").failed(7, &[]);
}

#[test]
fn a_local_stamp_moves_to_an_address_and_grows_to_another_host() {
    let mut site = Site::new();
    let fill = "wasctl up --mount was; echo then > was/home/blobs/files/note
        wasctl snapshot create home/files before; echo now > was/home/blobs/files/note";
    site.run("one", fill).succeeded("up");
    site.run("one", "wasctl up --listen 10.0.0.1").failed(4, &["wasctl down"]);
    site.run("one", "wasctl down").succeeded("down");
    for foreign in ["10.0.0.2", "10.0.0.255", "0.0.0.0"] {
        site.run("one", &format!("wasctl up --listen {foreign}")).failed(2, &["not an address of this machine"]);
    }
    site.run("one", "wasctl node run --data one/home/local/local/node-1 --listen 10.0.0.1").failed(2, &["up --listen"]);

    // With node-3's file as it was, this is what a crash in the middle of the move leaves.
    let config = "one/home/local/local/node-3/node.toml";
    let moving = format!(
        "cp {config} old; wasctl up --listen 10.0.0.1; wasctl node stop node-3 --force; cp old {config}; wasctl up
        wasctl node token > token; wasctl account invite home > invitation"
    );
    site.run("one", &moving).succeeded("up --listen");
    site.run("two", "wasctl node join --name two --listen 10.0.0.2 < token; wasctl connect < invitation")
        .succeeded("join");
    site.start("two", "exec wasctl node run");
    let await_hosts = |site: &Site, one: &str, two: &str| {
        wait_until("all four nodes are up", || {
            let up = site.nodes().into_iter().filter(|node| node["state"] == "up");
            let hosts = up.map(|node| node["address"].as_str().unwrap().split(':').next().unwrap().to_owned());
            Vec::from_iter(hosts) == [one, one, one, two]
        });
        let mounted = "cd was/home/blobs/files; cat .was-snapshots/before/note note";
        assert_eq!(site.run("one", mounted).succeeded("cat"), "then\nnow\n");
        let copied = "wasctl cp -q --snapshot before home/files/note old; wasctl cp -q home/files/note new";
        site.run("two", copied).succeeded("cp");
        assert_eq!(site.run("two", "cat old new; rm old new").succeeded("cat"), "then\nnow\n");
    };
    await_hosts(&site, "10.0.0.1", "10.0.0.2");
    let notes = || site.run("one", "wasctl status --json || true").succeeded("status");
    assert!(notes().contains("losing the host 10.0.0.1 loses data"));
    site.run("one", "wasctl rebalance").succeeded("rebalance");
    let notes = notes();
    assert!(!notes.contains("loses data") && notes.contains("losing the host 10.0.0.1 loses the stamp"), "{notes}");

    let renumber = |from, to| format!("ip address delete {from}/24 dev eth0; ip address add {to}/24 dev eth0");
    site.run("one", &format!("wasctl down; {}", renumber("10.0.0.1", "10.0.0.11"))).succeeded("down");
    site.run("one", "wasctl up").failed(1, &["--listen"]);
    site.run("one", "grep -r 10.0.0.2:7400 one/home/stamps").succeeded("the profile keeps the other host");
    site.run("one", "wasctl up --listen 127.0.0.1").failed(4, &["10.0.0.2:7400"]);
    site.run("one", "wasctl up --listen 10.0.0.11").succeeded("up --listen");
    wait_until("two has found the others", || {
        site.run("two", "grep 10.0.0.11 two/home/node/node.toml").out.contains("10.0.0.11")
    });
    site.nodes[0].kill().and_then(|()| site.nodes[0].wait()).unwrap();
    site.run("two", &renumber("10.0.0.2", "10.0.0.12")).succeeded("ip address");
    site.start("two", "exec wasctl node run --listen 10.0.0.12");
    await_hosts(&site, "10.0.0.11", "10.0.0.12");
}

#[test]
fn the_doors_show_an_operators_certificate_for_other_names_than_the_nodes() {
    let mut site = Site::new();
    let make = "for name in own other; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=store.test -keyout $name.key -out $name.pem
    done";
    site.run("one", make).succeeded("openssl req");
    let create = |rest: &str| format!("wasctl stamp create prod --name one --tls-certificate own.pem {rest}");
    site.run("one", &create("--tls-key other.key --listen 10.0.0.1")).failed(2, &["other.key", "first certificate"]);
    site.run("one", &create("--tls-key own.pem --listen 10.0.0.1")).failed(2, &["key is not in PEM"]);
    site.run("one", &create("--tls-key own.key")).failed(2, &["plain HTTP"]);
    site.run("one", &create("--tls-key own.key --listen 10.0.0.1")).succeeded("stamp create");
    site.start("one", "exec wasctl node run");
    wait_until("the stamp serves", || site.run("one", "wasctl account create backups --if-not-exists").code == 0);

    let check = r#"connect() { openssl s_client -verify_return_error -connect 10.0.0.1:7402 "$@" < /dev/null >&2; }
        connect -servername store.test -verify_hostname store.test -CAfile own.pem
        wasctl account env backups --host store.test
        eval "$(wasctl account env backups)"
        connect -verify_ip 10.0.0.1 -CAfile "$SSL_CERT_FILE""#;
    let exports = site.run("one", check).succeeded("openssl s_client");
    assert!(exports.contains("'https://store.test:7401'") && !exports.contains("SSL_CERT_FILE"), "{exports}");
}
