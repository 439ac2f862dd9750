//! Starts the layers of one node, from the bottom up, and hands each the ones below it.

use std::sync::Arc;

use wasctl_consensus::{Group, GroupBuilder, Leader, Store};
use wasctl_frontend::FrontEnd;
use wasctl_geo::Geo;
use wasctl_host::Host;
use wasctl_location::{Guide, Location};
use wasctl_partition::{PartitionMap, Partitions, Tuning, start_manager, start_server};
use wasctl_proto::{Address, ErrorKind, NodeId, Result, Service};
use wasctl_stream::{ExtentNode, Member, NodeSetup, StreamState, Streams, start_extent_node, start_stream_manager};

use crate::admin::Admin;
use crate::audit::{Audited, Scribe};
use crate::control::Control;
use crate::control::faults::Faults;
use crate::joined::{Compass, OwnStamp};
use crate::leading::alarms::Alarms;
use crate::leading::work_while_leading;
use crate::monitor::Monitor;
use crate::registry::Registry;
use crate::{Premises, StampIdentity, first_voters};

pub struct Setup {
    pub stamp: StampIdentity,
    /// Who the node is, and its disks.
    pub extents: NodeSetup,
    /// The nodes that the stamp began with, the same on each of them. Empty on a node that joined later.
    pub founders: Vec<Member>,
    /// Where to look for the leader.
    pub voters: Vec<Address>,
    /// The new addresses of nodes that have moved at the same time as this one.
    pub moved: Vec<(NodeId, Address)>,
    pub store: Store,
    /// How far the Raft log grows before a snapshot replaces it, if not as far as usual.
    pub entries_a_snapshot: Option<u64>,
    pub tuning: Tuning,
    pub premises: Arc<dyn Premises>,
}

/// Every role of one node. It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Node {
    pub host: Host,
    pub leader: Leader,
    pub streams: Streams,
    pub partitions: Partitions,
    pub(crate) me: Arc<Member>,
    pub(crate) group: Group,
    pub(crate) extents: ExtentNode,
    pub front_end: Arc<FrontEnd>,
    pub geo: Geo,
    pub(crate) registry: Registry,
    pub(crate) scribe: Scribe,
    pub(crate) alarms: Alarms,
    pub location: Location,
    pub(crate) compass: Arc<Compass>,
    pub(crate) monitor: Arc<Monitor>,
}

impl Node {
    /// Recovers what the node has on disk, and serves until the host stops. It waits for no other node.
    pub async fn start(host: &Host, setup: Setup) -> Result<Self> {
        let Setup { stamp, mut extents, founders, voters, moved, store, entries_a_snapshot, tuning, premises } = setup;
        let (me, faults) = (extents.member.clone(), Faults::new(host, stamp.pressure_points));
        extents.disks = extents.disks.into_iter().map(|disk| faults.adopt(disk)).collect();
        let leader = Leader::new(host.clone(), voters);
        let (streams, partitions) =
            (Streams::new(host.clone(), leader.clone()), Partitions::new(host.clone(), leader.clone()));

        // Any node may be made a voter later, so each has the machines and their managers.
        let mut builder = GroupBuilder::default();
        builder.look_for(moved);
        if let Some(entries) = entries_a_snapshot {
            builder.snapshot_every(entries);
        }
        let (stream_state, map, agenda) =
            (builder.machine::<StreamState>(), builder.machine::<PartitionMap>(), builder.machine());
        let (charter, trail) = (builder.machine(), builder.machine());
        let group = builder.start(host, me.id, store, &first_voters(&founders)).await?;
        start_stream_manager(host, stream_state, founders);
        start_manager(host, map, streams.clone(), partitions.clone());
        let registry = Registry::start(host, &leader, &group, agenda, me.id);
        let alarms = Alarms::start(host);
        let scribe = Scribe::start(host, &leader, &me.name, trail, alarms.news.clone());

        let extents = start_extent_node(host, extents, leader.clone()).await?;
        let compass = Arc::new(Compass { guide: Guide::new(host, &stamp.name), was_founded_joined: stamp.joined });
        let gated = wasctl_objects::Gated::new(host, partitions.clone(), compass.clone());
        start_server(host, me.clone(), streams.clone(), &partitions, wasctl_objects::procedures(host, &gated), tuning);
        let front_end = wasctl_frontend::start(host, me.id, streams.clone(), gated.clone(), stamp.admin_key.clone());
        let geo = Geo::start(host, streams.clone(), gated, front_end.clone());
        let site = Arc::new(OwnStamp {
            streams: streams.clone(),
            partitions: partitions.clone(),
            front_end: front_end.clone(),
            geo: geo.clone(),
            premises: premises.clone(),
            registry: registry.clone(),
        });
        let location = Location::start(host, me.id, compass.guide.clone(), site, leader.clone(), charter);

        let node = Self {
            host: host.clone(),
            leader,
            streams,
            partitions,
            me: Arc::new(me),
            group,
            extents,
            front_end,
            geo,
            registry,
            scribe,
            alarms,
            location,
            compass,
            monitor: Monitor::new(&stamp).into(),
        };
        host.serve(Service::NodeControl, Control::new(node.clone(), premises, faults));
        let admin_key = stamp.admin_key.clone();
        let audited =
            |handler| Arc::new(Audited { handler, scribe: node.scribe.clone(), admin_key: admin_key.clone() });
        host.serve_clients(Service::FrontEnd, audited(node.front_end.clone()));
        host.serve_clients(Service::Admin, audited(Arc::new(Admin { node: node.clone(), stamp })));
        host.spawn(work_while_leading(node.clone()));
        Ok(node)
    }

    pub(crate) async fn member(&self, name: &str) -> Result<Member> {
        self.streams.members().await?.into_iter().find(|member| member.name == name).ok_or_else(|| no_node(name))
    }
}

pub(crate) fn no_node(name: &str) -> wasctl_proto::Error {
    ErrorKind::NotFound.because(format_args!("there is no node {name}; see `wasctl node list`"))
}
