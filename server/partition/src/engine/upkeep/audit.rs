//! Checks a partition's invariants while it serves.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use wasctl_proto::{ErrorKind, ExtentId, Result};
use wasctl_stream::{ExtentReport, Span};

use crate::Problem;
use crate::engine::Partition;
use crate::engine::versions::Needed;
use crate::name::{Key, KeyRange, Space};

const MOST_PROBLEMS: usize = 1000;

/// What the stream manager knows of each extent; None if it is gone.
type Reports = BTreeMap<ExtentId, Option<ExtentReport>>;

impl Partition {
    /// Reads every checkpoint, and follows every pointer of every version that is kept to its extent.
    pub(crate) async fn audit(&self) -> Result<Vec<Problem>> {
        // While this is held no extent leaves the blob stream.
        let _collecting = self.collecting.lock().await;
        let mut problems = Vec::new();
        for outcome in [self.audit_checkpoints().await, self.audit_rows(&mut problems).await] {
            match outcome {
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => problems.push(Problem { partition: self.id, row: None, fault: error.message }),
                Ok(()) => {}
            }
        }
        // What a server finds after it has lost the partition means nothing.
        self.confirm_lease().await?;
        Ok(problems)
    }

    async fn audit_checkpoints(&self) -> Result<()> {
        let upkeep = &mut *self.upkeep.lock().await;
        for checkpoint in upkeep.manifest.checkpoints.clone() {
            checkpoint.verify(&self.context.reader).await?;
            self.checkpoint_if_due(upkeep).await?;
        }
        Ok(())
    }

    async fn audit_rows(&self, problems: &mut Vec<Problem>) -> Result<()> {
        let (mut rest, mut reports) = (KeyRange::of_names(Space::Rows, &self.names), Reports::new());
        loop {
            let page = self.needed(&rest).await?;
            for Needed { key: Key { name, row: key, .. }, row, is_old } in page.found {
                for span in row.spans() {
                    if let Some(fault) = self.fault_of(span, &mut reports).await? {
                        let fault = if is_old { format!("in a snapshot, {fault}") } else { fault };
                        problems.push(Problem { partition: self.id, row: Some((self.table.name(name), key)), fault });
                        break;
                    }
                }
            }
            match page.next.filter(|_| problems.len() < MOST_PROBLEMS) {
                Some(next) => rest.start = next,
                None => return Ok(()),
            }
        }
    }

    async fn fault_of(&self, span: Span, reports: &mut Reports) -> Result<Option<String>> {
        let (streams, id) = (&self.context.streams, span.extent());
        let report = match reports.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(match streams.extent(id).await {
                Err(error) if error.kind == ErrorKind::NotFound => None,
                report => Some(report?),
            }),
        };
        let Some(extent) = report else { return Ok(Some(format!("its bytes were in extent {id}, which is gone"))) };
        if !self.look(|state| state.listed.contains_key(&id)) {
            return Ok(Some(format!("it points into extent {id}, which the partition does not list")));
        }
        if extent.sealed && span.end() > extent.length {
            return Ok(Some(format!("it points past the end of extent {id}")));
        }
        if extent.margin.is_some() {
            return Ok(None);
        }
        Ok(streams.read(span).await.err().map(|error| error.message))
    }
}
