//! The stored access policies of a container, a queue or a table.

use wasctl_frontend::FrontEnd;
use wasctl_http::RequestBody;
use wasctl_objects::{AccessPolicy, AccountId, CollectionSetting};
use wasctl_proto::api::CollectionKind;
use wasctl_proto::{Door, ErrorKind};

use crate::call::Call;
use crate::fault::{Code, Coded, Outcome};
use crate::reply::Reply;
use crate::time;
use crate::xml::{Element, Xml};

const ROOT: &str = "SignedIdentifiers";
const MAX_POLICIES: usize = 5;
const MAX_TEXT_CHARACTERS: usize = 64;
const MAX_BODY_BYTES: usize = 64 << 10;

/// Get ACL and Set ACL, of the queue or the table of this name.
pub(crate) async fn answer(
    front_end: &FrontEnd,
    call: &Call,
    account: AccountId,
    name: &str,
    body: RequestBody,
) -> Outcome<Reply> {
    let (kind, missing) = match call.door {
        Door::Table => (CollectionKind::Table, Code::TableNotFound),
        _ => (CollectionKind::Queue, Code::QueueNotFound),
    };
    let (objects, codes) = (front_end.objects(), [(ErrorKind::NotFound, missing)]);
    if call.method.is_safe() {
        let settings = objects.collection_settings(account, kind, name).await.coded(&codes)?;
        return Ok(Reply::new(200).xml(document(&settings.policies)));
    }
    let setting = CollectionSetting::Policies(read(body).await?);
    objects.set_on_collection(account, front_end.request_id(), kind, name, setting).await.coded(&codes)?;
    Ok(Reply::new(204))
}

pub(crate) async fn read(body: RequestBody) -> Outcome<Vec<AccessPolicy>> {
    let identifiers = Element::read(body, ROOT, MAX_BODY_BYTES).await?.unwrap_or_default().children;
    if identifiers.len() > MAX_POLICIES {
        return Err(Code::InvalidXmlDocument.because("a resource has at most five access policies"));
    }
    let mut policies = Vec::<AccessPolicy>::new();
    for identifier in identifiers {
        let term = |name| identifier.child("AccessPolicy")?.text_of(name);
        let (id, [start, expiry, permissions]) =
            (identifier.text_of("Id"), ["Start", "Expiry", "Permission"].map(term));
        let is_valid = [&start, &expiry].into_iter().flatten().all(|text| time::parse_iso(text).is_some())
            && permissions.iter().all(|letters| letters.bytes().all(|letter| letter.is_ascii_lowercase()))
            && [&id, &start, &expiry, &permissions]
                .into_iter()
                .flatten()
                .all(|text| text.chars().count() <= MAX_TEXT_CHARACTERS);
        let Some(id) = id.filter(|id| is_valid && policies.iter().all(|policy| policy.id != *id)) else {
            return Err(Code::InvalidXmlNodeValue.because(
                "a policy has an id of its own of up to 64 characters, times in ISO 8601, and letters for permissions",
            ));
        };
        policies.push(AccessPolicy { id, start, expiry, permissions });
    }
    Ok(policies)
}

pub(crate) fn document(policies: &[AccessPolicy]) -> String {
    let identifier = |xml: Xml, AccessPolicy { id, start, expiry, permissions }: &AccessPolicy| {
        let terms = [("Start", start), ("Expiry", expiry), ("Permission", permissions)];
        let write = |xml: Xml| xml.each(terms, |xml, (name, term)| xml.some(name, term.as_ref()));
        xml.nest("SignedIdentifier", |xml| match terms.iter().any(|(_, term)| term.is_some()) {
            true => xml.text("Id", id).nest("AccessPolicy", write),
            false => xml.text("Id", id),
        })
    };
    Xml::document(ROOT, &[], |xml| xml.each(policies, identifier))
}
