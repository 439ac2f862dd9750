//! Which copy of an account a request is for, and what only a secondary answers.

use async_trait::async_trait;
use http::Method;
use wasctl_frontend::{Destination, Entrance, FrontEnd, Steerable};
use wasctl_http::{Request, Response};
use wasctl_objects::Role;
use wasctl_proto::{Door, Error, Result};

use crate::auth::{Grant, Level, Need};
use crate::call::{Call, truth};
use crate::fault::{Code, Fault, Outcome};
use crate::reply::Reply;
use crate::xml::Xml;
use crate::{Azure, VERSION, time};

#[async_trait]
impl Steerable for Azure {
    fn entrance(&self) -> Entrance {
        Entrance::Azure
    }

    async fn destination(&self, request: &mut Request) -> Result<Option<Destination>> {
        let (mut head, ()) = http::Request::new(()).into_parts();
        (head.method, head.uri) = (request.method().clone(), request.uri().clone());
        head.headers.extend(request.headers().get("host").map(|host| (http::header::HOST, host.clone())));
        let call = Call::new(self.door, head).ok().filter(|call| call.method != Method::OPTIONS);
        Ok(call.map(|call| Destination {
            is_read: is_read(&call),
            is_secondary: call.is_secondary,
            door: call.door,
            account: call.account,
        }))
    }

    fn refusal(&self, error: Error) -> Response {
        Fault::from(error).reply(self.door).with("x-ms-version", VERSION).into_plain_response()
    }
}

/// Get Messages hides what it gets.
pub(crate) fn is_read(call: &Call) -> bool {
    let receives =
        call.door == Door::Queue && !call.rest.is_empty() && call.parameter("peekonly").and_then(truth) != Some(true);
    matches!(call.method, Method::GET | Method::HEAD) && !receives
}

/// The answer, if it is not for the service to give.
pub(crate) async fn screen(front_end: &FrontEnd, call: &Call, grant: &Grant) -> Outcome<Option<Reply>> {
    if call.is_secondary && !is_read(call) {
        return Err(Code::InsufficientAccountPermissions.because("write operations are not allowed at a secondary"));
    }
    if !call.collection.is_empty() || call.operation() != ("GET", "stats") {
        return Ok(None);
    }
    let account = grant.require(Need::account(Level::Service, "r"))?;
    if !call.is_secondary {
        let refusal = format!("comp=stats is answered only at the address of {}-secondary", call.account);
        return Err(Code::InvalidQueryParameterValue.because(refusal));
    }
    let (status, synced) = match front_end.account(&call.account).await?.standing.role {
        Role::Secondary => match front_end.objects().shown(account).await? {
            Some(shown) => ("live", time::http_of(shown.as_of).to_string()),
            None => ("bootstrap", String::new()),
        },
        _ => ("unavailable", String::new()),
    };
    let replication = |xml: Xml| xml.text("Status", status).text("LastSyncTime", synced);
    let stats = Xml::document("StorageServiceStats", &[], |xml| xml.nest("GeoReplication", replication));
    Ok(Some(Reply::new(200).xml(stats)))
}
