//! What is accepted of any text is valid, and reads the same when it is written out again.

use wasctl_fuzz::mutants;
use wasctl_proto::api::Entity;

use crate::entity::json::{self, Given};
use crate::entity::{ROW_KEY, Type, check, etag, parse_etag, to_text};
use crate::file::{CsvOptions, Input};
use crate::filter::Filter;
use crate::message::{Lines, MAX_BODY_BYTES, from_line, to_line};

const ENTITY: &str = r#"{"PartitionKey": "uk", "RowKey": "ada", "Name": "O'Ada é", "Age": 36, "Height": -1.5e3,
    "Big": "9007199254740993", "Big@odata.type": "Edm.Int64", "Active": true, "None": null, "odata.op": "merge",
    "Born": "1815-12-10T00:00:00.1234567Z", "Born@odata.type": "Edm.DateTime", "Key": "AP8=", "Key@odata.type": "Edm.Binary",
    "Id": "c9da6455-213d-42c9-9a79-3e9149a57833", "Id@odata.type": "Edm.Guid"}"#;

fn is_stable(given: &Given) {
    check("", "", &given.properties).unwrap();
    let written = json::members(&given.properties);
    assert_eq!(json::members(&json::parse(&serde_json::to_string(&written).unwrap()).unwrap().properties), written);
}

#[test]
fn entities() {
    for input in mutants(3000, &[ENTITY]) {
        let (start, whole) = (json::parse_start(&input.text()), json::parse(&input.text()));
        if let Ok(given) = whole {
            assert!(start.is_ok());
            is_stable(&given);
        }
    }
}

#[test]
fn files_of_entities() {
    let samples = [
        format!("[{ENTITY},\n{ENTITY}]\n{ENTITY}"),
        "PartitionKey,RowKey,Name,Age,Height,Member\r\nuk,1,\"Lovelace, \"\"Ada\"\"\",36,1.65,true\r\nfr,2,Zoé,,2,FALSE\r\n".into(),
        "sep=;\nPartitionKey;RowKey;Born;Born@odata.type;Price\nuk;1;1815-12-10T00:00:00Z;Edm.DateTime;1.234,5\n".into(),
    ];
    for input in mutants(600, &samples) {
        let options = CsvOptions { decimal_comma: input.sample == 2, ..CsvOptions::default() };
        let sink = &mut |given| {
            is_stable(&given);
            Ok(())
        };
        Input::new(&*input, &options).and_then(|file| file.read(sink)).ok();
    }
}

#[test]
fn values_and_etags() {
    let types = [Type::Int32, Type::Int64, Type::Double, Type::Boolean, Type::DateTime, Type::Guid, Type::Binary];
    let samples = [
        "-36",
        "9007199254740993",
        "1.5e-3",
        "true",
        "9999-12-31T23:59:59.9999999+01:00",
        &"c9da6455".repeat(4),
        "AP8=",
    ];
    for input in mutants(5000, &samples) {
        let kind = types[input.sample];
        if let Ok(text) = kind.parse(&input.text()).map(|value| to_text(&value)) {
            assert_eq!(to_text(&kind.parse(&text).unwrap()), text);
        }
    }
    for input in mutants(1000, &[etag(1_800_000_000_123_456_700)]) {
        if let Ok(timestamp) = parse_etag(&input.text()) {
            assert_eq!(parse_etag(&etag(timestamp)), Ok(timestamp));
        }
    }
}

#[test]
fn filters() {
    let properties = json::parse(ENTITY).unwrap().properties;
    let entity = Entity { partition_key: "uk".into(), row_key: "ada".into(), properties, ..Entity::default() };
    let samples = [
        "RowKey ge 'a' and (RowKey lt 'b''' or not Active) and 36 le Age and Big ne 5L or Height lt -1.5e2d",
        "Born gt datetime'1800-01-01T00:00:00Z' and Key eq X'00ff' and RowKey eq 'ada' and not (false)",
        "Id eq guid'c9da6455-213d-42c9-9a79-3e9149a57833' and Timestamp lt datetime'2030-01-01T00:00:00Z'",
    ];
    for input in mutants(5000, &samples) {
        let Ok(filter) = input.text().parse::<Filter>() else { continue };
        let (range, key) = (filter.range_of(ROW_KEY), entity.row_key.as_bytes());
        assert!(!filter.matches(&entity) || (*range.start <= *key && range.end.is_none_or(|end| *key < *end)));
    }
}

#[test]
fn lines_of_messages() {
    for input in mutants(5000, &["\u{feff}one\r\n%escaped:a%0Ab%FF%25\n\nlast"]) {
        assert_eq!(
            from_line(to_line(&input).as_bytes()).ok().as_deref(),
            (input.len() <= MAX_BODY_BYTES).then_some(&*input)
        );
        let read = |size| {
            let mut lines = Lines::default();
            let pieces: Result<Vec<_>, _> = input.chunks(size).map(|piece| lines.push(piece)).collect();
            Some((pieces.ok()?.concat(), lines.finish().ok()?))
        };
        assert_eq!(read(3), read(usize::MAX));
    }
}
