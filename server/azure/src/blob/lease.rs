//! Lease Blob and Lease Container.

use std::time::Duration;

use uuid::Uuid;
use wasctl_objects::blobs::{Conditions, LeaseAction};

use super::Job;
use super::conditions::lease_id;
use super::describe::version;
use crate::auth::{Level, Need};
use crate::call::{missing_header, parsed};
use crate::fault::{Code, Outcome};
use crate::reply::Reply;

const ACTION: &str = "x-ms-lease-action";
const ID: &str = "x-ms-lease-id";
const PROPOSED_ID: &str = "x-ms-proposed-lease-id";
const DURATION: &str = "x-ms-lease-duration";

impl Job<'_> {
    fn lease_action(self) -> Outcome<LeaseAction> {
        let call = self.call;
        let id = |name| call.header_with(name, lease_id)?.ok_or_else(|| missing_header(name));
        let seconds =
            |text: &str, least| parsed(text).filter(|seconds| (least..=60).contains(seconds)).map(Duration::from_secs);
        Ok(match call.header(ACTION).ok_or_else(|| missing_header(ACTION))?.to_ascii_lowercase().as_str() {
            "acquire" => {
                let duration =
                    call.header_with(
                        DURATION,
                        |text| if text == "-1" { Some(None) } else { seconds(text, 15).map(Some) },
                    )?;
                let id = call
                    .header_with(PROPOSED_ID, lease_id)?
                    .unwrap_or_else(|| crate::fresh_id(self.front_end).as_u128());
                LeaseAction::Acquire { id, duration: duration.ok_or_else(|| missing_header(DURATION))? }
            }
            "renew" => LeaseAction::Renew(id(ID)?),
            "change" => LeaseAction::Change { id: id(ID)?, to: id(PROPOSED_ID)? },
            "release" => LeaseAction::Release(id(ID)?),
            "break" => LeaseAction::Break(call.header_with("x-ms-lease-break-period", |text| seconds(text, 0))?),
            _ => {
                return Err(
                    Code::InvalidHeaderValue.because("a lease's action is acquire, renew, change, release or break")
                );
            }
        })
    }

    pub(super) async fn lease(self) -> Outcome<Reply> {
        let (action, conditions) = (self.lease_action()?, Conditions { lease: None, ..self.conditions()? });
        let (status, id, letters) = match action {
            LeaseAction::Acquire { id, .. } => (201, Some(id), "w"),
            LeaseAction::Renew(id) | LeaseAction::Change { to: id, .. } => (200, Some(id), "w"),
            LeaseAction::Release(_) => (200, None, "w"),
            LeaseAction::Break(_) => (202, None, "wd"),
        };
        let leased = match self.call.rest.as_str() {
            "" => self.blobs(Need::account(Level::Container, letters))?.lease_container(action, conditions).await?,
            key => self.blobs(Need::object(letters))?.lease(key, action, conditions).await?,
        };
        let reply =
            version(status, &leased.summary.etag, leased.summary.modified).with_some(ID, id.map(Uuid::from_u128));
        Ok(reply.with_some("x-ms-lease-time", (status == 202).then(|| leased.remaining.as_secs_f64().ceil())))
    }
}
