//! OData's URLs and JSON, as the table service has them.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value as Json};
use wasctl_proto::Timestamp;
use wasctl_proto::api::Entity;
use wasctl_rows::entity::json::{ETAG, TYPE_SUFFIX, members};
use wasctl_rows::entity::{PARTITION_KEY, ROW_KEY, TIMESTAMP};
use wasctl_rows::filter::literal;

use crate::call::Call;
use crate::fault::{Code, Outcome, not_implemented};
use crate::reply::Reply;
use crate::time;

pub(super) const TABLES: &str = "Tables";
const OPTIONS: [&str; 4] = ["$filter", "$select", "$top", "$format"];

/// What the last segment of a URL names.
#[derive(Debug, PartialEq)]
pub(super) enum Resource<'a> {
    /// `Tables`
    Tables,
    /// `Tables('name')`
    Table(String),
    /// `name` or `name()`
    Entities(&'a str),
    /// `name(PartitionKey='a',RowKey='b')`
    Entity { table: &'a str, partition_key: String, row_key: String },
}

impl<'a> Resource<'a> {
    pub(super) fn of(call: &'a Call) -> Outcome<Self> {
        Self::parse(&call.collection).filter(|_| call.rest.is_empty()).ok_or_else(|| {
            Code::InvalidUri.because("write Tables, Tables('NAME'), NAME() or NAME(PartitionKey='KEY',RowKey='KEY')")
        })
    }

    fn parse(segment: &'a str) -> Option<Self> {
        let (table, inside) = segment.split_once('(').unwrap_or((segment, ")"));
        match (table.eq_ignore_ascii_case(TABLES), inside.strip_suffix(')')?) {
            (true, "") => Some(Self::Tables),
            (true, inside) => quoted(inside).filter(|(_, rest)| rest.is_empty()).map(|(name, _)| Self::Table(name)),
            (false, "") => Some(Self::Entities(table)),
            (false, inside) => {
                let (one, first, rest) = assignment(inside)?;
                let (other, second, rest) = assignment(rest.strip_prefix(',')?)?;
                let (partition_key, row_key) = match (one, other, rest) {
                    (PARTITION_KEY, ROW_KEY, "") => (first, second),
                    (ROW_KEY, PARTITION_KEY, "") => (second, first),
                    _ => return None,
                };
                Some(Self::Entity { table, partition_key, row_key })
            }
        }
    }
}

/// `NAME='value'`, and what follows it.
fn assignment(text: &str) -> Option<(&str, String, &str)> {
    let (name, rest) = text.split_once('=')?;
    quoted(rest.trim_start()).map(|(value, rest)| (name.trim(), value, rest.trim_start()))
}

/// A string in quotes, within which a quote is doubled, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut value, mut rest) = (String::new(), text);
    loop {
        let (run, after) = rest.strip_prefix('\'')?.split_once('\'')?;
        value.push_str(run);
        if !after.starts_with('\'') {
            return Some((value, after));
        }
        value.push('\'');
        rest = after;
    }
}

/// Clients also make this from the Timestamp property.
pub(super) fn etag(timestamp: u64) -> String {
    format!("W/\"datetime'{}'\"", time::iso(Timestamp(timestamp)).replace(':', "%3A"))
}

pub(super) fn parse_etag(etag: &str) -> Option<u64> {
    let text = etag.strip_prefix("W/\"datetime'")?.strip_suffix("'\"")?;
    time::parse_iso(&percent_decode_str(text).decode_utf8().ok()?).map(|time| time.0)
}

/// How much a reply says about its values.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    None,
    Minimal,
    Full,
}

/// How a client wants its replies.
pub(super) struct Format<'a> {
    call: &'a Call,
    detail: Detail,
}

impl<'a> Format<'a> {
    pub(super) fn of(call: &'a Call) -> Outcome<Self> {
        let is_unknown = |name: &&String| name.starts_with('$') && !OPTIONS.contains(&name.as_str());
        if let Some(name) = call.query.iter().map(|(name, _)| name).find(is_unknown) {
            return Err(not_implemented(format_args!("the query option {name}")));
        }
        let accepted = call.parameter("$format").or(call.header("accept")).unwrap_or_default();
        let is_atom = |kind: &str| kind.contains("atom") && !kind.contains("json");
        if is_atom(accepted) || call.header("content-type").is_some_and(is_atom) {
            return Err(Code::AtomFormatNotSupported.because("use application/json"));
        }
        let named = [("odata=nometadata", Detail::None), ("odata=fullmetadata", Detail::Full)];
        let detail =
            named.into_iter().find(|(name, _)| accepted.contains(name)).map_or(Detail::Minimal, |(_, detail)| detail);
        Ok(Self { call, detail })
    }

    /// With `path` yielding where the member of `set` is, below the account.
    fn links(&self, set: &str, path: impl FnOnce() -> String) -> Map<String, Json> {
        let links = (self.detail == Detail::Full).then(path).map(|path| {
            let kind = format!("{}.{set}", self.call.account);
            [("odata.type", kind), ("odata.id", self.call.endpoint() + &path), ("odata.editLink", path)]
        });
        links.into_iter().flatten().map(|(name, value)| (name.into(), value.into())).collect()
    }

    pub(super) fn table(&self, name: &str) -> Map<String, Json> {
        let mut object = self.links(TABLES, || format!("{TABLES}({})", literal(name)));
        object.insert("TableName".into(), name.into());
        object
    }

    /// `select` is empty for all properties. One that it names and the entity lacks is null.
    pub(super) fn entity(&self, table: &str, entity: &Entity, select: &[String]) -> Map<String, Json> {
        let mut object = self.links(table, || path_of(table, &entity.partition_key, &entity.row_key));
        if self.detail != Detail::None {
            object.insert(ETAG.into(), etag(entity.timestamp).into());
        }
        let system = [
            Some((PARTITION_KEY, entity.partition_key.clone())),
            Some((ROW_KEY, entity.row_key.clone())),
            (self.detail == Detail::Full).then(|| ("Timestamp@odata.type", "Edm.DateTime".into())),
            Some((TIMESTAMP, time::iso(Timestamp(entity.timestamp)))),
        ];
        let system = system.into_iter().flatten().map(|(name, value)| (name.to_owned(), value.into()));
        // Streaming readers need a type before its value.
        let (types, values): (Vec<_>, Vec<_>) =
            members(&entity.properties).into_iter().partition(|(name, _)| name.ends_with(TYPE_SUFFIX));
        let mut types = types.into_iter().filter(|_| self.detail != Detail::None).peekable();
        let own = values.into_iter().flat_map(|value| {
            types.next_if(|(typed, _)| typed.strip_suffix(TYPE_SUFFIX) == Some(&value.0)).into_iter().chain([value])
        });
        let is_selected =
            |name: &str| select.is_empty() || select.iter().any(|own| own == name.trim_end_matches(TYPE_SUFFIX));
        object.extend(system.chain(own).filter(|(name, _)| is_selected(name)));
        for name in select {
            object.entry(name).or_insert(Json::Null);
        }
        object
    }

    pub(super) fn one(&self, status: u16, set: &str, member: Map<String, Json>) -> Reply {
        self.document(status, &format!("{set}/@Element"), member)
    }

    pub(super) fn many(&self, set: &str, members: impl Iterator<Item = Map<String, Json>>) -> Reply {
        self.document(200, set, Map::from_iter([("value".into(), members.map(Json::Object).collect())]))
    }

    /// The reply to a creation, which shows what was made unless the client prefers not.
    pub(super) fn created(&self, set: &str, member: impl FnOnce() -> Map<String, Json>) -> Reply {
        let preference =
            self.call.header("prefer").filter(|own| matches!(*own, "return-no-content" | "return-content"));
        let reply =
            if preference == Some("return-no-content") { Reply::new(204) } else { self.one(201, set, member()) };
        reply.with_some("preference-applied", preference)
    }

    fn document(&self, status: u16, what: &str, members: Map<String, Json>) -> Reply {
        let (detail, about) = match self.detail {
            Detail::None => ("no", None),
            Detail::Minimal => ("minimal", Some(what)),
            Detail::Full => ("full", Some(what)),
        };
        let about =
            about.map(|what| ("odata.metadata".into(), format!("{}$metadata#{what}", self.call.endpoint()).into()));
        let text = serde_json::to_vec(&about.into_iter().chain(members).collect::<Map<_, _>>()).unwrap_or_default();
        Reply::new(status)
            .body(format_args!("application/json;odata={detail}metadata;streaming=true;charset=utf-8"), text)
    }
}

pub(super) fn path_of(table: &str, partition_key: &str, row_key: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'\'').remove(b'-');
    let key = |key| percent_encoding::utf8_percent_encode(&literal(key), ESCAPED).to_string();
    format!("{table}({PARTITION_KEY}={},{ROW_KEY}={})", key(partition_key), key(row_key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_hold_what_the_syntax_around_them_is_made_of() {
        let entity = Resource::Entity { table: "t", partition_key: "',RowKey='x')".into(), row_key: String::new() };
        assert_eq!(Resource::parse("t(RowKey='', PartitionKey=''',RowKey=''x'')')"), Some(entity));
        for bad in
            ["t(", "t(PartitionKey='a')", "t(PartitionKey='a',RowKey='b'')", "t(RowKey='a',RowKey='b')", "Tables(a)"]
        {
            assert_eq!(Resource::parse(bad), None, "{bad}");
        }
    }
}
