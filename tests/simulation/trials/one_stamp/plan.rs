//! What a seed chooses before its trial begins. Each takes only some of the faults, operations and
//! workloads, since one that is always there keeps others from going far.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use wasctl_partition::Tuning;
use wasctl_stream::{Coding, Copies, Policy, Settings, Strategy, WriteLevel};

use super::faults::Fault;
use super::operator::Operation;
use super::users::Workload;
use crate::harness::nodes::Shape;

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) shape: Shape,
    pub(super) settings: Settings,
    /// What the stamp's second policy may be set to. It starts as the first.
    pub(super) policies: Vec<Policy>,
    pub(super) has_balancer: bool,
    /// For how long faults begin.
    pub(super) length: Duration,
    pub(super) faults: Vec<Fault>,
    pub(super) faults_at_once: usize,
    /// The one machine that may lose stored bytes, so that no more is lost than the stamp can bear.
    pub(super) victim: u64,
    pub(super) operations: Vec<Operation>,
    pub(super) workloads: Vec<Workload>,
    pub(super) users: usize,
    /// The longest pause between two calls of one process.
    pub(super) think_millis: usize,
}

fn one<T: Clone>(rng: &mut StdRng, from: &[T]) -> T {
    from.choose(rng).unwrap().clone()
}

/// Each with one of these chances, and at least one.
fn some<T: Copy>(rng: &mut StdRng, from: &[T], chances: &[f64]) -> Vec<T> {
    let chance = one(rng, chances);
    let chosen: Vec<T> = from.iter().copied().filter(|_| rng.random_bool(chance)).collect();
    if chosen.is_empty() { vec![one(rng, from)] } else { chosen }
}

/// Each survives the loss of any one node.
fn policies(nodes: u64) -> Vec<Policy> {
    let coded = |code: &str| Policy { coding: Coding::Fixed(code.parse().unwrap()), ..Policy::default() };
    let all = [
        (3, Policy { copies: Copies::Total(2), ..Policy::default() }),
        (3, Policy { level: WriteLevel::All, placement: Strategy::Ring, ..Policy::default() }),
        (3, coded("rs-2-1")),
        (4, coded("rs-2-2")),
        (5, coded("rs-3-2")),
        (8, coded("lrc-4-2-2")),
    ];
    all.into_iter().rev().filter(|(least, _)| nodes >= *least).map(|(_, policy)| policy).collect()
}

impl Plan {
    pub(super) fn draw(seed: u64) -> Self {
        // The world has the seed itself.
        let rng = &mut StdRng::seed_from_u64(!seed);
        let nodes = if rng.random_bool(0.02) { 8 } else { one(rng, &[3, 3, 3, 4, 4, 4, 4, 5]) };
        let tuning = Tuning {
            memtable_bytes: one(rng, &[24 << 10, 64 << 10, 256 << 10]),
            log_bytes: one(rng, &[64 << 10, 1 << 20]),
            cache_bytes: one(rng, &[32 << 10, 1 << 20, 1 << 20]),
            segment_bytes: one(rng, &[4 << 10, 32 << 10]),
            block_bytes: one(rng, &[512, 4 << 10]),
            ..Tuning::default()
        };
        let shape = Shape {
            nodes,
            racks: one(rng, &[1, 3, nodes]),
            disks: one(rng, &[1, 1, 2]),
            has_journal_disk: rng.random_bool(0.15),
            journal_bytes: one(rng, &[32 << 10, 256 << 10]),
            entries_a_snapshot: one(rng, &[40, 400]),
            tuning,
            clients_scatter: true,
        };
        let settings = Settings {
            repair_delay: Duration::from_secs(one(rng, &[0, 4, 60])),
            cold_after: Duration::from_secs(one(rng, &[5, 3600])),
            scrub_period: Duration::from_secs(one(rng, &[60, 1 << 20])),
        };
        let mut policies = policies(nodes);
        if rng.random_bool(0.5) {
            let first = rng.random_range(0..policies.len());
            policies.rotate_left(first);
        }
        let faults = some(rng, Fault::ALL, &[0.1, 0.2, 0.5]);
        let mut workloads = some(rng, &Workload::ALL[..Workload::Snapshots as usize], &[0.4, 0.7]);
        // Its model has no call that may or may not have been carried out.
        workloads.retain(|workload| *workload != Workload::Posix || !faults.iter().any(|fault| fault.fills_disks()));
        let mut plan = Self {
            shape,
            settings,
            policies,
            has_balancer: rng.random_bool(0.15),
            length: Duration::from_secs(one(rng, &[12, 20, 30])),
            faults,
            faults_at_once: one(rng, &[1, 1, 2, 2, 3]),
            victim: rng.random_range(1..=nodes),
            operations: some(rng, Operation::ALL, &[0.3, 0.6]),
            workloads: if workloads.is_empty() { vec![Workload::Names] } else { workloads },
            users: one(rng, &[2, 3, 3]),
            think_millis: one(rng, &[200, 500, 1000]),
        };
        // It is drawn last, which leaves the rest of each seed's plan alone. Its model is as strict as that of `Posix`.
        if rng.random_bool(0.5) && !plan.faults.iter().any(|fault| fault.fills_disks()) {
            plan.workloads.push(Workload::Snapshots);
        }
        plan
    }
}
