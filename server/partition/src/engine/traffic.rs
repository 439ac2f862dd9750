//! Where a partition's requests go, and so where to split it.

use std::collections::VecDeque;

use bytes::Bytes;
use wasctl_proto::Result;

use super::Partition;
use crate::moment::MANY_MOMENTS;
use crate::name::{KeyRange, NameRange, Space, successor};

const SAMPLES: usize = 128;
/// A prime, so that a workload that goes round in a cycle is not sampled at one point of it.
const REQUESTS_A_SAMPLE: u64 = 13;
const ROWS_A_SAMPLE: usize = 32;

#[derive(Default)]
pub(super) struct Traffic {
    requests: u64,
    throttled: u64,
    samples: VecDeque<Bytes>,
}

impl Traffic {
    pub(super) fn requests(&self) -> u64 {
        self.requests
    }
}

/// The name that parts the samples most evenly, with the number on its smaller side.
fn middle(mut samples: Vec<Bytes>) -> Option<(Bytes, usize)> {
    samples.sort();
    let cuts = (1..samples.len()).filter(|&cut| samples[cut - 1] != samples[cut]);
    cuts.map(|cut| (samples[cut].clone(), cut.min(samples.len() - cut))).max_by_key(|(_, smaller)| *smaller)
}

impl Partition {
    pub(crate) fn count_request(&self, name: &Bytes) {
        let traffic = &mut self.state.lock().traffic;
        traffic.requests += 1;
        if traffic.requests.is_multiple_of(REQUESTS_A_SAMPLE) {
            if traffic.samples.len() == SAMPLES {
                traffic.samples.pop_front();
            }
            traffic.samples.push_back(Bytes::copy_from_slice(name));
        }
    }

    pub(crate) fn count_throttled(&self) {
        self.state.lock().traffic.throttled += 1;
    }

    pub(crate) fn throttled(&self) -> u64 {
        self.look(|state| state.traffic.throttled)
    }

    /// Where to split, by what there is too much of. None if all rows have one name.
    pub(crate) async fn middle(&self) -> Result<Option<Bytes>> {
        match self.middle_of_moments().or_else(|| self.middle_of_load()) {
            None => self.middle_of_rows().await,
            middle => Ok(middle),
        }
    }

    /// A name that leaves at least a fifth of the recent requests on either side, if there is one.
    pub(crate) fn middle_of_load(&self) -> Option<Bytes> {
        let samples = self.look(|state| Vec::from(state.traffic.samples.clone()));
        middle(samples).filter(|(_, smaller)| *smaller >= SAMPLES / 5).map(|(name, _)| name)
    }

    /// A name with about half of the kept moments on either side, if there are too many.
    fn middle_of_moments(&self) -> Option<Bytes> {
        let keeps = self.look(|state| (state.keeps.all().len() > MANY_MOMENTS).then(|| state.keeps.clone()))?;
        middle(keeps.all().iter().filter_map(|kept| kept.first_name().cloned()).collect()).map(|(name, _)| name)
    }

    /// A name with about half of the rows on either side, unless they all have one name.
    async fn middle_of_rows(&self) -> Result<Option<Bytes>> {
        let layers = self.look(|state| state.layers.clone());
        let mut samples: Vec<Bytes> = layers.memtables().flat_map(|table| table.sample_names(ROWS_A_SAMPLE)).collect();
        if let Some(largest) = layers.checkpoints.iter().max_by_key(|checkpoint| checkpoint.bytes()) {
            if largest.bytes() > layers.memory_bytes() as u64 {
                samples.clear();
            }
            samples.extend(largest.sample_names(&self.context.reader).await?);
        }
        match middle(samples) {
            Some((name, _)) => Ok(Some(name)),
            None => self.second_name().await,
        }
    }

    /// The first name with rows after the first that has any.
    async fn second_name(&self) -> Result<Option<Bytes>> {
        let first = self.glance(&KeyRange::of_names(Space::Rows, &self.names), 0).await?.next;
        let Some(first) = first else { return Ok(None) };
        let rest = NameRange { start: successor(&first.name), end: self.names.end.clone() };
        Ok(self.glance(&KeyRange::of_names(Space::Rows, &rest), 0).await?.next.map(|key| key.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_never_leaves_a_side_empty() {
        let middle_of = |names: &'static str| middle(names.as_bytes().chunks(1).map(Bytes::from).collect());
        assert_eq!(middle_of("dacb"), Some(("c".into(), 2)));
        assert_eq!(middle_of("aaaaab"), Some(("b".into(), 1)));
        assert_eq!(middle_of("aaaa"), None);
    }
}
