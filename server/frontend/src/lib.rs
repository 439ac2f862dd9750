//! The front end: authenticates, admits, meters and routes the requests of every kind of client. It keeps nothing that
//! a client would miss if it moved to another node.
//!
//! A request comes in through `native` (mounts and `wasctl`) or through [`rest`] (the S3 and Azure doors). Either way:
//!
//! 1. `access` finds the account and the key, and `whereabouts` finds the stamp that is to answer.
//! 2. `visits` admits it, by the account's state, by what the key allows, and by the rate limits.
//! 3. The object layer carries it out. Large bodies go through `uploads` first.
//! 4. When it ends, `visits` logs it if need be, and `meter` and `traffic` count it for bills and for metrics.
//!
//! `tenancy` and `relay` carry the admin's changes to an account's terms and keys to the stamp that has the account.

mod access;
mod cached;
mod meter;
mod native;
mod policies;
mod relay;
pub mod rest;
mod tenancy;
mod traffic;
mod uploads;
mod visits;
mod whereabouts;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use wasctl_host::Host;
use wasctl_objects::blobs::Blobs;
use wasctl_objects::{AccountId, Gated, Objects};
pub use wasctl_objects::{Locator, Place};
use wasctl_proto::api::{FrontEnds, Space};
use wasctl_proto::{NodeId, RequestId, Result, Secret, Service, Timestamp};
use wasctl_stream::{Span, Streams};

use crate::access::Access;
pub use crate::access::Holder;
use crate::cached::Cached;
use crate::native::Gate;
use crate::relay::Relay;
pub use crate::rest::steering::steered;
pub use crate::tenancy::Reading;
use crate::uploads::{Intake, Uploads};
use crate::visits::Buckets;
pub use crate::visits::{Ask, Class, Entrance, HttpVisit, Outcome, Resource};

const MEMBERS_KEPT: Duration = Duration::from_secs(2);
const SPACE_KEPT: Duration = Duration::from_millis(500);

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

    /// A handle on a container, which need not exist. The caller has checked that the request may use it.
    pub fn blobs(&self, account: AccountId, container: &str) -> Blobs {
        Blobs::new(self.objects.clone(), self.intake.clone(), account, container)
    }

    /// Stores bytes that another stamp has shipped. Nothing holds them, so a commit that points to them may fail.
    pub async fn store(&self, policy: &str, data: Bytes) -> Result<Span> {
        Ok(self.uploads.store(policy, data).await?.span)
    }

    /// Where clients can reach this stamp, and the stamps that it is joined to.
    pub async fn front_ends(&self) -> Result<FrontEnds> {
        let fetch =
            async { Ok(self.streams.members().await?.iter().map(|member| member.address.to_string()).collect()) };
        let others: Vec<_> = self.nodes_of_other_stamps().iter().map(ToString::to_string).collect();
        Ok(FrontEnds {
            addresses: self.addresses.get_or((), fetch).await?,
            stamp: (!others.is_empty()).then(|| self.partitions.locator().stamp().into()),
            others,
            is_secondary: None,
        })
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
