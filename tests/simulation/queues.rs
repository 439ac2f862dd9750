//! Queues: order, hiding, expiry, and that no fault loses or repeats a message.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{join, join_all};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::{Instant, sleep};
use wasctl_host::sim::seeds;
use wasctl_proto::ErrorKind;
use wasctl_proto::api::{CollectionKind, FileStatus, SendMessages};
use wasctl_rows::message::claim_of;
use wasctl_rows::{Collections, Queue};

use crate::stamp::{Stamp, simulate};
use crate::tables::disturb;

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
fn through_faults_each_message_is_received_once_and_in_its_senders_order() {
    const SENDERS: u8 = 3;
    const EACH: u8 = 40;
    for seed in seeds(0..3) {
        println!("seed {seed}");
        simulate(seed, async |stamp| {
            let (jobs, done, ids) =
                (new_queue(&stamp, "jobs").await, new_queue(&stamp, "done").await, Mutex::new(BTreeMap::new()));
            let senders = join_all((0..SENDERS).map(async |sender| {
                for number in 0..EACH {
                    jobs.send(&[vec![sender, number].into()]).await.unwrap();
                    sleep(Duration::from_millis(400)).await;
                }
            }));
            let receivers = join_all((0..3).map(async |_| {
                while ids.lock().len() < usize::from(SENDERS * EACH) {
                    for message in jobs.receive(2, DAY, MINUTE).await.unwrap() {
                        assert!(
                            ids.lock().insert(message.id, message.body.clone()).is_none() && message.dequeue_count == 1
                        );
                        let renewed = jobs.update(claim_of(&message), DAY, None).await.unwrap();
                        jobs.acknowledge(renewed, Some("done")).await.unwrap();
                    }
                }
            }));
            let mut rng = StdRng::seed_from_u64(seed);
            let faults = async {
                for _ in 0..8 {
                    sleep(Duration::from_millis(rng.random_range(500..4000))).await;
                    disturb(&stamp, &mut rng, "message").await;
                }
            };
            join(join(senders, receivers), faults).await;
            let mut sent: Vec<_> = ids.into_inner().into_values().collect();
            sent.sort_by_key(|body| body[0]);
            assert!(sent.iter().eq(&Vec::from_iter(
                (0..SENDERS).flat_map(|sender| (0..EACH).map(move |number| vec![sender, number]))
            )));
            let mut moved: Vec<_> =
                done.read(0).await.unwrap().messages.into_iter().map(|message| message.body).collect();
            moved.sort();
            let state = jobs.describe().await.unwrap();
            assert_eq!((moved, state.messages, state.hidden, state.line_bytes), (sent, 0, 0, 0));
        });
    }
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
