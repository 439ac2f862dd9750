//! Entities on standard output.

use std::io::{self, BufWriter, Write};

use futures::TryStreamExt;
use futures::stream::BoxStream;
use wasctl_proto::api::Entity;
use wasctl_proto::{ErrorKind, Result};
use wasctl_rows::entity::json::{ETAG, whole};
use wasctl_rows::entity::{PARTITION_KEY, ROW_KEY, TIMESTAMP, etag, to_text};
use wasctl_rows::file::CsvWriter;

use crate::output::{Output, Record, unless_pipe_closed};
use crate::session::Session;

/// How to print entities. All but a table can be read back exactly.
#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
}

impl Format {
    pub(super) fn chosen(format: Option<Self>, session: &Session) -> Result<Self> {
        match (format, session.json) {
            (None | Some(Self::Json), true) => Ok(Self::Json),
            (Some(_), true) => Err(ErrorKind::Invalid.because("--json and --format disagree; give only one")),
            (format, false) => Ok(format.unwrap_or(Self::Table)),
        }
    }

    pub(super) fn record(self, entity: &Entity) -> Record {
        if self == Self::Json {
            return whole(entity).into_iter().fold(Record::new(), |record, (name, value)| record.with(name, value));
        }
        let keys = Record::new().with(PARTITION_KEY, &entity.partition_key).with(ROW_KEY, &entity.row_key);
        let own = entity
            .properties
            .iter()
            .fold(keys, |record, own| record.with(own.name.clone(), own.value.as_ref().map(to_text)));
        own.detail(TIMESTAMP, wasctl_proto::Timestamp(entity.timestamp)).detail(ETAG, etag(entity.timestamp))
    }

    pub(super) fn shape(self, output: Output) -> Output {
        if self == Self::Json { output.into_json() } else { output }
    }

    pub(super) async fn list(self, mut entities: BoxStream<'static, Result<Entity>>) -> Result<Output> {
        let mut out = BufWriter::new(io::stdout());
        let written = match self {
            Self::Table | Self::Json => {
                return Ok(self.shape(Output::stream(entities.map_ok(move |entity| self.record(&entity)))));
            }
            Self::Jsonl => loop {
                let Some(entity) = entities.try_next().await? else { break out.flush() };
                if let Err(error) = writeln!(out, "{}", serde_json::Value::from(whole(&entity))) {
                    break Err(error);
                }
            },
            Self::Csv => {
                let mut writer = CsvWriter::new()?;
                while let Some(entity) = entities.try_next().await? {
                    writer.add(&entity)?;
                }
                writer.finish(out)?
            }
        };
        unless_pipe_closed(written).map(|()| Output::nothing())
    }
}
