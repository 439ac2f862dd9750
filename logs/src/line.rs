//! One line of a log, as JSON in a file and as text for people. Neither form lets a value end the line or reach
//! a terminal as a command.

use std::fmt::{self, Write};
use std::str::FromStr;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const MAX_VALUE_BYTES: usize = 2 << 10;
/// What follows these is not kept. Nothing is meant to log it, but an error may quote a link.
const SECRET_PARAMETERS: [&str; 4] = ["sig=", "signature=", "accountkey=", "security-token="];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub time: Time,
    pub level: Level,
    /// The part of the code that wrote it.
    pub module: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Debug,
    Info,
    Warn,
    Error,
}

/// It is written in UTC, to the microsecond, so its text sorts as it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Time(pub jiff::Timestamp);

impl Line {
    pub(crate) fn new(level: Level, module: &str, message: &str) -> Self {
        let (module, message) = (module.into(), fit(message));
        Self { time: Time::now(), level, module, message, request: None, fields: Map::new() }
    }

    /// All that it says, as it was said.
    pub(crate) fn words(&self) -> String {
        let mut words = self.message.clone();
        for (name, value) in &self.fields {
            match value {
                Value::String(text) => write!(words, " {name}={text}").ok(),
                other => write!(words, " {name}={other}").ok(),
            };
        }
        self.request.iter().fold(words, |words, id| format!("{words} request={id}"))
    }
}

/// Without the time.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{:5} {}", self.level.name().to_uppercase(), self.message);
        for (name, value) in &self.fields {
            match value.as_str() {
                Some(word) if !word.is_empty() && !word.contains([' ', '"', '=', '\\']) => {
                    write!(text, " {name}={word}")?
                }
                _ => write!(text, " {name}={value}")?,
            }
        }
        self.request.iter().try_for_each(|id| write!(text, " request={id}"))?;
        text.chars().try_for_each(|c| if is_unsafe(c) { write!(f, "{}", c.escape_default()) } else { f.write_char(c) })
    }
}

/// Controls, and what breaks a line or turns its direction.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON on one line, which is also safe to print.
pub fn safe_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    if !json.contains(is_unsafe) {
        return json;
    }
    json.chars().map(|c| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

/// Makes a value fit to be kept: short, and with no secret.
pub(crate) fn fit(text: &str) -> String {
    let mut kept = text[..text.floor_char_boundary(MAX_VALUE_BYTES)].to_owned();
    let is_cut = kept.len() < text.len();
    for parameter in SECRET_PARAMETERS {
        let starts: Vec<_> = kept.to_ascii_lowercase().rmatch_indices(parameter).map(|(at, _)| at).collect();
        for start in starts.into_iter().map(|at| at + parameter.len()) {
            let length = kept[start..].find(|c: char| c.is_whitespace() || "&;,\"'".contains(c));
            kept.replace_range(start..length.map_or(kept.len(), |length| start + length), "...");
        }
    }
    if is_cut { kept + "..." } else { kept }
}

impl Level {
    const ALL: [Self; 4] = [Self::Debug, Self::Info, Self::Warn, Self::Error];

    fn name(self) -> &'static str {
        ["debug", "info", "warn", "error"][self as usize]
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.to_lowercase().replace("warning", "warn");
        Self::ALL.into_iter().find(|level| level.name() == name).ok_or("a level is debug, info, warn or error")
    }
}

impl Time {
    pub fn now() -> Self {
        SystemTime::now().into()
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(time.try_into().unwrap_or_default())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.6}", self.0)
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

impl TryFrom<String> for Time {
    type Error = jiff::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}
