//! What the three services share as wholes: their properties, their listings, and what none of them implements.

use wasctl_http::RequestBody;
use wasctl_proto::Door;

use crate::auth::{Grant, Level, Need};
use crate::call::Call;
use crate::fault::{Outcome, not_implemented};
use crate::reply::Reply;
use crate::xml::{Element, Xml};

const PROPERTIES: &str = "StorageServiceProperties";
const MAX_BODY_BYTES: usize = 64 << 10;

/// How the names of some headers start, the one value that asks for nothing, and what the others ask for.
const UNIMPLEMENTED_HEADERS: [(&str, &str, &str); 14] = [
    ("x-ms-access-tier", "hot", "access tiers other than Hot"),
    ("x-ms-acl", "", "access control lists of a hierarchical namespace"),
    ("x-ms-blob-if-", "", "conditions on requests for tags"),
    ("x-ms-copy-source-authorization", "", "bearer tokens"),
    ("x-ms-default-encryption-scope", "", "encryption scopes"),
    ("x-ms-deny-encryption-scope-override", "false", "encryption scopes"),
    ("x-ms-encryption-", "", "encryption keys and scopes"),
    ("x-ms-expiry-", "", "the expiry of blobs"),
    ("x-ms-if-tags", "", "conditions on tags"),
    ("x-ms-immutable-storage-", "false", "a container's immutability here, but in `wasctl container set`"),
    ("x-ms-previous-snapshot-url", "", "managed disks"),
    ("x-ms-rehydrate-priority", "", "the archive tier"),
    ("x-ms-source-encryption-", "", "encryption keys and scopes"),
    ("x-ms-source-if-tags", "", "conditions on tags"),
];
const UNIMPLEMENTED_PARAMETERS: [(&str, &str); 3] = [
    ("deletetype", "soft deletion"),
    ("endbefore", "the end of a listing at a name"),
    ("showonly", "a hierarchical namespace"),
];

pub(crate) fn refuse_unimplemented(call: &Call) -> Outcome<()> {
    for (name, value) in call.headers.iter().filter(|(_, value)| !value.is_empty()) {
        let asks = |&(start, idle, _): &(&str, &str, &str)| {
            name.as_str().starts_with(start) && !value.as_bytes().eq_ignore_ascii_case(idle.as_bytes())
        };
        if let Some((.., what)) = UNIMPLEMENTED_HEADERS.into_iter().find(asks) {
            return Err(not_implemented(format_args!("{what}; leave out {name}")));
        }
    }
    match UNIMPLEMENTED_PARAMETERS.into_iter().find(|(name, _)| call.parameter(name).is_some()) {
        Some((name, what)) => Err(not_implemented(format_args!("{what}; leave out {name}"))),
        None => Ok(()),
    }
}

/// Every property is off, and stays so.
pub(crate) async fn answer(call: &Call, grant: &Grant, body: RequestBody) -> Outcome<Reply> {
    match call.operation() {
        ("GET", "properties") => {
            grant.require(Need::account(Level::Service, "r"))?;
            Ok(Reply::new(200).xml(Xml::document(PROPERTIES, &[], |xml| all_off(xml, call.door))))
        }
        ("PUT", "properties") => {
            grant.require(Need::account(Level::Service, "w"))?;
            match Element::require(body, PROPERTIES, MAX_BODY_BYTES).await?.children.iter().find(|own| turns_on(own)) {
                Some(property) => Err(not_implemented(format_args!("the service property {}", property.name))),
                None => Ok(Reply::new(202)),
            }
        }
        ("POST", "userdelegationkey") => Err(not_implemented("user delegation keys")),
        _ => Err(call.unknown()),
    }
}

fn turns_on(element: &Element) -> bool {
    matches!(element.name.as_str(), "CorsRule" | "DefaultServiceVersion")
        || matches!(element.text.trim().to_ascii_lowercase().as_str(), "true" | "1")
        || element.children.iter().any(|child| child.name != "Version" && turns_on(child))
}

fn all_off(xml: Xml, door: Door) -> Xml {
    let off = |xml: Xml, name: &str| xml.nest(name, |xml| xml.text("Enabled", false));
    let analytics = |xml: Xml, (name, switches): (&str, &[&str])| {
        xml.nest(name, |xml| {
            off(xml.text("Version", "1.0").each(switches, |xml, name| xml.text(name, false)), "RetentionPolicy")
        })
    };
    let kinds: [(_, &[_]); 3] =
        [("Logging", &["Delete", "Read", "Write"]), ("HourMetrics", &["Enabled"]), ("MinuteMetrics", &["Enabled"])];
    let of_blobs = ["DeleteRetentionPolicy", "StaticWebsite"].into_iter().filter(|_| door == Door::Blob);
    xml.each(kinds, analytics).text("Cors", "").each(of_blobs, off)
}

/// One page of a listing, which repeats what was asked. `fill` writes its entries.
pub(crate) fn enumeration(call: &Call, next: Option<String>, fill: impl FnOnce(Xml) -> Xml) -> Reply {
    let endpoint = call.endpoint();
    let attributes = [("ServiceEndpoint", endpoint.as_str()), ("ContainerName", &call.collection)];
    let echo = |xml: Xml, name: &str| xml.some(name, call.parameter(&name.to_ascii_lowercase()));
    let page = |xml: Xml| {
        fill(xml.each(["Prefix", "Marker", "MaxResults", "Delimiter"], echo))
            .text("NextMarker", next.unwrap_or_default())
    };
    Reply::new(200).xml(Xml::document(
        "EnumerationResults",
        &attributes[..2 - usize::from(call.collection.is_empty())],
        page,
    ))
}
