//! The store of a real node.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use rocksdb::{DB, DBRecoveryMode, IteratorMode, LogLevel, Options, WriteBatch, WriteOptions};
use wasctl_proto::{Error, ErrorKind, Result, decode, encode};

use super::{Backend, Change, OPEN_FILES, PART_BYTES, Stored};

const WITNESS: &str = "SYNCED";

pub(super) struct Rocks {
    database: Arc<DB>,
    witness: Arc<Witness>,
}

/// How far RocksDB has been synced: its sequence number, and that inverted. A log that has lost its end looks
/// to RocksDB like one that a crash cut short, and a voter that forgets can undo what was committed.
///
/// It is written after each sync and is not synced itself, so it can be behind the log but never ahead.
struct Witness(File);

impl Witness {
    fn open(path: &Path) -> Result<Self> {
        std::fs::create_dir_all(path)?;
        Ok(Self(OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path.join(WITNESS))?))
    }

    fn note(&self, synced: u64) -> Result<()> {
        Ok(self.0.write_all_at([synced, !synced].map(u64::to_le_bytes).as_flattened(), 0)?)
    }

    /// Zero if it has nothing sound to say.
    fn synced(&self) -> u64 {
        let mut words = [[0; 8]; 2];
        let read = self.0.read_exact_at(words.as_flattened_mut(), 0);
        let [synced, inverted] = words.map(u64::from_le_bytes);
        if read.is_ok() && synced == !inverted { synced } else { 0 }
    }
}

impl Rocks {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let mut options = Options::default();
        options.create_if_missing(true);
        // The default mode stops at a damaged record without a word, and drops the synced ones after it.
        options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
        // RocksDB preallocates its log by this size, so the log also has room when the disk is full.
        options.set_write_buffer_size(4 << 20);
        // The parts of a large snapshot are kept out of compactions, which would stall the log.
        options.set_enable_blob_files(true);
        options.set_min_blob_size(PART_BYTES as u64);
        // Each shard of RocksDB's cache of open files rounds its share up, so there is only one.
        options.set_max_open_files(OPEN_FILES as i32);
        options.set_table_cache_num_shard_bits(0);
        options.set_log_level(LogLevel::Warn);
        options.set_keep_log_file_num(2);
        options.set_max_file_opening_threads(1);
        let open = || {
            let (witness, database) = (Witness::open(path)?, DB::open(&options, path).map_err(failed)?);
            if database.latest_sequence_number() < witness.synced() {
                return Err(ErrorKind::Damaged.because("its log has lost changes that were synced"));
            }
            Ok(Self { database: database.into(), witness: witness.into() })
        };
        open().map_err(|error| {
            let advice = "; this node cannot vote again, so replace it: `wasctl node remove`, and add a new one";
            let advice = if error.kind == ErrorKind::Damaged { advice } else { "" };
            error.kind.because(format_args!("cannot open the Raft store {}: {error}{advice}", path.display()))
        })
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&DB) -> Result<T> + Send + 'static) -> Result<T> {
        let database = self.database.clone();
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
        let witness = self.witness.clone();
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
            database.write_opt(batch, &options).map_err(failed)?;
            if sync { witness.note(database.latest_sequence_number()) } else { Ok(()) }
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
