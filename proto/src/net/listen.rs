//! Accepts connections, and gives each to its carrier.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, yield_now};
use tokio::time::{sleep, timeout};

use super::fair::Fair;
use super::intake::Intake;
use super::seated::Seated;
use super::tls::LINK_PROTOCOL;
use super::{Trust, grpc, link};
use crate::{ErrorKind, Handler, Result};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// Accepting fails while the process has no descriptor to spare.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

enum Carrier {
    Grpc,
    Link { may_be_node: bool },
}

/// Answers calls on `listener` until the future is dropped. Only a loopback listener may go without `tls`.
/// Clients and strangers get at most `connections` of the process's descriptors.
pub async fn serve(
    listener: TcpListener,
    handler: Arc<dyn Handler>,
    tls: Option<Trust>,
    connections: usize,
) -> Result<()> {
    let intake = Intake::new(handler, connections);
    let Some(trust) = tls else {
        if !listener.local_addr()?.ip().is_loopback() {
            return Err(
                ErrorKind::Invalid.because("a node that listens beyond loopback needs an address beyond loopback")
            );
        }
        return serve_with(listener, intake, greet_plainly).await;
    };
    let acceptor = trust.acceptor()?;
    let greet = move |socket| {
        let handshake = acceptor.accept(socket);
        async move {
            let stream = handshake.await?;
            let session = stream.get_ref().1;
            let carrier = match session.alpn_protocol() {
                Some(LINK_PROTOCOL) => Carrier::Link { may_be_node: session.peer_certificates().is_some() },
                _ => Carrier::Grpc,
            };
            Ok((stream, carrier))
        }
    };
    serve_with(listener, intake, greet).await
}

async fn greet_plainly(socket: TcpStream) -> io::Result<(TcpStream, Carrier)> {
    let mut first = [0];
    socket.peek(&mut first).await?;
    Ok((socket, if first == [link::FIRST_BYTE] { Carrier::Link { may_be_node: true } } else { Carrier::Grpc }))
}

async fn serve_with<S, F>(listener: TcpListener, intake: Arc<Intake>, greet: impl Fn(TcpStream) -> F) -> Result<()>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    F: Future<Output = io::Result<(S, Carrier)>> + Send + 'static,
{
    let (to_grpc, for_grpc) = mpsc::channel(1);
    let accept = async {
        let (mut connections, mut arrived) = (JoinSet::new(), 0);
        loop {
            let socket = match listener.accept().await.and_then(|(socket, _)| link::tune(socket)) {
                Ok(socket) => socket,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            while connections.try_join_next().is_some() {}
            arrived += 1;
            let (greeting, guest) = (timeout(HANDSHAKE_LIMIT, greet(socket)), intake.receive(arrived));
            let (dismissed, to_grpc) = (guest.dismissed.clone(), to_grpc.clone());
            connections.spawn(dismissed.run_until_cancelled_owned(async move {
                match greeting.await {
                    Ok(Ok((stream, Carrier::Grpc))) => drop(to_grpc.send(Seated::new(stream, guest)).await),
                    Ok(Ok((stream, Carrier::Link { may_be_node: true }))) => link::answer(stream, guest, true).await,
                    Ok(Ok((stream, Carrier::Link { .. }))) => link::answer(Fair::new(stream), guest, false).await,
                    Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                        tracing::info!(%error, "a handshake failed");
                    }
                    _ => {}
                }
            }));
            // Lets this one show its credential, and one that was dismissed close, before the next comes in.
            yield_now().await;
        }
    };
    tokio::select! {
        never = accept => never,
        ended = grpc::serve(for_grpc) => ended,
    }
}
