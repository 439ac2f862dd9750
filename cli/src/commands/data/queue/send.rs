//! `queue send`: messages from arguments, from a file, or from the lines of standard input.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use tokio::io::{AsyncRead, AsyncReadExt};
use wasctl_node::{at_path, counted};
use wasctl_proto::api::SendMessages;
use wasctl_proto::{Error, ErrorKind, Result};
use wasctl_rows::Queue;
use wasctl_rows::message::{Lines, MAX_BODY_BYTES, check_body};

use super::{QUEUE, open};
use crate::commands::data::collection::named;
use crate::input::{self, InAccount, millis};
use crate::output::{Output, note};
use crate::session::Session;

const PIECE_BYTES: usize = 256 << 10;

#[derive(clap::Args)]
pub(crate) struct Sending {
    /// The queue, such as home/jobs
    #[arg(value_name = QUEUE)]
    queue: InAccount,
    /// The messages
    #[arg(value_name = "MESSAGE")]
    messages: Vec<OsString>,
    /// Send this file, or - for all of standard input, as one message
    #[arg(long, conflicts_with = "messages", value_hint = clap::ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// Hide the messages for this long at first
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    delay: Option<Duration>,
    /// Delete the messages after this long. Without it they never expire
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    ttl: Option<Duration>,
}

impl Sending {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let Self { queue: name, messages, file, delay, ttl } = self;
        let queue = open(session, &name).await?;
        let how =
            SendMessages { delay_millis: delay.map_or(0, millis), life_millis: ttl.map(millis), ..Default::default() };
        let sent = match file {
            Some(file) => queue.send_with(&[read_body(&file).await?], how).await?.len(),
            None if messages.is_empty() => send_lines(&queue, how).await?,
            None => {
                let bodies: Vec<Bytes> = messages.into_iter().map(|message| message.into_vec().into()).collect();
                queue.send_with(&bodies, how).await?.len()
            }
        };
        Ok(Output::said(format!("Sent {} to {name}.", counted(sent, "message")), named(&name).with("sent", sent)))
    }
}

async fn read_body(file: &Path) -> Result<Bytes> {
    let source: Box<dyn AsyncRead + Unpin> = match file == Path::new("-") {
        true => Box::new(tokio::io::stdin()),
        false => Box::new(tokio::fs::File::open(file).await.map_err(at_path(file))?),
    };
    let mut body = Vec::new();
    source.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut body).await.map_err(at_path(file))?;
    check_body(&body).map(|()| body.into())
}

/// Sends each line as soon as it has come, since the input may never end.
async fn send_lines(queue: &Queue, how: SendMessages) -> Result<usize> {
    queue.send_with(&[], how.clone()).await?;
    if std::io::stdin().is_terminal() {
        note("Each line is a message; end with Ctrl-D.");
    }
    let (mut input, mut piece, mut lines, mut sent) = (tokio::io::stdin(), vec![0; PIECE_BYTES], Lines::default(), 0);
    let stopped = |error: Error, sent: usize| error.context(format_args!("stopped after {sent} lines"));
    loop {
        let length = input.read(&mut piece).await.map_err(|error| stopped(error.into(), sent))?;
        if sent == 0 && Encoding::for_bom(&piece[..length]).is_some_and(|(encoding, _)| encoding != UTF_8) {
            return Err(ErrorKind::Invalid.because("standard input is UTF-16; save it as UTF-8"));
        }
        let mut bodies = Vec::new();
        let cut = match length {
            0 => lines.finish().map(|last| bodies.extend(last)),
            _ => piece[..length]
                .split_inclusive(|&byte| byte == b'\n')
                .try_for_each(|line| lines.push(line).map(|ended| bodies.extend(ended))),
        };
        for part in bodies.chunks(wasctl_rows::message::MAX_SENT_MESSAGES) {
            sent += queue.send_with(part, how.clone()).await.map_err(|error| stopped(error, sent))?.len();
        }
        cut.map_err(|error| stopped(error, sent))?;
        if length == 0 {
            return Ok(sent);
        }
    }
}
