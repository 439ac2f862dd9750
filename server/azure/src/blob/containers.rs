//! Containers.

use wasctl_frontend::FrontEnd;
use wasctl_http::RequestBody;
use wasctl_objects::blobs::{Conditions, ContainerInfo, ContainerUpdate, Public};
use wasctl_objects::{AccessPolicy, AccountId};
use wasctl_proto::{Result, decode, encode};

use super::describe::{Fact, lease_facts, version};
use super::{Job, refusals};
use crate::auth::{Level, Need};
use crate::fault::{Outcome, not_implemented};
use crate::reply::Reply;
use crate::xml::Xml;
use crate::{metadata, service, time};

const ACCESS: &str = "x-ms-blob-public-access";
const ACCESSES: [(&str, Public); 2] = [("blob", Public::Blobs), ("container", Public::Container)];
/// Fewer than Azure's 5,000, since each can have 8 KiB of metadata.
const MAX_PAGE: u32 = 1000;

pub(crate) async fn policies(front_end: &FrontEnd, account: AccountId, name: &str) -> Result<Vec<AccessPolicy>> {
    policies_of(&front_end.blobs(account, name).container(Conditions::default()).await?)
}

fn policies_of(container: &ContainerInfo) -> Result<Vec<AccessPolicy>> {
    let stored = &container.settings.access_policies;
    if stored.is_empty() { Ok(Vec::new()) } else { decode(stored) }
}

fn facts(container: &ContainerInfo) -> impl Iterator<Item = Fact> {
    let access = ACCESSES.into_iter().find(|(_, public)| *public == container.settings.public);
    let rules = container.settings.rules;
    let own = [
        Fact::new(ACCESS, "PublicAccess", access.map(|(name, _)| name)),
        Fact::new("x-ms-has-immutability-policy", "HasImmutabilityPolicy", Some(rules.retention.is_some())),
        Fact::new("x-ms-has-legal-hold", "HasLegalHold", Some(rules.legal_hold)),
        Fact::new(
            "x-ms-immutable-storage-with-versioning-enabled",
            "ImmutableStorageWithVersioningEnabled",
            Some(rules.object_lock),
        ),
    ];
    lease_facts(container.lease).into_iter().chain(own)
}

fn versioned(status: u16, container: &ContainerInfo) -> Reply {
    version(status, &container.etag, container.modified)
}

impl Job<'_> {
    pub(super) async fn on_container(self, body: RequestBody) -> Outcome<Reply> {
        let need = |letters| Need::account(Level::Container, letters);
        let conditions = Conditions { anonymous: false, ..self.conditions()? };
        let governs = match self.call.operation() {
            ("GET" | "HEAD", _) | ("PUT", "metadata") => false,
            ("PUT", "") => self.access()? != Public::Nothing,
            _ => true,
        };
        if governs {
            self.grant.holder.permit_governing()?;
        }
        match self.call.operation() {
            ("PUT", "") => {
                let blobs = self.blobs(need("cw"))?;
                Ok(versioned(201, &blobs.create_container(metadata::of(self.call).await?, self.access()?).await?))
            }
            ("GET" | "HEAD", "" | "metadata") => {
                let container = self.blobs(need("r").or_public())?.container(conditions).await?;
                Ok(facts(&container)
                    .fold(versioned(200, &container), Fact::in_reply)
                    .with_metadata(&container.metadata))
            }
            ("DELETE", "") => {
                let deleted = self.blobs(need("d"))?.delete_container(true, conditions).await;
                deleted.map(|_| Reply::new(202)).map_err(refusals::of_container)
            }
            ("PUT", "metadata") => {
                let (blobs, metadata) = (self.blobs(need("w"))?, Some(metadata::of(self.call).await?));
                let update = ContainerUpdate { metadata, ..ContainerUpdate::default() };
                Ok(versioned(200, &blobs.update_container(update, conditions).await?))
            }
            ("GET" | "HEAD", "acl") => {
                let container = self.blobs(Need::KEY)?.container(conditions).await?;
                let document = crate::policies::document(&policies_of(&container)?);
                Ok(facts(&container).fold(versioned(200, &container), Fact::in_reply).xml(document))
            }
            ("PUT", "acl") => {
                let (blobs, public) = (self.blobs(Need::KEY)?, Some(self.access()?));
                let access_policies = Some(encode(&crate::policies::read(body).await?)?);
                let update = ContainerUpdate { public, access_policies, ..ContainerUpdate::default() };
                Ok(versioned(200, &blobs.update_container(update, conditions).await?))
            }
            ("PUT", "lease") => self.lease().await,
            ("GET", "list") => self.list_blobs().await,
            (_, part @ ("rename" | "undelete")) => Err(not_implemented(format_args!("comp={part}"))),
            _ => Err(self.call.unknown()),
        }
    }

    fn access(self) -> Outcome<Public> {
        let named = |text: &str| ACCESSES.into_iter().find(|(name, _)| *name == text).map(|(_, public)| public);
        Ok(self.call.header_with(ACCESS, named)?.unwrap_or_default())
    }

    pub(super) async fn list_containers(self) -> Outcome<Reply> {
        let (call, account) = (self.call, self.grant.require(Need::account(Level::Service, "l"))?);
        let [with_metadata, ..] = call.includes(["metadata", "deleted", "system"])?;
        let [prefix, marker] = ["prefix", "marker"].map(|name| call.parameter(name).unwrap_or_default());
        let limit = call.number_within("maxresults", 1..=u32::MAX)?.unwrap_or(MAX_PAGE).min(MAX_PAGE);
        let (containers, next) = self.front_end.objects().containers(account, prefix, marker, limit as usize).await?;
        let entry = |xml: Xml, container: &ContainerInfo| {
            let properties = |xml: Xml| {
                let xml = xml.text("Last-Modified", time::http_of(container.modified));
                xml.text("Etag", format_args!("\"{}\"", container.etag)).each(facts(container), Fact::in_xml)
            };
            let metadata = with_metadata.then_some(&container.metadata[..]);
            xml.nest("Container", |xml| {
                xml.text("Name", &container.name).nest("Properties", properties).each(metadata, metadata::write)
            })
        };
        Ok(service::enumeration(call, next, |xml| xml.nest("Containers", |xml| xml.each(&containers, entry))))
    }
}
