//! The check that nothing in a tree is protected.
//!
//! A transaction reads all that it vouches for, so a write that would make it wrong conflicts with it. A container that
//! is too large for that is **surveyed** first: its label says what is still unchecked, and each step shortens that.
//! Time only ends protection, and every change that can begin one reads the label, so such a change voids the survey.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{RowRange, Transaction};
use wasctl_proto::api::{DirectoryEntry, DirectoryId, InodeId};
use wasctl_proto::{Error, Result};

use crate::blobs::operation::Hidden;
use crate::blobs::{MOST_CHECKED, Outcome, Refusal, Rules};
use crate::encoding::numbers;
use crate::files::containers::settings::Label;
use crate::files::names::hidden::rows_start;
use crate::files::tree::{Tree, quoted};
use crate::files::{GUARDED, Request, name_of};
use crate::{AccountId, Objects, ask};

const CHECKED_AT_ONCE: usize = 256;
/// Less than a deletion checks, so that it meets whatever stopped the survey.
const SURVEYED_AT_ONCE: usize = MOST_CHECKED / 2;
/// A survey gives up once writers have voided it this often.
const MOST_STARTS: usize = 3;

/// Names that are still to be checked, from a key on.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Unchecked {
    Entries(DirectoryId, Bytes),
    Hidden(Hidden, Bytes),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Progress {
    Started,
    Continued,
    Done,
}

fn all_below(top: DirectoryId) -> Vec<Unchecked> {
    let sorts = [Hidden::Snapshot, Hidden::Version].into_iter().filter(|_| top.is_container());
    let hidden = sorts.map(|sort| Unchecked::Hidden(sort, rows_start(sort, b"").into()));
    hidden.chain([Unchecked::Entries(top, Bytes::new())]).collect()
}

fn after(key: &[u8]) -> Bytes {
    [key, &[0]].concat().into()
}

/// Fails with `NotPermitted` while any version in the account is retained or held.
pub(crate) async fn require_unprotected(tx: &mut Transaction, account: AccountId) -> Result<()> {
    let (mut tree, mut room) = (Tree::new(tx, account), MOST_CHECKED);
    for container in tree.guarded(None).await? {
        if let Err(error) = tree.check_below(container, &mut room).await {
            let name = tree.label(container).await?.map(|label| label.name).unwrap_or_default();
            return Err(Error::from(error).context(format_args!("container {}", quoted(&name))));
        }
    }
    Ok(())
}

impl Objects {
    /// Goes before the deletion of a container, or else of the account. That is the judge, so a failure here is none.
    pub(crate) async fn survey(&self, account: AccountId, container: Option<&[u8]>) {
        if let Err(error) = Box::pin(self.try_survey(account, container)).await {
            tracing::debug!(%error, "a survey before a deletion has stopped");
        }
    }

    async fn try_survey(&self, account: AccountId, container: Option<&[u8]>) -> Result<()> {
        let list = Request::ListGuarded(container.map(Bytes::copy_from_slice));
        let guarded: Vec<DirectoryId> = ask(&self.partitions, &name_of(account, DirectoryId::TOP), None, &list).await?;
        for container in guarded {
            let mut starts = 0;
            while starts < MOST_STARTS {
                match ask(&self.partitions, &name_of(account, container), None, &Request::Survey).await? {
                    Progress::Started => starts += 1,
                    Progress::Continued => {}
                    Progress::Done => break,
                }
            }
        }
        Ok(())
    }
}

impl Tree<'_> {
    /// The containers that can hold something protected: all, or more than can be checked, or only that of this name.
    pub(crate) async fn guarded(&mut self, name: Option<Bytes>) -> Result<Vec<DirectoryId>> {
        let Some(name) = name else {
            let page = self.scan(DirectoryId::TOP, RowRange::with_prefix(vec![GUARDED]), MOST_CHECKED + 1).await?;
            return page.rows.iter().map(|(row, _)| Ok(DirectoryId::of_container(numbers::<1>(row)?[0]))).collect();
        };
        match self.entry_by_part(DirectoryId::TOP, &DirectoryEntry::directory_key(&name)).await? {
            Some(entry) if self.rules(entry.inode.home).await?.can_protect() => Ok(vec![entry.inode.home]),
            _ => Ok(Vec::new()),
        }
    }

    /// Takes the container's survey a step further.
    pub(crate) async fn survey(&mut self, container: DirectoryId) -> Outcome<Progress> {
        let mut label = self.label(container).await?.ok_or(Refusal::NoContainer)?;
        let progress = if label.unchecked.is_some() { Progress::Continued } else { Progress::Started };
        let unchecked = label.unchecked.get_or_insert_with(|| all_below(container));
        self.check_some(&label.rules, container, unchecked, &mut { SURVEYED_AT_ONCE }).await?;
        let progress = match unchecked.len() {
            0 => Progress::Done,
            1..=MOST_CHECKED => progress,
            _ => return Err(Refusal::TooManyToCheck.into()),
        };
        Ok(self.set_label(container, label).map(|()| progress)?)
    }

    /// For a transaction that changes something, of each container in whose label it found a survey.
    pub(crate) async fn void_surveys(&mut self) -> Result<()> {
        for container in std::mem::take(&mut self.keeper.surveyed) {
            if let Some(label) = self.label(container).await? {
                self.set_label(container, Label { unchecked: None, ..label })?;
            }
        }
        Ok(())
    }

    /// Whether a directory, or a container with its earlier versions and snapshots, holds nothing that is protected.
    pub(crate) async fn require_unprotected_below(&mut self, top: DirectoryId) -> Outcome<()> {
        Box::pin(self.check_below(top, &mut { MOST_CHECKED })).await
    }

    async fn check_below(&mut self, top: DirectoryId, room: &mut usize) -> Outcome<()> {
        *room = room.checked_sub(1).ok_or(Refusal::TooManyToCheck)?;
        let rules = self.rules(top).await?;
        if !rules.can_protect() {
            return Ok(());
        }
        // An earlier step of this transaction has not voided the survey yet.
        let label = if top.is_container() && !self.has_edits() { self.label(top).await? } else { None };
        let mut unchecked = label.and_then(|label| label.unchecked).unwrap_or_else(|| all_below(top));
        self.check_some(&rules, top, &mut unchecked, room).await?;
        if unchecked.is_empty() { Ok(()) } else { Err(Refusal::TooManyToCheck.into()) }
    }

    /// Goes page by page, until nothing is unchecked or the room is used up.
    async fn check_some(
        &mut self,
        rules: &Rules,
        top: DirectoryId,
        unchecked: &mut Vec<Unchecked>,
        room: &mut usize,
    ) -> Outcome<()> {
        while let Some(names) = unchecked.pop_if(|_| *room > 0) {
            let page: Vec<InodeId> = match names {
                Unchecked::Entries(directory, from) => {
                    let (entries, more) = self.entries(directory, &from, CHECKED_AT_ONCE).await?;
                    let last = entries.last().filter(|_| more);
                    unchecked.extend(last.map(|last| Unchecked::Entries(directory, after(&last.key))));
                    entries.iter().map(|entry| entry.inode).collect()
                }
                Unchecked::Hidden(sort, from) => {
                    let rows = RowRange::with_prefix(rows_start(sort, b"")).starting_at(from);
                    let rows = self.scan_hidden(top, rows, CHECKED_AT_ONCE).await?;
                    unchecked.extend(rows.last().map(|(last, _)| Unchecked::Hidden(sort, after(last))));
                    rows.iter().map(|&(_, id)| id).collect()
                }
            };
            *room = room.saturating_sub(page.len().max(1));
            for id in page {
                if id.is_directory() {
                    unchecked.push(Unchecked::Entries(id.home, Bytes::new()));
                } else {
                    let node = self.node(id).await?;
                    self.check_ended(rules, &node, false)?;
                }
            }
        }
        Ok(())
    }
}
