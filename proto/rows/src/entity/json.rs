//! An entity as one JSON object, in Azure's form: `Name@odata.type` stands beside a value whose type
//! JSON lacks.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json};
use wasctl_proto::api::{Entity, Property};
use wasctl_proto::{Error, Result};

use super::{
    MAX_PROPERTIES, PARTITION_KEY, ROW_KEY, TIMESTAMP, Type, Value, check, check_property_name, etag, given_twice,
    property, timestamp_value, to_text, too_many_properties,
};
use crate::{invalid, quoted};

pub const TYPE_SUFFIX: &str = "@odata.type";
pub const ETAG: &str = "odata.etag";
/// What an operation of a batch does.
pub const ACTION: &str = "odata.op";

/// Each property with its type, and room for keys and metadata.
const MAX_MEMBERS: usize = 2 * MAX_PROPERTIES + 32;
/// Most programs that read JSON round a whole number above this.
const MAX_SAFE_INTEGER: u64 = 1 << 53;

/// An entity as a file gives it, which may leave its keys to something else.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Given {
    pub partition_key: Option<String>,
    pub row_key: Option<String>,
    pub etag: Option<String>,
    pub action: Option<String>,
    pub properties: Vec<Property>,
    /// The text holds nothing but own properties, and no number that other programs would round.
    pub is_plain: bool,
}

/// Whether the name is that of something which the stamp sets, or which describes an entity.
pub(crate) fn is_metadata(name: &str) -> bool {
    name == TIMESTAMP || name.starts_with("odata.")
}

/// The own properties.
pub fn members(properties: &[Property]) -> Map<String, Json> {
    let mut members = Map::new();
    for (name, value) in properties.iter().filter_map(|property| Some((&property.name, property.value.as_ref()?))) {
        // A whole double needs its type, since other programs drop the ".0".
        let (json, needs_type) = match *value {
            Value::String(ref text) => (text.as_str().into(), false),
            Value::Boolean(truth) => (truth.into(), false),
            Value::Int32(number) => (number.into(), false),
            Value::Double(number) if number.is_finite() => (number.into(), number.fract() == 0.0),
            _ => (to_text(value).into(), true),
        };
        members.insert(name.clone(), json);
        if needs_type {
            members.insert(format!("{name}{TYPE_SUFFIX}"), Type::of(value).to_string().into());
        }
    }
    members
}

/// The keys, the own properties, the timestamp and the ETag.
pub fn whole(entity: &Entity) -> Map<String, Json> {
    let text = |(name, text): (&str, String)| (name.into(), text.into());
    let keys = [(PARTITION_KEY, entity.partition_key.clone()), (ROW_KEY, entity.row_key.clone())];
    let version = [(TIMESTAMP, to_text(&timestamp_value(entity.timestamp))), (ETAG, etag(entity.timestamp))];
    keys.map(text).into_iter().chain(members(&entity.properties)).chain(version.map(text)).collect()
}

pub fn parse(text: &str) -> Result<Given> {
    let mut members = Members::default();
    members.read_text(text).map_err(invalid)?;
    members.finish()
}

/// Fails if no entity starts with `text`. Otherwise gives its keys, as far as they have come.
pub fn parse_start(text: &str) -> Result<Given> {
    // The parser takes half a number for a whole one, or for a wrong one.
    let before_number = text.trim_end_matches(|last: char| last.is_ascii_digit() || "+-.eE".contains(last));
    let text = if before_number.trim_end().ends_with(':') { before_number } else { text };
    let mut members = Members::default();
    match members.read_text(text) {
        Ok(()) => members.finish(),
        Err(error) if error.is_eof() => members.interpret(false),
        Err(error) => Err(invalid(error)),
    }
}

/// The members of an object, with their values as they were spelt, so that no number is rounded.
#[derive(Default)]
pub struct Members(Vec<(String, Box<RawValue>)>);

impl<'de> Visitor<'de> for &mut Members {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an entity, which is a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if !is_metadata(&name) {
                check_property_name(name.strip_suffix(TYPE_SUFFIX).unwrap_or(&name)).map_err(de::Error::custom)?;
            }
            if self.0.len() == MAX_MEMBERS {
                return Err(de::Error::custom(too_many_properties()));
            }
            self.0.push((name, map.next_value()?));
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Members {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl Members {
    fn read_text(&mut self, text: &str) -> serde_json::Result<()> {
        let mut reader = serde_json::Deserializer::from_str(text);
        self.deserialize(&mut reader)?;
        reader.end()
    }

    pub fn finish(self) -> Result<Given> {
        self.interpret(true)
    }

    /// Until the object `is_whole`, a value may yet get a type, and a type a value.
    fn interpret(&self, is_whole: bool) -> Result<Given> {
        let mut by_name = BTreeMap::new();
        for (name, raw) in &self.0 {
            if by_name.insert(name.as_str(), raw.get()).is_some() {
                return Err(given_twice(name));
            }
        }
        let mut given = Given { is_plain: true, ..Given::default() };
        for (name, raw) in self.0.iter().map(|(name, raw)| (name.as_str(), raw.get())) {
            let about = |error: Error| error.context(format_args!("property {}", quoted(name)));
            let text = || string(raw).map(Some).map_err(about);
            given.is_plain &= !(is_metadata(name) || [PARTITION_KEY, ROW_KEY].contains(&name));
            match (name, name.strip_suffix(TYPE_SUFFIX)) {
                (PARTITION_KEY, _) => given.partition_key = text()?,
                (ROW_KEY, _) => given.row_key = text()?,
                (ETAG, _) => given.etag = text()?,
                (ACTION, _) => given.action = text()?,
                _ if is_metadata(name) => {}
                (_, Some(typed)) if is_whole && !by_name.contains_key(typed) => {
                    return Err(invalid(format_args!("{} has a type but no value", quoted(typed))));
                }
                (_, Some(_)) => drop(named_type(raw).map_err(about)?),
                (_, None) if raw == "null" => {}
                (_, None) => {
                    let declared = by_name.get(format!("{name}{TYPE_SUFFIX}").as_str()).map(|raw| named_type(raw));
                    let declared = declared.transpose().map_err(about)?;
                    let value = value(raw, declared, is_whole).map_err(about)?;
                    given.is_plain &=
                        raw.parse::<i64>().ok().is_none_or(|whole| whole.unsigned_abs() <= MAX_SAFE_INTEGER);
                    given.properties.push(property(name, value));
                }
            }
        }
        let [partition_key, row_key] =
            [&given.partition_key, &given.row_key].map(|key| key.as_deref().unwrap_or_default());
        check(partition_key, row_key, &given.properties).map(|()| given)
    }
}

fn string(raw: &str) -> Result<String> {
    serde_json::from_str(raw).map_err(|_| invalid(format_args!("{} has to be a string of Unicode text", quoted(raw))))
}

fn named_type(raw: &str) -> Result<Type> {
    string(raw)?.parse()
}

fn value(raw: &str, declared: Option<Type>, is_whole: bool) -> Result<Value> {
    let (text, natural) = match raw.as_bytes().first() {
        Some(b'{' | b'[') => return Err(invalid("a value cannot be an object or an array; store it as a string")),
        Some(b'"') => (string(raw)?, Type::String),
        Some(b't' | b'f') => (raw.into(), Type::Boolean),
        _ => (raw.into(), Type::of_number(raw)),
    };
    match declared {
        Some(declared) => declared.parse(&text),
        // It may get any type yet, so it counts as a property that takes no room.
        None if !is_whole => Ok(Value::String(String::new())),
        None => natural.parse(&text),
    }
}
