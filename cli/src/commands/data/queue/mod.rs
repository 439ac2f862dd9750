//! `queue`. The two verbs that read input or run programs are in `send` and `work`.

mod send;
mod work;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::{StreamExt, TryStreamExt, stream};
use wasctl_node::counted;
use wasctl_proto::api::{CollectionKind, MessageClaim, QueueMessage, QueueState};
use wasctl_proto::{ErrorKind, Result, Timestamp};
use wasctl_rows::Queue;
use wasctl_rows::message::{MAX_RECEIVED_MESSAGES, claim_of, to_line};

use super::collection::{self, named};
use crate::input::{self, Consent, IfNotExists, InAccount};
use crate::output::{Output, Record, note};
use crate::session::Session;

const KIND: CollectionKind = CollectionKind::Queue;
const QUEUE: &str = "ACCOUNT/NAME";

const QUEUES_AT_ONCE: usize = 16;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a queue
    #[command(after_help = "Example:\n  wasctl queue create home/jobs")]
    Create {
        /// The queue, such as home/jobs
        #[arg(value_name = QUEUE)]
        queue: InAccount,
        #[command(flatten)]
        if_not_exists: IfNotExists,
    },
    /// List the queues of an account, or of every account whose key is held, and count their messages
    #[command(after_help = "Example:\n  wasctl queue list home")]
    List {
        /// Only those of this account
        account: Option<String>,
    },
    /// Count the messages of a queue
    #[command(after_help = "Example:\n  wasctl queue show home/jobs --json")]
    Show {
        /// The queue, such as home/jobs
        #[arg(value_name = QUEUE)]
        queue: InAccount,
    },
    /// Send messages: each argument, or else each line of standard input
    #[command(
        after_help = "Examples:\n  wasctl queue send home/jobs a.jpg b.jpg --ttl 1d\n  ls | wasctl queue send home/jobs\n  wasctl queue send home/jobs --file order.xml --delay 5m"
    )]
    Send(send::Sending),
    /// Show the oldest messages that are not hidden, and change nothing
    #[command(after_help = "Example:\n  wasctl queue peek home/jobs --count 10")]
    Peek {
        /// The queue, such as home/jobs
        #[arg(value_name = QUEUE)]
        queue: InAccount,
        #[command(flatten)]
        count: Count,
    },
    /// Take the oldest messages, and hide them. They come back unless they are acknowledged in time
    #[command(after_help = "Example:\n  wasctl queue receive home/jobs --visibility-timeout 5m --wait 30s --json")]
    Receive {
        /// The queue, such as home/jobs
        #[arg(value_name = QUEUE)]
        queue: InAccount,
        #[command(flatten)]
        count: Count,
        /// For how long to hide them
        #[arg(long, value_name = "TIME", default_value = "30s", value_parser = input::duration)]
        visibility_timeout: Duration,
        /// Wait this long for a first message
        #[arg(long, value_name = "TIME", default_value = "0s", value_parser = input::duration)]
        wait: Duration,
    },
    /// Hide a received message for longer, show it again, or change it. Prints its new receipt
    #[command(
        after_help = "Example:\n  wasctl queue update home/jobs 18f6b5a0c3d2e100-18f6b5a1aa41f200 --visibility-timeout 0s"
    )]
    Update {
        /// The queue, such as home/jobs
        #[arg(value_name = QUEUE)]
        queue: InAccount,
        /// As `wasctl queue receive` printed it
        #[arg(value_parser = parse_receipt)]
        receipt: MessageClaim,
        /// For how long to hide it, from now
        #[arg(long, value_name = "TIME", default_value = "30s", value_parser = input::duration)]
        visibility_timeout: Duration,
        /// Its new content
        #[arg(long)]
        message: Option<OsString>,
    },
    /// Acknowledge received messages, which deletes them
    #[command(after_help = "Example:\n  wasctl queue ack home/jobs 18f6b5a0c3d2e100-18f6b5a1aa41f200")]
    Ack {
        /// The queue, such as home/jobs
        #[arg(value_name = QUEUE)]
        queue: InAccount,
        /// As `wasctl queue receive` printed them
        #[arg(value_name = "RECEIPT", required = true, value_parser = parse_receipt)]
        receipts: Vec<MessageClaim>,
    },
    /// Run a command for each message
    ///
    /// The command gets the message on standard input, and WASCTL_MESSAGE_ID and WASCTL_DEQUEUE_COUNT
    /// in its environment. The message stays hidden while it runs, and is acknowledged if it exits with 0.
    /// A first signal lets running commands finish, and a second one kills them.
    #[command(
        after_help = "Examples:\n  wasctl queue work home/jobs --jobs 4 -- ./resize\n  wasctl queue work home/jobs --until-empty -- sh -c 'gzip -- \"$(cat)\"'"
    )]
    Work(work::Work),
    /// Delete a queue and all its messages
    #[command(after_help = "Example:\n  wasctl queue delete home/jobs --yes")]
    Delete {
        /// The queue, such as home/jobs
        #[arg(value_name = QUEUE)]
        queue: InAccount,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(clap::Args)]
pub(crate) struct Count {
    /// How many messages at most, up to 32
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_RECEIVED_MESSAGES)))]
    count: u32,
}

fn id_text(id: u64) -> String {
    format!("{id:016x}")
}

/// It names the message too, so that one word is enough to acknowledge it.
fn receipt_text(claim: MessageClaim) -> String {
    format!("{}-{:016x}", id_text(claim.id), claim.receipt)
}

fn parse_receipt(text: &str) -> Result<MessageClaim, &'static str> {
    let number = |digits| u64::from_str_radix(digits, 16).ok();
    let claim = text.trim().split_once('-').and_then(|(id, receipt)| number(id).zip(number(receipt)));
    claim.map(|(id, receipt)| MessageClaim { id, receipt }).ok_or("give a receipt that `wasctl queue receive` printed")
}

async fn open(session: &Session, queue: &InAccount) -> Result<Queue> {
    Ok(Queue::new(&session.account(&queue.account).await?, &queue.name))
}

fn with_counts(record: Record, state: QueueState) -> Record {
    record.with("messages", state.messages).with("hidden", state.hidden)
}

/// `record` has the first column.
fn described(record: Record, message: &QueueMessage, json: bool) -> Record {
    let record = record.with("sent", Timestamp(message.id)).with("dequeue_count", message.dequeue_count);
    let record = record.detail("expires", message.expires.map(Timestamp));
    match str::from_utf8(&message.body) {
        _ if !json => record.with("body", to_line(&message.body).into_owned()),
        Ok(text) => record.with("body", text),
        // JSON has no place for bytes that are not UTF-8.
        Err(_) => record.with("body", None::<String>).with("body_base64", STANDARD.encode(&message.body)),
    }
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Create { queue, if_not_exists } => collection::create(session, KIND, &queue, if_not_exists).await,
            Self::List { account } => {
                let queues = stream::iter(collection::list(session, KIND, account).await?);
                let rows = queues.map(|(client, name, row)| async move {
                    match Queue::new(&client, &name).describe().await {
                        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
                        state => state.map(|state| Some(with_counts(row, state))),
                    }
                });
                Ok(Output::stream(rows.buffered(QUEUES_AT_ONCE).try_filter_map(|row| std::future::ready(Ok(row)))))
            }
            Self::Show { queue } => {
                Ok(Output::one(with_counts(named(&queue), open(session, &queue).await?.describe().await?)))
            }
            Self::Send(sending) => sending.run(session).await,
            Self::Peek { queue, count } => {
                let messages = open(session, &queue).await?.peek(count.count).await?;
                let row = |message: &QueueMessage| {
                    described(Record::new().with("id", id_text(message.id)), message, session.json)
                };
                Ok(Output::list(messages.iter().map(row)))
            }
            Self::Receive { queue, count, visibility_timeout, wait } => {
                let (queue, start) = (open(session, &queue).await?, Instant::now());
                let messages = loop {
                    let messages =
                        queue.receive(count.count, visibility_timeout, wait.saturating_sub(start.elapsed())).await?;
                    if !messages.is_empty() || start.elapsed() >= wait {
                        break messages;
                    }
                };
                Ok(Output::list(messages.iter().map(|message| {
                    let record = Record::new()
                        .detail("id", id_text(message.id))
                        .with("receipt", receipt_text(claim_of(message)));
                    described(record, message, session.json).detail("hidden_until", message.hidden_until.map(Timestamp))
                })))
            }
            Self::Update { queue, receipt, visibility_timeout, message } => {
                let body = message.map(|message| message.into_vec().into());
                let claim = open(session, &queue).await?.update(receipt, visibility_timeout, body).await?;
                Ok(Output::said(
                    receipt_text(claim),
                    Record::new().with("id", id_text(claim.id)).with("receipt", receipt_text(claim)),
                ))
            }
            Self::Ack { queue, receipts } => acknowledge(session, &queue, &receipts).await,
            Self::Work(work) => work.run(session).await,
            Self::Delete { queue, consent } => collection::delete(session, KIND, &queue, consent).await,
        }
    }
}

/// One stale receipt does not keep the other messages from being acknowledged.
async fn acknowledge(session: &Session, name: &InAccount, receipts: &[MessageClaim]) -> Result<Output> {
    let (queue, mut refusals) = (open(session, name).await?, Vec::new());
    for &claim in receipts {
        match queue.acknowledge(claim, None).await.map_err(|error| error.context(receipt_text(claim))) {
            Err(error) if error.is_transient() => return Err(error),
            outcome => refusals.extend(outcome.err()),
        }
    }
    if let Some(last) = refusals.pop() {
        refusals.iter().for_each(|earlier| note(format!("error: {earlier}")));
        return Err(last);
    }
    let sentence = format!("Acknowledged {}.", counted(receipts.len(), "message"));
    Ok(Output::said(sentence, named(name).with("acknowledged", receipts.len())))
}
