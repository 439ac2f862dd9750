//! `table`. Files of entities come in through `load`, and entities go out through `show`.

mod load;
mod show;

use futures::{StreamExt, stream};
use load::{Mode, Source};
use show::Format;
use wasctl_proto::api::{CollectionKind, EntityAction};
use wasctl_proto::{ErrorKind, Result};
use wasctl_rows::entity::{PARTITION_KEY, check_property_name, operation, parse_etag};
use wasctl_rows::filter::{Filter, literal};
use wasctl_rows::{Query, Table, quoted};

use super::collection::{self, named};
use crate::input::{self, Consent, IfNotExists, InAccount};
use crate::output::Output;
use crate::session::Session;

const KIND: CollectionKind = CollectionKind::Table;
const TABLE: &str = "ACCOUNT/NAME";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a table
    #[command(after_help = "Example:\n  wasctl table create home/people")]
    Create {
        /// The table, such as home/people
        #[arg(value_name = TABLE)]
        table: InAccount,
        #[command(flatten)]
        if_not_exists: IfNotExists,
    },
    /// List the tables of an account, or of every account whose key is held
    #[command(after_help = "Example:\n  wasctl table list home")]
    List {
        /// Only those of this account
        account: Option<String>,
    },
    /// Store the entities of a JSON, JSON Lines or CSV file
    ///
    /// The whole file is checked before anything is stored. It is then stored in many commits; for all
    /// or nothing, use `table batch`.
    #[command(after_help = r#"Examples:
  echo '{"PartitionKey": "uk", "RowKey": "ada", "Born": 1815}' | wasctl table put home/people
  wasctl table put home/people people.csv --partition-key uk --row-key-from Id --type Zip=string"#)]
    Put {
        /// The table, such as home/people
        #[arg(value_name = TABLE)]
        table: InAccount,
        #[command(flatten)]
        source: Source,
        /// What to do with each entity
        #[arg(long, value_enum, default_value_t = Mode::InsertOrReplace)]
        mode: Mode,
        /// Write the one entity of the file only if the stored one has this ETag
        #[arg(long, value_name = "ETAG", value_parser = parse_etag)]
        if_match: Option<u64>,
    },
    /// Carry out up to 100 operations under one partition key, all or none
    ///
    /// The file is as for `table put`. An entity can name its own mode as odata.op, and the ETag that
    /// it has to find as odata.etag.
    #[command(after_help = r#"Examples:
  wasctl table batch home/people changes.jsonl
  echo '[{"RowKey": "ada", "odata.op": "delete"}, {"RowKey": "lovelace"}]' | wasctl table batch home/people --partition-key uk"#)]
    Batch {
        /// The table, such as home/people
        #[arg(value_name = TABLE)]
        table: InAccount,
        #[command(flatten)]
        source: Source,
        /// What to do with each entity that has no odata.op
        #[arg(long, value_enum, default_value_t = Mode::InsertOrReplace)]
        mode: Mode,
    },
    /// Show one entity
    #[command(after_help = "Example:\n  wasctl table get home/people uk ada --json")]
    Get {
        /// The table, such as home/people
        #[arg(value_name = TABLE)]
        table: InAccount,
        /// The entity's partition key
        partition_key: String,
        /// The entity's row key
        row_key: String,
        /// How to print entities. All but a table can be read back exactly
        #[arg(long, value_enum)]
        format: Option<Format>,
    },
    /// List the entities that match a filter, in key order, as they all were at one moment
    #[command(after_help = r#"Examples:
  wasctl table query home/people --filter "Born lt 1900 and Name ge 'A'" --select Name,Born
  wasctl table query home/people --format csv > people.csv"#)]
    Query {
        /// The table, such as home/people
        #[arg(value_name = TABLE)]
        table: InAccount,
        /// An OData filter: eq, ne, lt, le, gt and ge, under and, or and not
        #[arg(long, default_value = "", hide_default_value = true)]
        filter: String,
        /// Only entities with this partition key
        #[arg(long, value_name = "KEY")]
        partition_key: Option<String>,
        /// The properties to show beside the keys
        #[arg(long, value_name = "NAMES", value_delimiter = ',')]
        select: Vec<String>,
        /// Stop after this many entities
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
        top: Option<u64>,
        /// How long the query may take, up to an hour. With 0s there is no limit, and each page shows its own moment
        #[arg(long, value_name = "TIME", default_value = "10m", value_parser = input::duration)]
        snapshot: std::time::Duration,
        /// How to print entities. All but a table can be read back exactly
        #[arg(long, value_enum)]
        format: Option<Format>,
    },
    /// Delete one entity or, with no keys, the table and all its entities
    #[command(
        after_help = "Examples:\n  wasctl table delete home/people uk ada --yes\n  wasctl table delete home/people --yes"
    )]
    Delete {
        /// The table, such as home/people
        #[arg(value_name = TABLE)]
        table: InAccount,
        /// The entity's partition key
        #[arg(requires = "row_key")]
        partition_key: Option<String>,
        /// The entity's row key
        row_key: Option<String>,
        /// Delete the entity only if it has this ETag
        #[arg(long, value_name = "ETAG", value_parser = parse_etag, requires = "row_key")]
        if_match: Option<u64>,
        #[command(flatten)]
        consent: Consent,
    },
}

async fn open(session: &Session, table: &InAccount) -> Result<Table> {
    Ok(Table::new(&session.account(&table.account).await?, &table.name))
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Create { table, if_not_exists } => collection::create(session, KIND, &table, if_not_exists).await,
            Self::List { account } => {
                Ok(Output::list(collection::list(session, KIND, account).await?.into_iter().map(|(.., row)| row)))
            }
            Self::Put { table, source, mode, if_match } => load::put(session, &table, source, mode, if_match).await,
            Self::Batch { table, source, mode } => load::batch(session, &table, source, mode).await,
            Self::Get { table, partition_key, row_key, format } => {
                let format = Format::chosen(format, session)?;
                let found = open(session, &table).await?.get(&partition_key, &row_key).await?;
                let missing = format!("{table} has no entity {} {}", quoted(&partition_key), quoted(&row_key));
                let entity = found.ok_or_else(|| ErrorKind::NotFound.because(missing))?;
                match format {
                    Format::Table | Format::Json => Ok(format.shape(Output::one(format.record(&entity)))),
                    Format::Jsonl | Format::Csv => format.list(stream::iter([Ok(entity)]).boxed()).await,
                }
            }
            Self::Query { table, mut filter, partition_key, mut select, top, snapshot, format } => {
                let format = Format::chosen(format, session)?;
                filter.parse::<Filter>()?;
                if let Some(key) = partition_key {
                    let rest = if filter.trim().is_empty() { "true" } else { &filter };
                    filter = format!("{PARTITION_KEY} eq {} and ({rest})", literal(&key));
                }
                select.iter_mut().for_each(|name| *name = name.trim().into());
                select.iter().try_for_each(|name| check_property_name(name))?;
                format.list(open(session, &table).await?.query(Query { filter, select, top, snapshot })).await
            }
            Self::Delete { table, partition_key: Some(partition_key), row_key: Some(row_key), if_match, consent } => {
                let (entities, keys) =
                    (open(session, &table).await?, format!("{} {}", quoted(&partition_key), quoted(&row_key)));
                consent.ask(&format!("delete the entity {keys} of {table}"))?;
                let mut delete = operation(EntityAction::Delete, &row_key, Vec::new());
                delete.if_match = if_match;
                entities.write(&partition_key, vec![delete]).await?;
                let facts = named(&table).with("partition_key", partition_key).with("row_key", row_key);
                Ok(Output::said(format!("The entity {keys} is deleted."), facts))
            }
            Self::Delete { table, consent, .. } => collection::delete(session, KIND, &table, consent).await,
        }
    }
}
