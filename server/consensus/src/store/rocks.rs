use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use rocksdb::{DB, DBRecoveryMode, IteratorMode, LogLevel, Options, WriteBatch, WriteOptions};
use wasctl_proto::{Error, ErrorKind, Result, decode, encode};

use super::{Backend, Change, Stored};

pub(super) struct Rocks(Arc<DB>);

impl Rocks {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let mut options = Options::default();
        options.create_if_missing(true);
        // The default mode stops at a damaged record without a word, and drops the synced ones after it.
        options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
        // RocksDB preallocates its log by this size, so the log also has room when the disk is full.
        options.set_write_buffer_size(4 << 20);
        options.set_log_level(LogLevel::Warn);
        options.set_keep_log_file_num(2);
        options.set_max_file_opening_threads(1);
        let database = DB::open(&options, path).map_err(failed);
        Ok(Self(Arc::new(database.map_err(|error| error.context(format_args!("cannot open {}", path.display())))?)))
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&DB) -> Result<T> + Send + 'static) -> Result<T> {
        let database = self.0.clone();
        tokio::task::spawn_blocking(move || work(&database)).await.map_err(|error| ErrorKind::Io.because(error))?
    }
}

#[async_trait]
impl Backend for Rocks {
    async fn load(&mut self) -> Result<Stored> {
        self.run(|database| {
            let pairs = database.iterator(IteratorMode::Start).map(|pair| pair.map_err(failed));
            pairs.map(|pair| pair.and_then(|(key, value)| Ok((decode(&key)?, value.into())))).collect()
        })
        .await
    }

    async fn write(&mut self, changes: Vec<Change>, sync: bool) -> Result<()> {
        self.run(move |database| {
            let mut batch = WriteBatch::default();
            for (key, value) in changes {
                match value {
                    Some(value) => batch.put(encode(&key)?, value),
                    None => batch.delete(encode(&key)?),
                }
            }
            let mut options = WriteOptions::default();
            options.set_sync(sync);
            database.write_opt(batch, &options).map_err(failed)
        })
        .await
    }
}

fn failed(error: rocksdb::Error) -> Error {
    match error.kind() {
        rocksdb::ErrorKind::Corruption => ErrorKind::Damaged.because(error),
        _ => ErrorKind::Io.because(error),
    }
}
