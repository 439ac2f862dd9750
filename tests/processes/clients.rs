//! Azure's and Amazon's own clients, driven by the Python tests in `tests/clients`.

use crate::harness::{Stamp, pytest};

#[test]
fn azures_sdks_work_unchanged() {
    pytest("test_azure*.py");
}

#[test]
fn boto3_works_unchanged() {
    pytest("test_s3*.py");
}

#[test]
fn a_quota_stops_dd_and_the_sdks_until_something_is_deleted() {
    pytest("test_quotas.py");
}

#[test]
fn stamps_that_earlier_versions_stored_open_whole() {
    pytest("test_stored.py");
}

#[test]
fn promtool_accepts_the_metrics_and_the_rules() {
    pytest("test_metrics.py");
}

#[test]
fn the_console_works_in_chromium() {
    pytest("test_console.py");
}

#[test]
fn the_doors_keep_their_addresses_and_name_a_port_that_is_taken() {
    let stamp = Stamp::up_with("--nodes 1");
    let before = stamp.ok("account env home");
    let s3 = stamp.sh(r#"eval "$(wasctl account env home)"; printf %s "${AWS_ENDPOINT_URL#http://}""#);
    stamp.fails("account env home --node node-9", 3, &["no node node-9"]);
    stamp.fails("blob share home/files/missing", 3, &[]);
    stamp.ok("down");
    let taken = std::net::TcpListener::bind(&s3).unwrap();
    stamp.fails("up", 4, &["s3 endpoint", &s3, "in use"]);
    // A child that another test has forked may hold the socket for a moment more.
    drop(taken);
    crate::harness::wait_until("the stamp starts", || stamp.run("up").code == 0);
    assert_eq!(stamp.ok("account env home"), before);
}

#[test]
fn a_new_home_leaves_alone_the_ports_of_one_that_is_stopped() {
    let stamp = Stamp::empty();
    // Other homes have every run of ports but two, whose homes are gone.
    let marks = stamp.path("state/wasctl/ports");
    std::fs::create_dir_all(&marks).unwrap();
    for port in (10_241..32_768).step_by(7) {
        let home = if [20_006, 20_013].contains(&port) { "gone" } else { "bin" };
        std::os::unix::fs::symlink(stamp.path(home), marks.join(port.to_string())).unwrap();
    }
    let endpoints = stamp.sh("for home in one two; do
             wasctl --home $home up --nodes 1 >&2
             wasctl --home $home --json account env home | jq -r .AWS_ENDPOINT_URL
             wasctl --home $home down >&2
         done | sort");
    assert_eq!(endpoints.split_whitespace().collect::<Vec<_>>(), ["http://127.0.0.1:20007", "http://127.0.0.1:20014"]);
    stamp.fails("up --nodes 1", 1, &["no free ports"]);
}
