//! The native door: the calls of the contract, which mounts and `wasctl` make.
//!
//! This file takes a call to the copy of the account that it is for, or tells the client where that is. On its way the
//! call gets room at the `gate`, is kept to what its key reaches by `confinement`, and is admitted as a visit. Then
//! `calls` carries it out, with the help of `accounts`, `blobs` and `versions`.

mod accounts;
mod blobs;
mod calls;
mod confinement;
mod gate;
mod versions;

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use confinement::Confinement;
pub(crate) use gate::Gate;
use wasctl_objects::AccountRecord;
use wasctl_partition::for_client;
use wasctl_proto::api::front_request::Call;
use wasctl_proto::api::{Done, FrontReply, FrontRequest, LockAnswer, LockKind, SessionRenewed};
use wasctl_proto::{Address, Credential, ErrorKind, Handler, Message, Result, Service, Timestamp, TraceId, traced};

use crate::FrontEnd;
use crate::access::{Holder, Identity};
use crate::visits::{Entrance, Visit};
use crate::whereabouts::{Search, Wanted, Whereabouts};

/// Less than a client waits before it takes a front end for dead.
const SEARCH_LIMIT: Duration = Duration::from_secs(1);
/// A client's timestamp moves the node's clock at most this far past its calendar.
const GREATEST_LEAD: Duration = Duration::from_secs(60);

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

impl FrontEnd {
    async fn serve(&self, credential: &Credential, message: Message) -> Result<Message> {
        let visit = Visit::begin(self, Entrance::Native, None);
        let served = match self.identify(credential).await {
            Ok(Some(holder)) => self.serve_account(&visit, holder, message).await,
            Ok(None) => Box::pin(self.serve_admin(message)).await.inspect(|_| visit.conclude(None)),
            Err(error) => Err(error),
        };
        let Err(error) = &served else { return served };
        visit.conclude(Some(error));
        let Some(pause) = visit.pause() else { return served };
        Ok(self
            .reply(FrontReply { pause_millis: Some(pause.as_millis() as u32), ..FrontReply::default() }, Bytes::new()))
    }

    async fn serve_admin(&self, message: Message) -> Result<Message> {
        let (request, room) = self.gate.enter(None, &message).await?;
        self.observe(&request);
        let answer = self.answer(Identity::Admin, request, message.data).await?;
        room.attach(self.reply(FrontReply { answer: answer.head, ..FrontReply::default() }, answer.data)).await
    }

    /// `holder` is as the caller's key proved it.
    async fn serve_account(&self, visit: &Visit<&Self>, holder: Holder, message: Message) -> Result<Message> {
        let Holder { account, key } = holder;
        let (mut request, room) = self.gate.enter(Some(account.id), &message).await?;
        self.observe(&request);
        let (id, is_reader) = (account.id, request.secondary.is_some());
        let direct = self.partitions.admit_with(id, &account.name, &account.standing).filter(|_| !is_reader);
        let (account, pass, room) = match direct {
            Some(pass) => (account, Some(pass), room),
            None => {
                // A call that waits for its account takes no room from those of others.
                drop(room);
                let wanted = match request.secondary.as_deref() {
                    Some(stamp) => Wanted::Secondary(Some(stamp).filter(|stamp| !stamp.is_empty())),
                    None => Wanted::Primary,
                };
                let search = Search { account: &account.name, wanted, sent_by: None, limit: SEARCH_LIMIT };
                let (found, pass) = match Box::pin(self.whereabouts(&search)).await? {
                    Whereabouts::Primary(found, pass) if found.id == id => (found, Some(pass)),
                    Whereabouts::Secondary(found) if found.id == id => (found, None),
                    Whereabouts::Elsewhere(addresses, _) => return Ok(self.redirection(&addresses)),
                    _ => return Err(ErrorKind::Denied.because("the account has been deleted")),
                };
                (found, pass, self.gate.enter(Some(id), &message).await?.1)
            }
        };
        let era = Some(if pass.is_some() { account.era } else { self.era_of_secondary(&account) });
        if request.era.is_some() && request.era != era {
            return Ok(self.reply(FrontReply { era, ..FrontReply::default() }, Bytes::new()));
        }
        if let Some(Call::ViewDirectory(view)) = &mut request.call {
            view.lease &= pass.is_some() && !account.standing.is_closing;
        }
        let holder = Holder { account, key };
        let confined = match holder.key {
            Some(_) => Box::pin(self.confine(&holder, &mut request)).await,
            None => Ok(Confinement::Nothing),
        };
        let call = request.call.as_ref().ok_or_else(calls::unknown)?;
        let confinement = confined.map_err(|error| visit.refuse(&holder, call, error))?;
        let (cargo, server) = (visit.admit_call(&holder, call, &message).await?, self.server_of(id, call));
        let demand = gate::demand(call);
        let answer = match is_reader {
            true => for_client(demand, Box::pin(self.answer_reader(&holder.account, pass.is_none(), request))).await,
            false => {
                for_client(demand, std::pin::pin!(self.answer(Identity::Account(id), request, message.data))).await
            }
        };
        let answer = answer.and_then(|answer| confinement.apply(answer));
        visit.carry_out(cargo, answer.as_ref().ok()).await;
        if let Some(pass) = pass {
            self.partitions.confirm(pass).await?;
        }
        // The client has the request's id, so it can ask again wherever the account is.
        let answer = answer.map_err(|error| match error.kind {
            ErrorKind::Fenced => ErrorKind::Unavailable.because(error),
            _ => error,
        })?;
        let nearer = server.filter(|server| server != self.host.address()).map(|server| server.to_string());
        let reply = self.reply(FrontReply { answer: answer.head, nearer, era, ..FrontReply::default() }, answer.data);
        room.attach(reply).await.inspect(|_| visit.conclude(None))
    }

    fn observe(&self, request: &FrontRequest) {
        self.partitions.observe(Timestamp(request.seen).min(self.host.wall_time().plus(GREATEST_LEAD)));
    }

    /// One secondary can be behind another, so to a reader who goes from one to the other that is a new era too.
    fn era_of_secondary(&self, account: &AccountRecord) -> u64 {
        let mix = |era: u64, byte| (era ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        self.partitions.locator().stamp().bytes().fold(!account.era, mix)
    }

    /// A reader of a secondary holds nothing there: no session, no lock, and no moment from one call to the next.
    async fn answer_reader(
        &self,
        account: &AccountRecord,
        is_secondary: bool,
        mut request: FrontRequest,
    ) -> Result<Message> {
        match &mut request.call {
            Some(Call::BeginSession(_) | Call::EndSession(_)) => return Ok(Message::from_proto(&Done {})),
            Some(Call::RenewSession(_)) => return Ok(Message::from_proto(&SessionRenewed::default())),
            Some(Call::SetLock(set)) if set.lock.kind() == LockKind::None => {
                return Ok(Message::from_proto(&LockAnswer::default()));
            }
            Some(Call::ListFrontEnds(_)) => {
                let mut front_ends = self.front_ends().await?;
                front_ends.is_secondary = Some(is_secondary);
                return Ok(Message::from_proto(&front_ends));
            }
            Some(Call::QueryEntities(query)) => {
                query.snapshot_seconds = 0;
                query.from.iter_mut().for_each(|from| from.snapshot = None);
            }
            _ => {}
        }
        if request.once.is_some() || matches!(request.call, Some(Call::Upload(_))) {
            return Err(ErrorKind::NotPermitted.because("a secondary can only be read"));
        }
        self.answer(Identity::Account(account.id), request, Bytes::new()).await
    }

    fn redirection(&self, addresses: &[Address]) -> Message {
        let elsewhere = addresses.iter().map(Address::to_string).collect();
        self.reply(FrontReply { elsewhere, ..FrontReply::default() }, Bytes::new())
    }

    fn reply(&self, reply: FrontReply, data: Bytes) -> Message {
        Message::from_proto(&FrontReply { timestamp: self.partitions.now().0, ..reply }).with_data(data)
    }
}
