//! The blob service.

mod batch;
mod blocks;
mod conditions;
mod containers;
mod copy;
mod describe;
mod immutability;
mod lease;
mod listing;
mod pages;
mod read;
mod refusals;
mod structured;
mod tags;
mod upload;
mod write;

pub(crate) use containers::policies;
use wasctl_frontend::FrontEnd;
use wasctl_http::RequestBody;
use wasctl_objects::blobs::{Blobs, VersionId};
use wasctl_proto::Timestamp;

use crate::auth::{self, Grant, Level, Need, Scope};
use crate::call::Call;
use crate::fault::{Code, Fault, Outcome, not_implemented};
use crate::reply::Reply;
use crate::{service, time};

/// A request whose credential has been checked.
#[derive(Clone, Copy)]
struct Job<'a> {
    front_end: &'a FrontEnd,
    call: &'a Call,
    grant: &'a Grant,
}

pub(crate) async fn answer(front_end: &FrontEnd, call: &Call, grant: &Grant, body: RequestBody) -> Outcome<Reply> {
    let job = Job { front_end, call, grant };
    let outcome = match (call.collection.as_str(), call.rest.as_str(), call.parameter("restype"), call.operation()) {
        (.., Some("account"), ("GET" | "HEAD", "properties")) => job.account_information(),
        (_, "", _, ("POST", "batch")) => Box::pin(job.batch(body)).await,
        (_, "", _, ("GET", "blobs")) => Err(not_implemented("finding blobs by their tags")),
        ("", _, _, ("GET", "list")) => Box::pin(job.list_containers()).await,
        ("", ..) => service::answer(call, grant, body).await,
        (_, "", Some("container"), _) => Box::pin(job.on_container(body)).await,
        (_, "", ..) => Err(Code::InvalidUri.because("name a blob within the container, or add restype=container")),
        (_, _, Some(_), _) => Err(Code::InvalidUri.because("this URL names a blob, which takes no restype")),
        _ => job.on_blob(body).await,
    };
    outcome.map_err(|fault| job.reword(fault))
}

impl Job<'_> {
    async fn on_blob(self, body: RequestBody) -> Outcome<Reply> {
        let operation = self.call.operation();
        let takes_snapshot =
            matches!(operation, ("GET" | "HEAD" | "DELETE", _) | (_, "tier" | "immutabilityPolicies" | "legalhold"));
        if !takes_snapshot && self.snapshot()?.is_some() {
            return Err(Code::InvalidOperation.because("a snapshot cannot be changed"));
        }
        if !takes_snapshot && operation != ("PUT", "tags") && self.version()?.is_some() {
            return Err(Code::InvalidOperation.because("a version cannot be changed"));
        }
        let is_copy = self.call.header("x-ms-copy-source").is_some() && self.call.header("x-ms-blob-type").is_none();
        match operation {
            ("GET", "") => self.get().await,
            ("HEAD", "") | ("GET" | "HEAD", "metadata") => self.get_properties().await,
            ("PUT", "") if is_copy => Box::pin(self.copy()).await,
            ("PUT", "") => Box::pin(self.put(body)).await,
            ("DELETE", "") => self.delete().await,
            ("PUT", "properties") => Box::pin(self.set_properties()).await,
            ("PUT", "metadata") => Box::pin(self.set_metadata()).await,
            ("PUT", "tier") => self.set_tier().await,
            ("GET", "tags") => self.get_tags().await,
            ("PUT", "tags") => Box::pin(self.set_tags(body)).await,
            ("PUT", "lease") => Box::pin(self.lease()).await,
            ("PUT", "snapshot") => Box::pin(self.take_snapshot()).await,
            ("PUT", "copy") => self.abort_copy().await,
            ("PUT", "block") => Box::pin(self.put_block(body)).await,
            ("PUT", "blocklist") => Box::pin(self.put_block_list(body)).await,
            ("GET", "blocklist") => Box::pin(self.get_block_list()).await,
            ("PUT", "appendblock") => Box::pin(self.append_block(body)).await,
            ("PUT", "seal") => Box::pin(self.seal()).await,
            ("PUT", "page") => Box::pin(self.put_pages(body)).await,
            ("GET", "pagelist") => Box::pin(self.get_page_ranges()).await,
            ("PUT", "immutabilityPolicies") => Box::pin(self.set_immutability_policy()).await,
            ("DELETE", "immutabilityPolicies") => Box::pin(self.delete_immutability_policy()).await,
            ("PUT", "legalhold") => Box::pin(self.set_legal_hold()).await,
            (_, part @ ("expiry" | "incrementalcopy" | "query" | "undelete")) => {
                Err(not_implemented(format_args!("comp={part}")))
            }
            _ => Err(self.call.unknown()),
        }
    }

    /// The request's container, if the credential allows the operation.
    fn blobs(self, need: Need) -> Outcome<Blobs> {
        Ok(self.front_end.blobs(self.grant.require(need)?, &self.call.collection))
    }

    fn is_anonymous(self) -> bool {
        matches!(self.grant.scope, Scope::Public { .. })
    }

    fn snapshot(self) -> Outcome<Option<Timestamp>> {
        self.call.parameter_with("snapshot", time::parse_iso)
    }

    fn version(self) -> Outcome<Option<VersionId>> {
        match self.call.parameter_with("versionid", time::parse_iso)? {
            Some(_) if self.call.parameter("snapshot").is_some() => {
                Err(Code::MutuallyExclusiveQueryParameters.because("name a snapshot or a version, not both"))
            }
            time => Ok(time.map(VersionId::At)),
        }
    }

    fn account_information(self) -> Outcome<Reply> {
        let [service, container, object] =
            [Level::Service, Level::Container, Level::Object].map(|level| Need::any(level, "rwdlac"));
        self.grant
            .require(service)
            .or_else(|_| self.grant.require(container))
            .or_else(|_| self.grant.require(object))?;
        let reply = Reply::new(200).with("x-ms-sku-name", "Standard_LRS").with("x-ms-account-kind", "StorageV2");
        Ok(reply.with("x-ms-is-hns-enabled", false))
    }

    /// Gives a refusal the code that it has for this kind of request.
    fn reword(self, mut fault: Fault) -> Fault {
        let (is_container, is_read) = (self.call.rest.is_empty(), self.call.method.is_safe());
        fault.code = match fault.code {
            Code::ContainerNotFound | Code::InvalidResourceName if self.is_anonymous() => return auth::hidden(),
            Code::NotModified if !is_read => return Code::ConditionNotMet.because(fault.message),
            Code::LeaseIdMismatchWithBlobOperation if is_container => Code::LeaseIdMismatchWithContainerOperation,
            Code::LeaseNotPresentWithBlobOperation if is_container => Code::LeaseNotPresentWithContainerOperation,
            code => code,
        };
        fault
    }
}
