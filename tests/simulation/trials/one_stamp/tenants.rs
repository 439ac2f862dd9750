//! Accounts that come and go. Their transactions span all four tables, and what they leave is for the sweepers.

use futures::TryStreamExt;
use wasctl_proto::api::{CollectionKind, EntityAction, FileStatus, SendMessages};
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Result};
use wasctl_rows::entity::operation;
use wasctl_rows::{Collections, Queue, Table};

use super::Trial;
use crate::harness::stamp::content;
use crate::trials::Chance;

const NAME: &str = "own";

/// Nobody else uses the account, so every answer is known.
async fn settle_in(client: &Client, length: usize) -> Result<()> {
    let (path, bytes) = (b"some/where/blob", content(length as u64, length));
    client.create_container(NAME).await?;
    client.put_blob(NAME, path, &bytes[..]).await?;
    for kind in [CollectionKind::Table, CollectionKind::Queue] {
        Collections::new(client, kind).create(NAME, FileStatus::default()).await?;
    }
    Table::new(client, NAME).write("key", vec![operation(EntityAction::Insert, "row", Vec::new())]).await?;
    let brief = SendMessages { life_millis: Some(3000), ..SendMessages::default() };
    Queue::new(client, NAME).send_with(&["brief".into()], brief).await?;
    let deleted = Collections::new(client, CollectionKind::Table).delete(NAME, false).await;
    let refusal = deleted.expect_err("a table with a row was taken for empty");
    // To find out whether a table is empty takes a write, which a full stamp can refuse.
    if refusal.kind != ErrorKind::NotEmpty {
        return Err(refusal);
    }
    let read: Vec<_> = client.read_blob(&client.blob(NAME, path).await?).try_collect().await?;
    assert!(read.concat() == bytes, "a blob holds other bytes than were put");
    Ok(())
}

impl Trial {
    pub(super) async fn come_and_go(&self) {
        let (admin, account) = (self.stamp.admin(), format!("tenant{}", self.fresh()));
        let life = async {
            admin.create_account(&account).await?;
            settle_in(&self.stamp.client(&account).await, 1 + self.below(6000)).await?;
            admin.delete_account(&account, true).await
        };
        if let Err(error) = life.await {
            self.excuse::<()>(&error);
        }
        self.pause(3000).await;
    }
}
