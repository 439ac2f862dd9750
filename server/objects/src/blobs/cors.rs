//! Which web pages of other origins may use a container.

use serde::{Deserialize, Serialize};

/// An origin or a header may hold one `*`, which stands for any text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CorsRule {
    pub id: Option<String>,
    pub origins: Vec<String>,
    pub methods: Vec<String>,
    pub allowed_headers: Vec<String>,
    pub exposed_headers: Vec<String>,
    pub max_age_seconds: Option<u32>,
}

impl CorsRule {
    /// `headers` is a list with commas, as in `Access-Control-Request-Headers`.
    pub fn allows(&self, origin: &str, method: &str, headers: &str) -> bool {
        let mut headers = headers.split(',').map(str::trim).filter(|header| !header.is_empty());
        is_among(origin, &self.origins)
            && self.methods.iter().any(|allowed| allowed == method)
            && headers.all(|header| is_among(header, &self.allowed_headers))
    }
}

fn is_among(text: &str, patterns: &[String]) -> bool {
    let text = text.to_ascii_lowercase();
    patterns.iter().map(|pattern| pattern.to_ascii_lowercase()).any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => text.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => text == pattern,
    })
}
