//! The front end: authenticates requests and routes them. It keeps nothing that a client would miss
//! if it moved to another.

mod access;
mod blobs;
mod cached;
mod calls;
mod gate;
mod meter;
mod relay;
mod routing;
mod steering;
mod tenancy;
mod traffic;
mod upload_stream;
mod uploads;
mod versions;
mod visits;
mod whereabouts;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use wasctl_host::Host;
pub use wasctl_objects::{Alone, Locator, Place};
use wasctl_objects::{Gated, Objects};
use wasctl_proto::api::{FrontRequest, Space};
use wasctl_proto::{
    Credential, ErrorKind, Handler, Message, NodeId, RequestId, Result, Secret, Service, Timestamp, TraceId, traced,
};
use wasctl_stream::{DEFAULT_POLICY, Streams};

use crate::access::Access;
use crate::blobs::Intake;
use crate::cached::Cached;
use crate::gate::Gate;
use crate::relay::Relay;
pub use crate::steering::{Destination, Steerable, steered};
pub use crate::tenancy::Reading;
use crate::uploads::Uploads;
use crate::visits::Buckets;
pub use crate::visits::{Ask, Class, Entrance, Holder, HttpVisit, Outcome, Report, Resource};

/// A client's timestamp moves the node's clock at most this far past its calendar.
const GREATEST_LEAD: Duration = Duration::from_secs(60);
const MEMBERS_KEPT: Duration = Duration::from_secs(2);
const SPACE_KEPT: Duration = Duration::from_millis(500);
const POLICIES_KEPT: Duration = Duration::from_secs(1);

pub struct FrontEnd {
    host: Host,
    streams: Streams,
    partitions: Gated,
    objects: Arc<Objects>,
    access: Access,
    buckets: Buckets,
    recorder: visits::Recorder,
    gate: Gate,
    counts: meter::Counts,
    uploads: Arc<Uploads>,
    addresses: Cached<(), Vec<String>>,
    space: Cached<(), Space>,
    intake: Arc<Intake>,
    traffic: traffic::Traffic,
}

/// Serves other nodes until `host` stops. The caller has it serve clients, as the handler of `Service::FrontEnd`.
pub fn start(host: &Host, node: NodeId, streams: Streams, partitions: Gated, admin_key: Secret) -> Arc<FrontEnd> {
    let objects = Arc::new(Objects::start(host, streams.clone(), partitions.clone()));
    let uploads = Uploads::start(host, node, streams.clone());
    let front_end = Arc::new(FrontEnd {
        host: host.clone(),
        intake: Intake::new(objects.clone(), uploads.clone()),
        objects,
        access: Access::new(admin_key),
        buckets: Buckets::default(),
        recorder: visits::Recorder::default(),
        gate: Gate::new(),
        counts: meter::Counts::default(),
        traffic: traffic::Traffic::new(host),
        uploads,
        addresses: Cached::new(MEMBERS_KEPT),
        space: Cached::new(SPACE_KEPT),
        streams,
        partitions,
    });
    host.serve(Service::Terms, tenancy::Errands(front_end.clone()));
    host.serve_trail();
    host.serve(Service::Relay, Relay(front_end.clone()));
    meter::start(&front_end);
    front_end
}

impl FrontEnd {
    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// An id for a change whose client brings none.
    pub fn request_id(&self) -> RequestId {
        self.partitions.request_id()
    }

    /// The stamp's time, as this node knows it.
    pub fn now(&self) -> Timestamp {
        self.partitions.now()
    }

    fn observe(&self, request: &FrontRequest) {
        self.partitions.observe(Timestamp(request.seen).min(self.host.wall_time().plus(GREATEST_LEAD)));
    }

    /// A policy that exists can be placed: the stamp refuses whatever would make that untrue.
    pub async fn require_policy(&self, name: &str) -> Result<()> {
        if self.streams.policies().await?.contains_key(name) {
            return Ok(());
        }
        Err(ErrorKind::NotFound.because(format_args!("there is no policy {name:?}; see `wasctl policy list`")))
    }

    /// Refused while a container has the policy, or an extent still does.
    pub async fn delete_policy(&self, name: &str) -> Result<()> {
        if name == DEFAULT_POLICY {
            let refusal = "the stamp's own policy cannot be deleted; change it with `wasctl policy set default`";
            return Err(ErrorKind::Conflict.because(refusal));
        }
        match self.objects.user_of_policy(name).await? {
            None => self.streams.delete_policy(name).await,
            Some(container) => Err(ErrorKind::Conflict.because(format_args!(
                "container {container} has policy {name}; give it another with `wasctl container set`"
            ))),
        }
    }

    /// Lets go of the uploads that nodes held when they were removed. One node at a time has to do it.
    pub async fn release_for_removed_nodes(&self) -> Result<()> {
        self.uploads.release_for_removed_nodes().await
    }

    /// Lets go now of what this node would let go of shortly, so that a collection can free it: the
    /// unlinked files of its partitions, and the extents of finished uploads.
    pub async fn release_garbage(&self) -> Result<()> {
        wasctl_objects::reap(&self.partitions).await?;
        wasctl_objects::sweep(&self.partitions).await?;
        self.uploads.release(true).await
    }
}

#[async_trait]
impl Handler for FrontEnd {
    async fn admit(&self, credential: &Credential, _: Service) -> Result<()> {
        self.identify(credential).await.map(drop)
    }

    async fn handle(&self, credential: &Credential, _: Service, message: Message) -> Result<Message> {
        let trace = TraceId::current().unwrap_or_else(|| self.host.new_trace());
        traced(Some(trace), self.serve(credential, message)).await
    }
}
