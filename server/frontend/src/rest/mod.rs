//! What the S3 and Azure doors share.
//!
//! A door implements [`RestDoor`], and [`steered`](crate::steered) wraps it: that begins a visit for each request, and
//! passes on those that are for another stamp. The door itself checks the signature, has the visit admitted, and
//! translates. The functions here are the parts of HTTP that both APIs use in the same way.

mod conditional;
pub(crate) mod steering;

use async_trait::async_trait;
pub use conditional::{conditions, content_range, http_date, read_range};
use http::HeaderName;
use wasctl_http::{Request, Response, Service};
use wasctl_proto::{Door, Error, Result};

use crate::visits::{Entrance, Outcome};

#[async_trait]
pub trait RestDoor: Service {
    fn entrance(&self) -> Entrance;

    /// The header of a response that gives the request's id.
    fn request_id_header(&self) -> HeaderName;

    /// Called before the request is authenticated. None for a request that any stamp would answer alike.
    async fn destination(&self, request: &mut Request) -> Result<Option<Destination>>;

    /// Makes a request that is about to be passed on mean the same account on any stamp.
    fn pin(&self, _request: &mut Request, _account: &str) -> Result<()> {
        Ok(())
    }

    /// The answer to a request that failed outside the door.
    fn refusal(&self, error: Error) -> Response;
}

/// What a request is for, by its own word.
pub struct Destination {
    pub account: String,
    pub is_secondary: bool,
    /// The service, which a host name may make another than that of the port.
    pub door: Door,
    /// Whether it changes nothing.
    pub is_read: bool,
}

/// What an error tells the client. A door puts it among the extensions of the response, for the logs and the metrics.
#[derive(Clone)]
pub struct Failure {
    pub code: String,
    pub message: String,
    /// For a code that means something else than its status does.
    pub outcome: Option<Outcome>,
}
