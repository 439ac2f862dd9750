//! A table of a few entities that all users fight over, in batches and with ETags.

use std::collections::BTreeMap;
use std::time::Duration;

use wasctl_proto::api::{Entity, EntityAction, EntityOperation};
use wasctl_proto::{ErrorKind, Result};
use wasctl_rows::entity::{Value, operation, property};
use wasctl_rows::{Query, Table};

use super::Trial;
use super::history::{Model, Outcome};
use super::users::User;
use crate::trials::Chance;

pub(super) const TABLE: &str = "rows";
pub(super) const KEYS: usize = 4;
const ROWS: usize = 3;

/// For a key and a row, the batch that was last seen there, and its timestamp.
pub(super) type Etags = BTreeMap<(usize, usize), (u32, u64)>;

/// For each row of one partition key, the number of the batch that wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Rows([Option<u32>; ROWS]);

#[derive(Clone, Debug)]
pub(super) enum Call {
    /// Each step has its row, and perhaps the batch whose ETag that has to have.
    Batch(u32, Vec<(usize, EntityAction, Option<u32>)>),
    Get(usize),
    Query,
}

#[derive(Debug, PartialEq)]
pub(super) enum Answer {
    Done,
    Refused(ErrorKind),
    One(Option<u32>),
    All(Rows),
}

impl Model for Rows {
    type Call = Call;
    type Answer = Answer;

    fn apply(&mut self, call: &Call) -> Answer {
        let (batch, steps) = match call {
            Call::Get(row) => return Answer::One(self.0[*row]),
            Call::Query => return Answer::All(self.clone()),
            Call::Batch(batch, steps) => (*batch, steps),
        };
        let mut after = self.0;
        for &(row, action, wanted) in steps {
            after[row] = match (action, after[row]) {
                (EntityAction::Insert, Some(_)) => return Answer::Refused(ErrorKind::Exists),
                (EntityAction::Replace | EntityAction::Delete, None) => return Answer::Refused(ErrorKind::NotFound),
                (_, found) if wanted.is_some() && wanted != found => return Answer::Refused(ErrorKind::Conflict),
                (EntityAction::Delete, _) => None,
                _ => Some(batch),
            };
        }
        self.0 = after;
        Answer::Done
    }
}

impl Trial {
    pub(super) async fn use_rows(&self, user: &User) {
        let (table, key, row) = (Table::new(&user.client, TABLE), self.below(KEYS), self.below(ROWS));
        match self.below(10) {
            0..5 => self.write_batch(user, &table, key, row).await,
            5..9 => {
                let get = async {
                    match table.get(&key.to_string(), &row.to_string()).await {
                        Ok(found) => Outcome::Answered(Answer::One(found.map(|entity| self.note(&entity).2))),
                        Err(error) => self.excuse(&error),
                    }
                };
                self.records.rows[key].record(&user.name, Call::Get(row), get).await;
            }
            _ => drop(self.query_rows(user, Some(2)).await),
        }
    }

    /// The entity's key, its row, and the batch that wrote it.
    fn note(&self, entity: &Entity) -> (usize, usize, u32) {
        let (key, row) = (entity.partition_key.parse().unwrap(), entity.row_key.parse().unwrap());
        let Some(Value::Int32(batch)) = entity.properties[0].value else { panic!("nobody wrote {entity:?}") };
        self.records.etags.borrow_mut().insert((key, row), (batch as u32, entity.timestamp));
        (key, row, batch as u32)
    }

    async fn write_batch(&self, user: &User, table: &Table, key: usize, first_row: usize) {
        use EntityAction::{Delete, Insert, InsertOrReplace, Replace};
        let (batch, mut steps, mut operations) = (self.fresh(), Vec::new(), Vec::new());
        for row in (first_row..).take(self.pick(&[1, 1, 2, 3])).map(|row| row % ROWS) {
            let action = self.pick(&[Insert, InsertOrReplace, InsertOrReplace, Replace, Delete]);
            let etag = self.records.etags.borrow().get(&(key, row)).copied();
            let etag = etag.filter(|_| matches!(action, Replace | Delete) && self.one_in(2));
            let padding = Value::String("-".repeat(self.pick(&[0, 100, 1500])));
            let properties = vec![property("Batch", Value::Int32(batch as i32)), property("Padding", padding)];
            let if_match = etag.map(|(_, timestamp)| timestamp);
            operations.push(EntityOperation { if_match, ..operation(action, row.to_string(), properties) });
            steps.push((row, action, etag.map(|(batch, _)| batch)));
        }
        let write = async {
            match table.write(&key.to_string(), operations).await {
                Ok(_) => Outcome::Answered(Answer::Done),
                Err(error) if matches!(error.kind, ErrorKind::Exists | ErrorKind::NotFound | ErrorKind::Conflict) => {
                    Outcome::Answered(Answer::Refused(error.kind))
                }
                Err(error) => self.excuse(&error),
            }
        };
        self.records.rows[key].record(&user.name, Call::Batch(batch, steps), write).await;
    }

    /// Reads the whole table at a snapshot, which has to show each batch whole though the pages cut it.
    /// Says whether the snapshot lasted.
    async fn query_rows(&self, user: &User, page_rows: Option<u64>) -> bool {
        let calls = self.records.rows.each_ref().map(|history| history.begin(&user.name, Call::Query));
        let found = self.read_pages(&Table::new(&user.client, TABLE), page_rows).await;
        if let Some(error) = found.as_ref().err().filter(|error| error.kind != ErrorKind::Expired) {
            self.excuse::<()>(error);
        }
        for (key, (history, call)) in self.records.rows.iter().zip(calls).enumerate() {
            let answer = |found: &[Rows; KEYS]| Outcome::Answered(Answer::All(found[key].clone()));
            history.end(call, found.as_ref().map_or(Outcome::Void, answer));
        }
        found.is_ok()
    }

    async fn read_pages(&self, table: &Table, top: Option<u64>) -> Result<[Rows; KEYS]> {
        let query = Query { top, snapshot: Duration::from_secs(5), ..Query::default() };
        let (mut found, mut from) = (<[Rows; KEYS]>::default(), None);
        loop {
            let page = table.page(&query, from).await?;
            for (key, row, batch) in page.entities.iter().map(|entity| self.note(entity)) {
                assert_eq!(found[key].0[row].replace(batch), None, "a query gave an entity twice");
            }
            from = page.next;
            if from.is_none() {
                return Ok(found);
            }
            self.pause(100).await;
        }
    }

    pub(super) async fn check_rows(&self, user: &User) {
        assert!(self.query_rows(user, None).await, "a snapshot of a calm stamp ran out");
        for (key, history) in self.records.rows.iter().enumerate() {
            history.check(&format!("the partition key {key}"));
        }
    }
}
