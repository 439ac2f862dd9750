//! Sample-Hold (Estan and Varghese): finds the busiest of any number of keys in a table of fixed size.
//!
//! A key that is not in the table gets in by chance, with each unit of its traffic. From then on it is counted
//! exactly. So a busy key is soon held, and no key's figures are ever too high.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use tokio::time::Instant;

use super::figures::{Counts, Rates};

pub(super) const CAPACITY: usize = 256;
/// Rates are over the last whole period and the one that is running.
const PERIOD: Duration = Duration::from_secs(2);
const LEAST_CHANCE: f64 = 1.0 / (1 << 24) as f64;

pub(super) struct SampleHold<K> {
    held: BTreeMap<K, Entry>,
    /// It is 1 while all keys fit, halves whenever the table is full, and recovers with each period that is not.
    chance: f64,
    random: StdRng,
    earlier_began: Instant,
    began: Instant,
}

/// Each pair is of the earlier period and of this one.
#[derive(Default)]
struct Entry {
    units: [u64; 2],
    counts: [Counts; 2],
    total: Counts,
}

/// That one of so many units is drawn.
fn chance_of_any(chance: f64, units: u64) -> f64 {
    1.0 - (1.0 - chance).powi(units.try_into().unwrap_or(i32::MAX))
}

impl<K: Ord + Clone> SampleHold<K> {
    pub(super) fn new(random: StdRng, now: Instant) -> Self {
        Self { held: BTreeMap::new(), chance: 1.0, random, earlier_began: now, began: now }
    }

    /// Says whether the key is held now.
    pub(super) fn sample(&mut self, key: &K, units: usize, now: Instant) -> bool {
        self.advance(now);
        if let Some(entry) = self.held.get_mut(key) {
            entry.units[1] += units as u64;
            return true;
        }
        if self.random.random::<f64>() >= chance_of_any(self.chance, units as u64) {
            return false;
        }
        if self.held.len() == CAPACITY {
            self.thin();
            return false;
        }
        self.held.insert(key.clone(), Entry { units: [0, units as u64], ..Entry::default() });
        true
    }

    pub(super) fn count(&mut self, key: &K, counts: Counts) {
        if let Some(entry) = self.held.get_mut(key) {
            entry.counts[1] += counts;
            entry.total += counts;
        }
    }

    /// Halves the chance, and keeps the busier half of the keys.
    fn thin(&mut self) {
        self.chance = LEAST_CHANCE.max(self.chance / 2.0);
        let units = |entry: &Entry| entry.units[0] + entry.units[1];
        let mut all: Vec<_> = self.held.values().map(units).collect();
        let (_, median, _) = all.select_nth_unstable(CAPACITY / 2);
        self.held.retain(|_, entry| units(entry) > *median);
    }

    fn advance(&mut self, now: Instant) {
        let age = now - self.began;
        if age < PERIOD {
            return;
        }
        if age >= 2 * PERIOD {
            self.held.clear();
        }
        self.held.retain(|_, entry| {
            (entry.units, entry.counts) = ([entry.units[1], 0], [entry.counts[1], Counts::default()]);
            entry.units[0] > 0
        });
        if self.held.len() < CAPACITY / 2 {
            self.chance = if self.held.is_empty() { 1.0 } else { (4.0 * self.chance).min(1.0) };
        }
        (self.earlier_began, self.began) = (self.began.max(now - age.min(2 * PERIOD)), now);
    }

    /// Each key that is held, with its rates, and its counts since it got in.
    pub(super) fn figures(&mut self, now: Instant) -> impl Iterator<Item = (&K, Rates, Counts)> {
        self.advance(now);
        let span = PERIOD.max(now - self.earlier_began);
        self.held.iter().map(move |(key, Entry { counts: [earlier, recent], total, .. })| {
            let mut both = *earlier;
            both += *recent;
            (key, both.over(span), *total)
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn finds_the_busy_keys_among_many_in_bounded_memory_and_forgets_them_when_they_rest() {
        let start = Instant::now();
        let mut table = SampleHold::new(StdRng::seed_from_u64(1), start);
        // In 10 s, key 0 has a tenth of the calls and key 1 a hundredth. Every other call is to a new key.
        for call in 0..100_000_u32 {
            let key =
                [(call % 10 == 0, 0), (call % 100 == 1, 1)].iter().find(|(is, _)| *is).map_or(call, |busy| busy.1);
            table.sample(&key, 1, start + Duration::from_micros(100) * call);
            table.count(&key, Counts::SERVED);
            assert!(table.held.len() <= CAPACITY);
        }
        let end = start + Duration::from_millis(9999);
        let busy: Vec<_> = table.figures(end).map(|(key, rates, _)| (*key, rates.served)).collect();
        let [(0, first), (1, second), ref rest @ ..] = busy[..] else { panic!("{busy:?}") };
        assert!((990.0..1010.0).contains(&first) && (95.0..105.0).contains(&second), "{first} {second}");
        assert!(rest.iter().all(|(_, rate)| *rate < 1.0));

        assert_eq!(table.figures(end + 2 * PERIOD).count(), 0);
        assert!(table.sample(&7, 1, end + 2 * PERIOD));
    }
}
