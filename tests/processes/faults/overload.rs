//! Too many clients, too much input and too few descriptors, under a cap on memory.

use std::cell::Cell;
use std::fs;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpStream;
use wasctl_proto::api::{QueryEntities, ReadFile, Walk};
use wasctl_proto::{ErrorKind, MAX_MESSAGE_BYTES, Message, Network, Secret, Service};

use super::site::{CLIENT, Site, mebibytes_of};
use crate::harness::{PYTHON_TESTS, Writer, at_full_size, column, content, wait_until};

const MEMORY_CAP: &str = "--data=1073741824";
const MOST_MEBIBYTES: u64 = 512;
const FILE_BYTES: usize = 4 << 20;
/// How many reads of that file one front end works on at once.
const SERVED: usize = 15;
const NONE_LEFT: &str = "Too many open files";
const PATIENCE: Duration = Duration::from_secs(240);

fn restart_under(site: &Site, limits: &str) {
    site.kill(site.nodes);
    site.nodes.iter().for_each(|node| site.start_under(node, limits));
    site.recover();
}

/// Lets a running node open no more files, or else as many as at its start.
pub(super) fn starve(site: &Site, node: &str, starving: bool) {
    let pid = site.pid(node);
    let most =
        if starving { "3".into() } else { format!("$(prlimit --pid {pid} --nofile --noheadings --raw -o HARD)") };
    site.try_sh(&format!("prlimit --pid {pid} --nofile={most}:"));
}

fn failovers(site: &Site) -> usize {
    let count = |log: String| log.matches("leadership changed").count() + log.matches("serving a partition").count();
    site.nodes.iter().map(|node| count(site.log(node))).sum()
}

async fn refuse_excess(site: &Site, key: &Secret) {
    let (address, data) = (site.address("node-1"), Bytes::from(vec![0; MAX_MESSAGE_BYTES]));
    let strangers = (0..if at_full_size() { 200 } else { 8 }).map(async |_| {
        let request = Message::default().with_data(data.clone());
        let links = site.links(&Secret::new("wrong"));
        links.call(&address, Service::FrontEnd, request, PATIENCE).await.unwrap_err()
    });
    for refusal in join_all(strangers).await {
        assert!(refusal.kind == ErrorKind::Denied || refusal.is_transient(), "{refusal}");
    }
    let client = site.client_of("node-1", key, PATIENCE);
    for filter in ["(".repeat(30_000), "not ".repeat(8000), "a or ".repeat(6000), " ".repeat(1 << 20)] {
        let query = QueryEntities { table: "rows".into(), filter, limit: 1, ..QueryEntities::default() };
        assert_eq!(client.call(query).await.unwrap_err().kind, ErrorKind::TooLarge);
    }
    // Each name is two bytes on the way, and many more once it is decoded.
    let walks = (0..4).map(|_| client.call(Walk { names: vec![Bytes::new(); 1 << 19] }));
    for refusal in join_all(walks).await {
        assert_eq!(refusal.unwrap_err().kind, ErrorKind::TooLarge);
    }
    let inode = client.blob("files", b"sample").await.unwrap().id;
    assert_eq!(
        client.call(ReadFile { inode, offset: 0, length: u32::MAX, snapshot: None }).await.unwrap_err().kind,
        ErrorKind::TooLarge
    );
}

/// With the disks held up, those that are let in stay in, so the others have to be turned away.
async fn turn_away(site: &Site, key: &Secret) {
    let (client, address) = (site.client_of("node-1", key, PATIENCE), site.address("node-1"));
    let read = ReadFile {
        inode: client.blob("files", b"sample").await.unwrap().id,
        offset: 0,
        length: FILE_BYTES as u32,
        snapshot: None,
    };
    site.nodes.iter().for_each(|node| site.order(&format!("fault disk {node} --slow 2s")));
    let mut reads =
        stream::iter(0..10 * SERVED).map(|_| client.call_at(&address, read, PATIENCE)).buffer_unordered(999);
    while !reads.next().await.expect("nobody was turned away").is_err_and(|error| error.kind == ErrorKind::Busy) {}
    site.nodes.iter().for_each(|node| site.order(&format!("fault clear --node {node}")));
}

/// Every client has links of its own, and one in five writes.
async fn crowd(site: &Site, key: &Secret, sample: &[u8]) {
    let nodes = if at_full_size() { site.nodes } else { &site.nodes[..1] };
    let (started, calls) = (Instant::now(), Cell::new(0));
    let clients = (0..10 * SERVED * nodes.len()).map(async |number| {
        let client = site.client_of(nodes[number % nodes.len()], key, PATIENCE);
        let sample_inode = client.blob("files", b"sample").await.unwrap();
        for _ in 0..if at_full_size() { 3 } else { 1 } {
            if number % 5 == 0 {
                client.put_blob("files", format!("crowd/{number}").as_bytes(), &sample[1..]).await.unwrap();
            } else {
                let read: Vec<Bytes> = client.read_blob(&sample_inode).try_collect().await.unwrap();
                assert!(read == [sample]);
            }
            calls.set(calls.get() + 1);
        }
    });
    let clients = join_all(clients).await.len();
    eprintln!("{clients} clients moved {} MiB in {:.1?}", calls.get() * (FILE_BYTES >> 20), started.elapsed());
}

#[test]
fn a_crowd_is_slowed_down_and_excess_is_refused_within_a_cap_on_memory() {
    let site = Site::up_after("abc", |site, node| {
        if !at_full_size() {
            site.make_disk(node, 1024, false);
        }
    });
    let (key, sample) = (site.key(), content(1, FILE_BYTES));
    fs::write(site.path("sample"), &sample).unwrap();
    site.sh("wasctl blob put sample home/files/; wasctl table create home/rows; wasctl stamp set --balance off");
    restart_under(&site, MEMORY_CAP);
    site.network.on(CLIENT, async || {
        refuse_excess(&site, &key).await;
        turn_away(&site, &key).await;
    });
    site.recover();

    let (writer, before) = (Writer::start(&site.files()), failovers(&site));
    site.network.on(CLIENT, async || crowd(&site, &key, &sample).await);
    let (written, failovers) = (writer.finish(), failovers(&site) - before);
    site.sh("wasctl account create other; wasctl container create other/files");
    site.sh(&format!("pytest --basetemp=python '{PYTHON_TESTS}/overload.py'"));
    assert!(site.nodes.iter().all(|node| site.ending(node).is_none()), "a node has ended");
    let most: Vec<_> = site.nodes.iter().map(|node| mebibytes_of(site.pid(node), "VmHWM")).collect();
    eprintln!("the nodes took at most {most:?} MiB, and failed over {failovers} times");
    assert!(most.iter().all(|most| *most < MOST_MEBIBYTES));
    // A machine that is busy with other tests can hold a node up for longer than its lease.
    assert!(failovers == 0 || !at_full_size());
    written.check(&site.files());
}

#[test]
fn a_node_keeps_descriptors_for_itself_and_outlives_having_none() {
    let site = Site::up("abc");
    let writer = Writer::start(&site.files());
    site.kill(&["node-1"]);
    site.refuses_to_start("node-1", "--nofile=100", &["only 100 files", "ulimit -n"]);
    site.start_under("node-1", "--nofile=768");
    site.recover();
    site.network.on(CLIENT, async || {
        let most = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).unwrap();
        let mut idle = Vec::new();
        for _ in 0..800 {
            idle.push(TcpStream::connect(site.address("node-1").as_str()).await.unwrap());
        }
        site.client_of("node-1", &site.key(), PATIENCE).put_blob("files", b"late", &b"text"[..]).await.unwrap();
    });
    assert!(!site.log("node-1").contains(NONE_LEFT));

    let starved = site.file_server();
    starve(&site, starved, true);
    for stream in column(&site.ask("stream list"), "name") {
        site.run(&format!("stream seal {stream}"));
    }
    writer.advance();
    wait_until("it has missed one", || site.log(starved).contains(NONE_LEFT));
    starve(&site, starved, false);
    let written = writer.finish();
    site.recover();
    let is_blamed = |line: &str| line.contains("is damaged") && line.contains(NONE_LEFT);
    assert!(!site.log(starved).lines().any(is_blamed), "a file that could not be opened was taken for damaged");
    written.check(&site.mount("home/files"));
}
