//! Joining and removing stamps, and DNS.

use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::time::Duration;

use crate::harness::Stamp;

const LIMIT: Option<Duration> = Some(Duration::from_secs(20));

/// The replies, over UDP and over TCP, to a question for the TXT record of `home.blob.localhost`.
fn ask(server: &str) -> [String; 2] {
    let question = b"\0\x07\0\0\0\x01\0\0\0\0\0\0\x04home\x04blob\x09localhost\0\0\x10\0\x01";
    let (socket, mut datagram) = (UdpSocket::bind("127.0.0.1:0").unwrap(), vec![0; 512]);
    socket.set_read_timeout(LIMIT).unwrap();
    socket.send_to(question, server).unwrap();
    let length = socket.recv(&mut datagram).unwrap();

    let (mut connection, mut prefix) = (TcpStream::connect(server).unwrap(), [0; 2]);
    connection.set_read_timeout(LIMIT).unwrap();
    connection.write_all(&[&[0, question.len() as u8][..], question].concat()).unwrap();
    connection.read_exact(&mut prefix).unwrap();
    let mut streamed = vec![0; u16::from_be_bytes(prefix).into()];
    connection.read_exact(&mut streamed).unwrap();
    [&datagram[..length], &streamed].map(|reply| String::from_utf8_lossy(reply).into_owned())
}

#[test]
fn dns_follows_an_account_to_a_stamp_that_joined_and_the_old_one_can_go() {
    let stamp = Stamp::up_with("--nodes 1");
    let dns = |name: &str| stamp.json(&format!("stamp list --stamp {name}"))[0]["dns"][0].as_str().unwrap().to_owned();
    assert!(ask(&dns("local")).iter().all(|reply| reply.ends_with("stamp=local")));
    stamp.sh("wasctl stamp token > token; wasctl stamp create east --local --nodes 1 --join < token");
    stamp.sh("wasctl policy create lone --copies 1 --stamp local; wasctl container create home/odd --policy lone");
    stamp.fails("account migrate home --to east", 4, &["policy lone", "--stamp east"]);
    stamp.fails("stamp remove local --yes", 4, &["home", "migrate"]);
    stamp.fails("account failover home --yes", 4, &["no secondary"]);

    stamp.sh("wasctl policy create lone --copies 1 --stamp east; wasctl account migrate home --to east");
    assert!(ask(&dns("local")).iter().all(|reply| reply.ends_with("stamp=east")));
    stamp.fails("stamp remove local", 2, &["--yes"]);
    stamp.ok("stamp remove local --yes");
    assert_eq!(stamp.list("stamp list").len(), 1);
    stamp.sh("echo x | wasctl blob put - home/odd/x; wasctl account create later");
}
