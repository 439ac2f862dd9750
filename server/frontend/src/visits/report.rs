//! What is known of a visit.

use std::net::IpAddr;
use std::time::Duration;

use tokio::time::Instant;
use wasctl_proto::{ErrorKind, TraceId};

use crate::Holder;

macro_rules! labelled {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident: $label:literal,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$doc])* $variant,)+
        }

        impl $name {
            pub const ALL: [Self; [$($label),+].len()] = [$(Self::$variant),+];

            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label,)+
                }
            }
        }
    };
}

labelled! {
    /// The kind of door that a request came by.
    Entrance {
        /// Mounts and `wasctl`.
        Native: "native",
        S3: "s3",
        Azure: "azure",
    }
}

labelled! {
    /// What a request does, as keys, bills and metrics tell it apart.
    Class {
        Read: "read",
        List: "list",
        Write: "write",
        Delete: "delete",
        /// What keeps a client's session, or tells it how it stands. It is never refused, and counts for no rate.
        Upkeep: "upkeep",
    }
}

labelled! {
    Outcome {
        Done: "done",
        /// By the caller's own doing, as when what it names does not exist.
        Failed: "failed",
        /// For its credential, the account's state, or a lack of room.
        Refused: "refused",
        Throttled: "throttled",
        /// The client is to ask again, here or elsewhere, or has stopped waiting.
        Retry: "retry",
        /// By the stamp's fault.
        Broken: "broken",
    }
}

impl Outcome {
    pub(super) fn of(kind: ErrorKind) -> Self {
        use ErrorKind::*;
        match kind {
            NotFound | Exists | Conflict | Invalid | TooLarge | Unsupported | Expired => Self::Failed,
            NotEmpty | NotDirectory | IsDirectory | NameTooLong | CrossContainer => Self::Failed,
            Busy | Throttled => Self::Throttled,
            Unavailable | Moved | Fenced | Sealed => Self::Retry,
            Io | Damaged => Self::Broken,
            _ => Self::Refused,
        }
    }
}

/// What a request is about, by its own word. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Account,
    Container(String),
    /// A container, as a mount names it.
    Numbered(u64),
    /// In lower case.
    Table(String),
    Queue(String),
}

impl Resource {
    pub fn table(name: &str) -> Self {
        Self::Table(name.to_ascii_lowercase())
    }
}

/// What a request asks for, in the terms that all doors share.
#[derive(Clone, Debug)]
pub struct Ask {
    pub operation: &'static str,
    pub class: Class,
    pub resource: Resource,
}

/// The start of an HTTP request.
pub(crate) struct Head {
    pub(super) method: http::Method,
    pub(super) uri: http::Uri,
    pub(super) client: Option<IpAddr>,
}

pub(crate) struct Report {
    pub(super) trace: Option<TraceId>,
    pub(super) http: Option<Head>,
    pub(crate) entrance: Entrance,
    /// Absent for the admin, for a request that proved no key, and for one that went on to another stamp.
    pub(crate) holder: Option<Holder>,
    pub(crate) ask: Option<Ask>,
    pub(super) is_admitted: bool,
    pub(crate) outcome: Outcome,
    /// Of HTTP.
    pub(super) status: Option<u16>,
    /// What the client was told.
    pub(super) error: Option<String>,
    /// Whether that is an everyday answer to a mount or a command.
    pub(super) is_routine: bool,
    /// Why the body of an HTTP response broke off.
    pub(super) cut_short: Option<String>,
    /// Of an HTTP body, or else of files, entities and messages.
    pub(crate) bytes_in: u64,
    pub(crate) bytes_out: u64,
    /// Stands in for `bytes_in` on the bill. Data that is sent ahead is billed with its commit, so only once, also if
    /// its ticket runs out and it is sent again.
    pub(crate) billed_in: Option<u64>,
    pub(super) began: Instant,
    /// Until the reply was ready. The body of an HTTP response may take longer.
    pub(crate) latency: Duration,
}

impl Report {
    pub(super) fn new(entrance: Entrance, http: Option<Head>) -> Self {
        Self {
            trace: TraceId::current(),
            http,
            entrance,
            holder: None,
            ask: None,
            is_admitted: false,
            outcome: Outcome::Retry,
            status: None,
            error: None,
            is_routine: false,
            cut_short: None,
            bytes_in: 0,
            bytes_out: 0,
            billed_in: None,
            began: Instant::now(),
            latency: Duration::ZERO,
        }
    }

    pub(super) fn conclude(&mut self, outcome: Outcome) {
        (self.outcome, self.latency) = (outcome, self.began.elapsed());
    }

    /// A native receive waits on purpose while its queue is empty, so its time says nothing of the stamp.
    pub(crate) fn may_await_messages(&self) -> bool {
        self.entrance == Entrance::Native && self.ask.as_ref().is_some_and(|ask| ask.operation == "ReceiveMessages")
    }

    /// Whose request it was, if the stamp did their work, and has not asked for it to be sent again.
    pub(crate) fn take_billable(&mut self) -> Option<(Holder, Ask)> {
        let was_served = self.is_admitted && matches!(self.outcome, Outcome::Done | Outcome::Failed);
        self.holder.take().zip(self.ask.take()).filter(|_| was_served)
    }
}
