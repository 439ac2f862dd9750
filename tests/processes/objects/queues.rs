//! `wasctl queue`, and queues on a mount with the programs that people use on them.

use std::fs::{self, File};

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Stamp, column, signal, wait_until};

const JOBS: &str = "was/home/queues/jobs";

fn with_queue(options: &str) -> Stamp {
    let stamp = Stamp::up_with(&format!("--nodes 1 {options}"));
    stamp.ok("queue create home/jobs");
    stamp
}

fn bodies(stamp: &Stamp, queue: &str) -> Vec<String> {
    column(&stamp.list(&format!("queue peek home/{queue} --count 32")), "body")
}

fn consume(stamp: &Stamp, count: usize) {
    let receipts = column(&stamp.list(&format!("queue receive home/jobs --count {count}")), "receipt");
    stamp.ok(&format!("queue ack home/jobs {}", receipts.join(" ")));
}

#[test]
fn a_message_is_hidden_while_it_is_held_and_gone_once_acknowledged() {
    let stamp = with_queue("");
    stamp.sh(r"wasctl queue send home/jobs one; printf 'two\r\nthree' | wasctl queue send home/jobs; wasctl queue send home/jobs late --delay 1h");
    let first = column(&stamp.list("queue receive home/jobs --visibility-timeout 1h"), "receipt").remove(0);
    assert_eq!(bodies(&stamp, "jobs"), ["two", "three"]);
    stamp.ok(&format!("queue update home/jobs {first} --visibility-timeout 0s --message uno"));
    stamp.fails(&format!("queue ack home/jobs {first}"), 4, &["out of date"]);
    let again = stamp.list("queue receive home/jobs").remove(0);
    assert_eq!((&again["body"], &again["dequeue_count"]), (&json!("uno"), &json!(2)));
    let ack = format!("queue ack home/jobs {}", again["receipt"].as_str().unwrap());
    stamp.ok(&ack);
    stamp.fails(&ack, 3, &["no such message"]);
    assert_eq!(stamp.sh("wasctl queue list --json | jq -c '.[] | [.name, .messages, .hidden]'"), "[\"jobs\",3,1]\n");
    stamp.try_sh("head -c 65537 /dev/zero | wasctl queue send home/jobs --file -").failed(1, &["64 KiB"]);
    stamp.try_sh(r"printf '\xff\xfea\0\n\0' | wasctl queue send home/jobs").failed(2, &["UTF-16"]);
    stamp.ok("queue delete home/jobs --yes");
    stamp.fails("queue send home/jobs one", 3, &["no queue"]);
}

#[test]
fn work_acknowledges_successes_and_moves_what_keeps_failing() {
    let stamp = with_queue("");
    stamp.ok("queue send home/jobs good flaky bad");
    let command = r#"read -r job; echo "$job $WASCTL_DEQUEUE_COUNT" >> log; [ $job = good ] || [ $job$WASCTL_DEQUEUE_COUNT = flaky2 ]"#;
    stamp.fails("queue work home/jobs --until-empty -- ./absent", 1, &["cannot run ./absent"]);
    let work = format!(
        "wasctl queue work home/jobs --until-empty --jobs 2 --max-tries 3 --retry-delay 0s -- sh -c '{command}'"
    );
    stamp.try_sh(&work).failed(1, &["Done: 2", "Moved to jobs-poison: 1"]);
    assert_eq!(stamp.sh("sort log"), "bad 1\nbad 2\nbad 3\nflaky 1\nflaky 2\ngood 2\n");
    assert_eq!(
        (stamp.json("queue show home/jobs")["messages"].clone(), bodies(&stamp, "jobs-poison")),
        (json!(0), vec!["bad".into()])
    );
}

#[test]
fn work_keeps_a_message_hidden_while_its_command_runs_and_finishes_it_after_a_signal() {
    let stamp = with_queue("");
    stamp.sh("wasctl queue send home/jobs slow next; mkfifo go");
    let mut worker = stamp.command(stamp.path("bin/wasctl"));
    worker.args("queue work home/jobs --visibility-timeout 3s -- sh -c".split(' ')).arg("touch started; cat go");
    let mut worker = worker.stderr(File::create(stamp.path("said")).unwrap()).spawn().unwrap();
    wait_until("the command runs", || stamp.path("started").exists());
    signal(worker.id(), Signal::TERM);
    wait_until("the worker is stopping", || fs::read_to_string(stamp.path("said")).unwrap().contains("Waiting"));
    // Once this one appears, the first hiding of the other is over.
    stamp.ok("queue send home/jobs timer --delay 3500ms");
    wait_until("the timer appears", || bodies(&stamp, "jobs").contains(&"timer".into()));
    assert_eq!(bodies(&stamp, "jobs"), ["next", "timer"]);
    stamp.sh(": > go");
    assert!(worker.wait().unwrap().success());
    assert_eq!(stamp.json("queue show home/jobs")["messages"], 2);
}

#[test]
fn lines_are_messages_and_reading_or_editing_takes_none() {
    let stamp = Stamp::up_with("--nodes 1 --mount was");
    stamp.sh(&format!(
        r"echo one > {JOBS}; printf 'two\r\nthree' >> {JOBS}; {{ printf fo; /bin/true; echo ur; }} >> {JOBS}
        printf 'a\nb' | wasctl queue send home/jobs --file -; echo '%escaped:c%0Ad' >> {JOBS}"
    ));
    let lines = "one\ntwo\nthree\nfour\n%escaped:a%0Ab\n%escaped:c%0Ad\n";
    assert_eq!(
        stamp.sh(&format!("cat {JOBS}; grep -r tw was/home/queues; tail -n 1 {JOBS}")),
        format!("{lines}{JOBS}:two\n%escaped:c%0Ad\n")
    );
    for script in [
        "echo x > jobs",
        "truncate -s 4 jobs",
        "sed -i s/one/1/ jobs",
        "echo x 1<> jobs",
        "mv jobs other",
        "echo x > a.tmp; mv a.tmp jobs",
    ] {
        stamp.try_sh(&format!("cd was/home/queues; {{ {script}; }} || exit 1")).failed(1, &["Operation not permitted"]);
    }
    for save in ["wq", "wq!"] {
        assert_ne!(stamp.try_sh(&format!("vim -Nu NONE -i NONE -es -c 1d -c '{save}' {JOBS}")).code, 0);
    }
    stamp.try_sh(&format!("head -c 70000 /dev/zero >> {JOBS}")).failed(1, &["File too large"]);
    stamp.try_sh("echo x > was/home/queues/Bad_Name").failed(1, &["Invalid argument"]);
    assert_eq!(bodies(&stamp, "jobs"), ["one", "two", "three", "four", "a\nb", "c\nd"]);

    assert_eq!(
        stamp.sh(
            "cd was/home/queues; rm -f a.tmp jobs~; rsync -a ./ $OLDPWD/backup/; rm jobs; wasctl queue list --json"
        ),
        "[]\n"
    );
    assert_eq!(
        stamp.sh(&format!("rsync -a backup/ was/home/queues/; rsync -ai backup/jobs was/home/queues/; cat {JOBS}")),
        lines
    );
    consume(&stamp, 5);
    assert_eq!(stamp.sh(&format!("cat {JOBS}")), "%escaped:c%0Ad\n");
}

#[test]
fn tail_follows_a_queue_while_messages_leave() {
    let stamp = with_queue("--mount was");
    stamp.ok("queue send home/jobs one two");
    let out = File::create(stamp.path("seen")).unwrap();
    let mut tail = stamp.command("tail");
    tail.args(["-f", "-s", "0.1", &format!("--pid={}", std::process::id()), JOBS]);
    let mut tail = tail.stderr(out.try_clone().unwrap()).stdout(out).spawn().unwrap();
    let sees = |text: &str| {
        wait_until(&format!("tail has shown {text:?}"), || fs::read_to_string(stamp.path("seen")).unwrap() == text)
    };
    sees("one\ntwo\n");
    consume(&stamp, 2);
    stamp.ok("queue send home/jobs 3");
    sees("one\ntwo\n3\n");
    stamp.sh(&format!("echo four >> {JOBS}"));
    sees("one\ntwo\n3\nfour\n");
    tail.kill().and_then(|()| tail.wait()).unwrap();
    assert_eq!(stamp.sh(&format!("cat {JOBS}")), "3\nfour\n");
}

#[test]
fn lines_from_two_mounts_at_once_stay_whole() {
    let stamp = with_queue("--mount was");
    let other = stamp.mount("home").join("queues/jobs").display().to_string();
    stamp.sh(&format!(
        "write() {{ for n in $(seq 100); do printf $1; printf -- \"-$n\\n\"; done >> $2; }}
        write a {JOBS} & write b {JOBS} & write c {other}; wait"
    ));
    let lines = stamp.sh(&format!("cat {JOBS}"));
    for writer in ["a", "b", "c"] {
        assert!(
            lines.lines().filter(|line| line.starts_with(writer)).eq((1..=100).map(|n| format!("{writer}-{n}"))),
            "{lines}"
        );
    }
}
