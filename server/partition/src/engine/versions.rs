//! Reads that look at more than one version of a row.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::Partition;
use crate::name::{Key, KeyRange};
use crate::row::{Entry, Row};
use crate::store::{Cursor, Layers, Reading, Retention};
use crate::{Kind, NameRange, Side};

/// A page ends at the next key once it has found this much, or has looked at this many versions.
const PAGE_ROWS: usize = 1024;
const PAGE_BYTES: usize = 2 << 20;
const PAGE_VERSIONS: usize = 8192;

/// Some of what a range holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Portion<T> {
    pub(crate) found: Vec<T>,
    /// Where the rest of the range starts.
    pub(crate) next: Option<Key>,
}

/// A key, with its rows on the two sides.
pub(crate) type Difference = (Key, Option<Row>, Option<Row>);

pub(super) struct Needed {
    pub(super) key: Key,
    pub(super) row: Row,
    /// Whether the row has been replaced or deleted since.
    pub(super) is_old: bool,
}

impl Partition {
    /// The versions that some read can still see. It waits for no holder and no sync.
    pub(super) async fn needed(&self, range: &KeyRange) -> Result<Portion<Needed>> {
        loop {
            let (layers, retention) = {
                let mut state = self.state.lock();
                (state.layers.clone(), state.retention())
            };
            match self.sieve(&layers, &retention, range).await {
                Err(error) => self.excuse(&layers, error).await?,
                portion => return portion,
            }
        }
    }

    async fn sieve(&self, layers: &Layers, retention: &Retention, range: &KeyRange) -> Result<Portion<Needed>> {
        let mut cursor = self.cursor(layers, range, Reading::Between(Timestamp(0), Timestamp(u64::MAX)));
        let (mut found, mut bytes, mut seen, mut newer) = (Vec::new(), 0, 0, None::<(Key, Timestamp)>);
        while let Some(Entry { key, version }) = cursor.next().await? {
            let replaced =
                newer.replace((key.clone(), version.at)).filter(|(other, _)| *other == key).map(|(_, at)| at);
            if replaced.is_none() && is_full(found.len(), bytes, seen) {
                return Ok(Portion { found, next: Some(key) });
            }
            if let Some(row) = version.row.filter(|_| replaced.is_none_or(|at| retention.needs(&key, version.at, at))) {
                bytes += key.size() + row.size();
                found.push(Needed { key, row, is_old: replaced.is_some() });
            }
            seen += 1;
            tokio::task::consume_budget().await;
        }
        Ok(Portion { found, next: None })
    }

    /// The first of the rows that differ. The rest of the range may lie in other partitions.
    pub(crate) async fn changes(&self, wanted: &KeyRange, from: Side, to: Side) -> Result<Portion<Difference>> {
        let (range, has_now) = (wanted.clip(&self.names), [from, to].contains(&Side::Now));
        let names = range.names();
        if has_now {
            self.settle(&names).await?;
        }
        let mut portion = loop {
            let (latest, logged) = self.look(|state| (state.latest, state.logged));
            let time = |side| match side {
                Side::Nothing => Ok(None),
                Side::At(at) => self.pinned(at).map(|_| Some(at)),
                Side::Now => Ok(Some(latest)),
            };
            let (from, to) = (time(from)?, time(to)?);
            if has_now {
                self.synced(logged).await?;
            }
            self.until_certain(&names, from.max(to).unwrap_or_default()).await?;
            let layers = self.look(|state| {
                from.into_iter().chain(to).try_for_each(|at| state.check_kept(at, || names.clone()))?;
                <Result<_>>::Ok(state.layers.clone())
            });
            let layers = match layers {
                Err(error) if error.kind == ErrorKind::Conflict => continue,
                layers => layers?,
            };
            match self.compare(&layers, &range, from, to).await {
                Err(error) => self.excuse(&layers, error).await?,
                Ok(portion) => break portion,
            }
        };
        self.confirm_lease().await?;
        let beyond = self.names.end.as_ref().map(|end| Key::first_of(range.start.space, end));
        portion.next = portion.next.or(beyond.filter(|next| wanted.reaches(next)));
        Ok(portion)
    }

    /// A row differs only if it has a version between the two times, and only blocks that have one are read.
    async fn compare(
        &self,
        layers: &Layers,
        range: &KeyRange,
        from: Option<Timestamp>,
        to: Option<Timestamp>,
    ) -> Result<Portion<Difference>> {
        let (earlier, later) = (from.min(to), from.max(to).unwrap_or_default());
        let reading = earlier.map_or(Reading::At(later), |earlier| Reading::Between(earlier, later));
        let mut cursor = self.cursor(layers, range, reading);
        let (mut found, mut bytes, mut seen, mut last) = (Vec::new(), 0, 0, None);
        while let Some(Entry { key, version }) = cursor.next().await? {
            tokio::task::consume_budget().await;
            if last.replace(key.clone()).is_some_and(|last| last == key) {
                continue;
            }
            if is_full(found.len(), bytes, seen) {
                return Ok(Portion { found, next: Some(key) });
            }
            seen += 1;
            let before = match earlier {
                Some(at) => layers.get(&self.context.reader, &key, at).await?.and_then(|version| version.row),
                None => None,
            };
            if before != version.row {
                bytes += key.size() + before.iter().chain(&version.row).map(Row::size).sum::<usize>();
                found.push(if from < to { (key, before, version.row) } else { (key, version.row, before) });
            }
        }
        Ok(Portion { found, next: None })
    }

    pub(crate) async fn changed_since(&self, names: &NameRange, kinds: &[Kind], since: Timestamp) -> Result<bool> {
        self.settle(names).await?;
        loop {
            self.pinned(since)?;
            let layers = match self.layers_at(since, || names.clone()) {
                Err(error) if error.kind == ErrorKind::Conflict => continue,
                layers => layers?,
            };
            let look = async {
                for kind in kinds {
                    let range = KeyRange::of_names(kind.space(), names);
                    if self
                        .cursor(&layers, &range, Reading::Between(since, Timestamp(u64::MAX)))
                        .next()
                        .await?
                        .is_some()
                    {
                        return Ok(true);
                    }
                }
                Ok(false)
            };
            match look.await {
                Err(error) => self.excuse(&layers, error).await?,
                Ok(has_changed) => return self.confirm_lease().await.map(|()| has_changed),
            }
        }
    }

    /// The rows of as many of the keys as lie in this partition, from the first on, and fit in a reply.
    pub(crate) async fn rows(&self, keys: &[(Bytes, Bytes)], at: Option<Timestamp>) -> Result<Vec<Option<Row>>> {
        let (mut rows, mut bytes, mut newest) = (Vec::new(), 0, Timestamp(0));
        while let Some((name, key)) = keys.get(rows.len()).filter(|(name, _)| self.names.contains(name))
            && bytes < PAGE_BYTES
        {
            let snapshot = match at {
                Some(at) => self.snapshot_at(name, at).await?,
                None => self.until_free(name).await.map(|()| self.look(|state| state.snapshot()))?,
            };
            let (row, written) = match self.get(&snapshot, &Key::new(Kind::Row.space(), name, key.clone())).await {
                Err(error) if error.kind == ErrorKind::Conflict => continue,
                found => found?,
            };
            (bytes, newest) = (bytes + row.as_ref().map_or(0, Row::size), newest.max(written));
            rows.push(row);
        }
        self.synced(newest).await?;
        self.confirm_lease().await.map(|()| rows)
    }

    fn cursor<'a>(&'a self, layers: &'a Layers, range: &KeyRange, reading: Reading) -> Cursor<'a> {
        Cursor::new(&self.context.reader, layers.memtables(), &layers.checkpoints, range, reading)
    }
}

fn is_full(rows: usize, bytes: usize, seen: usize) -> bool {
    rows >= PAGE_ROWS || bytes >= PAGE_BYTES || seen >= PAGE_VERSIONS
}
