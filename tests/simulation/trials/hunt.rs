//! The long run of trials, behind `scripts/simulate`. Each seed gets a process of its own, so that one
//! which fails, hangs or leaks memory costs the others nothing.

use std::num::NonZero;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;
use parking_lot::Mutex;

use super::one_stamp::{self, tally::Tally};
use super::three_stamps;

/// In real time. Simulated time stands still while a task spins, so no limit within a trial would end that.
const SEED_LIMIT: Duration = Duration::from_secs(300);

/// Runs a whole stamp under faults, from one seed after another.
///
/// Fails if a seed does, or if some fault, operation or rare path was never reached.
#[derive(Parser)]
#[command(name = "scripts/simulate", bin_name = "scripts/simulate")]
struct Options {
    /// Run three stamps, between which an account is replicated, migrated and failed over
    #[arg(long)]
    stamps: bool,
    /// Start no seed after this long
    #[arg(long, default_value_t = 30)]
    minutes: u64,
    /// Run no more seeds than this
    #[arg(long)]
    seeds: Option<u64>,
    /// The first seed [default: a random one]
    #[arg(long)]
    first: Option<u64>,
    /// How many seeds run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// Replay just this seed. RUST_LOG shows what happens in it
    #[arg(long, conflicts_with_all = ["minutes", "seeds", "first", "jobs"])]
    seed: Option<u64>,
}

pub(crate) fn main() -> ExitCode {
    let options = Options::parse();
    let Some(seed) = options.seed else { return hunt(&options) };
    thread::spawn(|| {
        thread::sleep(SEED_LIMIT);
        eprintln!("the seed is not over after {SEED_LIMIT:?} of real time");
        std::process::exit(1);
    });
    print!("{}", if options.stamps { three_stamps::run(seed) } else { one_stamp::run(seed).tally });
    ExitCode::SUCCESS
}

fn run_apart(seed: u64, mode: Option<&str>) -> Result<Tally, String> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(mode).args(["--seed", &seed.to_string()]).env_remove("RUST_LOG").output().unwrap();
    if output.status.success() {
        return String::from_utf8_lossy(&output.stdout).parse();
    }
    let cause = String::from_utf8_lossy(&output.stderr);
    Err(format!("{} ({})", cause.trim().lines().take(2).collect::<Vec<_>>().join(" "), output.status))
}

fn hunt(options: &Options) -> ExitCode {
    let (first, began) = (options.first.unwrap_or_else(|| rand::random::<u64>() >> 16), Instant::now());
    let jobs = options.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
    println!("seeds from {first} on, {jobs} at a time");
    let (mode, goals) =
        if options.stamps { (Some("--stamps"), three_stamps::goals()) } else { (None, Tally::default()) };
    let (taken, results) = (AtomicU64::new(0), Mutex::new((goals, 0, Vec::new())));
    let next = || {
        let number = taken.fetch_add(1, Ordering::Relaxed);
        let goes_on =
            began.elapsed().as_secs() / 60 < options.minutes && options.seeds.is_none_or(|most| number < most);
        goes_on.then_some(first.wrapping_add(number))
    };
    let work = || {
        while let Some(seed) = next() {
            let outcome = run_apart(seed, mode);
            let (tally, passed, failed) = &mut *results.lock();
            match outcome {
                Ok(counts) => {
                    tally.merge(counts);
                    *passed += 1;
                }
                Err(cause) => {
                    println!("seed {seed} failed: {cause}");
                    failed.push(seed);
                }
            }
        }
    };
    thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(work))));
    let (tally, passed, failed) = results.into_inner();
    println!("{tally}{passed} seeds passed and {} failed, in {:.0?}", failed.len(), began.elapsed());
    let never = tally.never_reached();
    if !never.is_empty() {
        println!("never reached: {}", never.join(", "));
    }
    if !failed.is_empty() {
        let mode = mode.map(|mode| format!(" {mode}")).unwrap_or_default();
        println!("failed: {failed:?}\nreplay one with: RUST_LOG=info scripts/simulate{mode} --seed SEED");
    }
    if never.is_empty() && failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
