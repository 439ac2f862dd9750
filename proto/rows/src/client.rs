//! Handles on the tables and queues of an account. Making one costs no call.

use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use wasctl_proto::api::{
    AcknowledgeMessage, ChangeTableDirectory, Collection, CollectionKind, CollectionPage, CreateCollection,
    DeleteCollection, DescribeQueue, Entity, EntityCursor, EntityOperation, EntityPage, FileStatus, GetCollection,
    GetEntity, ListCollections, ListTableDirectories, MessageClaim, MessagePage, PeekMessages, QueryEntities,
    QueueMessage, QueueState, ReadMessages, ReceiveMessages, SendMessages, SetCollectionStatus, TableDirectory,
    TableDirectoryAction, TableDirectoryPage, UpdateMessage, WriteEntities,
};
use wasctl_proto::front::Client;
use wasctl_proto::{Error, Result};

use crate::entity::check_batch;
use crate::message::{MAX_SENT_BYTES, MAX_SENT_MESSAGES, check_body};

/// All the tables of an account, or all its queues.
#[derive(Clone)]
pub struct Collections {
    client: Client,
    kind: i32,
}

impl Collections {
    pub fn new(client: &Client, kind: CollectionKind) -> Self {
        Self { client: client.clone(), kind: kind.into() }
    }

    pub async fn create(&self, name: &str, status: FileStatus) -> Result<()> {
        self.client.call(CreateCollection { kind: self.kind, name: name.into(), status }).await.map(drop)
    }

    pub async fn get(&self, name: &str) -> Result<Collection> {
        self.client.call(GetCollection { kind: self.kind, name: name.into() }).await
    }

    pub async fn page(&self, from: String, limit: u32) -> Result<CollectionPage> {
        self.client.call(ListCollections { kind: self.kind, from, limit }).await
    }

    pub async fn all(&self) -> Result<Vec<Collection>> {
        let (mut all, mut next) = (Vec::new(), Some(String::new()));
        while let Some(from) = next {
            let page = self.page(from, u32::MAX).await?;
            all.extend(page.collections);
            next = page.next;
        }
        Ok(all)
    }

    pub async fn set_status(&self, name: &str, status: FileStatus) -> Result<()> {
        self.client.call(SetCollectionStatus { kind: self.kind, name: name.into(), status }).await.map(drop)
    }

    /// Without `with_contents`, fails with `NotEmpty` if it holds anything.
    pub async fn delete(&self, name: &str, with_contents: bool) -> Result<()> {
        self.client.call(DeleteCollection { kind: self.kind, name: name.into(), with_contents }).await.map(drop)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub filter: String,
    /// The properties to give. Empty for all.
    pub select: Vec<String>,
    pub top: Option<u64>,
    /// For how long the pages can show one moment. With zero, each shows its own.
    pub snapshot: Duration,
}

#[derive(Clone)]
pub struct Table {
    client: Client,
    name: String,
}

impl Table {
    pub fn new(client: &Client, name: &str) -> Self {
        Self { client: client.clone(), name: name.into() }
    }

    pub async fn get(&self, partition_key: &str, row_key: &str) -> Result<Option<Entity>> {
        let get = GetEntity { table: self.name.clone(), partition_key: partition_key.into(), row_key: row_key.into() };
        Ok(self.client.call(get).await?.entity)
    }

    /// Carries out all the operations or none, and gives the timestamp of the entities that they wrote.
    pub async fn write(&self, partition_key: &str, operations: Vec<EntityOperation>) -> Result<u64> {
        self.write_batch(partition_key, operations, false).await
    }

    /// As [`Table::write`], and the directory of the partition key stays if its last entity goes.
    pub async fn write_in_directory(&self, partition_key: &str, operations: Vec<EntityOperation>) -> Result<u64> {
        self.write_batch(partition_key, operations, true).await
    }

    async fn write_batch(&self, key: &str, operations: Vec<EntityOperation>, keep_directory: bool) -> Result<u64> {
        check_batch(key, &operations)?;
        let write = WriteEntities { table: self.name.clone(), partition_key: key.into(), operations, keep_directory };
        Ok(self.client.call(write).await?.timestamp)
    }

    pub async fn page(&self, query: &Query, from: Option<EntityCursor>) -> Result<EntityPage> {
        let page = QueryEntities {
            table: self.name.clone(),
            filter: query.filter.clone(),
            select: query.select.clone(),
            limit: query.top.and_then(|top| top.try_into().ok()).unwrap_or(u32::MAX),
            snapshot_seconds: query.snapshot.as_secs_f64().ceil() as u32,
            from,
        };
        self.client.call(page).await
    }

    pub fn query(&self, query: Query) -> BoxStream<'static, Result<Entity>> {
        let pages = stream::try_unfold(Some((self.clone(), query, None)), |state| async move {
            let Some((table, mut query, from)) = state else { return Ok::<_, Error>(None) };
            let EntityPage { entities, next } = table.page(&query, from).await?;
            query.top = query.top.map(|top| top.saturating_sub(entities.len() as u64));
            let goes_on = next.is_some() && query.top != Some(0);
            Ok(Some((stream::iter(entities).map(Ok), goes_on.then_some((table, query, next)))))
        });
        pages.try_flatten().boxed()
    }

    pub async fn directories(&self, prefix: &str, from: Bytes, limit: u32) -> Result<TableDirectoryPage> {
        self.client.call(ListTableDirectories { table: self.name.clone(), prefix: prefix.into(), from, limit }).await
    }

    pub async fn change_directory(&self, key: &str, action: TableDirectoryAction, status: FileStatus) -> Result<()> {
        let directory = TableDirectory { partition_key: key.into(), status };
        self.client
            .call(ChangeTableDirectory { table: self.name.clone(), directory, action: action.into() })
            .await
            .map(drop)
    }
}

#[derive(Clone)]
pub struct Queue {
    client: Client,
    name: String,
}

fn millis(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Queue {
    pub fn new(client: &Client, name: &str) -> Self {
        Self { client: client.clone(), name: name.into() }
    }

    pub async fn describe(&self) -> Result<QueueState> {
        self.client.call(DescribeQueue { queue: self.name.clone() }).await
    }

    /// Sends messages that can be received at once and never expire, and gives their ids.
    pub async fn send(&self, bodies: &[Bytes]) -> Result<Vec<u64>> {
        self.send_with(bodies, SendMessages::default()).await
    }

    /// Sends in order, with the settings in `how`. More than one call holds takes several commits.
    pub async fn send_with(&self, mut bodies: &[Bytes], mut how: SendMessages) -> Result<Vec<u64>> {
        bodies.iter().try_for_each(|body| check_body(body))?;
        let mut ids = Vec::new();
        loop {
            let mut bytes = 0;
            let fitting = bodies.iter().take(MAX_SENT_MESSAGES).take_while(|body| {
                bytes += body.len();
                bytes <= MAX_SENT_BYTES
            });
            let (now, later) = bodies.split_at(fitting.count());
            ids.extend(
                self.client.call(SendMessages { queue: self.name.clone(), bodies: now.into(), ..how }).await?.ids,
            );
            if later.is_empty() {
                return Ok(ids);
            }
            (bodies, how.only_if_empty) = (later, false);
        }
    }

    pub async fn peek(&self, count: u32) -> Result<Vec<QueueMessage>> {
        Ok(self.client.call(PeekMessages { queue: self.name.clone(), count }).await?.messages)
    }

    /// It can come back with none before `wait` is over.
    pub async fn receive(&self, count: u32, hide: Duration, wait: Duration) -> Result<Vec<QueueMessage>> {
        let receive =
            ReceiveMessages { queue: self.name.clone(), count, hide_millis: millis(hide), wait_millis: millis(wait) };
        Ok(self.client.call(receive).await?.messages)
    }

    /// The messages after an id, hidden or not.
    pub async fn read(&self, after: u64) -> Result<MessagePage> {
        self.client.call(ReadMessages { queue: self.name.clone(), after }).await
    }

    pub async fn update(&self, claim: MessageClaim, hide: Duration, body: Option<Bytes>) -> Result<MessageClaim> {
        self.client.call(UpdateMessage { queue: self.name.clone(), claim, hide_millis: millis(hide), body }).await
    }

    /// Deletes the message, or moves it to the end of another queue.
    pub async fn acknowledge(&self, claim: MessageClaim, move_to: Option<&str>) -> Result<()> {
        let move_to = move_to.map(String::from);
        self.client.call(AcknowledgeMessage { queue: self.name.clone(), claim, move_to }).await.map(drop)
    }
}
