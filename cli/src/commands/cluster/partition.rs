//! `partition`: by hand, what the balancer does by itself.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use wasctl_proto::api::work_order::Work;
use wasctl_proto::api::{
    CheckpointPartition, ListPartitions, MergePartitions, MovePartition, PartitionInfo, PartitionLoad, ShowPartition,
    SplitPartition,
};
use wasctl_proto::{ErrorKind, Result};

use crate::commands::upkeep::job::Waiting;
use crate::output::{Output, Record, Size};
use crate::session::Session;

/// Keys are bytes. They are shown, and typed, with these and all beyond ASCII as %XX.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the partitions, by table and in key order
    #[command(after_help = "Example:\n  wasctl partition list --table blob")]
    List {
        /// Only those of this table, such as account, blob, entity or message
        #[arg(long)]
        table: Option<String>,
    },
    /// Show a partition, its load and its streams
    #[command(after_help = "Example:\n  wasctl partition show 2")]
    Show {
        /// The partition, by its id in `wasctl partition list`
        id: u64,
    },
    /// Cut a partition in two. No data is copied
    #[command(after_help = "Example:\n  wasctl partition split 2")]
    Split {
        /// The partition, by its id in `wasctl partition list`
        id: u64,
        /// The first key of the second half, with %XX for any byte (default: the middle of the load)
        #[arg(long, value_name = "KEY")]
        at: Option<String>,
    },
    /// Join two neighbouring partitions. No data is copied
    #[command(after_help = "Example:\n  wasctl partition merge 3 4")]
    Merge {
        /// One partition
        #[arg(value_name = "ID")]
        first: u64,
        /// Its neighbour
        #[arg(value_name = "ID")]
        second: u64,
    },
    /// Give a partition to another node. No data is copied
    #[command(after_help = "Example:\n  wasctl partition move 2 --to node-3")]
    Move {
        /// The partition, by its id in `wasctl partition list`
        id: u64,
        /// The node that is to serve it
        #[arg(long, value_name = "NODE")]
        to: String,
    },
    /// Write a partition's memory table out, and cut its commit log
    #[command(after_help = "Example:\n  wasctl partition checkpoint 2")]
    Checkpoint {
        /// The partition, by its id in `wasctl partition list`
        id: u64,
    },
    /// Merge a partition's checkpoints into one
    #[command(after_help = "Example:\n  wasctl partition compact 2")]
    Compact {
        /// The partition, by its id in `wasctl partition list`
        id: u64,
        #[command(flatten)]
        waiting: Waiting,
    },
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let admin = session.admin()?;
        let partition = match self {
            Self::List { table } => {
                let mut partitions = admin.call(ListPartitions {}).await?.partitions;
                partitions.retain(|partition| {
                    table.as_ref().is_none_or(|table| table.eq_ignore_ascii_case(&partition.table))
                });
                if let Some(table) = table.filter(|_| partitions.is_empty()) {
                    return Err(ErrorKind::NotFound
                        .because(format_args!("there is no table {table}; `wasctl partition list` shows them all")));
                }
                return Ok(Output::list(partitions.iter().map(described)));
            }
            Self::Split { id, at } => {
                let at = at.map(|key| percent_decode_str(&key).collect());
                return Ok(Output::list(admin.call(SplitPartition { id, at }).await?.partitions.iter().map(described)));
            }
            Self::Compact { id, waiting } => return waiting.run(session, Work::Compact(id), None).await,
            Self::Show { id } => admin.call(ShowPartition { id }).await?,
            Self::Merge { first, second } => admin.call(MergePartitions { first, second }).await?,
            Self::Move { id, to } => admin.call(MovePartition { id, node: to }).await?,
            Self::Checkpoint { id } => admin.call(CheckpointPartition { id }).await?,
        };
        Ok(Output::one(described(&partition)))
    }
}

fn described(partition: &PartitionInfo) -> Record {
    let key = |key: &[u8]| Some(percent_encode(key, ESCAPED).to_string()).filter(|key| !key.is_empty());
    let count = |figure: fn(PartitionLoad) -> u64| partition.load.map(figure);
    Record::new()
        .with("id", partition.id)
        .with("table", &partition.table)
        .with("server", &partition.server)
        .with("serving", partition.load.is_some())
        .with("bytes", count(|load| load.live_bytes).map(Size))
        .detail("row_bytes", count(|load| load.row_bytes).map(Size))
        .detail("memory_bytes", count(|load| load.memory_bytes).map(Size))
        .detail("log_bytes", count(|load| load.log_bytes).map(Size))
        .detail("checkpoints", count(|load| load.checkpoints))
        .with("requests", count(|load| load.requests))
        .detail("epoch", partition.epoch)
        .with("start", key(&partition.start))
        .detail("end", partition.end.as_deref().and_then(key))
        .detail("streams", partition.streams.clone())
}
