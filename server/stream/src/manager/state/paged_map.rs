//! An ordered map for millions of entries. It takes little more memory than they do, and a clone shares
//! every page that neither side has changed since.

use std::sync::Arc;

const PAGE_ENTRIES: usize = 256;
/// A page grows by this many entries, and shrinks when it has twice as many to spare.
const SLACK: usize = 16;

type Page<K, V> = Arc<Vec<(K, V)>>;

#[derive(Clone)]
pub(super) struct PagedMap<K, V> {
    /// Each with a key that is above those of all earlier pages, and above none of its own. None is empty.
    pages: Vec<(K, Page<K, V>)>,
    len: usize,
}

impl<K, V> Default for PagedMap<K, V> {
    fn default() -> Self {
        Self { pages: Vec::new(), len: 0 }
    }
}

impl<K: Ord + Clone, V: Clone> PagedMap<K, V> {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The page for `key`, and where in it the key is or would be.
    fn find(&self, key: &K) -> (usize, Result<usize, usize>) {
        let index = self.pages.partition_point(|(least, _)| least <= key).saturating_sub(1);
        (index, self.pages.get(index).map_or(Err(0), |(_, page)| page.binary_search_by(|(other, _)| other.cmp(key))))
    }

    pub(super) fn get(&self, key: &K) -> Option<&V> {
        let (index, place) = self.find(key);
        place.ok().map(|place| &self.pages[index].1[place].1)
    }

    pub(super) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let (index, place) = self.find(key);
        place.ok().map(|place| &mut Arc::make_mut(&mut self.pages[index].1)[place].1)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        self.pages.iter().flat_map(|(_, page)| page.iter())
    }

    pub(super) fn starting_at(&self, key: K) -> impl Iterator<Item = &(K, V)> {
        let (index, Ok(place) | Err(place)) = self.find(&key);
        self.pages[index..].iter().flat_map(|(_, page)| page.iter()).skip(place)
    }

    /// Keys that come in order leave every page full.
    pub(super) fn insert(&mut self, key: K, value: V) {
        let (index, place) = match self.pages.last() {
            Some((_, page)) if page[page.len() - 1].0 < key => (self.pages.len() - 1, Err(page.len())),
            _ => self.find(&key),
        };
        let is_last = index + 1 == self.pages.len();
        self.len += usize::from(place.is_err());
        let has_room = |_: &_| !is_last || place != Err(PAGE_ENTRIES);
        let Some((least, page)) = self.pages.get_mut(index).filter(has_room) else {
            return self.pages.push((key.clone(), Arc::new(vec![(key, value)])));
        };
        let page = Arc::make_mut(page);
        match place {
            Ok(place) => page[place].1 = value,
            Err(place) => {
                if place == 0 {
                    *least = key.clone();
                }
                if page.len() == page.capacity() {
                    page.reserve_exact(SLACK.min(PAGE_ENTRIES.saturating_sub(page.len())));
                }
                page.insert(place, (key, value));
            }
        }
        if page.len() > PAGE_ENTRIES {
            let upper = page.split_off(PAGE_ENTRIES / 2);
            page.shrink_to_fit();
            self.pages.insert(index + 1, (upper[0].0.clone(), Arc::new(upper)));
        }
    }

    pub(super) fn remove(&mut self, key: &K) -> Option<V> {
        let (index, place) = self.find(key);
        let (place, page) = (place.ok()?, Arc::make_mut(&mut self.pages[index].1));
        let (_, value) = page.remove(place);
        self.len -= 1;
        if page.is_empty() {
            self.pages.remove(index);
        } else if page.capacity() >= page.len() + 2 * SLACK {
            page.shrink_to_fit();
        }
        Some(value)
    }
}

/// The keys have to differ.
impl<K: Ord + Clone, V> From<Vec<(K, V)>> for PagedMap<K, V> {
    fn from(mut entries: Vec<(K, V)>) -> Self {
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let (len, mut rest) = (entries.len(), entries.into_iter());
        let pages = std::iter::from_fn(|| {
            let page: Vec<_> = rest.by_ref().take(PAGE_ENTRIES).collect();
            Some((page.first()?.0.clone(), Arc::new(page)))
        });
        Self { pages: pages.collect(), len }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_acts_as_a_map_and_a_clone_stays_as_it_was() {
        let mut rng = StdRng::seed_from_u64(1);
        let mut model: BTreeMap<u32, u32> = (500..1100).map(|key| (key, 0)).collect();
        let mut pages = PagedMap::from(model.clone().into_iter().rev().collect::<Vec<_>>());
        let is_like = |pages: &PagedMap<u32, u32>, model: &BTreeMap<u32, u32>| {
            pages.len() == model.len() && pages.iter().copied().eq(model.clone())
        };
        // It grows at random, is emptied, grows in order, and shrinks at random.
        for round in 0..4 {
            let earlier = (pages.clone(), model.clone());
            for turn in 0..3000 {
                let key = if round % 3 == 0 { rng.random_range(0..3000) } else { turn };
                if round % 2 == 0 {
                    pages.insert(key, turn);
                    model.insert(key, turn);
                } else {
                    assert_eq!(pages.remove(&key), model.remove(&key));
                }
                let key = rng.random_range(0..3100);
                pages.get_mut(&key).into_iter().chain(model.get_mut(&key)).for_each(|value| *value += 1);
                assert_eq!(pages.get(&key), model.get(&key));
                assert!(pages.starting_at(key).take(3).map(|(key, value)| (key, value)).eq(model.range(key..).take(3)));
            }
            assert!(is_like(&pages, &model) && is_like(&earlier.0, &earlier.1));
        }
    }
}
