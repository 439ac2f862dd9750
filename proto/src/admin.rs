//! The client of the admin service.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;

use crate::api::{self, AdminRequest, Done, Ping, admin_request};
use crate::{Address, Backoff, ErrorKind, Message, Network, Result, Service};

const PING_LIMIT: Duration = Duration::from_secs(2);
/// These outlast the node's own wait for the rest of the stamp, so that its account of a failure arrives.
const QUESTION_LIMIT: Duration = Duration::from_secs(8);
const WORK_LIMIT: Duration = Duration::from_secs(45);

/// A message that the admin service takes, and what it answers.
pub trait AdminCall {
    type Answer: prost::Message + Default;
    /// How long one node is given to answer.
    const LIMIT: Duration;

    fn into_request(self) -> admin_request::Call;
}

macro_rules! calls {
    ($($limit:ident { $($call:ident -> $answer:ty;)* })*) => {$($(
        impl AdminCall for api::$call {
            type Answer = $answer;
            const LIMIT: Duration = $limit;

            fn into_request(self) -> admin_request::Call {
                admin_request::Call::$call(self)
            }
        }
    )*)*};
}

calls! {
    QUESTION_LIMIT {
        Ping -> Done;
        GetStatus -> api::StampStatus;
        GetTop -> api::Top;
        GetSettings -> api::StampSettings;
        SetSettings -> api::StampSettings;
        ListNodes -> api::NodeList;
        InviteNode -> api::NodeInvitation;
        JoinStamp -> api::Enrolment;
        ListStreams -> api::StreamPage;
        ShowStream -> api::StreamDetail;
        ListExtents -> api::ExtentPage;
        ShowExtent -> api::ExtentInfo;
        ListPolicies -> api::PolicyList;
        PutPolicy -> Done;
        DeletePolicy -> Done;
        ListPartitions -> api::PartitionList;
        ShowPartition -> api::PartitionInfo;
        ListJobs -> api::JobList;
        ShowJob -> api::JobInfo;
        CancelJob -> api::JobInfo;
        ListFaults -> api::FaultList;
        GetMetrics -> api::MetricsText;
        GetTraffic -> api::TrafficHistory;
        ListStamps -> api::StampList;
        SetStampLimit -> Done;
        LocateAccount -> api::AccountPlace;
        ListPlaces -> api::PlacePage;
        GetTerms -> api::AccountTerms;
        ListTerms -> api::TermsPage;
        CheckTerms -> Done;
        GetGroup -> api::GroupInfo;
        ListGroups -> api::GroupList;
        ReadAudit -> api::AuditPage;
    }
    WORK_LIMIT {
        RemoveNode -> Done;
        AddDisk -> Done;
        RemoveDisk -> Done;
        UndoDrain -> Done;
        CheckStop -> Done;
        SealStream -> Done;
        SealExtent -> api::ExtentInfo;
        CheckpointPartition -> api::PartitionInfo;
        SplitPartition -> api::PartitionList;
        MergePartitions -> api::PartitionInfo;
        MovePartition -> api::PartitionInfo;
        PlanPolicy -> api::WorkPlan;
        PlanWork -> api::WorkPlan;
        StartJob -> api::JobInfo;
        CauseFault -> Done;
        EnrolStamp -> api::Enrolment;
        RemoveStamp -> Done;
        TakeOver -> Done;
        OpenAccount -> api::AccountPlace;
        CloseAccount -> Done;
        MoveAccount -> api::JobInfo;
        PlanMigration -> api::MigrationPlan;
        BalanceStamps -> api::MigrationPlan;
        SetTerms -> Done;
        PutGroup -> Done;
        DeleteGroup -> Done;
    }
}

/// Admin calls to whichever node of a stamp answers. It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct AdminClient {
    network: Arc<dyn Network>,
    endpoints: Arc<[Address]>,
    patience: Duration,
    chosen: Arc<Mutex<Option<Address>>>,
}

impl AdminClient {
    /// A call that fails for lack of an answer is tried again until `patience` has passed.
    pub fn new(network: Arc<dyn Network>, endpoints: Vec<Address>, patience: Duration) -> Self {
        Self { network, endpoints: endpoints.into(), patience, chosen: Arc::default() }
    }

    #[must_use]
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub async fn call<C: AdminCall>(&self, call: C) -> Result<C::Answer> {
        self.retry(request(call), C::LIMIT).await?.to_proto()
    }

    async fn retry(&self, request: Message, limit: Duration) -> Result<Message> {
        let mut backoff = Backoff::within(self.patience);
        let mut failed = Vec::new();
        loop {
            let attempt = async {
                let endpoint = self.choose(&failed).await?;
                let outcome = self.network.call(&endpoint, Service::Admin, request.clone(), limit).await;
                if !failed.contains(&endpoint) {
                    failed.push(endpoint);
                }
                outcome
            };
            let error = match attempt.await {
                Err(error) if error.is_transient() => error,
                outcome => return outcome,
            };
            *self.chosen.lock() = None;
            if !backoff.wait().await {
                return Err(ErrorKind::Unavailable.because(error));
            }
        }
    }

    /// Asks all nodes at once, so that a silent one costs no wait. One that refuses is the last
    /// choice, since its port may have gone to another stamp. So is one that has `failed` this call: it may be
    /// cut off from the other nodes, and answer all the sooner for having nothing to do.
    async fn choose(&self, failed: &[Address]) -> Result<Address> {
        if let Some(chosen) = self.chosen.lock().clone() {
            return Ok(chosen);
        }
        let ping = |to: Address| async move {
            (self.network.call(&to, Service::Admin, request(Ping {}), PING_LIMIT).await, to)
        };
        let mut answers: FuturesUnordered<_> = self.endpoints.iter().cloned().map(ping).collect();
        let mut best = Err(ErrorKind::Invalid.because("no address of the stamp is known"));
        while let Some((answer, endpoint)) = answers.next().await {
            match answer {
                Ok(_) if !failed.contains(&endpoint) => return Ok(self.chosen.lock().insert(endpoint).clone()),
                Err(error) if error.is_transient() => {
                    best = best.or(Err(error.context("no node of the stamp answers")))
                }
                Ok(_) => best = Ok(endpoint),
                Err(_) => best = best.or(Ok(endpoint)),
            }
        }
        best
    }
}

fn request(call: impl AdminCall) -> Message {
    Message::from_proto(&AdminRequest { call: Some(call.into_request()) })
}
