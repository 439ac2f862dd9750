use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::stream;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::time::{Instant, sleep};
use wasctl_host::{Host, sim};
use wasctl_proto::Address;

use crate::listen::MAX_CONNECTIONS;
use crate::pace::PATIENCE;
use crate::{Peer, Request, Response, Server, Service, full, spelling, streamed};

struct Sample;

#[async_trait]
impl Service for Sample {
    async fn answer(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        Response::new(match head.uri.path() {
            "/unread" => full("refused"),
            "/endless" => streamed(stream::repeat(Ok(vec![0; 4096].into()))),
            "/names" => full(spelling::of(&head.extensions, &head.headers).await.join(",")),
            "/spelt" => {
                let mut response = http::Response::builder().header("x-mixed", "1").body(full("")).unwrap();
                *response.extensions_mut() = spelling::keeping(["x-MiXed"].iter()).await;
                return response;
            }
            _ => full(format!("{:?}", body.whole(1 << 20).await.map(|body| body.len()).map_err(|error| error.kind))),
        })
    }

    fn busy(&self) -> Response {
        Response::new(full("busy"))
    }

    fn reads_spelling(&self) -> bool {
        true
    }
}

struct Site(Host, Arc<Server>);

impl Site {
    async fn send(&self, text: &str) -> DuplexStream {
        let ((mut client, socket), server) = (duplex(128 << 10), self.1.clone());
        let peer = Peer { address: Ipv4Addr::LOCALHOST.into(), is_secure: false };
        self.0.spawn(async move { server.admit(socket, peer, Arc::new(Sample)).await });
        client.write_all(text.as_bytes()).await.unwrap();
        client
    }
}

fn with_site(scenario: impl AsyncFnOnce(Site)) {
    sim::run(0, async |world| {
        let host = world.boot(&Address::new("node:1"));
        scenario(Site(host.clone(), Server::new(&host, None, usize::MAX))).await;
    });
}

async fn until_closed(mut client: DuplexStream) -> String {
    let mut text = String::new();
    client.read_to_string(&mut text).await.unwrap();
    text
}

#[test]
fn a_head_that_is_unfinished_or_too_large_ends_its_connection() {
    with_site(async |site| {
        let began = Instant::now();
        assert_eq!(until_closed(site.send("GET / HTTP/1.1\r\n").await).await, "");
        assert_eq!(began.elapsed(), PATIENCE);
        let large = site.send(&format!("GET / HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(65 << 10))).await;
        assert!(until_closed(large).await.starts_with("HTTP/1.1 431"));
    });
}

#[test]
fn a_body_may_be_slow_but_not_trickle_break_off_or_pass_its_limit() {
    with_site(async |site| {
        for (piece, outcome) in [(20_000, "Ok(400000)"), (10, "Err(Expired)")] {
            let mut client = site.send(&format!("PUT / HTTP/1.1\r\ncontent-length: {}\r\n\r\n", 20 * piece)).await;
            for _ in 0..20 {
                sleep(Duration::from_secs(10)).await;
                client.write_all(&vec![0; piece]).await.ok();
            }
            assert!(until_closed(client).await.ends_with(outcome));
        }
        for (length, outcome) in [(9, "Err(Invalid)"), (2 << 20, "Err(TooLarge)")] {
            let mut client = site.send(&format!("PUT / HTTP/1.1\r\ncontent-length: {length}\r\n\r\nhalf")).await;
            client.shutdown().await.unwrap();
            assert!(until_closed(client).await.ends_with(outcome));
        }
    });
}

#[test]
fn a_client_that_sends_all_before_it_listens_hears_the_refusal() {
    with_site(async |site| {
        let mut client = site.send("PUT /unread HTTP/1.1\r\ncontent-length: 8000000\r\n\r\n").await;
        client.write_all(&vec![0; 8_000_000]).await.unwrap();
        assert!(until_closed(client).await.ends_with("refused"));
    });
}

#[test]
fn connections_are_bounded_and_one_that_does_not_read_loses_its_place() {
    with_site(async |site| {
        let mut held = vec![site.send("GET /endless HTTP/1.1\r\n\r\n").await];
        sleep(PATIENCE / 2).await;
        for _ in 1..MAX_CONNECTIONS {
            held.push(site.send("").await);
        }
        for answer in ["busy", "Ok(0)"] {
            sleep(PATIENCE / 3).await;
            assert!(until_closed(site.send("GET / HTTP/1.0\r\n\r\n").await).await.ends_with(answer));
        }
    });
}

#[test]
fn the_case_of_header_names_can_be_read_and_set() {
    with_site(async |site| {
        let names = site.send("GET /names HTTP/1.0\r\nX-oNe: 1\r\nx-two: a:b\r\n\r\n").await;
        assert!(until_closed(names).await.ends_with("\r\nX-oNe,x-two"));
        assert!(until_closed(site.send("GET /spelt HTTP/1.0\r\n\r\n").await).await.contains("\r\nx-MiXed: 1\r\n"));
    });
}

#[test]
fn an_answer_to_a_body_that_was_never_asked_for_says_that_the_connection_ends() {
    with_site(async |site| {
        for (path, ends) in [("/unread", true), ("/read", false)] {
            let head = format!("PUT {path} HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: 4\r\n\r\nbody");
            let answer = until_closed(site.send(&head).await).await.to_lowercase();
            assert_eq!(answer.contains("connection: close"), ends, "{answer}");
        }
    });
}
