//! What is known of a visit.

use std::net::IpAddr;
use std::time::Duration;

use tokio::time::Instant;
use wasctl_proto::{ErrorKind, TraceId};

use super::Holder;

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
    Entrance {
        /// Mounts and `wasctl`.
        Native: "native",
        S3: "s3",
        Azure: "azure",
    }
}

labelled! {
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

#[derive(Clone, Debug)]
pub struct Ask {
    pub operation: &'static str,
    pub class: Class,
    pub resource: Resource,
}

/// The start of an HTTP request.
pub(super) struct Head {
    pub(super) method: http::Method,
    pub(super) uri: http::Uri,
    pub(super) client: Option<IpAddr>,
}

pub struct Report {
    pub(super) trace: Option<TraceId>,
    pub(super) http: Option<Head>,
    pub entrance: Entrance,
    /// Absent for the admin, for a request that proved no key, and for one that went on to another stamp.
    pub holder: Option<Holder>,
    pub ask: Option<Ask>,
    pub is_admitted: bool,
    pub outcome: Outcome,
    /// Of HTTP.
    pub status: Option<u16>,
    /// What the client was told.
    pub error: Option<String>,
    /// Whether that is an everyday answer to a mount or a command.
    pub(super) is_routine: bool,
    /// Why the body of an HTTP response broke off.
    pub(super) cut_short: Option<String>,
    /// Of an HTTP body, or else of files, entities and messages.
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub began: Instant,
    /// Until the reply was ready. The body of an HTTP response may take longer.
    pub latency: Duration,
}

impl Report {
    pub(super) fn new(entrance: Entrance) -> Self {
        Self {
            trace: TraceId::current(),
            http: None,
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
            began: Instant::now(),
            latency: Duration::ZERO,
        }
    }

    pub(super) fn conclude(&mut self, outcome: Outcome) {
        (self.outcome, self.latency) = (outcome, self.began.elapsed());
    }

    /// Whose request it was, if the stamp did their work, and has not asked for it to be sent again.
    pub fn billable(&self) -> Option<(&Holder, &Ask)> {
        let was_served = self.is_admitted && matches!(self.outcome, Outcome::Done | Outcome::Failed);
        self.holder.as_ref().zip(self.ask.as_ref()).filter(|(_, ask)| was_served && ask.class != Class::Upkeep)
    }
}
