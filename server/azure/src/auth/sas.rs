//! Shared access signatures, of an account or of one resource.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::hmac;
use wasctl_frontend::{Class, FrontEnd};
use wasctl_objects::{AccessPolicy, AccountId};
use wasctl_proto::api::CollectionKind;
use wasctl_proto::{Door, ErrorKind, Result, Secret, Timestamp};

use super::{Grant, Rows, Scope, failed, signer, signing_key};
use crate::call::{Call, parsed};
use crate::fault::{Code, Coded, Outcome, not_implemented};
use crate::{VERSION, blob, time};

/// The versions that changed what is signed.
const OLDEST: &str = "2015-04-05";
const SNAPSHOTS: &str = "2018-11-09";
const ENCRYPTION_SCOPES: &str = "2020-12-06";
/// Each is a line of what is signed.
const SIGNED_FIELDS: [&str; 22] = [
    "sv",
    "ss",
    "srt",
    "sr",
    "sp",
    "st",
    "se",
    "si",
    "sip",
    "spr",
    "snapshot",
    "rscc",
    "rscd",
    "rsce",
    "rscl",
    "rsct",
    "tn",
    "spk",
    "srk",
    "epk",
    "erk",
    "versionid",
];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// The path and the query that let anyone read one blob until `expiry`, through a path-style address.
pub fn reading_link(
    account: &str,
    key: &Secret,
    container: &str,
    blob: &str,
    expiry: jiff::Timestamp,
) -> Result<String> {
    let (path, expiry) = (format!("/{account}/{container}/{blob}"), format!("{expiry:.0}"));
    let fields = [("sv", VERSION), ("sr", "b"), ("sp", "r"), ("se", &expiry)];
    let field = |name: &str| fields.iter().find(|(own, _)| *own == name).map_or("", |(_, value)| value);
    let key = signing_key(key).ok_or_else(|| ErrorKind::Denied.because("this is not the key of an account"))?;
    let signature = STANDARD.encode(hmac::sign(&key, service_text(Door::Blob, &path, field).as_bytes()));
    let pair = |(name, value)| format!("{name}={}", utf8_percent_encode(value, ESCAPED));
    let query: Vec<_> = fields.into_iter().chain([("sig", signature.as_str())]).map(pair).collect();
    // Clients would resolve a segment of dots, unless the slashes around it are escaped.
    let slash = if blob.split('/').any(|segment| matches!(segment, "." | "..")) { "%2F" } else { "/" };
    let blob = utf8_percent_encode(blob, ESCAPED).to_string().replace('/', slash);
    Ok(format!("/{account}/{}/{blob}?{}", utf8_percent_encode(container, ESCAPED), query.join("&")))
}

fn account_text<'a>(account: &str, field: impl Fn(&str) -> &'a str) -> String {
    let scope = (field("sv") >= ENCRYPTION_SCOPES).then_some("ses");
    let names = ["sp", "ss", "srt", "st", "se", "sip", "spr", "sv"].into_iter().chain(scope);
    names.fold(format!("{account}\n"), |text, name| text + field(name) + "\n")
}

fn service_text<'a>(door: Door, path: &str, field: impl Fn(&str) -> &'a str) -> String {
    let resource = format!("/{}{path}", door.label());
    let mut lines = vec![field("sp"), field("st"), field("se"), &resource];
    lines.extend(["si", "sip", "spr", "sv"].map(&field));
    if door == Door::Table {
        lines.extend(["spk", "srk", "epk", "erk"].map(&field));
    } else if door == Door::Blob {
        if field("sv") >= SNAPSHOTS {
            let which = match field("sr") {
                "bs" => field("snapshot"),
                "bv" => field("versionid"),
                _ => "",
            };
            lines.extend([field("sr"), which]);
        }
        lines.extend((field("sv") >= ENCRYPTION_SCOPES).then(|| field("ses")));
        lines.extend(["rscc", "rscd", "rsce", "rscl", "rsct"].map(&field));
    }
    lines.join("\n")
}

pub(super) async fn check(front_end: &FrontEnd, call: &Call) -> Outcome<Grant> {
    let field = |name: &str| call.parameter(name).unwrap_or_default();
    if call.parameter("skoid").or(call.parameter("ses")).is_some() {
        return Err(not_implemented("user delegation keys or encryption scopes in a SAS"));
    }
    // Otherwise the signature for a name with line breaks would pass for that of its first line.
    if let Some(name) = SIGNED_FIELDS.into_iter().find(|name| field(name).contains('\n')) {
        return Err(failed(format_args!("{name} cannot have a line break")));
    }
    if field("sv") < OLDEST {
        return Err(failed(format_args!("a SAS needs a version (sv) of {OLDEST} or later")));
    }
    if call.parameter("ss").is_some() {
        let holder = signer(front_end, &call.account, &[account_text(&call.account, field)], field("sig")).await?;
        let permissions = check_terms(call, &AccessPolicy::default(), front_end.now())?;
        if !field("ss").contains(&call.door.label()[..1]) {
            return Err(Code::AuthorizationServiceMismatch.because("the SAS is for other services"));
        }
        return Ok(Grant { holder, scope: Scope::Account { levels: field("srt").into(), permissions } });
    }
    let collection = if call.door == Door::Table { field("tn").to_ascii_lowercase() } else { call.collection.clone() };
    let path = match (call.door, field("sr")) {
        // Otherwise the signature of a blob would pass for that of a container with a slash in its name.
        _ if collection.contains('/') => return Err(failed("the SAS is not for this resource")),
        (Door::Blob, "b" | "bs" | "bv") if !call.rest.is_empty() => {
            format!("/{}/{collection}/{}", call.account, call.rest)
        }
        (Door::Blob, "c") | (Door::Queue | Door::Table, _) => format!("/{}/{collection}", call.account),
        _ => return Err(failed("the SAS is not for this kind of resource")),
    };
    let holder = signer(front_end, &call.account, &[service_text(call.door, &path, field)], field("sig")).await?;
    let policy = match call.parameter("si") {
        Some(id) => {
            holder.permit(Class::Read, &crate::admission::ask_of(call).resource)?;
            stored_policy(front_end, holder.account.id, call.door, &collection, id).await?
        }
        None => AccessPolicy::default(),
    };
    let permissions = check_terms(call, &policy, front_end.now())?;
    let bound = |partition, row| match (call.parameter(partition), call.parameter(row)) {
        (None, Some(_)) => Err(failed(format_args!("a SAS with {row} needs {partition}"))),
        (partition, row) => Ok(partition.map(|partition| (partition.into(), row.map(Into::into)))),
    };
    let rows = Rows { table: collection, first: bound("spk", "srk")?, last: bound("epk", "erk")? };
    Ok(Grant { holder, scope: Scope::Resource { permissions, rows: (call.door == Door::Table).then_some(rows) } })
}

/// It is read for each request, so that a change takes effect at once.
async fn stored_policy(
    front_end: &FrontEnd,
    account: AccountId,
    door: Door,
    name: &str,
    id: &str,
) -> Outcome<AccessPolicy> {
    let of = async |kind| front_end.objects().collection_settings(account, kind, name).await.map(|own| own.policies);
    let policies = match door {
        Door::Queue => of(CollectionKind::Queue).await,
        Door::Table => of(CollectionKind::Table).await,
        Door::Blob | Door::S3 => blob::policies(front_end, account, name).await,
    };
    let policies = policies.coded(&[(ErrorKind::NotFound, Code::AuthenticationFailed)])?;
    policies
        .into_iter()
        .find(|policy| policy.id == id)
        .ok_or_else(|| failed("the access policy that the SAS names is gone"))
}

/// Yields the permissions, if the SAS holds now and for this client.
fn check_terms(call: &Call, policy: &AccessPolicy, now: Timestamp) -> Outcome<String> {
    let term = |name, stored: &Option<String>| match (call.parameter(name), stored) {
        (Some(_), Some(_)) => Err(failed(format_args!("{name} is in both the SAS and its access policy"))),
        (own, stored) => Ok(own.map(String::from).or(stored.clone())),
    };
    let (Some(permissions), Some(expiry)) = (term("sp", &policy.permissions)?, term("se", &policy.expiry)?) else {
        return Err(failed("a SAS or its access policy has to give permissions (sp) and an expiry (se)"));
    };
    let read = |text: String| time::parse_iso(&text).ok_or_else(|| failed("a time in the SAS is not in ISO 8601"));
    let start = term("st", &policy.start)?.map(read).transpose()?;
    if now >= read(expiry)? || start.is_some_and(|start| now < start) {
        return Err(failed(format_args!("the SAS has expired, or is not valid yet, at {}", time::iso(now))));
    }
    let allows_plain = call.parameter("spr").is_none_or(|list| list.split(',').any(|protocol| protocol == "http"));
    if !allows_plain && !call.peer().is_some_and(|peer| peer.is_secure) {
        return Err(Code::AuthorizationProtocolMismatch.because("the SAS is only for HTTPS"));
    }
    let holds_peer = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some((parsed::<IpAddr>(first)?..=parsed(last)?).contains(&call.peer()?.address))
    };
    match call.parameter("sip").is_none_or(|range| holds_peer(range) == Some(true)) {
        true => Ok(permissions),
        false => Err(Code::AuthorizationSourceIPMismatch.because("the SAS is for other IP addresses")),
    }
}
