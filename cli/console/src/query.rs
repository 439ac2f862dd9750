//! The part of an address after `?`, and links that differ in it.

use std::collections::BTreeMap;
use std::fmt::Display;

#[derive(Clone, Default)]
pub(crate) struct Query(BTreeMap<String, String>);

impl Query {
    pub(crate) fn parse(text: &str) -> Self {
        Self(form_urlencoded::parse(text.as_bytes()).into_owned().collect())
    }

    /// An empty value, as an empty field of a form sends, is none.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A link to the same page, with one value changed.
    pub(crate) fn with(&self, name: &str, value: impl Display) -> String {
        let mut values = self.0.clone();
        values.insert(name.into(), value.to_string());
        values.retain(|_, value| !value.is_empty());
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(values).finish())
    }
}

/// A link to the page of one node, partition, job, account or group.
pub(crate) fn link(page: &str, name: impl Display) -> String {
    format!("{page}{}", Query::default().with("name", name))
}
