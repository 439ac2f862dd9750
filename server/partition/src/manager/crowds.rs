//! Puts together what the servers say of the owners that are at work on them.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;
use wasctl_proto::{Address, NodeId};
use wasctl_stream::Member;

use super::LEASE;
use crate::throttle::{Company, Contention, Outlook};

/// Merging takes time in proportion to the servers, so its result is used for this long for each so many.
const REUSE: (Duration, usize) = (Duration::from_millis(10), 32);

#[derive(Default)]
pub(super) struct Crowds {
    /// Only servers on which someone is at work.
    heard: BTreeMap<NodeId, (Instant, Member, Company)>,
    /// All their companies as one, and when that is too old.
    merged: Option<(Company, Instant)>,
    contention: Contention,
}

impl Crowds {
    /// Yields the answer for `server`, and the others that should not wait for their next heartbeat to learn it.
    pub(super) fn hear(&mut self, server: &Member, company: Company, places_a_core: u32) -> (Outlook, Vec<Address>) {
        let now = Instant::now();
        self.heard.retain(|id, (heard, ..)| *id != server.id && now - *heard < LEASE);
        if !company.is_empty() {
            self.heard.insert(server.id, (now, server.clone(), company));
        }
        self.merged.take_if(|(_, until)| *until <= now);
        let until = now + REUSE.0 * (self.heard.len() / REUSE.1) as u32;
        let merge = || (Company::of_all(self.heard.values().map(|(.., company)| company)), until);
        let company = self.merged.get_or_insert_with(merge).0.clone();
        let has_risen = std::mem::replace(&mut self.contention, company.contention()) < self.contention;
        let others = self.heard.values().filter(|(_, other, _)| other.id != server.id);
        let to_warn = others.clone().filter(|_| has_risen).map(|(_, other, _)| other.address.clone()).collect();
        let beside =
            others.filter(|(_, other, company)| other.machine() == server.machine() && !company.heavy.is_empty());
        (Outlook { company, places_a_core, crowded_neighbours: beside.count() }, to_warn)
    }
}
