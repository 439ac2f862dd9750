//! Bounds the calls that a front end works on at once, and the memory that their replies take. That keeps
//! the node's own heartbeats and appends prompt, however many clients there are. No account gets all of the room.

use std::time::Duration;

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use tokio::time::timeout;
use wasctl_objects::AccountId;
use wasctl_partition::Demand;
use wasctl_proto::api::front_request::Call;
use wasctl_proto::api::{FrontRequest, LockKind};
use wasctl_proto::{ErrorKind, MAX_MESSAGE_BYTES, Message, Result, Share, Shares};

/// One account can have 63 MiB of it.
const ROOM_BYTES: usize = 84 << 20;
/// What a call counts for at least, which bounds their number too.
const LEAST_BYTES: usize = 128 << 10;
/// What a call counts for while the size of its page is not known.
const PAGE_BYTES: usize = 1 << 20;
/// A field takes as little as two bytes on its way, and up to this many once it is decoded.
const FIELD_BYTES: usize = 256;
const MOST_FIELDS: usize = 1 << 16;
/// A request this short is not worth counting.
const SHORT_BYTES: usize = 1 << 10;
/// The field of `FrontRequest` whose list holds users' bytes, which may look like anything.
const SEND_MESSAGES: u32 = 81;
/// Less than a client waits before it takes a front end for dead.
const WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Gate {
    working: Shares,
    /// For calls that wait for a message, so that idle consumers hold nobody up.
    waiting: Shares,
}

/// What a call has been given. It is absent for a call that waits for nothing.
pub(super) struct Room(Option<Share>);

impl Gate {
    pub(crate) fn new() -> Self {
        Self { working: Shares::new(ROOM_BYTES), waiting: Shares::new(4 * ROOM_BYTES) }
    }

    /// The account that has least room is served first. After a short wait the call gets `Busy`.
    pub(super) async fn enter(&self, account: Option<AccountId>, message: &Message) -> Result<(FrontRequest, Room)> {
        let is_short = message.head.len() <= SHORT_BYTES;
        let fields = if is_short { 0 } else { count_fields(&message.head, 0) };
        if fields > MOST_FIELDS {
            return Err(ErrorKind::TooLarge.because(format_args!("a request has at most {MOST_FIELDS} fields")));
        }
        let request: FrontRequest = message.to_proto()?;
        let Some(call) = request.call.as_ref().filter(|call| !(is_short && is_vital(call))) else {
            return Ok((request, Room(None)));
        };
        let weight = (weight(call) + message.size() + fields * FIELD_BYTES).min(MAX_MESSAGE_BYTES);
        let pool = if demand(call) == Demand::Watch { &self.waiting } else { &self.working };
        let owner = account.map_or(0, |account| account.0);
        if let Some(room) = pool.try_take(owner, weight) {
            return Ok((request, Room(Some(room))));
        }
        // It waits in its smaller form.
        drop(request);
        let room = wait_for_room(pool.take(owner, weight)).await?;
        Ok((message.to_proto()?, Room(Some(room))))
    }
}

async fn wait_for_room<T>(room: impl Future<Output = T>) -> Result<T> {
    timeout(WAIT, room)
        .await
        .map_err(|_| ErrorKind::Busy.because("the stamp has more work than it can do; use fewer clients, or add nodes"))
}

/// The fields of a request, of its call, and of the call's items, as far as the bytes can be read as such.
/// No list in the contract lies deeper.
fn count_fields(mut bytes: &[u8], depth: usize) -> usize {
    let mut count = 0;
    while count <= MOST_FIELDS
        && !bytes.is_empty()
        && let Ok((number, kind)) = decode_key(&mut bytes)
    {
        count += 1;
        if kind == WireType::LengthDelimited && depth < 2 {
            let inner = decode_varint(&mut bytes).ok().and_then(|length| bytes.split_off(..length as usize));
            let Some(inner) = inner else { break };
            count += count_fields(inner, if (depth, number) == (0, SEND_MESSAGES) { 2 } else { depth + 1 });
        } else if skip_field(kind, number, &mut bytes, DecodeContext::default()).is_err() {
            break;
        }
    }
    count
}

/// These keep a client's locks and leases alive, so they wait for nothing.
fn is_vital(call: &Call) -> bool {
    matches!(call, Call::Hello(_) | Call::ListFrontEnds(_) | Call::RenewSession(_) | Call::AwaitRecalls(_))
}

/// How the throttle is to treat the call.
pub(super) fn demand(call: &Call) -> Demand {
    match call {
        Call::ReceiveMessages(receive) if receive.wait_millis > 0 => Demand::Watch,
        Call::SetLock(set) if set.lock.kind() == LockKind::None => Demand::Upkeep,
        Call::BeginSession(_) | Call::EndSession(_) | Call::GetSpace(_) => Demand::Upkeep,
        call if is_vital(call) => Demand::Upkeep,
        _ => Demand::Work,
    }
}

fn weight(call: &Call) -> usize {
    match call {
        Call::ReadFile(read) => LEAST_BYTES + read.length as usize,
        Call::ListBlobs(_) | Call::QueryEntities(_) | Call::ReadMessages(_) | Call::PeekMessages(_) => PAGE_BYTES,
        Call::ViewDirectory(view) => LEAST_BYTES + size_of_val(&view.numbers[..]),
        Call::AwaitRecalls(wait) => LEAST_BYTES + size_of_val(&wait.obeyed[..]),
        _ => LEAST_BYTES,
    }
}

impl Room {
    /// A large reply keeps its room until it has been sent, so a client that does not read gets no more.
    /// One that outgrows its room, and finds no more, is dropped: any call is safe to repeat.
    pub(super) async fn attach(self, mut reply: Message) -> Result<Message> {
        if let Some(mut room) = self.0.filter(|_| reply.size() > LEAST_BYTES) {
            if let Some(lacking @ 1..) = reply.size().min(MAX_MESSAGE_BYTES).checked_sub(room.amount()) {
                wait_for_room(room.grow(lacking)).await?;
            }
            let larger = if reply.data.len() > reply.head.len() { &mut reply.data } else { &mut reply.head };
            *larger = room.keep_with(std::mem::take(larger));
        }
        Ok(reply)
    }
}
