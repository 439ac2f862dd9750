//! The throttle, as the layers above see it.

use std::time::Duration;

use bytes::Bytes;
use futures::future::join_all;
use wasctl_proto::{Message, Result, Service, Timestamp};
use wasctl_stream::Member;

use super::Partitions;
use crate::protocol::ServerRequest;
use crate::throttle::{Busiest, Seat};

const ANSWER_LIMIT: Duration = Duration::from_secs(2);

impl Partitions {
    /// Waits while `owner` is held back on this node. The seat is to be kept while the bytes, which are at hand or
    /// have room, go to the stream layer or come from it.
    pub async fn seat_transfer(&self, owner: u64, bytes: usize) -> Seat {
        match self.local() {
            Some(server) => server.throttle().seat_transfer(owner, bytes).await,
            None => Seat::default(),
        }
    }

    /// Whether light owners are at work beside a flood. Work that can wait should then go in small steps.
    pub fn is_yielding(&self) -> bool {
        self.local().is_some_and(|server| server.throttle().is_yielding())
    }

    /// The figures of all nodes together, and the nodes that did not answer.
    pub async fn busiest(&self) -> Result<(Busiest, Vec<Member>)> {
        let (members, request) = (self.0.streams.members().await?, Message::pack(&ServerRequest::Busiest)?);
        let ask = async |member: &Member| {
            let reply = self.0.host.call(&member.address, Service::PartitionServer, request.clone(), ANSWER_LIMIT);
            let (_, head): (Timestamp, Bytes) = reply.await?.unpack()?;
            wasctl_proto::decode::<Busiest>(&head)
        };
        let mut asked = Vec::new();
        for member in &members {
            asked.push(ask(member));
        }
        let (answers, _) = tokio::join!(join_all(asked), self.fetch_map());
        let (mut sum, mut silent) = (Busiest::default(), Vec::new());
        for (member, answer) in members.iter().zip(answers) {
            match answer {
                Ok(figures) => sum += figures,
                Err(_) => silent.push(member.clone()),
            }
        }
        Ok((sum, silent))
    }
}
