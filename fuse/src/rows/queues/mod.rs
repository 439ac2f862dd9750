//! `QUEUE`: a file with a line for each message.

mod appender;
mod view;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use appender::Appender;
use async_trait::async_trait;
use futures::future::try_join_all;
use parking_lot::Mutex;
use view::View;
use wasctl_proto::api::{CollectionKind, FileStatus, QueueState, SendMessages};
use wasctl_proto::front::Client;
use wasctl_proto::{Error, ErrorKind, Timestamp};
use wasctl_rows::collection::check_name;
use wasctl_rows::message::Lines;
use wasctl_rows::{Collections, Queue};

use super::store::{Entry, File, Found, Sort, Store, refuse, unless_missing};
use super::temporary::is_temporary;
use crate::tree::{Errno, OpenMode, Result, errno};

/// vim makes this file to see whether it may save by renaming. If it then could not, it would delete the queue.
const PROBE_OF_VIM: &str = "4913";

type SharedView = Arc<tokio::sync::Mutex<View>>;
/// By the eras that the client has passed, and the name: a forced failover may take back what a view shows.
type Views = BTreeMap<(u64, String), Weak<tokio::sync::Mutex<View>>>;

#[derive(Clone)]
pub(super) struct Queues {
    client: Client,
    all: Collections,
    views: Arc<Mutex<Views>>,
}

fn name(path: &[String]) -> &str {
    path.first().map_or("", String::as_str)
}

fn file(state: QueueState) -> Found {
    Found {
        is_directory: false,
        size: state.line_bytes,
        status: state.status,
        changed: Some(Timestamp(state.changed).into()),
    }
}

fn refuse_lines(name: &str, error: Error) -> Errno {
    refuse(&[name.into()], &error, errno(error.clone()))
}

impl Queues {
    pub(super) fn new(client: &Client) -> Self {
        Self { client: client.clone(), all: Collections::new(client, CollectionKind::Queue), views: Arc::default() }
    }

    fn queue(&self, name: &str) -> Queue {
        Queue::new(&self.client, name)
    }

    fn key(&self, name: &str) -> (u64, String) {
        (self.client.eras_passed(), name.into())
    }

    fn view(&self, name: &str) -> SharedView {
        let mut views = self.views.lock();
        views.get(&self.key(name)).and_then(Weak::upgrade).unwrap_or_else(|| {
            let view = Arc::new(View::new(self.queue(name)).into());
            views.retain(|_, view| view.strong_count() > 0);
            views.insert(self.key(name), Arc::downgrade(&view));
            view
        })
    }

    /// With the size that readers on this mount see.
    async fn state(&self, name: &str) -> wasctl_proto::Result<QueueState> {
        let view = self.views.lock().get(&self.key(name)).and_then(Weak::upgrade);
        match view {
            Some(view) => view.lock().await.state().await,
            None => self.queue(name).describe().await,
        }
    }

    async fn make(&self, name: &str, status: FileStatus, may_exist: bool) -> Result<()> {
        match self.all.create(name, status).await {
            Err(error) if error.kind == ErrorKind::Exists && may_exist => Ok(()),
            made => made.map_err(errno),
        }
    }
}

#[async_trait]
impl Store for Queues {
    fn sort(&self, path: &[String]) -> Sort {
        match path {
            [name] if check_name(CollectionKind::Queue, name).is_ok() => Sort::File,
            [name] if is_temporary(name) => Sort::Temporary,
            _ => Sort::Invalid,
        }
    }

    async fn find(&self, path: &[String]) -> Result<Option<Found>> {
        Ok(unless_missing(self.state(name(path)).await)?.map(file))
    }

    async fn list(&self, _: &[String], mut from: String, limit: u32, with_attributes: bool) -> Result<Vec<Entry>> {
        loop {
            let page = self.all.page(from, limit).await.map_err(errno)?;
            let entries = page.collections.into_iter().map(|queue| async move {
                let found = if with_attributes {
                    unless_missing(self.state(&queue.name).await)?.map(file)
                } else {
                    Some(Found::default())
                };
                Ok::<_, Errno>(found.map(|found| Entry { next: format!("{}\0", queue.name), name: queue.name, found }))
            });
            let entries: Vec<_> = try_join_all(entries).await?.into_iter().flatten().collect();
            match page.next {
                Some(next) if entries.is_empty() => from = next,
                _ => return Ok(entries),
            }
        }
    }

    async fn make_directory(&self, _: &[String], _: FileStatus) -> Result<()> {
        Err(Errno::PERM)
    }

    async fn set_status(&self, path: &[String], status: FileStatus) -> Result<()> {
        self.all.set_status(name(path), status).await.map_err(errno)
    }

    async fn remove(&self, path: &[String]) -> Result<()> {
        self.all.delete(name(path), true).await.map_err(errno)?;
        self.views.lock().remove(&self.key(name(path)));
        Ok(())
    }

    async fn rename(&self, _: &[String], _: &[String], _: bool) -> Result<()> {
        Err(Errno::PERM)
    }

    async fn open(&self, path: &[String], mode: OpenMode) -> Result<Option<(Box<dyn File>, Found)>> {
        let view = (!mode.writable).then(|| self.view(name(path)));
        let Some(state) = unless_missing(self.state(name(path)).await)? else { return Ok(None) };
        if mode.truncate && state.messages > 0 {
            return Err(Errno::PERM);
        }
        Ok(Some((Box::new(Appender::new(self, name(path), view, mode.truncate)), file(state))))
    }

    async fn create(
        &self,
        path: &[String],
        status: FileStatus,
        mode: OpenMode,
    ) -> Result<(Box<dyn File>, Option<Found>)> {
        if name(path) == PROBE_OF_VIM {
            return Err(Errno::PERM);
        }
        self.make(name(path), status, !mode.exclusive).await?;
        self.open(path, mode).await?.map(|(file, found)| (file, Some(found))).ok_or(Errno::NOENT)
    }

    async fn install(&self, path: &[String], content: &[u8], status: FileStatus, may_replace: bool) -> Result<()> {
        let (name, mut lines) = (name(path), Lines::default());
        let mut bodies = lines.push(content).map_err(|error| refuse_lines(name, error))?;
        bodies.extend(lines.finish().map_err(|error| refuse_lines(name, error))?);
        self.make(name, status, may_replace).await?;
        match self.queue(name).send_with(&bodies, SendMessages { only_if_empty: true, ..SendMessages::default() }).await
        {
            Err(error) if error.kind == ErrorKind::NotEmpty => return Err(Errno::PERM),
            sent => sent.map_err(errno)?,
        };
        // The name now stands for another inode, whose readers start afresh.
        self.views.lock().remove(&self.key(name));
        self.set_status(path, status).await
    }

    async fn set_aside(&self, _: &[String]) -> Result<Vec<u8>> {
        Err(Errno::PERM)
    }
}
