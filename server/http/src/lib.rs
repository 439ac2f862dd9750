//! HTTP/1.1 within limits, for the doors that speak other services' APIs. It knows nothing of storage.
//!
//! A [`Server`] takes connections and hands each request to a [`Service`], and `pace` cuts off clients that are too
//! slow. A service can count the bytes of a body, or hold them back, with a [`Toll`], and can pass a request on to
//! another server with a [`Forwarder`].

mod body;
mod certificate;
mod forward;
mod listen;
mod pace;
pub mod spelling;
#[cfg(test)]
mod tests;
mod toll;

use std::net::IpAddr;

use async_trait::async_trait;
pub use body::{RequestBody, ResponseBody, full, streamed};
pub use certificate::Certificate;
pub use forward::{Forwarder, Onward};
pub use listen::Server;
pub use toll::{Toll, tolled};

/// Its extensions hold a [`Peer`].
pub type Request = http::Request<RequestBody>;
pub type Response = http::Response<ResponseBody>;

#[derive(Clone, Copy, Debug)]
pub struct Peer {
    pub address: IpAddr,
    /// Whether the connection has TLS.
    pub is_secure: bool,
}

#[async_trait]
pub trait Service: Send + Sync + 'static {
    /// Once the request's body has come, this runs to its end whether or not the client still waits.
    async fn answer(&self, request: Request) -> Response;

    /// What to tell a client that comes while the node has all the connections that it takes.
    fn busy(&self) -> Response;

    /// Whether it calls [`spelling::of`]. To keep the case of header names costs time on every request.
    fn reads_spelling(&self) -> bool {
        false
    }
}
