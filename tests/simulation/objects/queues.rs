//! Queues: order, hiding, expiry and limits.

use std::time::Duration;

use bytes::Bytes;
use futures::future::join;
use tokio::time::{Instant, sleep};
use wasctl_proto::ErrorKind;
use wasctl_proto::api::{CollectionKind, FileStatus, SendMessages};
use wasctl_rows::message::claim_of;
use wasctl_rows::{Collections, Queue};

use crate::harness::stamp::{Stamp, simulate};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_hours(24);

async fn new_queue(stamp: &Stamp, name: &str) -> Queue {
    let client = stamp.client("home").await;
    Collections::new(&client, CollectionKind::Queue).create(name, FileStatus::default()).await.unwrap();
    Queue::new(&client, name)
}

async fn visible(queue: &Queue) -> Vec<Bytes> {
    queue.peek(32).await.unwrap().into_iter().map(|message| message.body).collect()
}

#[test]
fn a_message_comes_back_in_its_place_with_a_new_receipt_until_it_expires() {
    simulate(1, async |stamp| {
        let (queue, seconds) = (new_queue(&stamp, "jobs").await, Duration::from_secs);
        queue
            .send_with(&["brief".into()], SendMessages { life_millis: Some(20_000), ..Default::default() })
            .await
            .unwrap();
        queue.send_with(&["late".into()], SendMessages { delay_millis: 10_000, ..Default::default() }).await.unwrap();
        queue.send(&["plain".into()]).await.unwrap();
        let first = queue.receive(1, seconds(5), Duration::ZERO).await.unwrap().remove(0);
        assert_eq!(visible(&queue).await, ["plain"]);
        sleep(seconds(6)).await;
        assert_eq!(visible(&queue).await, ["brief", "plain"]);
        let second = queue.receive(1, DAY, Duration::ZERO).await.unwrap().remove(0);
        assert_eq!((second.id, second.dequeue_count), (first.id, 2));
        assert_eq!(queue.acknowledge(claim_of(&first), None).await.unwrap_err().kind, ErrorKind::Conflict);
        sleep(seconds(15)).await;
        assert_eq!(queue.acknowledge(claim_of(&second), None).await.unwrap_err().kind, ErrorKind::NotFound);
        assert_eq!(visible(&queue).await, ["late", "plain"]);
        assert_eq!(queue.describe().await.unwrap().messages, 2);
    });
}

#[test]
fn a_waiting_receiver_is_woken_by_a_send_and_sees_past_any_number_of_expired_messages() {
    simulate(2, async |stamp| {
        let queue = new_queue(&stamp, "jobs").await;
        let brief = SendMessages { life_millis: Some(1000), ..Default::default() };
        queue.send_with(&vec![Bytes::new(); 3000], brief).await.unwrap();
        sleep(Duration::from_millis(1100)).await;
        assert_eq!(queue.receive(1, DAY, Duration::ZERO).await.unwrap(), []);
        let send = async {
            sleep(Duration::from_millis(200)).await;
            queue.send(&["now".into()]).await.unwrap();
        };
        let start = Instant::now();
        let (received, ()) = join(queue.receive(1, DAY, MINUTE), send).await;
        assert_eq!(received.unwrap()[0].body, "now");
        assert!(start.elapsed() < Duration::from_millis(500), "in simulated time");
    });
}

#[test]
fn what_is_past_a_limit_is_refused_and_stores_nothing() {
    simulate(3, async |stamp| {
        let queue = new_queue(&stamp, "jobs").await;
        let (most, too_much) = (Bytes::from(vec![0; 64 << 10]), Bytes::from(vec![0; (64 << 10) + 1]));
        let send = SendMessages { queue: "jobs".into(), bodies: vec![most.clone(), too_much], ..Default::default() };
        assert_eq!(stamp.client("home").await.call(send).await.unwrap_err().kind, ErrorKind::TooLarge);
        assert_eq!(queue.receive(33, MINUTE, MINUTE).await.unwrap_err().kind, ErrorKind::Invalid);
        assert_eq!(queue.receive(1, 8 * DAY, MINUTE).await.unwrap_err().kind, ErrorKind::Invalid);
        queue.send(&vec![most.clone(); 33]).await.unwrap();
        assert_eq!(queue.receive(32, MINUTE, MINUTE).await.unwrap().len(), 32);
        assert_eq!(visible(&queue).await, [most]);
    });
}
