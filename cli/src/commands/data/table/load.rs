//! From a file of entities to operations on a table.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use futures::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio::task::{block_in_place, spawn_blocking};
use wasctl_node::at_path;
use wasctl_proto::api::{EntityAction, EntityOperation};
use wasctl_proto::{Error, ErrorKind, Result};
use wasctl_rows::entity::json::{ACTION, Given};
use wasctl_rows::entity::{
    self, MAX_BATCH_BYTES, MAX_BATCH_OPERATIONS, PARTITION_KEY, ROW_KEY, Type, check_batch, etag, operation_size,
    parse_etag, to_text,
};
use wasctl_rows::file::{CsvOptions, Input};
use wasctl_rows::{Collections, Table, quoted};
use xxhash_rust::xxh3::xxh3_128;

use super::KIND;
use crate::commands::data::collection::named;
use crate::input::InAccount;
use crate::output::{Output, note, progress, warn};
use crate::session::Session;

const BATCHES_AT_ONCE: usize = 16;
/// Entities wait for others with their partition key, until this many or this much of them wait.
const WAITING_ENTITIES: usize = 16_384;
const WAITING_BYTES: usize = 16 << 20;

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Store it in place of any entity with its keys
    InsertOrReplace,
    /// Store its properties, and keep the others of any entity with its keys
    InsertOrMerge,
    /// Fail if the entity exists
    Insert,
    /// Fail unless the entity exists
    Replace,
    /// Fail unless the entity exists, and keep its other properties
    Merge,
    /// Delete the entity, which has to exist. Only in a batch
    Delete,
}

#[derive(clap::Args)]
pub(crate) struct Source {
    /// The file to read, or - for standard input. It is JSON if it starts with { or [, and CSV otherwise
    #[arg(default_value = "-", value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// The partition key of every entity
    #[arg(long, value_name = "KEY")]
    partition_key: Option<String>,
    /// The row key of the one entity
    #[arg(long, value_name = "KEY")]
    row_key: Option<String>,
    /// Take each partition key from this property or column
    #[arg(long, value_name = "NAME", conflicts_with = "partition_key")]
    partition_key_from: Option<String>,
    /// Take each row key from this property or column
    #[arg(long, value_name = "NAME", conflicts_with = "row_key")]
    row_key_from: Option<String>,
    /// The type of a CSV column: string, boolean, int32, int64, double, datetime, guid or binary
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = column_type)]
    types: Vec<(String, Type)>,
    /// The CSV file writes numbers as 1.234,5
    #[arg(long)]
    decimal_comma: bool,
}

fn column_type(text: &str) -> Result<(String, Type)> {
    let (name, of) = text.rsplit_once('=').ok_or_else(|| invalid("write it as COLUMN=TYPE, such as Zip=string"))?;
    Ok((name.into(), of.parse()?))
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    ErrorKind::Invalid.because(reason)
}

/// Operations under one partition key.
type Batch = (String, Vec<EntityOperation>);

impl Source {
    fn is_standard_input(&self) -> bool {
        self.file == Path::new("-")
    }

    fn about(&self, error: Error) -> Error {
        if self.is_standard_input() { error.context("standard input") } else { error.context(self.file.display()) }
    }

    fn open(&self) -> Result<Input> {
        let options = CsvOptions { types: self.types.clone(), decimal_comma: self.decimal_comma };
        let input = if self.is_standard_input() {
            if io::stdin().is_terminal() {
                note("Reading entities from the terminal; end with Ctrl-D.");
            }
            Input::new(io::stdin().lock(), &options)
        } else {
            Input::new(File::open(&self.file).map_err(at_path(&self.file))?, &options)
        };
        let input = input.map_err(|error| self.about(error))?;
        let inferred = input.findings();
        if !inferred.is_empty() {
            note(format!("Reading {}; --type chooses otherwise.", inferred.join(", ")));
        }
        Ok(input)
    }

    /// The partition key, and the operation.
    fn operation(&self, given: Given, mode: Mode) -> Result<(String, EntityOperation)> {
        let key = |name: &str, flag: &str, own: &Option<String>, fixed: &Option<String>, from: &Option<String>| {
            let taken = from.as_ref().map(|from| {
                let value = given.properties.iter().find(|own| own.name == *from).and_then(|own| own.value.as_ref());
                value
                    .map(to_text)
                    .ok_or_else(|| invalid(format_args!("there is no {} to take the {name} from", quoted(from))))
            });
            match (taken.transpose()?.or_else(|| fixed.clone()), own) {
                (Some(key), Some(own)) if key != *own => Err(invalid(format_args!(
                    "the {name} is {}, but the options make it {}",
                    quoted(own),
                    quoted(&key)
                ))),
                (key, own) => key.or_else(|| own.clone()).ok_or_else(|| {
                    invalid(format_args!("the entity has no {name}; add one, or give {flag} or {flag}-from"))
                }),
            }
        };
        let partition_key =
            key(PARTITION_KEY, "--partition-key", &given.partition_key, &self.partition_key, &self.partition_key_from)?;
        let row_key = key(ROW_KEY, "--row-key", &given.row_key, &self.row_key, &self.row_key_from)?;
        entity::check(&partition_key, &row_key, &given.properties)?;
        let action = match mode {
            Mode::InsertOrReplace => EntityAction::InsertOrReplace,
            Mode::InsertOrMerge => EntityAction::InsertOrMerge,
            Mode::Insert => EntityAction::Insert,
            Mode::Replace => EntityAction::Replace,
            Mode::Merge => EntityAction::Merge,
            Mode::Delete => EntityAction::Delete,
        };
        Ok((partition_key, entity::operation(action, row_key, given.properties)))
    }

    /// Reads to the end, and counts the entities. Since no two have the same keys, they can be stored in any order.
    fn check(&self, input: &Input, mode: Mode) -> Result<usize> {
        let (mut seen, mut odd) = (HashSet::new(), None);
        let checked = input.read(&mut |given| {
            if given.action.is_some() {
                return Err(invalid(format_args!("only `wasctl table batch` obeys {ACTION}")));
            }
            let (key, operation) = self.operation(given, mode)?;
            if [&key, &operation.row_key].iter().any(|key| key.is_empty() || key.trim() != key.as_str()) {
                odd.get_or_insert_with(|| format!("{} {}", quoted(&key), quoted(&operation.row_key)));
            }
            match seen.insert(xxh3_128(format!("{key}/{}", operation.row_key).as_bytes())) {
                true => Ok(()),
                false => Err(invalid(format_args!(
                    "an earlier entity has the same keys, {} {}",
                    quoted(&key),
                    quoted(&operation.row_key)
                ))),
            }
        });
        checked.map_err(|error| self.about(error))?;
        // Such keys are allowed, but mostly come from a row of totals or of units, or from a slip.
        if let Some(keys) = odd {
            warn(format!("a key is empty or has spaces around it, and is stored so; the first such entity is {keys}"));
        }
        Ok(seen.len())
    }

    fn pack(&self, input: &Input, mode: Mode, if_match: Option<u64>, batches: &mpsc::Sender<Batch>) -> Result<()> {
        let send = |batch| batches.blocking_send(batch).map_err(|_| ErrorKind::Io.because("stopped"));
        let mut waiting = BTreeMap::<String, (Vec<EntityOperation>, usize)>::new();
        let (mut count, mut bytes) = (0, 0);
        input.read(&mut |given| {
            let (key, operation) = self.operation(given, mode)?;
            let (size, (batch, batch_bytes)) = (operation_size(&operation), waiting.entry(key.clone()).or_default());
            if batch.len() == MAX_BATCH_OPERATIONS || *batch_bytes + size > MAX_BATCH_BYTES {
                (count, bytes) = (count - batch.len(), bytes - std::mem::take(batch_bytes));
                send((key, std::mem::take(batch)))?;
            }
            batch.push(EntityOperation { if_match, ..operation });
            (*batch_bytes, count, bytes) = (*batch_bytes + size, count + 1, bytes + size);
            if count >= WAITING_ENTITIES || bytes >= WAITING_BYTES {
                (count, bytes) = (0, 0);
                std::mem::take(&mut waiting).into_iter().try_for_each(|(key, (batch, _))| send((key, batch)))?;
            }
            Ok(())
        })?;
        waiting.into_iter().try_for_each(|(key, (batch, _))| send((key, batch)))
    }
}

/// Finds that the table is there before any input is awaited.
async fn existing(session: &Session, table: &InAccount) -> Result<Table> {
    let client = session.account(&table.account).await?;
    Collections::new(&client, KIND).get(&table.name).await?;
    Ok(Table::new(&client, &table.name))
}

pub(super) async fn put(
    session: &Session,
    name: &InAccount,
    source: Source,
    mode: Mode,
    if_match: Option<u64>,
) -> Result<Output> {
    if mode == Mode::Delete {
        return Err(invalid("`table put` deletes nothing; use `table delete` or `table batch`"));
    }
    let table = existing(session, name).await?;
    let input = block_in_place(|| source.open())?;
    let total = block_in_place(|| source.check(&input, mode))?;
    if if_match.is_some() && total != 1 {
        return Err(invalid(format_args!("--if-match is for one entity, and there are {total}; use `table batch`")));
    }
    let (sender, mut receiver) = mpsc::channel(1);
    let packing = spawn_blocking(move || source.pack(&input, mode, if_match, &sender));
    let (bar, table, failure) = (progress::steps(), &table, parking_lot::Mutex::new(None));
    bar.set_length(total as u64);
    // After a failure the batches under way are awaited, so that the count is exact.
    let batches = stream::poll_fn(|context| receiver.poll_recv(context))
        .take_while(|_| std::future::ready(failure.lock().is_none()));
    let mut writes = batches
        .map(|(key, batch): Batch| async move { (batch.len(), table.write(&key, batch).await) })
        .buffer_unordered(BATCHES_AT_ONCE);
    let (mut stored, mut version) = (0, None);
    while let Some((count, written)) = writes.next().await {
        match written {
            Ok(timestamp) => (stored, version) = (stored + count, Some(etag(timestamp))),
            Err(error) => drop(failure.lock().get_or_insert(error)),
        }
        bar.set_position(stored as u64);
    }
    drop(writes);
    drop(receiver);
    let packed = packing.await.map_err(|error| ErrorKind::Io.because(error))?;
    match failure.into_inner().or(packed.err()) {
        Some(error) if total > 1 => Err(error.context(format_args!("stopped after {stored} of {total} entities"))),
        Some(error) => Err(error),
        None => {
            let facts = named(name).with("entities", stored).with("etag", version.filter(|_| total == 1));
            Ok(Output::said(
                format!("Stored {stored} {} in {name}.", if stored == 1 { "entity" } else { "entities" }),
                facts,
            ))
        }
    }
}

pub(super) async fn batch(session: &Session, name: &InAccount, source: Source, mode: Mode) -> Result<Output> {
    let table = existing(session, name).await?;
    let (mut partition_key, mut operations) = (None::<String>, Vec::new());
    let mut take = |given: Given| {
        let unknown = |_| {
            invalid(format_args!(
                "{ACTION} is one of insert, replace, merge, insert-or-replace, insert-or-merge and delete"
            ))
        };
        let own = given.action.as_ref().map(|own| Mode::from_str(own, true).map_err(unknown)).transpose()?;
        let if_match = given.etag.as_deref().map(parse_etag).transpose()?;
        let (key, operation) = source.operation(given, own.unwrap_or(mode))?;
        let first = partition_key.get_or_insert_with(|| key.clone());
        if *first != key {
            return Err(invalid(format_args!(
                "a batch has one {PARTITION_KEY}, and this has {} and {}",
                quoted(first),
                quoted(&key)
            )));
        }
        operations.push(EntityOperation { if_match, ..operation });
        check_batch(&key, &operations)
    };
    block_in_place(|| source.open()?.read(&mut take).map_err(|error| source.about(error)))?;
    let (partition_key, count) =
        (partition_key.ok_or_else(|| invalid("the batch has no operations"))?, operations.len());
    let facts =
        named(name).with("operations", count).with("etag", etag(table.write(&partition_key, operations).await?));
    Ok(Output::said(format!("The batch of {count} is committed."), facts))
}
