//! Any run of JSON objects and arrays of objects, which covers JSON and JSON Lines.

use std::cell::Cell;
use std::fmt;
use std::io::Read;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use wasctl_proto::{ErrorKind, Result};

use super::{Rationed, Sink};
use crate::entity::json::Members;

pub(super) fn read(source: impl Read, sink: Sink<'_>) -> Result<()> {
    let taken = Cell::new(0);
    let mut reader = serde_json::Deserializer::from_reader(Rationed { source, taken: &taken });
    let mut entities = Entities { sink, taken: &taken, refusal: ErrorKind::Invalid };
    while reader.end().is_err() {
        if let Err(error) = entities.deserialize(&mut reader) {
            let (is_malformed, error) = (error.is_syntax() || error.is_eof(), entities.refusal.because(error));
            return Err(if is_malformed { error.context("this is not valid JSON") } else { error });
        }
    }
    Ok(())
}

struct Entities<'a, 'sink> {
    sink: Sink<'sink>,
    taken: &'a Cell<usize>,
    /// The parser adds a line and a column to an error, but keeps only its text.
    refusal: ErrorKind,
}

impl<'de> Visitor<'de> for &mut Entities<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an entity, which is a JSON object, or an array of them")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let mut members = Members::default();
        members.visit_map(map)?;
        self.taken.set(0);
        members.finish().and_then(&mut self.sink).map_err(|error| {
            self.refusal = error.kind;
            de::Error::custom(format_args!("{error}; see the entity that ends"))
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        while array.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Entities<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}
