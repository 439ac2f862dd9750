use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::FutureExt;
use futures::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

use super::*;
use crate::{Address, Credential, Handler, MAX_MESSAGE_BYTES, Network, Result, Secret};

const LIMIT: Duration = Duration::from_secs(60);
const STRANGERS: usize = 4;
const SEATS: usize = 12;

/// Returns a request with its two parts swapped.
struct Mirror;

#[async_trait]
impl Handler for Mirror {
    async fn admit(&self, caller: &Credential, _: Service) -> Result<()> {
        match caller {
            Credential::Admin(_) => Ok(()),
            _ if *caller == credential("right") => Ok(()),
            _ => Err(ErrorKind::Denied.because("the key is wrong")),
        }
    }

    async fn handle(&self, _: &Credential, _: Service, request: Message) -> Result<Message> {
        Ok(Message { head: request.data, data: request.head })
    }
}

fn credential(key: &str) -> Credential {
    Credential::Account { name: "home".into(), key: Secret::new(key) }
}

fn carriers(key: &str) -> [Arc<dyn Network>; 2] {
    [
        Links::new(credential(key), Trust { authority: String::new(), identity: None }),
        Grpc::new(credential(key), String::new()),
    ]
}

async fn start() -> (Address, AbortOnDropHandle<Result<()>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = Address::new(listener.local_addr().unwrap().to_string());
    (address, AbortOnDropHandle::new(tokio::spawn(serve(listener, Arc::new(Mirror), None, STRANGERS + SEATS))))
}

fn message(number: usize, length: usize) -> Message {
    Message { head: number.to_string().into(), data: vec![number as u8; length].into() }
}

async fn reflects(network: &dyn Network, address: &Address, request: Message) {
    let reply = loop {
        match network.call(address, Service::FrontEnd, request.clone(), LIMIT).await {
            Err(error) if error.kind == ErrorKind::Busy => {}
            outcome => break outcome.unwrap(),
        }
    };
    assert!((reply.data, reply.head) == (request.head, request.data));
}

#[tokio::test(flavor = "multi_thread")]
async fn each_call_gets_its_own_reply_though_others_are_cancelled() {
    let (address, _server) = start().await;
    let mut random = StdRng::seed_from_u64(1);
    for network in carriers("right") {
        for crowd in [1, 3, 60] {
            let requests = (0..crowd).map(|number| {
                let most = 1 << random.random_range(0..23);
                message(number, random.random_range(0..most))
            });
            let calls = requests.map(async |request| {
                network.call(&address, Service::FrontEnd, request.clone(), LIMIT).now_or_never();
                reflects(&*network, &address, request).await;
            });
            join_all(calls).await;
        }
    }
}

#[tokio::test]
async fn a_refusal_keeps_its_kind_and_spares_the_connection() {
    let (address, _server) = start().await;
    for (stranger, user) in carriers("wrong").into_iter().zip(carriers("right")) {
        let refusal = stranger.call(&address, Service::FrontEnd, message(0, 1), LIMIT).await.unwrap_err();
        assert_eq!(refusal, ErrorKind::Denied.because("the key is wrong"));
        let refusal = user.call(&address, Service::FrontEnd, message(0, MAX_MESSAGE_BYTES), LIMIT).await.unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::TooLarge);
        reflects(&*user, &address, message(0, MAX_MESSAGE_BYTES - 1)).await;
    }
}

#[tokio::test]
async fn a_node_that_is_gone_is_unavailable() {
    let (address, server) = start().await;
    let [links, grpc] = carriers("right");
    reflects(&*links, &address, message(0, 0)).await;
    server.abort();
    server.await.unwrap_err();
    for network in [&links, &links, &grpc] {
        let failure = network.call(&address, Service::FrontEnd, Message::default(), LIMIT).await.unwrap_err();
        assert_eq!(failure.kind, ErrorKind::Unavailable, "{failure}");
    }
}

#[tokio::test]
async fn a_link_that_sends_nonsense_is_closed() {
    let (address, _server) = start().await;
    let greeting = Bytes::from("wasctl-link 1 1 account right home\n");
    for nonsense in [b"what\n".to_vec(), [&greeting[..], &[0xff; 44]].concat()] {
        let mut socket = TcpStream::connect(address.as_str()).await.unwrap();
        socket.write_all(&nonsense).await.unwrap();
        assert_eq!(socket.read_to_end(&mut Vec::new()).await.unwrap(), 0);
    }
}

#[tokio::test]
async fn strangers_make_way_for_each_other_and_never_for_a_client() {
    let (address, _server) = start().await;
    let users = carriers("right");
    for start in ["", "w", "wasctl-link 1 1 account wrong home\n", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"] {
        let mut strangers = Vec::new();
        for _ in 0..2 * STRANGERS {
            let mut socket = TcpStream::connect(address.as_str()).await.unwrap();
            socket.write_all(start.as_bytes()).await.unwrap();
            strangers.push(socket);
        }
        for socket in &mut strangers[..STRANGERS] {
            tokio::time::timeout(LIMIT, socket.read_to_end(&mut Vec::new())).await.unwrap().ok();
        }
        for user in &users {
            reflects(&**user, &address, message(0, 1)).await;
        }
    }
}

#[tokio::test]
async fn a_client_too_many_is_told_so_until_one_leaves_and_an_operator_always_gets_in() {
    let (address, _server) = start().await;
    let mut seated: Vec<_> = (0..SEATS / 2).flat_map(|_| carriers("right")).collect();
    for user in &seated {
        reflects(&**user, &address, message(0, 1)).await;
    }
    let late = carriers("right");
    for user in &late {
        let refusal = user.call(&address, Service::FrontEnd, message(0, 1 << 20), LIMIT).await.unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::Busy, "{refusal}");
    }
    reflects(&*Grpc::new(Credential::Admin(Secret::new("any")), String::new()), &address, message(0, 1)).await;
    seated.remove(0);
    reflects(&*late[1], &address, message(0, 1)).await;
}
