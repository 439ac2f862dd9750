use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use wasctl_proto::ErrorKind;

use super::*;
use crate::entity::json;

fn ada() -> Entity {
    let text = r#"{"Name": "O'Ada", "Age": 36, "Big": 9007199254740993, "Height": 1.5, "Active": true, "order": 1,
        "Born": "1815-12-10T00:00:00Z", "Born@odata.type": "Edm.DateTime", "Key": "AP8=", "Key@odata.type": "Edm.Binary",
        "Id": "c9da6455-213d-42c9-9a79-3e9149a57833", "Id@odata.type": "Edm.Guid"}"#;
    let properties = json::parse(text).unwrap().properties;
    Entity {
        partition_key: "uk".into(),
        row_key: "ada".into(),
        properties,
        timestamp: 1_000_000_000,
        ..Entity::default()
    }
}

fn matches(text: &str) -> bool {
    text.parse::<Filter>().unwrap().matches(&ada())
}

#[test]
fn every_type_compares_with_its_constants() {
    for text in [
        "",
        "PartitionKey eq 'uk' and RowKey ge 'a' and RowKey lt 'b'",
        "Name eq 'O''Ada'",
        "Age gt 35 and Age le 36L and Age lt 36.5 and 40 gt Age and Age ne -1",
        "Big eq 9007199254740993L and Big gt 9007199254740992",
        "Height eq 15e-1 and order eq 1",
        "Active and Active eq true and not(Active eq false)",
        "Born lt datetime'1900-01-01T00:00:00Z' and Timestamp eq datetime'1970-01-01T00:00:01Z'",
        "Id eq guid'C9DA6455-213D-42C9-9A79-3E9149A57833' and Key eq X'00ff' and Key gt binary'00'",
        "Age eq 36 or Age eq 1 and Age eq 2",
        "not Missing eq 1",
    ] {
        assert!(matches(text), "{text}");
    }
    for text in
        ["false", "Missing ne 1", "Age eq '36'", "Age ne '36'", "age eq 36", "(Age eq 36 or Age eq 1) and Age eq 2"]
    {
        assert!(!matches(text), "{text}");
    }
}

#[test]
fn a_mistake_is_refused_with_its_place() {
    for (text, cause) in [
        ("Age > 3", "at \"> 3\""),
        ("Name eq Ada", "such as Name eq 'Ada'"),
        ("Name eq \"Ada\"", "single quotes"),
        ("Name eq 'Ada", "closing quote"),
        ("(Age eq 1", "closing parenthesis at its end"),
        ("Age eq 1 and", "at its end"),
        ("Age eq 1x", "no Edm.Int64"),
        ("RowKey eq 1", "single quotes"),
        ("Born eq date'2027-01-01'", "no kind of constant"),
    ] {
        let error = text.parse::<Filter>().unwrap_err();
        assert!(error.message.contains(cause), "{text}: {error}");
    }
    for text in ["(".repeat(10_000), "not ".repeat(5000), "a or ".repeat(300), " ".repeat(40_000)] {
        assert_eq!(text.parse::<Filter>().unwrap_err().kind, ErrorKind::TooLarge);
    }
}

#[test]
fn a_literal_stays_text() {
    assert!(!matches(&format!("Name eq {}", literal("' or Name ne '"))));
    assert!(matches(&format!("Name eq {}", literal("O'Ada"))));
}

#[test]
fn a_range_is_as_narrow_as_the_comparisons_of_its_key() {
    let range = |text: &str| text.parse::<Filter>().unwrap().range_of(ROW_KEY);
    assert!(range("Age gt 1 and (RowKey eq 'a')").is_single());
    assert_eq!(range("RowKey gt 'a' and 'c' gt RowKey"), KeyRange { start: b"a\0".into(), end: Some(b"c".into()) });
    assert_eq!(range("RowKey eq 'a' or Age eq 1"), KeyRange::default());
}

#[test]
fn no_match_lies_outside_the_range() {
    const KEYS: [&str; 5] = ["", "a", "aa", "b", "c"];
    fn draw(random: &mut StdRng, depth: u32) -> String {
        match random.random_range(0..if depth == 0 { 1 } else { 4 }) {
            0 => format!(
                "RowKey {} '{}'",
                ["eq", "ne", "lt", "le", "gt", "ge"].choose(random).unwrap(),
                KEYS.choose(random).unwrap()
            ),
            1 => format!("not {}", draw(random, depth - 1)),
            2 => format!("({} and {})", draw(random, depth - 1), draw(random, depth - 1)),
            _ => format!("({} or {})", draw(random, depth - 1), draw(random, depth - 1)),
        }
    }
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..2000 {
        let text = draw(&mut random, 3);
        let filter: Filter = text.parse().unwrap();
        let KeyRange { start, end } = filter.range_of(ROW_KEY);
        for key in KEYS.iter().filter(|&&key| filter.matches(&Entity { row_key: key.into(), ..Entity::default() })) {
            assert!(
                *start <= *key.as_bytes() && end.as_deref().is_none_or(|end| key.as_bytes() < end),
                "{text}: {key:?}"
            );
        }
    }
}
