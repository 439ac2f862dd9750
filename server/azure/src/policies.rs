//! The stored access policies of a container, a queue or a table.

use wasctl_http::RequestBody;
use wasctl_objects::AccessPolicy;

use crate::fault::{Code, Outcome};
use crate::time;
use crate::xml::{Element, Xml};

const ROOT: &str = "SignedIdentifiers";
const MAX_POLICIES: usize = 5;
const MAX_TEXT_CHARACTERS: usize = 64;
const MAX_BODY_BYTES: usize = 64 << 10;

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
