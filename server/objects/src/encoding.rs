//! How values are put into rows and into calls between nodes.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use wasctl_partition::{PartitionName, Row, Transaction};
use wasctl_proto::{ErrorKind, Result, decode, encode};

const ROW_VERSION: u8 = 1;

pub(crate) fn to_row(value: &impl Serialize) -> Result<Row> {
    Ok(Row::new(encode(&(ROW_VERSION, value))?))
}

pub(crate) fn from_row<T: DeserializeOwned>(row: &Row) -> Result<T> {
    match row.value.split_first() {
        Some((&ROW_VERSION, value)) => decode(value),
        _ => Err(ErrorKind::Unsupported.because("a newer version of wasctl wrote this row; upgrade this node")),
    }
}

pub(crate) async fn load<T: DeserializeOwned>(
    tx: &mut Transaction,
    name: &PartitionName,
    row: impl Into<Bytes>,
) -> Result<Option<T>> {
    tx.get(name, row).await?.as_ref().map(from_row).transpose()
}

pub(crate) fn store(
    tx: &mut Transaction,
    name: &PartitionName,
    row: impl Into<Bytes>,
    value: &impl Serialize,
) -> Result<()> {
    to_row(value).map(|value| tx.put(name, row, value))
}

/// A message of the contract, within a value that serde encodes.
pub(crate) struct Proto<T>(pub(crate) T);

impl<T: prost::Message> Serialize for Proto<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        as_proto::serialize(&self.0, serializer)
    }
}

impl<'de, T: prost::Message + Default> Deserialize<'de> for Proto<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::decode(Bytes::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// As [`Proto`], for a field: `#[serde(with = "as_proto")]`.
pub(crate) mod as_proto {
    use super::{Deserialize, Deserializer, Proto, Serializer};

    pub(crate) fn serialize<S: Serializer>(message: &impl prost::Message, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&message.encode_to_vec())
    }

    pub(crate) fn deserialize<'de, T: prost::Message + Default, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
        Proto::deserialize(from).map(|Proto(message)| message)
    }
}

/// A key that sorts by `tag`, then by each number.
pub(crate) fn key(tag: u8, numbers: &[u64]) -> Bytes {
    [tag].into_iter().chain(numbers.iter().flat_map(|number| number.to_be_bytes())).collect()
}

/// The numbers of a [`key`].
pub(crate) fn numbers<const N: usize>(key: &[u8]) -> Result<[u64; N]> {
    let (words, rest) = key.get(1..).unwrap_or_default().as_chunks();
    match <[[u8; 8]; N]>::try_from(words) {
        Ok(words) if rest.is_empty() => Ok(words.map(u64::from_be_bytes)),
        _ => Err(ErrorKind::Damaged.because("a row has a malformed key")),
    }
}
