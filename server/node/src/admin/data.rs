//! Streams, extents and partitions.

use wasctl_partition::PartitionReport;
use wasctl_proto::api::{
    CopyInfo, ExtentInfo, ExtentPage, ListedExtent, MergePartitions, MovePartition, PartitionInfo, PartitionList,
    PartitionLoad, SplitPartition, StreamDetail, StreamInfo, StreamPage,
};
use wasctl_proto::{ErrorKind, ExtentId, PartitionId, Result};
use wasctl_stream::{CopyHealth, CopyReport, ExtentReport, Listed, StreamSummary};

use crate::Node;

pub(super) async fn streams(node: &Node, after: &str) -> Result<StreamPage> {
    let info = |StreamSummary { name, epoch, extents, sealed_bytes, tail }| StreamInfo {
        name,
        epoch: epoch.0,
        extents,
        sealed_bytes,
        tail: tail.map(|tail| tail.0),
    };
    Ok(StreamPage { streams: node.streams.streams(after).await?.into_iter().map(info).collect() })
}

pub(super) async fn stream(node: &Node, name: &str) -> Result<StreamDetail> {
    let report = node.streams.stream(name).await?;
    let listed = |extent: &Listed| ListedExtent { id: extent.id.0, sealed_length: extent.sealed_length };
    Ok(StreamDetail { epoch: report.epoch.0, extents: report.extents.iter().map(listed).collect() })
}

pub(super) async fn extents(node: &Node, after: ExtentId) -> Result<ExtentPage> {
    Ok(ExtentPage { extents: node.streams.extents(after).await?.into_iter().map(extent).collect() })
}

pub(super) fn extent(report: ExtentReport) -> ExtentInfo {
    let copy = |copy: CopyReport| CopyInfo {
        node: copy.node_name,
        path: copy.path.display().to_string(),
        fragment: copy.fragment.map(|index| index as u64),
        state: match copy.health {
            CopyHealth::Good => "good",
            CopyHealth::Lacking => "lacking",
            CopyHealth::Unreachable => "unreachable",
        }
        .into(),
    };
    ExtentInfo {
        id: report.id.0,
        sealed: report.sealed,
        length: report.length,
        policy: report.policy,
        code: report.code.map_or("replicated".into(), |code| code.to_string()),
        wanted: report.wanted as u64,
        margin: report.margin.map(|margin| margin as u64),
        copies: report.copies.into_iter().map(copy).collect(),
        streams: report.streams,
    }
}

pub(super) async fn seal(node: &Node, id: ExtentId) -> Result<ExtentInfo> {
    node.streams.seal_extent(id).await?;
    node.streams.extent(id).await.map(extent)
}

fn described(report: PartitionReport) -> PartitionInfo {
    PartitionInfo {
        id: report.id.0,
        table: report.table.to_string(),
        start: report.range.start,
        end: report.range.end,
        epoch: report.epoch.0,
        server: report.server.name,
        streams: report.streams,
        load: report.stats.map(|stats| PartitionLoad {
            live_bytes: stats.live_bytes,
            row_bytes: stats.row_bytes,
            memory_bytes: stats.memory_bytes,
            log_bytes: stats.log_bytes,
            checkpoints: stats.checkpoints,
            requests: stats.requests,
        }),
    }
}

pub(super) async fn partitions(node: &Node) -> Result<PartitionList> {
    let mut partitions: Vec<_> = node.partitions.list().await?.into_iter().map(described).collect();
    partitions.sort_by(|a, b| (&a.table, &a.start).cmp(&(&b.table, &b.start)));
    Ok(PartitionList { partitions })
}

pub(super) async fn partition(node: &Node, id: PartitionId) -> Result<PartitionInfo> {
    node.partitions.show(id).await.map(described)
}

pub(super) async fn checkpoint(node: &Node, id: PartitionId) -> Result<PartitionInfo> {
    node.partitions.checkpoint(id).await?;
    partition(node, id).await
}

pub(super) async fn split(node: &Node, call: SplitPartition) -> Result<PartitionList> {
    let [first, second] = node.partitions.split(PartitionId(call.id), call.at.clone()).await?;
    let partitions = vec![partition(node, first).await?, partition(node, second).await?];
    if call.at.is_some_and(|at| at != partitions[1].start) {
        return Err(ErrorKind::Conflict
            .because(format_args!("partition {} has been split at another key, into {first} and {second}", call.id)));
    }
    Ok(PartitionList { partitions })
}

pub(super) async fn merge(node: &Node, call: MergePartitions) -> Result<PartitionInfo> {
    partition(node, node.partitions.merge(PartitionId(call.first), PartitionId(call.second)).await?).await
}

pub(super) async fn move_partition(node: &Node, call: MovePartition) -> Result<PartitionInfo> {
    node.partitions.move_to(PartitionId(call.id), node.member(&call.node).await?.id).await?;
    partition(node, PartitionId(call.id)).await
}
