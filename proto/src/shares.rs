//! Room that many owners draw on, of which none can take all.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// An owner may hold this many times what it leaves free. So one alone gets three quarters, two together six
/// sevenths, and a newcomer finds room.
const GREED: usize = 3;

/// As a semaphore, but whoever holds least is served first. It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Shares(Arc<Mutex<Room>>);

struct Room {
    free: usize,
    held: BTreeMap<u64, usize>,
    /// Each owner's, by their tickets.
    waiting: BTreeMap<u64, BTreeMap<u64, (usize, oneshot::Sender<()>)>>,
    last_ticket: u64,
}

/// Gives its amount back when it is dropped.
pub struct Share {
    shares: Shares,
    owner: u64,
    amount: usize,
    /// While it may still be waiting.
    ticket: Option<u64>,
}

impl Shares {
    pub fn new(total: usize) -> Self {
        let room = Room { free: total, held: BTreeMap::new(), waiting: BTreeMap::new(), last_ticket: 0 };
        Self(Arc::new(Mutex::new(room)))
    }

    /// None if it would have to wait.
    pub fn try_take(&self, owner: u64, amount: usize) -> Option<Share> {
        let mut room = self.0.lock();
        (room.waiting.is_empty() && room.allows(owner, amount)).then(|| {
            room.hand_over(owner, amount);
            Share { shares: self.clone(), owner, amount, ticket: None }
        })
    }

    /// Waits behind the owner's earlier calls, for as long as the caller lets it.
    pub async fn take(&self, owner: u64, amount: usize) -> Share {
        if let Some(share) = self.try_take(owner, amount) {
            return share;
        }
        let (grant, granted) = oneshot::channel();
        let mut share = {
            let mut room = self.0.lock();
            room.last_ticket += 1;
            let ticket = room.last_ticket;
            room.waiting.entry(owner).or_default().insert(ticket, (amount, grant));
            room.serve();
            Share { shares: self.clone(), owner, amount, ticket: Some(ticket) }
        };
        granted.await.ok();
        share.ticket = None;
        share
    }
}

impl Room {
    fn held_by(&self, owner: u64) -> usize {
        self.held.get(&owner).copied().unwrap_or(0)
    }

    fn allows(&self, owner: u64, amount: usize) -> bool {
        let held = self.held_by(owner);
        self.free.checked_sub(amount).is_some_and(|left| held == 0 || held + amount <= GREED * left)
    }

    fn hand_over(&mut self, owner: u64, amount: usize) {
        self.free -= amount;
        *self.held.entry(owner).or_default() += amount;
    }

    fn take_back(&mut self, owner: u64, amount: usize) {
        self.free += amount;
        match self.held_by(owner) - amount {
            0 => self.held.remove(&owner),
            rest => self.held.insert(owner, rest),
        };
    }

    fn dequeue(&mut self, owner: u64, ticket: u64) -> Option<oneshot::Sender<()>> {
        let queue = self.waiting.get_mut(&owner)?;
        let (_, grant) = queue.remove(&ticket)?;
        if queue.is_empty() {
            self.waiting.remove(&owner);
        }
        Some(grant)
    }

    /// Nobody overtakes an owner that holds nothing, or small amounts would keep a large one out for good.
    fn serve(&mut self) {
        loop {
            let firsts = self.waiting.iter().filter_map(|(&owner, queue)| {
                queue.first_key_value().map(|(&ticket, &(amount, _))| (self.held_by(owner), ticket, owner, amount))
            });
            let next = firsts.filter(|&(held, _, owner, amount)| held == 0 || self.allows(owner, amount)).min();
            let Some((_, ticket, owner, amount)) = next.filter(|&(.., amount)| amount <= self.free) else { return };
            self.hand_over(owner, amount);
            if let Some(grant) = self.dequeue(owner, ticket) {
                grant.send(()).ok();
            }
        }
    }
}

impl Share {
    /// The same bytes, which keep this share until the last copy of them is dropped.
    pub fn keep_with(self, bytes: Bytes) -> Bytes {
        struct Held(Bytes, #[expect(dead_code, reason = "it is only to be dropped")] Share);
        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        Bytes::from_owner(Held(bytes, self))
    }

    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Waits as [`Shares::take`] does.
    pub async fn grow(&mut self, more: usize) {
        self.amount += std::mem::take(&mut self.shares.take(self.owner, more).await.amount);
    }

    pub fn shrink_to(&mut self, amount: usize) {
        let spare = self.amount.saturating_sub(amount);
        self.amount -= spare;
        drop(Self { shares: self.shares.clone(), owner: self.owner, amount: spare, ticket: None });
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut room = self.shares.0.lock();
        if self.ticket.and_then(|ticket| room.dequeue(self.owner, ticket)).is_none() {
            room.take_back(self.owner, self.amount);
        }
        room.serve();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn all_for(shares: &Shares, owner: u64) -> Vec<Share> {
        std::iter::from_fn(|| shares.take(owner, 1).now_or_never()).collect()
    }

    #[test]
    fn each_newcomer_finds_room_though_others_wait() {
        let shares = Shares::new(32);
        let first = all_for(&shares, 1);
        let mut waiting = Box::pin(shares.take(1, 1));
        assert!(waiting.as_mut().now_or_never().is_none());
        let (second, third) = (all_for(&shares, 2), all_for(&shares, 3));
        assert_eq!([first.len(), second.len(), third.len()], [24, 6, 1]);
        drop((first, second, third));
        assert!(waiting.now_or_never().is_some());
        assert_eq!(all_for(&shares, 1).len(), 24);
    }

    #[test]
    fn a_large_amount_is_not_overtaken_and_one_that_gives_up_holds_nobody_up() {
        let shares = Shares::new(8);
        let mut held = shares.try_take(1, 4).unwrap();
        let (mut large, mut small) = (Box::pin(shares.take(2, 6)), Box::pin(shares.take(3, 1)));
        assert!(large.as_mut().now_or_never().is_none() && small.as_mut().now_or_never().is_none());
        drop(large);
        // It has been served, and is dropped before it knows.
        assert_eq!(shares.0.lock().free, 3);
        drop(small);
        held.grow(2).now_or_never().unwrap();
        held.shrink_to(1);
        assert_eq!((held.amount(), shares.0.lock().free), (1, 7));
        drop(held);
        assert!(shares.0.lock().held.is_empty());
    }
}
