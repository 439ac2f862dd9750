//! File locks. They are rows, so they outlast a failover, and count for as long as their session lives.

use wasctl_proto::api::{FileLock, InodeId, LockAnswer, LockKind, SetLock, TestLock};
use wasctl_proto::{ErrorKind, Result};

use crate::accounts::sessions;
use crate::encoding::{Proto, from_row, key};
use crate::files::LOCKS;
use crate::files::tree::Tree;

const MAX_LOCKS: usize = 4096;

impl Tree<'_> {
    pub(crate) async fn test_lock(&mut self, test: TestLock) -> Result<LockAnswer> {
        let (locks, conflict) = self.find_conflict(test.inode, &test.lock).await?;
        Ok(LockAnswer { conflict, holds_any: locks.iter().any(|held| same_owner(held, &test.lock)) })
    }

    pub(crate) async fn set_lock(&mut self, set: SetLock) -> Result<LockAnswer> {
        let (mut locks, conflict) = self.find_conflict(set.inode, &set.lock).await?;
        if conflict.is_none() {
            locks = with_lock(locks, set.lock);
            if locks.len() > MAX_LOCKS {
                return Err(ErrorKind::TooLarge.because(format_args!("a file has at most {MAX_LOCKS} locks")));
            }
            self.save_locks(set.inode, &locks)?;
        }
        Ok(LockAnswer { conflict, holds_any: locks.iter().any(|held| same_owner(held, &set.lock)) })
    }

    pub(crate) async fn require_lock(&mut self, id: InodeId, session: u64) -> Result<()> {
        if self.locks(id).await?.iter().any(|held| held.session == session) {
            return Ok(());
        }
        Err(ErrorKind::Expired.because("the lock on the file went with the session"))
    }

    /// The file's locks, and one that stands in the way of `wanted`. A dead session that does loses all its locks.
    async fn find_conflict(&mut self, id: InodeId, wanted: &FileLock) -> Result<(Vec<FileLock>, Option<FileLock>)> {
        if wanted.first > wanted.last {
            return Err(ErrorKind::Invalid.because("the range of the lock ends before it starts"));
        }
        self.node(id).await?;
        let mut locks = self.locks(id).await?;
        while let Some(&held) = locks.iter().find(|held| conflicts(held, wanted)) {
            if held.session == wanted.session || sessions::is_alive(self.tx, self.account, held.session).await? {
                return Ok((locks, Some(held)));
            }
            locks.retain(|lock| lock.session != held.session);
            self.save_locks(id, &locks)?;
        }
        Ok((locks, None))
    }

    async fn locks(&mut self, id: InodeId) -> Result<Vec<FileLock>> {
        let Some(row) = self.get(id.home, key(LOCKS, &[id.number])).await? else { return Ok(Vec::new()) };
        Ok(from_row::<Vec<Proto<FileLock>>>(&row)?.into_iter().map(|lock| lock.0).collect())
    }

    fn save_locks(&mut self, id: InodeId, locks: &[FileLock]) -> Result<()> {
        if locks.is_empty() {
            self.delete(id.home, key(LOCKS, &[id.number]));
        } else {
            self.store(id.home, key(LOCKS, &[id.number]), &locks.iter().copied().map(Proto).collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

fn same_owner(one: &FileLock, other: &FileLock) -> bool {
    (one.session, one.owner, one.flock) == (other.session, other.owner, other.flock)
}

fn conflicts(held: &FileLock, wanted: &FileLock) -> bool {
    let excluded =
        matches!((held.kind(), wanted.kind()), (_, LockKind::Exclusive) | (LockKind::Exclusive, LockKind::Shared));
    excluded
        && held.flock == wanted.flock
        && !same_owner(held, wanted)
        && held.first <= wanted.last
        && wanted.first <= held.last
}

/// `new` takes the place of what its owner has in its range, and joins neighbours of its own kind.
fn with_lock(locks: Vec<FileLock>, new: FileLock) -> Vec<FileLock> {
    let (mut kept, mut joined) = (Vec::new(), new);
    for held in locks {
        let touches = held.first <= new.last.saturating_add(1) && new.first <= held.last.saturating_add(1);
        if !same_owner(&held, &new) || !touches {
            kept.push(held);
        } else if held.kind == new.kind {
            (joined.first, joined.last) = (joined.first.min(held.first), joined.last.max(held.last));
        } else {
            kept.extend((held.first < new.first).then(|| FileLock { last: held.last.min(new.first - 1), ..held }));
            kept.extend((held.last > new.last).then(|| FileLock { first: held.first.max(new.last + 1), ..held }));
        }
    }
    kept.extend((new.kind() != LockKind::None).then_some(joined));
    kept
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn ranges_split_and_join_as_a_table_of_bytes_says() {
        let mut rng = StdRng::seed_from_u64(1);
        let (mut locks, mut table) = (Vec::new(), [[LockKind::None as i32; 12]; 2]);
        for _ in 0..2000 {
            let (owner, first, kind) = (rng.random_range(0..2), rng.random_range(0..12), rng.random_range(0..3));
            let last = rng.random_range(first..12);
            locks = with_lock(locks, FileLock { owner, first, last, kind, ..FileLock::default() });
            table[owner as usize][first as usize..=last as usize].fill(kind);

            let mut found = [[LockKind::None as i32; 12]; 2];
            for lock in &locks {
                found[lock.owner as usize][lock.first as usize..=lock.last as usize].fill(lock.kind);
            }
            assert_eq!(found, table);
            let runs = table.iter().flat_map(|row| row.chunk_by(i32::eq)).filter(|run| run[0] != LockKind::None as i32);
            assert_eq!(locks.len(), runs.count());
        }
    }
}
