//! Which front end a client calls next.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::Address;

/// For this long after a front end has failed, a hint that it is nearer is ignored.
const SHUNNED_FOR: Duration = Duration::from_secs(60);
const MOST_OTHERS: usize = 1024;

/// The front ends that a client has been told of, each list in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Learnt {
    /// The stamp that serves the client.
    pub stamp: Option<String>,
    pub endpoints: Vec<Address>,
    /// Those of the stamps that it is joined to.
    pub others: Vec<Address>,
    /// Whether what it serves is a secondary.
    pub is_secondary: bool,
}

#[derive(Default)]
pub(super) struct Endpoints {
    /// Those of the stamp that is taken to serve the client. The first is the one to try next.
    current: Vec<Address>,
    /// Whom to ask for the way when those fail. The first is the one to ask next.
    others: Vec<Address>,
    failed: BTreeMap<Address, Instant>,
    answered: BTreeMap<Address, Instant>,
    pub(super) learnt: Option<Learnt>,
}

impl Endpoints {
    pub(super) fn new(current: Vec<Address>) -> Self {
        Self { current, ..Self::default() }
    }

    pub(super) fn preferred(&self) -> Option<Address> {
        self.current.first().cloned()
    }

    pub(super) fn next_other(&mut self) -> Option<Address> {
        let next = self.others.first().cloned()?;
        self.others.rotate_left(1);
        Some(next)
    }

    pub(super) fn add_others(&mut self, others: impl IntoIterator<Item = Address>) {
        for other in others {
            if self.others.len() < MOST_OTHERS && !self.current.contains(&other) && !self.others.contains(&other) {
                self.others.push(other);
            }
        }
    }

    /// Takes `endpoints` for those that serve the client. Being told of the same ones again changes nothing, so
    /// that one which is down does not keep coming first.
    pub(super) fn move_to(&mut self, endpoints: Vec<Address>) {
        if endpoints.len() == self.current.len() && endpoints.iter().all(|endpoint| self.current.contains(endpoint)) {
            return;
        }
        self.others.retain(|other| !endpoints.contains(other));
        let left = std::mem::replace(&mut self.current, endpoints);
        self.add_others(left);
    }

    pub(super) fn is_current(&self, endpoint: &Address) -> bool {
        self.current.contains(endpoint)
    }

    /// `source` gave the lists. It stays, even if its stamp knows it by another address.
    pub(super) fn learn(&mut self, source: Address, mut learnt: Learnt) {
        learnt.endpoints.retain(|endpoint| *endpoint != source);
        learnt.endpoints.insert(0, source);
        self.current.clone_from(&learnt.endpoints);
        // A node that has only just started may know of no other stamp yet.
        let before = std::mem::take(&mut self.others).into_iter().filter(|_| learnt.others.is_empty());
        self.add_others(learnt.others.iter().cloned().chain(before));
        self.failed.retain(|address, _| learnt.endpoints.contains(address));
        self.answered.retain(|address, _| learnt.endpoints.contains(address));
        learnt.endpoints.sort();
        learnt.others.sort();
        self.learnt = Some(learnt);
    }

    pub(super) fn note_answer(&mut self, from: &Address, nearer: Option<&str>) {
        self.answered.insert(from.clone(), Instant::now());
        if let Some(nearer) = self.current.iter().position(|other| Some(other.as_str()) == nearer)
            && self.failed.get(&self.current[nearer]).is_none_or(|failed| failed.elapsed() > SHUNNED_FOR)
        {
            self.current.rotate_left(nearer);
        }
    }

    pub(super) fn last_answer(&self, from: &Address) -> Option<Instant> {
        self.answered.get(from).copied()
    }

    pub(super) fn turn_from(&mut self, endpoint: Address) {
        if self.current.first() == Some(&endpoint) {
            self.current.rotate_left(1);
        }
        self.failed.insert(endpoint, Instant::now());
    }
}
