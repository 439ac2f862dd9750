//! What a secondary refuses, and what only a secondary answers.

use wasctl_frontend::FrontEnd;
use wasctl_objects::Role;

use crate::auth::{Grant, Level, Need};
use crate::call::Call;
use crate::fault::{Code, Outcome};
use crate::reply::Reply;
use crate::time;
use crate::xml::Xml;

/// The answer, if it is not for the service to give.
pub(crate) async fn screen(front_end: &FrontEnd, call: &Call, grant: &Grant) -> Outcome<Option<Reply>> {
    if call.is_secondary && !call.is_read() {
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
