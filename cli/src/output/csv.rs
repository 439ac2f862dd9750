//! Records as CSV, for spreadsheets and other programs.

use std::io::{self, Write};

use serde_json::Value as Json;
use wasctl_rows::file::guard;

use super::Record;

/// Cells are as in JSON, but empty for null. No text becomes a formula.
pub(super) fn write(out: &mut impl Write, columns: &[&str], rows: &[Record]) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns)?;
    for row in rows {
        let row = serde_json::to_value(row)?;
        writer.write_record(columns.iter().map(|&column| match &row[column] {
            Json::Null => String::new(),
            Json::String(text) => guard(text).into_owned(),
            other => other.to_string(),
        }))?;
    }
    out.write_all(&writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let rows = ["=1+1", "@a", "a,\"b\""].map(|name| Record::new().with("name", name).with("plan", None::<&str>));
        let mut out = Vec::new();
        write(&mut out, &["name", "plan"], &rows).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "name,plan\n'=1+1,\n'@a,\n\"a,\"\"b\"\"\",\n");
    }
}
