//! Plans, usage and bills, from the command line.

use std::fs;

use serde_json::json;

use crate::harness::{Stamp, column, content, wait_until};

#[test]
fn what_an_account_uses_is_on_its_bill_within_seconds_and_outlives_it() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.fails("plan create basic --currency EURO", 2, &["three letters"]);
    stamp.fails("plan create basic --currency EUR --storage 0,02", 2, &["such as 0.02"]);
    stamp.fails("plan create basic --currency EUR --reads -1", 2, &["reads", "between 0"]);
    stamp.ok("plan create basic --currency eur --reads 7");
    stamp.fails("plan create basic --currency EUR", 4, &["exists"]);
    stamp.fails("plan set basic", 2, &["--currency", "--storage"]);
    stamp.ok("plan set basic --currency EUR");
    let plan = stamp.json("plan set basic --reads 0 --bytes-in 1024,1MiB:512");
    assert_eq!([&plan["currency"], &plan["reads"], &plan["bytes_in"]], ["EUR", "0", "1024,1MiB:512"]);
    assert_eq!(stamp.json("plan show basic")["earlier"][0]["reads"], "7");
    stamp.ok("account set home --plan basic");
    stamp.fails("plan delete basic", 4, &["account home"]);

    fs::write(stamp.path("data"), content(1, 3 << 20)).unwrap();
    stamp.ok(&format!("blob put {} home/files/data", stamp.path("data").display()));
    let usage = || stamp.json("usage home --from 2020-01-01 --by-container");
    wait_until("the upload is counted", || usage()["bytes_in"] == 3 << 20);
    let usage = usage();
    assert_eq!([&usage["stored_bytes"], &usage["objects"], &usage["writes"]], [3 << 20, 1, 2], "`up` wrote too");
    assert!(column(usage["containers"].as_array().unwrap(), "name").contains(&"files".into()));

    let totals = json!([{"currency": "EUR", "amount": "2.000000", "due": "2.00"}]);
    assert_eq!(stamp.json("bill home --from 2020-01-01")["totals"], totals);
    assert!(
        stamp.ok("bill home --from 2020-01-01 --csv").contains(",bytes_in,2097152,0.001953125,GiB,512,1.000000,EUR\n")
    );
    assert_eq!(stamp.json("bill home --month 2020-01")["closed"], true);
    stamp.fails("bill home --from 2020-01-01T00:00:30", 2, &["by the minute"]);
    stamp.fails("bill nobody", 3, &["no account"]);
    stamp.fails("bill --group nobody", 3, &["no group"]);

    stamp.ok("account delete home --yes");
    stamp.ok("plan delete basic");
    assert!(stamp.list("plan list").is_empty());
    assert_eq!(stamp.json("bill home --from 2020-01-01")["totals"], totals);
}
