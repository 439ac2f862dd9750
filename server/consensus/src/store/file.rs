//! A store in one growing file of `checksum: u32, length: u32, batch`.

use async_trait::async_trait;
use bytes::{Buf, BufMut};
use wasctl_host::Disk;
use wasctl_proto::{Result, decode, encode};

use super::{Backend, Change, Stored};

const NAME: &str = "raft";

pub(super) struct BatchFile {
    disk: Disk,
    end: u64,
}

impl BatchFile {
    pub(super) fn new(disk: Disk) -> Self {
        Self { disk, end: 0 }
    }
}

fn good_batch(mut bytes: &[u8]) -> Option<&[u8]> {
    let (checksum, length) = (bytes.try_get_u32_le().ok()?, bytes.try_get_u32_le().ok()?);
    bytes.get(..length as usize).filter(|batch| length > 0 && crc32c::crc32c(batch) == checksum)
}

#[async_trait]
impl Backend for BatchFile {
    async fn load(&mut self) -> Result<Stored> {
        let load = self.disk.run(|directory| {
            let file = directory.create(NAME)?;
            let bytes = file.read_at(0, file.length()? as usize)?;
            let (mut stored, mut end) = (Stored::new(), 0);
            while let Some(batch) = good_batch(&bytes[end..]) {
                for (key, value) in decode::<Vec<Change>>(batch)? {
                    match value {
                        Some(value) => stored.insert(key, value),
                        None => stored.remove(&key),
                    };
                }
                end += 8 + batch.len();
            }
            // After a failed sync, what was read may be only in memory. RocksDB too writes it all again.
            file.write_at(0, &bytes[..end])?;
            file.set_length(end as u64)?;
            file.sync()?;
            directory.sync()?;
            Ok((stored, end as u64))
        });
        let stored;
        (stored, self.end) = load.await?;
        Ok(stored)
    }

    async fn write(&mut self, changes: Vec<Change>, sync: bool) -> Result<()> {
        let (batch, mut record, at) = (encode(&changes)?, Vec::new(), self.end);
        record.put_u32_le(crc32c::crc32c(&batch));
        record.put_u32_le(batch.len() as u32);
        record.put_slice(&batch);
        self.end += record.len() as u64;
        let write = self.disk.run(move |directory| {
            let file = directory.open(NAME)?;
            file.write_at(at, &record)?;
            Ok(if sync { file.sync() } else { Ok(()) }?)
        });
        write.await
    }
}
