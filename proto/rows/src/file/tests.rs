use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use wasctl_proto::ErrorKind;
use wasctl_proto::api::Entity;

use super::*;
use crate::entity::{Value, json, property};

const PEOPLE: &str = "PartitionKey,RowKey,Name,Age,Height,Zip,Member\nuk,1,\"Lovelace, Ada\",36,1.65,01234,true\nfr,2,Zoé,,2,75001,FALSE\n";

fn read_with(text: impl AsRef<[u8]>, options: &CsvOptions) -> Result<Vec<Given>> {
    let mut all = Vec::new();
    Input::new(text.as_ref(), options)?.read(&mut |given| {
        all.push(Given { is_plain: false, ..given });
        Ok(())
    })?;
    Ok(all)
}

fn read(text: impl AsRef<[u8]>) -> Result<Vec<Given>> {
    read_with(text, &CsvOptions::default())
}

fn values(text: &str, options: &CsvOptions) -> Vec<Value> {
    let properties = read_with(text, options).unwrap().into_iter().flat_map(|given| given.properties);
    properties.filter_map(|property| property.value).collect()
}

#[track_caller]
fn refused(text: impl AsRef<[u8]>, words: &[&str]) {
    let error = read(text).unwrap_err();
    assert!(words.iter().all(|word| error.message.contains(word)), "{error}");
}

#[test]
fn json_json_lines_and_csv_give_the_same_entities() {
    let ada = r#"{"PartitionKey":"uk","RowKey":"1","Name":"Lovelace, Ada","Age":36,"Height":1.65,"Zip":"01234","Member":true}"#;
    let zoe = r#"{"PartitionKey":"fr","RowKey":"2","Name":"Zoé","Age":null,"Height":2.0,"Zip":"75001","Member":false}"#;
    let expected = read(PEOPLE).unwrap();
    assert_eq!(expected.len(), 2);
    for text in [format!("[{ada},\n{zoe}]"), format!("{ada}\n{zoe}\n"), format!("\u{feff}\r\n{ada}\r\n\r\n[{zoe}]")] {
        assert_eq!(read(text).unwrap(), expected);
    }
}

#[test]
fn a_csv_file_reads_the_same_however_it_was_saved() {
    let with = |separator: &str| PEOPLE.replace(',', separator).replace(&format!("{separator} Ada"), ", Ada");
    let utf16: Vec<u8> = format!("\u{feff}{}", with("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", PEOPLE.replace('\n', "\r\n")),
        PEOPLE.replace('\n', "\r"),
        PEOPLE.trim_end().into(),
        format!("\n,,,\n{}", PEOPLE.replace('\n', ",,\n,,,,\n\n")),
        format!("sep=;\n{}", with(";")),
        with(";"),
        with("|"),
        PEOPLE.replace("PartitionKey,RowKey", "partition key, ROWKEY ").replace(",36,", ", 36 ,"),
    ];
    for text in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(read(&text), read(PEOPLE), "{}", String::from_utf8_lossy(&text));
    }
}

#[test]
fn a_column_is_text_unless_a_type_keeps_all_that_its_cells_say() {
    let column = |cells: &str| values(&format!("A\n{}", cells.replace(' ', "\n")), &CsvOptions::default());
    assert_eq!(column("1 9007199254740993"), [Value::Int64(1), Value::Int64(9_007_199_254_740_993)]);
    for cells in ["1 007", "1 +44", "1 1e5", "1 true", "0.5 9007199254740993", "1 99999999999999999999"] {
        assert_eq!(column(cells), cells.split(' ').map(|cell| Value::String(cell.into())).collect::<Vec<_>>());
    }
}

#[test]
fn spaces_after_separators_are_dropped_and_a_cell_that_makes_numbers_text_is_named() {
    assert_eq!(read("RowKey, A, B\n1, x, 2.5E+00\n"), read("RowKey,A,B\n1,x,2.5\n"));
    refused("RowKey, A\n1, \"x\"\n", &["line 2", "space"]);
    let input = Input::new(&b"A,B,C\n1,1,x\n2,n/a,y\n"[..], &CsvOptions::default()).unwrap();
    assert_eq!(input.findings(), ["A as Edm.Int32", "B as text because of \"n/a\""]);
}

#[test]
fn a_number_that_countries_read_differently_is_refused_until_an_option_says_how() {
    let comma = CsvOptions { decimal_comma: true, ..CsvOptions::default() };
    refused("RowKey;A\nx;1\ny;1,5", &["line 3", "1,5", "--decimal-comma"]);
    refused("RowKey;A\nx;1.234", &["line 2", "1.234"]);
    refused("RowKey,A\nx,\"1,234.5\"", &["line 2", "1,234.5"]);
    assert_eq!(values("RowKey;A\nx;1.234\ny;-1,5", &comma), [Value::Double(1234.0), Value::Double(-1.5)]);
    assert!(read_with("RowKey;A\nx;1.5", &comma).is_err());
    let typed = CsvOptions { types: vec![("A".into(), Type::Double)], ..CsvOptions::default() };
    assert_eq!(values("RowKey;A\nx;1.234", &typed), [Value::Double(1.234)]);
    assert!(read_with("RowKey,B\nx,1", &typed).is_err());
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_its_fault() {
    refused("RowKey,A\n1,\"open\n2,b\n", &["line 2", "never closed"]);
    refused("RowKey,A\n1,a\n2,b,c\n", &["line 3", "column 3"]);
    refused("RowKey,A\r\n\r\n1,\"a\r\n\"\r\n2,b,c\r\n", &["line 5"]);
    refused("RowKey,A\r1,a\r2,b,c\r", &["line 3"]);
    refused("People\nRowKey,A\n1,a\n", &["line 2", "title"]);
    refused("RowKey,A,A\n", &["two columns"]);
    refused(b"RowKey,A\n1,caf\xe9\n", &["line 2", "UTF-8"]);
    refused("RowKey,A,A@type\n1,x,Int32\n", &["line 2", "Edm.Int32"]);
    refused("{}\n{\"A\": [1]}\n", &["line 2", "array"]);
    refused("{}\n{\"A\": 1", &["line 2"]);
    refused("[{}] x", &["line 1"]);
    refused(format!("{{\"A\": \"{}", "x".repeat(9 << 20)), &["8 MiB"]);
    assert_eq!(read(format!("{{\"A\": \"{}\"}}", "x".repeat(1 << 20))).unwrap_err().kind, ErrorKind::TooLarge);
}

#[test]
fn whatever_is_written_reads_back_exactly_and_runs_no_formula() {
    let texts = ["", " ", "1", "007", "1,5", "true", "=cmd()", "'=1", "'a", "-1", "a;b\r\n\"c\"", "é"];
    let mut values: Vec<_> = texts.map(|text| Value::String(text.into())).into();
    values.extend([0.0, -2.5, 0.1 + 0.2, 1e300, f64::INFINITY].map(Value::Double));
    values.extend([
        Value::Int32(-1),
        Value::Int64(1),
        Value::Int64(i64::MAX),
        Value::Boolean(true),
        Value::DateTime(1),
    ]);
    values.extend([Value::Guid(vec![7; 16].into()), Value::Binary(vec![].into()), Value::Binary(vec![0xfb, 1].into())]);
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..300 {
        let mut entities = vec![Entity::default(); random.random_range(1..4)];
        let (mut writer, mut csv, mut lines) = (CsvWriter::new().unwrap(), Vec::new(), String::new());
        for entity in &mut entities {
            entity.row_key = (*["", "=1", "'-", "a"].choose(&mut random).unwrap()).into();
            for name in &["A", "B", "rowkey"][..random.random_range(0..4)] {
                entity.properties.push(property(*name, values.choose(&mut random).unwrap().clone()));
            }
            writer.add(entity).unwrap();
            lines += &format!("{}\n", serde_json::Value::from(json::whole(entity)));
        }
        writer.finish(&mut csv).unwrap().unwrap();
        let csv = String::from_utf8(csv).unwrap();
        assert!(!csv.contains(",=") && !csv.contains(",+"), "{csv}");
        for text in [csv, lines] {
            let back = read(&text).unwrap().into_iter().map(|given| (given.row_key.unwrap(), given.properties));
            assert!(
                back.eq(entities.iter().map(|entity| (entity.row_key.clone(), entity.properties.clone()))),
                "{text}"
            );
        }
    }
}
