//! Groups, accounts' terms and the audit trail, through the commands.

use serde_json::json;

use crate::harness::{Stamp, column};

#[test]
fn an_account_moves_between_groups_and_its_own_key_sees_its_terms() {
    let stamp = Stamp::up_with("--nodes 1");
    stamp.sh("wasctl group create trial; wasctl group create acme --quota 1GiB --warn-objects 1");
    stamp.fails("group create acme", 4, &["exists"]);
    stamp.fails("group create self", 2, &["cannot name"]);
    stamp.fails("account create shop --group nobody", 3, &["no group"]);
    stamp.fails("account show shop", 3, &["no account"]);
    stamp.fails("account set home", 2, &["nothing to set"]);
    stamp.fails("account set home --quota 1MiB --warn-quota 2MiB", 2, &["above the hard level"]);
    stamp.fails("account set home --payer acme", 2, &["--join acme"]);
    stamp.fails("account set home --plan gold", 3, &["no plan"]);

    assert_eq!(stamp.json("account set home --join trial --quota 10GiB")["payer"], "trial");
    stamp.fails("group delete trial", 4, &["home", "--leave trial"]);
    stamp.sh("USER=ada SUDO_USER= wasctl account set home --leave trial --join acme; wasctl group delete trial");
    stamp.sh("echo hello | wasctl blob put - home/files/greeting");
    let group = stamp.json("group show acme");
    assert_eq!((&group["members"], &group["limits"][0]["used"]), (&json!(["home"]), &json!(6)));
    assert!(group["warnings"][0].as_str().unwrap().contains("warning level for objects"));
    assert_eq!(column(&stamp.list("account list"), "payer"), ["acme"]);

    stamp.sh("wasctl account invite home | wasctl --home guest connect");
    let guest = format!("--home {}", stamp.path("guest").display());
    let own = stamp.json(&format!("{guest} account show home"));
    assert_eq!((&own["groups"], &own["quota"]), (&json!(["acme"]), &json!(10_u64 << 30)));
    stamp.fails(&format!("{guest} account set home --quota 1TB"), 5, &["admin key"]);

    let moved = stamp.list("audit --since 1h leave=trial");
    assert_eq!(column(&moved, "subject"), ["home leave=trial join=acme"]);
    assert!(moved[0]["operator"].as_str().unwrap().starts_with("ada@"));
    assert_eq!(column(&stamp.list("audit delete"), "outcome"), ["refused", "done"]);
    assert!(stamp.list("audit --until 1h").is_empty());
}
