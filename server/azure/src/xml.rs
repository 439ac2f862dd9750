//! The XML of requests and replies.

use std::fmt::Display;

use quick_xml::escape::{escape, resolve_xml_entity};
use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion};
use wasctl_http::RequestBody;

use crate::fault::{Code, Outcome};

const MAX_DEPTH: usize = 8;
/// A block list has up to 50,000.
const MAX_ELEMENTS: usize = 1 << 16;

/// Whether XML has any way to write the character.
pub(crate) fn can_hold(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}

#[derive(Default)]
pub(crate) struct Xml(String);

impl Xml {
    pub(crate) fn document(root: &str, attributes: &[(&str, &str)], fill: impl FnOnce(Self) -> Self) -> String {
        Self(r#"<?xml version="1.0" encoding="utf-8"?>"#.into()).tagged(root, attributes, fill).0
    }

    pub(crate) fn tagged(mut self, name: &str, attributes: &[(&str, &str)], fill: impl FnOnce(Self) -> Self) -> Self {
        self.0.extend(["<", name]);
        for (attribute, value) in attributes {
            self.0.extend([" ", attribute, "=\""]);
            self = self.content(value);
            self.0.push('"');
        }
        self.0.push('>');
        self = fill(self);
        self.0.extend(["</", name, ">"]);
        self
    }

    /// A parser would read a bare carriage return as a line feed.
    pub(crate) fn content(mut self, text: &str) -> Self {
        for character in escape(text).chars() {
            match character {
                '\r' => self.0.push_str("&#13;"),
                _ => self.0.push(if can_hold(character) { character } else { char::REPLACEMENT_CHARACTER }),
            }
        }
        self
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn append(self, fragment: &Self) -> Self {
        Self(self.0 + &fragment.0)
    }

    pub(crate) fn nest(self, name: &str, fill: impl FnOnce(Self) -> Self) -> Self {
        self.tagged(name, &[], fill)
    }

    pub(crate) fn text(self, name: &str, text: impl Display) -> Self {
        self.nest(name, |xml| xml.content(&text.to_string()))
    }

    pub(crate) fn some(self, name: &str, text: Option<impl Display>) -> Self {
        self.each(text, |xml, text| xml.text(name, text))
    }

    pub(crate) fn each<T>(self, items: impl IntoIterator<Item = T>, write: impl FnMut(Self, T) -> Self) -> Self {
        items.into_iter().fold(self, write)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Element {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) children: Vec<Element>,
}

impl Element {
    /// `None` for an empty body.
    pub(crate) async fn read(body: RequestBody, root: &str, limit: usize) -> Outcome<Option<Self>> {
        let bytes = body.whole(limit).await?;
        (!bytes.is_empty()).then(|| Self::named(&bytes, root)).transpose()
    }

    pub(crate) async fn require(body: RequestBody, root: &str, limit: usize) -> Outcome<Self> {
        Self::named(&body.whole(limit).await?, root)
    }

    pub(crate) fn named(bytes: &[u8], root: &str) -> Outcome<Self> {
        Self::parse(bytes).filter(|element| element.name == root).ok_or_else(|| {
            Code::InvalidXmlDocument.because(format_args!("the body has to be one well-formed <{root}>, in UTF-8"))
        })
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader::from_str(str::from_utf8(bytes).ok()?);
        reader.config_mut().expand_empty_elements = true;
        let (mut open, mut elements) = (vec![Self::default()], 0);
        loop {
            let (event, depth) = (reader.read_event().ok()?, open.len());
            let text = &mut open.last_mut()?.text;
            match event {
                Event::Start(start) if depth <= MAX_DEPTH && elements < MAX_ELEMENTS => {
                    open.push(Self {
                        name: str::from_utf8(start.local_name().as_ref()).ok()?.into(),
                        ..Self::default()
                    });
                    elements += 1;
                }
                Event::End(_) => {
                    let closed = open.pop()?;
                    open.last_mut()?.children.push(closed);
                }
                Event::Text(part) => text.push_str(&part.xml_content(XmlVersion::Implicit1_0).ok()?),
                Event::CData(part) => text.push_str(&part.xml_content(XmlVersion::Implicit1_0).ok()?),
                Event::GeneralRef(reference) => match reference.resolve_char_ref().ok()? {
                    Some(character) => text.push(character),
                    None => text.push_str(resolve_xml_entity(&reference.decode().ok()?)?),
                },
                Event::Decl(_) | Event::Comment(_) => {}
                Event::Eof if depth == 1 => return <[Self; 1]>::try_from(open.pop()?.children).ok().map(|[root]| root),
                _ => return None,
            }
        }
    }

    pub(crate) fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// An empty one counts as absent.
    pub(crate) fn text_of(&self, name: &str) -> Option<String> {
        self.child(name).map(|child| child.text.clone()).filter(|text| !text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_comes_back_as_it_was_written() {
        for text in ["", " ", " a\r\n\t<b> &amp; \"é\" ]]> "] {
            let document = Xml::document("a", &[("k", text)], |xml| xml.text("b", text));
            assert_eq!(Element::parse(document.as_bytes()).unwrap().child("b").unwrap().text, text);
        }
        assert_eq!(Element::parse("\u{feff}<a>1<![CDATA[<]]>&#x32;</a>\r\n".as_bytes()).unwrap().text, "1<2");
    }

    #[test]
    fn what_is_not_one_small_element_is_refused() {
        let (deep, wide) = ("<a>".repeat(9) + &"</a>".repeat(9), format!("<a>{}</a>", "<b/>".repeat(MAX_ELEMENTS)));
        for text in ["", "<a>", "<a></b>", "<a/><a/>", "<a>&x;</a>", "<!DOCTYPE a><a/>", &deep, &wide] {
            assert!(Element::parse(text.as_bytes()).is_none(), "{text:.40}");
        }
    }
}
