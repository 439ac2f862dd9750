//! A blob's tags.

use wasctl_http::RequestBody;
use wasctl_objects::blobs::{Pairs, Update};

use super::Job;
use crate::auth::Need;
use crate::call::form;
use crate::fault::{Code, Outcome};
use crate::reply::Reply;
use crate::xml::{Element, Xml};

pub(super) const ROOT: &str = "Tags";
const MAX_TAGS: usize = 10;
const MAX_BODY_BYTES: usize = 16 << 10;

fn checked(tags: Pairs) -> Outcome<Pairs> {
    let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" +-./:=_".contains(&byte));
    let is_valid = |(key, value): &(String, String)| {
        (1..=128).contains(&key.len())
            && value.len() <= 256
            && is_plain(key)
            && is_plain(value)
            && tags.iter().filter(|(other, _)| other == key).count() == 1
    };
    if tags.len() > MAX_TAGS {
        return Err(Code::TagsTooLarge.because("a blob has at most 10 tags"));
    }
    let rule =
        "tags have distinct keys of up to 128 characters and values of up to 256: letters, digits, spaces and +-./:=_";
    if tags.iter().all(is_valid) { Ok(tags) } else { Err(Code::InvalidTag.because(rule)) }
}

pub(super) fn write(xml: Xml, tags: &[(String, String)]) -> Xml {
    xml.nest("TagSet", |xml| {
        xml.each(tags, |xml, (key, value)| xml.nest("Tag", |xml| xml.text("Key", key).text("Value", value)))
    })
}

impl Job<'_> {
    /// Those that a new blob is to have.
    pub(super) fn tags(self) -> Outcome<Pairs> {
        let Some(header) = self.call.header("x-ms-tags") else { return Ok(Pairs::new()) };
        self.grant.require(Need::object("t"))?;
        checked(form(header)?)
    }

    pub(super) async fn get_tags(self) -> Outcome<Reply> {
        let blob = self.blobs(Need::object("t"))?.info(&self.call.rest, self.snapshot()?, self.conditions()?).await?;
        Ok(Reply::new(200).xml(Xml::document(ROOT, &[], |xml| write(xml, &blob.attributes.tags))))
    }

    pub(super) async fn set_tags(self, body: RequestBody) -> Outcome<Reply> {
        let blobs = self.blobs(Need::object("t"))?;
        let document = self.checked_xml(body, ROOT, MAX_BODY_BYTES).await?;
        let pair = |tag: &Element| (tag.text_of("Key").unwrap_or_default(), tag.text_of("Value").unwrap_or_default());
        let set = document.child("TagSet").ok_or_else(|| Code::InvalidXmlDocument.because("tags go in a <TagSet>"))?;
        let tags = checked(set.children.iter().map(pair).collect())?;
        blobs.update(&self.call.rest, Update { tags: Some(tags), ..Update::default() }, self.conditions()?).await?;
        Ok(Reply::new(204))
    }
}
