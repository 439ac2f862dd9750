//! The users of a soak. None of their calls may fail, and all that they were told is done has to stay done.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{Scope, ScopedJoinHandle, sleep};
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::faults::site::Site;
use crate::harness::{content, wait_until};

const FILES: u64 = 240;
const CHANGES_A_BACKUP: usize = 24;
const MESSAGES_A_WRITE: u64 = 4;
/// The producers wait while the queue holds more, so that the soak reaches a steady state.
const MOST_QUEUED_BYTES: u64 = 400;
/// A mount may show listings and attributes that are this old.
const STALENESS: Duration = Duration::from_millis(1100);
const REST: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
enum User {
    Backup,
    Teller(usize),
    Producer(usize),
    Consumer(usize),
}

const USERS: [User; 7] = [
    User::Backup,
    User::Teller(0),
    User::Teller(1),
    User::Producer(0),
    User::Producer(1),
    User::Consumer(0),
    User::Consumer(1),
];

pub(super) struct Users<'a> {
    site: &'a Site,
    mounts: &'a [PathBuf; 2],
    seed: u64,
    /// How many rounds each of [`USERS`] has finished.
    rounds: [AtomicU64; USERS.len()],
}

fn files(mount: &Path) -> String {
    format!("{}/home/blobs/files", mount.display())
}

impl<'a> Users<'a> {
    pub(super) fn new(site: &'a Site, mounts: &'a [PathBuf; 2], seed: u64) -> Self {
        site.sh("mkdir source $FILES/{bank,done}; touch $FILES/done/jobs; wasctl queue create home/jobs
            sqlite3 $FILES/bank/db 'create table balances (id integer primary key, amount);
                create table transfers (teller, number, padding, primary key (teller, number));
                insert into balances values (0, 0), (1, 0)'");
        Self { site, mounts, seed, rounds: Default::default() }
    }

    pub(super) fn start<'s>(&'s self, scope: &'s Scope<'s, '_>, stop: &'s AtomicBool) -> Vec<ScopedJoinHandle<'s, ()>> {
        let work = |(&user, rounds): (&User, &'s AtomicU64)| {
            scope.spawn(move || {
                while !stop.load(Ordering::SeqCst) {
                    rounds.fetch_add(self.round(user, rounds.load(Ordering::SeqCst)).into(), Ordering::SeqCst);
                    sleep(REST);
                }
            })
        };
        USERS.iter().zip(&self.rounds).map(work).collect()
    }

    pub(super) fn progress(&self) -> [u64; USERS.len()] {
        self.rounds.each_ref().map(|rounds| rounds.load(Ordering::SeqCst))
    }

    /// Says whether the round is done, or has to be made again.
    fn round(&self, user: User, number: u64) -> bool {
        match user {
            User::Backup => self.back_up(number),
            User::Teller(side) => return self.transfer(side, number),
            User::Producer(side) => {
                let (first, queue) = (number * MESSAGES_A_WRITE, self.mounts[side].join("home/queues/jobs"));
                let numbers = format!("{first} {}", first + MESSAGES_A_WRITE - 1);
                let script = format!(
                    "[ $(stat -c %s {0}) -gt {MOST_QUEUED_BYTES} ] || {{ seq -f '{side}-%.0f' {numbers} >> {0}; echo sent; }}",
                    queue.display()
                );
                sleep(2 * REST);
                return !self.site.sh(&script).is_empty();
            }
            User::Consumer(side) => return self.consume(side),
        }
        true
    }

    /// Changes the source, copies it through one mount, and compares it through the other.
    fn back_up(&self, number: u64) {
        let mut random = SmallRng::seed_from_u64(self.seed ^ number << 32);
        let place = |file: u64| self.site.path(&format!("source/{}/{}/{file}", file % 4, file % 3));
        for _ in 0..CHANGES_A_BACKUP {
            let [file, other] = [(); 2].map(|()| place(random.random_range(0..FILES)));
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            // A file keeps its time when it is renamed, and rsync would take one of the same size for unchanged.
            match random.random_range(0..12) {
                0 => drop(fs::remove_file(file)),
                1 if !file.exists() => drop(fs::rename(other, file)),
                kind => {
                    let length = random.random_range(0..if kind == 2 { 2_000_000 } else { 40_000 });
                    fs::write(file, content(random.random(), length)).unwrap();
                }
            }
        }
        let (to, from) = (files(&self.mounts[number as usize % 2]), files(&self.mounts[1 - number as usize % 2]));
        self.site.sh(&format!("rsync -a --delete --modify-window=-1 source/ {to}/backup/"));
        sleep(STALENESS);
        self.site.sh(&format!("diff -rq source {from}/backup"));
    }

    /// Each transaction also checks that none of this teller's earlier ones is missing.
    fn transfer(&self, side: usize, number: u64) -> bool {
        let ran = self.site.try_sh(&format!(
            "sqlite3 -bail -cmd '.timeout 5000' {}/bank/db 'begin immediate;
                select count(*), (select sum(amount) from balances) from transfers where teller = {side};
                update balances set amount = amount + 1 - 2 * id;
                insert into transfers values ({side}, {number}, randomblob(100)); commit'",
            files(&self.mounts[side])
        ));
        if ran.err.contains("database is locked") {
            return false;
        }
        assert_eq!(ran.succeeded("a transfer"), format!("{number}|0\n"), "the bank has lost or gained something");
        true
    }

    /// Both consumers append to one file. The command gives up on a stamp that is away for long, and a mount does not.
    fn consume(&self, side: usize) -> bool {
        let record =
            format!("echo $WASCTL_MESSAGE_ID $(cat) >> {}/done/jobs || touch failed", files(&self.mounts[side]));
        let ran = self.site.try_sh(&format!(
            "timeout --foreground --preserve-status 3 wasctl queue work home/jobs --visibility-timeout 5s --max-tries 1000 -- sh -c '{record}'"
        ));
        assert!(!self.site.path("failed").exists(), "a consumer could not write: {}", ran.err);
        // The last is for a signal that came before it had begun.
        assert!([0, 6, 143].contains(&ran.code), "a consumer failed: {}", ran.err);
        ran.code == 0
    }

    pub(super) fn drain(&self) {
        let is_empty = || self.site.json("queue show home/jobs")["messages"] == 0;
        wait_until("the queue is empty", || is_empty() || (self.consume(0) && is_empty()));
    }

    pub(super) fn check(&self, mount: &Path) {
        let (files, [backups, tellers @ .., first_sent, second_sent, _, _]) = (files(mount), self.progress());
        self.site.sh(&format!("diff -rq source {files}/backup"));

        let transfers: u64 = tellers.iter().sum();
        let books = "pragma integrity_check; select amount from balances; select count(*) from transfers";
        let books = self.site.sh(&format!("sqlite3 {files}/bank/db '{books}'"));
        assert_eq!(books, format!("ok\n{transfers}\n-{transfers}\n{transfers}\n"));

        // A message may be worked on twice, but it is one message.
        let (record, mut done) = (self.site.sh(&format!("cat {files}/done/jobs")), BTreeMap::new());
        for line in record.lines() {
            let (id, body) = line.split_once(' ').unwrap_or_else(|| panic!("the line {line:?} is torn"));
            assert_eq!(*done.entry(body.to_owned()).or_insert(id), id, "{body} was sent twice");
        }
        let of_side = |(side, rounds): (usize, u64)| (0..rounds * MESSAGES_A_WRITE).map(move |n| format!("{side}-{n}"));
        let sent: BTreeSet<_> = [first_sent, second_sent].into_iter().enumerate().flat_map(of_side).collect();
        let done: BTreeSet<_> = done.into_keys().collect();
        assert!(sent == done, "lost or made up: {:?}", sent.symmetric_difference(&done).take(20).collect::<Vec<_>>());
        eprintln!("nothing is lost of {backups} backups, {transfers} transactions and {} messages", sent.len());
    }
}
