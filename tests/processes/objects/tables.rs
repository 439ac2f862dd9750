//! `wasctl table`, and rows on a mount with the programs that people use on them.

use std::fs::{self, File};
use std::io::Write;

use rustix::io::Errno;
use serde_json::json;

use crate::harness::{Stamp, column};

const IN_UK: &str = "cd was/home/tables/people/uk";

fn with_table(options: &str) -> Stamp {
    let stamp = Stamp::up_with(&format!("--nodes 1 {options}"));
    stamp.ok("table create home/people");
    stamp.sh(r#"echo '{"PartitionKey": "uk", "RowKey": "ada", "Born": 1815}' | wasctl table put home/people"#);
    stamp
}

#[test]
fn every_type_comes_back_exactly_through_each_format() {
    let stamp = with_table("");
    let entity = json!({
        "PartitionKey": "", "RowKey": "=all", "Text": "=a,\"b\"\n", "Empty": "", "Yes": true, "Small": -7,
        "Large": "9223372036854775807", "Large@odata.type": "Edm.Int64", "Whole": 2.0, "Whole@odata.type": "Edm.Double",
        "When": "1815-12-10T01:02:03.1234567Z", "When@odata.type": "Edm.DateTime",
        "Id": "c9da6455-213d-42c9-9a79-3e9149a57833", "Id@odata.type": "Edm.Guid", "Raw": "+/8=", "Raw@odata.type": "Edm.Binary",
    });
    fs::write(stamp.path("entity"), entity.to_string()).unwrap();
    let ran = stamp.run("table put home/people entity");
    assert!(ran.code == 0 && ran.err.contains("a key is empty"), "{}", ran.err);
    for format in ["json", "jsonl", "csv"] {
        stamp.sh(&format!(
            "wasctl table create home/as{format}; wasctl table query home/people --format {format} | wasctl table put home/as{format}"
        ));
        let mut copies = stamp.list(&format!("table query home/as{format}"));
        copies[0].as_object_mut().unwrap().retain(|name, _| name != "Timestamp" && name != "odata.etag");
        assert_eq!((&copies[0], &copies[1]["Born"]), (&entity, &json!(1815)), "{format}");
    }
}

#[test]
fn a_file_is_checked_whole_and_queries_filter_and_page() {
    let stamp = with_table("");
    stamp.sh(
        "(echo 'Id;Team;Score'; seq 2500 | awk '{print $1 \";t\" $1 % 3 \";\" $1 * 2}') | sed 's/$/\\r/' > scores.csv",
    );
    let put = "table put home/people scores.csv --partition-key-from Team --row-key-from Id";
    stamp.sh("cp scores.csv good.csv; echo '7;t1;0' >> scores.csv");
    stamp.fails(put, 2, &["scores.csv", "line 2502", "same keys"]);
    stamp.fails("table put home/people good.csv", 2, &["line 2", "--partition-key"]);
    assert_eq!(stamp.list("table query home/people").len(), 1);
    stamp.sh("mv good.csv scores.csv");
    assert_eq!(stamp.json(put)["entities"], 2500);
    assert_eq!(stamp.list("table query home/people").len(), 2501);
    assert_eq!(stamp.list("table query home/people --top 1001").len(), 1001);
    let query = "wasctl table query home/people --partition-key t1 --filter 'Score gt 4990 or Id eq 1' --select Score --format csv";
    assert_eq!(
        stamp.sh(&format!("{query} | cut -d, -f1-3")),
        "PartitionKey,RowKey,Score\nt1,1,2\nt1,2497,4994\nt1,2500,5000\n"
    );
    stamp.fails("table query home/people --filter Score=1", 2, &["the filter needs"]);
    stamp.fails("table query home/people --top 1 --snapshot 2h", 2, &["an hour at most"]);
    stamp.fails("table query home/absent", 3, &["no table"]);
}

#[test]
fn conditions_and_batches_hold_or_change_nothing() {
    let stamp = with_table("");
    let etag = stamp.json("table get home/people uk ada")["odata.etag"].as_str().unwrap().to_owned();
    stamp.sh(r#"echo '{"PartitionKey": "uk", "RowKey": "ada", "Died": 1852}' > died
        echo '{"RowKey": "alan"} {"RowKey": "ada", "odata.op": "insert"}' > clash
        echo '{"RowKey": "alan"} {"RowKey": "ada", "odata.op": "delete"}' > swap
        seq 101 | jq '{RowKey: tostring}' > long"#);
    stamp.fails("table put home/people died --mode insert", 4, &["exists already"]);
    stamp.ok(&format!("table put home/people died --mode merge --if-match {etag}"));
    stamp.fails(&format!("table delete home/people uk ada --yes --if-match {etag}"), 4, &["has changed"]);
    stamp.fails("table batch home/people clash --partition-key uk", 4, &["operation 2"]);
    stamp.fails("table batch home/people long --partition-key uk", 1, &["100 operations"]);
    assert_eq!(stamp.sh("wasctl table query home/people --json | jq -c '.[] | [.Born, .Died]'"), "[1815,1852]\n");
    stamp.ok("table batch home/people swap --partition-key uk");
    assert_eq!(column(&stamp.list("table query home/people"), "RowKey"), ["alan"]);
    stamp.fails("table get home/people uk ada", 3, &["no entity"]);
    stamp.fails("table delete home/people", 2, &["--yes"]);
    stamp.ok("table delete home/people --yes");
    assert!(stamp.list("table list").is_empty());
}

#[test]
fn ordinary_programs_read_and_change_rows() {
    let stamp = with_table("--mount was");
    let after =
        |script: &str| stamp.sh(&format!("{IN_UK}; {script}; wasctl table get home/people uk ada --json | jq .Born"));
    assert_eq!(stamp.sh(&format!("{IN_UK}; cat ada.json")), "{\n  \"Born\": 1815\n}\n");
    assert_eq!(after(r#"echo '{"Born": 1}' > ada.json; cat ada.json"#), "{\"Born\": 1}\n1\n");
    assert_eq!(after("sed -i s/1/2/ ada.json"), "2\n");
    assert_eq!(after("jq '.Born += 1' ada.json > tmp; mv tmp ada.json"), "3\n");
    assert_eq!(after("vim -Nu NONE -i NONE -es -c '%s/3/4/' -c wq ada.json"), "4\n");
    assert_eq!(after("vim -Nu NONE -i NONE -es -c 'set backupcopy=no' -c '%s/4/5/' -c wq ada.json"), "5\n");
    assert_eq!(after(r#"{ echo '{'; /bin/true; echo '"Born": 6}'; } > ada.json"#), "6\n");
    stamp.sh(&format!(
        r#"{IN_UK}; cp ada.json b.json; mv b.json c.json; touch d.json; mkdir ../fr; mv d.json ../fr
        echo '{{"Large": 9007199254740993}}' > e.json; jq . e.json > f.json"#
    ));
    assert_eq!(stamp.json("table get home/people uk f")["Large"], "9007199254740993");
    assert_eq!(
        stamp.sh("cd was/home/tables/people; ls -A *"),
        "fr:\nd.json\n\nuk:\nada.json\nc.json\ne.json\nf.json\n"
    );
    assert_eq!(
        stamp.sh("cd was/home/tables; rm people/uk/[cef].json; rmdir people 2>&1 | grep -o 'not empty' || true"),
        "not empty\n"
    );
    assert_eq!(column(&stamp.list("table query home/people"), "RowKey"), ["d", "ada"]);
    stamp.sh("rm -r was/home/tables/people");
    assert!(stamp.list("table list").is_empty());
}

#[test]
fn text_that_is_no_entity_fails_and_leaves_the_old_row() {
    let stamp = with_table("--mount was");
    let before = stamp.json("table get home/people uk ada");
    for script in [
        "echo nonsense > ada.json",
        "echo nonsense > new.json",
        "echo '{}' >> ada.json",
        r#"echo '{"a": [1]}' > ada.json"#,
        r#"echo '{"RowKey": "other"}' > ada.json"#,
        r#"/bin/echo '{"Born": ' > ada.json"#,
        r#"{ echo '{"Born": 1}'; echo more; } > ada.json"#,
        "sed -i s/1815/x/ ada.json",
        "echo '{}' > notes.txt",
        "echo '{}' > .hidden.json",
    ] {
        let ran = stamp.try_sh(&format!("{IN_UK}; {script}"));
        assert!(ran.code != 0 && ran.err.contains("Invalid argument"), "{script}: {}", ran.err);
    }
    assert_ne!(
        stamp
            .try_sh(&format!("{IN_UK}; vim -Nu NONE -i NONE -es -c 'set nowritebackup' -c '%s/1815/x/' -c wq ada.json"))
            .code,
        0
    );
    stamp.sh(&format!("{IN_UK}; : > ada.json; mv ada.json ada.json~; rm ada.json~"));
    assert_eq!(stamp.list("table query home/people"), [before]);
    assert_eq!(stamp.sh(&format!("{IN_UK}; ls -A; stat -c %s ada.json; jq .Born ada.json")), "ada.json\n19\n1815\n");

    let mut file = File::create(stamp.path("was/home/tables/people/uk/ada.json")).unwrap();
    file.write_all(b"{\"Born\": ").unwrap();
    assert_eq!(Errno::from_io_error(&file.sync_all().unwrap_err()), Some(Errno::INVAL));
    file.write_all(b"2}").and_then(|()| file.sync_all()).unwrap();
    assert_eq!(stamp.json("table get home/people uk ada")["Born"], 2);
}

#[test]
fn a_row_saved_on_windows_reads_the_same() {
    let stamp = with_table("--mount was");
    let (text, windows) = ("{\n \"Name\": \"Zoé\"\n}\n", "\u{feff}{\r\n \"Name\": \"Zoé\"\r\n}\r\n");
    for bytes in [windows.as_bytes().to_vec(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let path = stamp.path("was/home/tables/people/uk/zoe.json");
        fs::write(&path, bytes).unwrap();
        assert_eq!(
            (fs::read_to_string(&path).unwrap(), fs::metadata(&path).unwrap().len()),
            (text.into(), text.len() as u64)
        );
        assert_eq!(stamp.json("table get home/people uk zoe")["Name"], "Zoé");
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn rsync_takes_rows_with_any_keys_out_and_puts_them_back() {
    let stamp = with_table("--mount was");
    let keys = ["", ".", "..", ".hidden", "%", "100% é", &"x".repeat(250), &"x".repeat(1024), &"é".repeat(1000)];
    let rows = keys
        .iter()
        .flat_map(|partition| keys.map(|row| json!({"PartitionKey": partition, "RowKey": row, "Length": row.len()})));
    let rows = rows.chain((0..300).map(|number| json!({"PartitionKey": "many", "RowKey": number.to_string()})));
    fs::write(stamp.path("rows"), rows.map(|row| row.to_string()).collect::<String>()).unwrap();
    stamp.ok("table put home/people rows");
    let dump = "wasctl table query home/people --json | jq -c '.[] | del(.Timestamp, .\"odata.etag\")'";
    let before = stamp.sh(dump);
    stamp.sh(
        "chmod 600 was/home/tables/people/uk/ada.json; rsync -a was/home/tables/ backup/; rm -r was/home/tables/people",
    );
    assert_eq!(stamp.sh("find backup -type f | wc -l; wasctl table list --json"), "382\n[]\n");
    // A new mount knows no long key.
    let again = stamp.mount("home").display().to_string();
    stamp.sh(&format!("rsync -a backup/ {again}/tables/"));
    assert!(stamp.sh(dump) == before);
    let fresh = stamp.mount("home").display().to_string();
    assert_eq!(stamp.sh(&format!("rsync -ai backup/people {fresh}/tables/; diff -r backup {fresh}/tables")), "");
}
