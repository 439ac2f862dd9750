//! The front end's side of the catalogues.

use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::timeout;
use wasctl_proto::api::{
    Collection, CollectionKind, CollectionPage, CreateCollection, DeleteCollection, GetCollection, ListCollections,
    SetCollectionStatus,
};
use wasctl_proto::{RequestId, Result, Timestamp};

use super::{Catalogue, CatalogueRequest, CollectionId, CollectionSetting, CollectionSettings, Record, Request};
use crate::encoding::Proto;
use crate::{AccountId, Gated, Objects, ask};

/// How long a creation waits for the rows of a deleted namesake to be freed.
const FREEING_LIMIT: Duration = Duration::from_millis(1500);

impl Catalogue {
    pub(super) async fn ask<T: DeserializeOwned>(
        self,
        partitions: &Gated,
        id: Option<RequestId>,
        request: CatalogueRequest,
    ) -> Result<T> {
        ask(partitions, &self.name(), id, &Request::<()>::Catalogue(request)).await
    }
}

impl Objects {
    pub async fn create_collection(&self, account: AccountId, id: RequestId, call: CreateCollection) -> Result<()> {
        self.create_collection_with(account, id, call, CollectionSettings::default()).await
    }

    pub async fn create_collection_with(
        &self,
        account: AccountId,
        id: RequestId,
        call: CreateCollection,
        settings: CollectionSettings,
    ) -> Result<()> {
        let (place, partitions) = (CollectionId::new(account, call.kind(), &call.name)?, self.partitions.clone());
        if let Some(created) =
            place.catalogue.ask(&partitions, None, CatalogueRequest::FindDeleted(place.clone())).await?
        {
            let namesake = place.clone();
            let freeing = self.host.spawn(async move { namesake.free_all(&partitions, created).await });
            // If this is not enough, the creation says so.
            timeout(FREEING_LIMIT, freeing).await.ok();
        }
        place
            .catalogue
            .ask(&self.partitions, Some(id), CatalogueRequest::Create(place, Proto(call.status), settings))
            .await
    }

    pub async fn collection(&self, account: AccountId, call: GetCollection) -> Result<Collection> {
        self.collection_at(&CollectionId::new(account, call.kind(), &call.name)?).await
    }

    pub(crate) async fn collection_at(&self, place: &CollectionId) -> Result<Collection> {
        self.record_at(place).await.map(|record| record.collection.0)
    }

    async fn record_at(&self, place: &CollectionId) -> Result<Record> {
        place.catalogue.ask(&self.partitions, None, CatalogueRequest::Get(place.clone())).await
    }

    pub async fn collection_settings(
        &self,
        account: AccountId,
        kind: CollectionKind,
        name: &str,
    ) -> Result<CollectionSettings> {
        self.record_at(&CollectionId::new(account, kind, name)?).await.map(|record| record.settings)
    }

    pub async fn set_on_collection(
        &self,
        account: AccountId,
        id: RequestId,
        kind: CollectionKind,
        name: &str,
        setting: CollectionSetting,
    ) -> Result<()> {
        let place = CollectionId::new(account, kind, name)?;
        place.catalogue.ask(&self.partitions, Some(id), CatalogueRequest::Set(place, setting)).await
    }

    pub async fn collections(&self, account: AccountId, call: ListCollections) -> Result<CollectionPage> {
        self.collections_with_settings(account, call).await.map(|(page, _)| page)
    }

    /// The page, and the settings of each collection in it.
    pub async fn collections_with_settings(
        &self,
        account: AccountId,
        call: ListCollections,
    ) -> Result<(CollectionPage, Vec<CollectionSettings>)> {
        let catalogue = Catalogue::new(account, call.kind());
        let request = CatalogueRequest::List { catalogue, from: call.from, limit: call.limit as usize };
        let (records, next): (Vec<Record>, _) = catalogue.ask(&self.partitions, None, request).await?;
        let (collections, settings) = records.into_iter().map(|record| (record.collection.0, record.settings)).unzip();
        Ok((CollectionPage { collections, next }, settings))
    }

    pub async fn set_collection_status(
        &self,
        account: AccountId,
        id: RequestId,
        call: SetCollectionStatus,
    ) -> Result<()> {
        let place = CollectionId::new(account, call.kind(), &call.name)?;
        place.catalogue.ask(&self.partitions, Some(id), CatalogueRequest::SetStatus(place, Proto(call.status))).await
    }

    pub async fn delete_collection(&self, account: AccountId, id: RequestId, call: DeleteCollection) -> Result<()> {
        let (place, with_contents) = (CollectionId::new(account, call.kind(), &call.name)?, call.with_contents);
        let empty_since = match call.kind() {
            CollectionKind::Table if !with_contents => self.find_empty(&place).await?,
            _ => None,
        };
        let catalogue = place.catalogue;
        catalogue.ask(&self.partitions, Some(id), CatalogueRequest::Delete { place, with_contents, empty_since }).await
    }

    /// Refuses nothing itself, so that the retry of a deletion gets as far as its stored outcome.
    async fn find_empty(&self, table: &CollectionId) -> Result<Option<Timestamp>> {
        let watched = table.catalogue.ask(&self.partitions, None, CatalogueRequest::Watch(table.clone())).await?;
        Ok(if self.has_rows(table).await? { None } else { watched })
    }
}
