use std::cmp::Ordering;

use bytes::Bytes;
use serde_json::json;

use super::*;

fn every_type() -> Vec<Property> {
    let values = [
        Value::String("é \"\u{1f600}\"\n".into()),
        Value::Boolean(true),
        Value::Int32(i32::MIN),
        Value::Int64(i64::MAX),
        Value::Int64(1),
        Value::Double(-1.5e-300),
        Value::Double(2.0),
        Value::Double(1e300),
        Value::Double(f64::NEG_INFINITY),
        Value::DateTime(-1),
        Type::DateTime.parse("1601-01-01T00:00:00Z").unwrap(),
        Type::DateTime.parse("9999-12-31T23:59:59.9999999Z").unwrap(),
        Value::Guid((0..16).collect()),
        Value::Binary(Bytes::from_static(b"\0\xff")),
    ];
    values.into_iter().enumerate().map(|(index, value)| property(format!("p{index}"), value)).collect()
}

#[test]
fn every_value_comes_back_from_json_and_from_its_text() {
    let text = serde_json::to_string(&json::members(&every_type())).unwrap();
    assert_eq!(json::parse(&text).unwrap().properties, every_type());
    for value in every_type().into_iter().filter_map(|property| property.value) {
        assert_eq!(Type::of(&value).parse(&to_text(&value)).unwrap(), value);
    }
    assert!(
        matches!(Type::Double.parse(&to_text(&Value::Double(f64::NAN))), Ok(Value::Double(number)) if number.is_nan())
    );
}

#[test]
fn only_types_that_json_lacks_are_named() {
    let given = json::parse(r#"{"a": 1, "b": 9007199254740993, "c": 1.5, "d": 2.0, "e": null, "f": "1"}"#).unwrap();
    let expected = json!({
        "a": 1, "b": "9007199254740993", "b@odata.type": "Edm.Int64", "c": 1.5, "d": 2.0, "d@odata.type": "Edm.Double", "f": "1"
    });
    assert_eq!(serde_json::Value::from(json::members(&given.properties)), expected);
    assert!(!given.is_plain);
}

#[test]
fn times_are_kept_in_utc() {
    let shown = |text| to_text(&Type::DateTime.parse(text).unwrap());
    assert_eq!(shown("2027-01-31T01:30:00.25+02:00"), "2027-01-30T23:30:00.25Z");
    assert_eq!(shown("2027-01-31"), "2027-01-31T00:00:00Z");
    assert_eq!(shown("1969-12-31 23:59:59.9999999"), "1969-12-31T23:59:59.9999999Z");
    assert!(["1600-12-31T23:59:59Z", "01/02/2027", ""].iter().all(|text| Type::DateTime.parse(text).is_err()));
}

#[test]
fn what_is_no_entity_is_refused_with_its_cause() {
    for (text, cause) in [
        ("[]", "JSON object"),
        (r#"{"a": 1} x"#, "trailing"),
        (r#"{"a": [1]}"#, "object or an array"),
        (r#"{"a": 1, "a": 2}"#, "twice"),
        (r#"{"first name": 1}"#, "cannot name a property"),
        (r#"{"a": 9223372036854775808}"#, "64 bits"),
        (r#"{"a": 1e999}"#, "no Edm.Double"),
        (r#"{"a": "x", "a@odata.type": "Edm.Int64"}"#, "no Edm.Int64"),
        (r#"{"a": 1.5, "a@odata.type": "Edm.Int32"}"#, "no Edm.Int32"),
        (r#"{"a": 1, "a@odata.type": "Edm.Decimal"}"#, "is no type"),
        (r#"{"a@odata.type": "Edm.Int64"}"#, "no value"),
        (r#"{"RowKey": 1}"#, "has to be a string"),
        (r#"{"RowKey": "a/b"}"#, "a key cannot have"),
    ] {
        for error in [json::parse(text).unwrap_err(), json::parse_start(text).unwrap_err()] {
            assert!(error.message.contains(cause), "{text}: {error}");
        }
    }
}

#[test]
fn the_start_of_an_entity_is_taken_and_a_hopeless_one_is_not() {
    let late_type =
        r#"{"n": 99999999999999999999, "e": -1.5E+3, "t": true, "u": "\ud83d\ude00", "n@odata.type": "Edm.Double"} "#;
    for text in [serde_json::to_string_pretty(&json::members(&every_type())).unwrap(), late_type.into()] {
        for (end, _) in text.char_indices() {
            assert!(json::parse_start(&text[..end]).is_ok(), "{}", &text[..end]);
        }
    }
    for hopeless in
        ["hello", "12", "{a", "{\"a\" 1\n", r#"{"a b""#, r#"{"a": {}, "#, r#"{"a": 1, "a": 2,"#, "{}{", "{}1"]
    {
        assert!(json::parse_start(hopeless).is_err(), "{hopeless}");
    }
}

#[test]
fn each_limit_is_exact() {
    let numbers = |count| (0..count).map(|index| property(format!("p{index}"), Value::Int32(0))).collect::<Vec<_>>();
    let text = |length| vec![property("t", Value::String("x".repeat(length)))];
    let batch = |count, properties: Vec<Property>| {
        let insert = |index: usize| operation(EntityAction::Insert, index.to_string(), properties.clone());
        check_batch("p", &(0..count).map(insert).collect::<Vec<_>>())
    };
    for (within, beyond) in [
        (check("p", "r", &numbers(252)), check("p", "r", &numbers(253))),
        (check("p", "r", &text(MAX_ENTITY_BYTES - 3)), check("p", "r", &text(MAX_ENTITY_BYTES - 2))),
        (check("p", &"語".repeat(1024), &[]), check("p", &"r".repeat(1025), &[])),
        (batch(100, Vec::new()), batch(101, Vec::new())),
        (batch(4, text(1_000_000)), batch(5, text(1_000_000))),
    ] {
        assert_eq!((within, beyond.unwrap_err().kind), (Ok(()), ErrorKind::TooLarge));
    }
}

#[test]
fn numbers_compare_exactly_across_types() {
    let big = 1_i64 << 53;
    assert_eq!(compare(&Value::Int64(big + 1), &Value::Double(big as f64)), Some(Ordering::Greater));
    assert_eq!(compare(&Value::Double(i64::MAX as f64), &Value::Int64(i64::MAX)), Some(Ordering::Greater));
    assert_eq!(compare(&Value::Int32(2), &Value::Double(2.0)), Some(Ordering::Equal));
    assert_eq!(compare(&Value::Int32(2), &Value::Double(f64::NAN)), None);
    assert_eq!(compare(&Value::Int32(2), &Value::String("2".into())), None);
}
