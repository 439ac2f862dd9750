//! What is charged for, and in which units.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};
use wasctl_proto::api::BillItem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Item {
    Storage,
    Objects,
    Reads,
    Writes,
    Lists,
    Deletes,
    BytesIn,
    BytesOut,
}

impl Item {
    pub const ALL: [Self; 8] = [
        Self::Storage,
        Self::Objects,
        Self::Reads,
        Self::Writes,
        Self::Lists,
        Self::Deletes,
        Self::BytesIn,
        Self::BytesOut,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Storage => "storage",
            Self::Objects => "objects",
            Self::Reads => "reads",
            Self::Writes => "writes",
            Self::Lists => "lists",
            Self::Deletes => "deletes",
            Self::BytesIn => "bytes_in",
            Self::BytesOut => "bytes_out",
        }
    }

    /// What a price is for.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Storage => "GiB-month",
            Self::Objects => "million-month",
            Self::Reads | Self::Writes | Self::Lists | Self::Deletes => "thousand",
            Self::BytesIn | Self::BytesOut => "GiB",
        }
    }

    pub fn is_bytes(self) -> bool {
        matches!(self, Self::Storage | Self::BytesIn | Self::BytesOut)
    }

    /// How many bytes, objects or requests a unit has.
    pub(crate) fn unit_size(self) -> u128 {
        match self {
            Self::Storage | Self::BytesIn | Self::BytesOut => 1 << 30,
            Self::Objects => 1_000_000,
            Self::Reads | Self::Writes | Self::Lists | Self::Deletes => 1000,
        }
    }

    /// Whether it is kept rather than done, and so is counted for each second.
    pub(crate) fn is_held(self) -> bool {
        matches!(self, Self::Storage | Self::Objects)
    }
}

impl From<BillItem> for Item {
    fn from(item: BillItem) -> Self {
        match item {
            BillItem::Storage => Self::Storage,
            BillItem::Objects => Self::Objects,
            BillItem::Reads => Self::Reads,
            BillItem::Writes => Self::Writes,
            BillItem::Lists => Self::Lists,
            BillItem::Deletes => Self::Deletes,
            BillItem::BytesIn => Self::BytesIn,
            BillItem::BytesOut => Self::BytesOut,
        }
    }
}

impl From<Item> for BillItem {
    fn from(item: Item) -> Self {
        match item {
            Item::Storage => Self::Storage,
            Item::Objects => Self::Objects,
            Item::Reads => Self::Reads,
            Item::Writes => Self::Writes,
            Item::Lists => Self::Lists,
            Item::Deletes => Self::Deletes,
            Item::BytesIn => Self::BytesIn,
            Item::BytesOut => Self::BytesOut,
        }
    }
}

/// How much of each item: byte-seconds, object-seconds, requests and bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quantities([u128; Item::ALL.len()]);

impl Quantities {
    pub fn add(&mut self, more: &Self) {
        self.0 = Item::ALL.map(|item| self[item].saturating_add(more[item]));
    }

    /// What a meter has counted between an earlier reading and this one.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        Self(Item::ALL.map(|item| self[item].saturating_sub(earlier[item])))
    }
}

impl Index<Item> for Quantities {
    type Output = u128;

    fn index(&self, item: Item) -> &u128 {
        &self.0[item as usize]
    }
}

impl IndexMut<Item> for Quantities {
    fn index_mut(&mut self, item: Item) -> &mut u128 {
        &mut self.0[item as usize]
    }
}
