//! Tables against a model, through faults, and as the logic of a mount shows them.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::TryStreamExt;
use futures::future::join_all;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;
use wasctl_fuse::tree::Errno;
use wasctl_host::sim::{Weather, seeds};
use wasctl_proto::api::{CollectionKind, Entity, EntityAction, EntityOperation, FileStatus, Replacement};
use wasctl_proto::{ErrorKind, NodeId};
use wasctl_rows::entity::{Value, operation, property};
use wasctl_rows::{Collections, Query, Table};

use crate::harness::machine::{Machine, READ, TRUNCATE};
use crate::harness::stamp::{NODES, Stamp, simulate};

/// The properties and the timestamp of each entity.
type Model = BTreeMap<(String, String), (BTreeMap<String, i32>, u64)>;

async fn new_table(stamp: &Stamp) -> (Collections, Table) {
    let client = stamp.client("home").await;
    let tables = Collections::new(&client, CollectionKind::Table);
    tables.create("people", FileStatus::default()).await.unwrap();
    (tables, Table::new(&client, "people"))
}

/// Heals the last fault and brings on another. Splits and moves are in the object table `table`.
async fn disturb(stamp: &Stamp, rng: &mut StdRng, table: &'static str) {
    stamp.world.set_weather(Weather::default());
    stamp.restart_the_dead().await;
    match rng.random_range(0..5) {
        0 => stamp.crash(rng.random_range(1..=NODES)),
        1 => {
            stamp.crash_all();
            stamp.restart_the_dead().await;
        }
        2 => stamp.world.set_weather(Weather { lost: 0.01, late: 0.01, repeated: 0.02 }),
        _ => {
            let mut partitions = stamp.partitions.list().await.unwrap();
            partitions.retain(|partition| partition.table == wasctl_partition::Table::new(table));
            let chosen = partitions.choose(rng).unwrap().id;
            let moved = stamp.partitions.split(chosen, None).await.map_or(chosen, |[_, upper]| upper);
            stamp.partitions.move_to(moved, NodeId(rng.random_range(1..=NODES))).await.ok();
        }
    }
}

fn numbers(properties: &[wasctl_proto::api::Property]) -> BTreeMap<String, i32> {
    let number =
        |value: &Option<Value>| if let Some(Value::Int32(number)) = value { *number } else { panic!("{value:?}") };
    properties.iter().map(|own| (own.name.clone(), number(&own.value))).collect()
}

fn modelled(entities: Vec<Entity>) -> Model {
    assert!(
        entities.is_sorted_by(|one, other| (&one.partition_key, &one.row_key) < (&other.partition_key, &other.row_key))
    );
    entities
        .into_iter()
        .map(|entity| ((entity.partition_key, entity.row_key), (numbers(&entity.properties), entity.timestamp)))
        .collect()
}

/// What is written gets the timestamp zero.
fn apply(model: &mut Model, key: &str, operation: &EntityOperation) -> Result<(), ErrorKind> {
    use EntityAction::*;
    let key = (key.to_owned(), operation.row_key.clone());
    let mut properties = match (operation.action(), model.remove(&key), operation.if_match) {
        (Insert, Some(_), _) => return Err(ErrorKind::Exists),
        (Replace | Merge | Delete, None, _) | (_, None, Some(_)) => return Err(ErrorKind::NotFound),
        (_, Some((_, timestamp)), Some(wanted)) if timestamp != wanted => return Err(ErrorKind::Conflict),
        (Delete, ..) => return Ok(()),
        (Merge | InsertOrMerge, Some((old, _)), _) => old,
        _ => BTreeMap::new(),
    };
    properties.extend(numbers(&operation.properties));
    model.insert(key, (properties, 0));
    Ok(())
}

#[test]
fn random_batches_and_queries_agree_with_a_model_through_faults() {
    use EntityAction::*;
    for seed in seeds(0..3) {
        println!("seed {seed}");
        simulate(seed, async |stamp| {
            let ((_, table), mut rng, mut model) = (new_table(&stamp).await, StdRng::seed_from_u64(seed), Model::new());
            for _ in 0..250 {
                let key = *["", "a", "a'", "ab", "b", "é"].choose(&mut rng).unwrap();
                let mut batch = Vec::new();
                let count = rng.random_range(1..4);
                for row in ["", "1", "10", "2", "3"].sample(&mut rng, count) {
                    let action = *[InsertOrReplace, InsertOrMerge, InsertOrMerge, Insert, Replace, Merge, Delete]
                        .choose(&mut rng)
                        .unwrap();
                    let own = property(*["A", "B"].choose(&mut rng).unwrap(), Value::Int32(rng.random_range(0..10)));
                    let current = model.get(&(key.into(), (*row).into())).map_or(1, |(_, timestamp)| *timestamp);
                    let if_match = rng.random_bool(0.2).then(|| current - rng.random_range(0..2));
                    batch.push(EntityOperation { if_match, ..operation(action, *row, vec![own]) });
                }
                let mut after = model.clone();
                let expected = batch.iter().try_for_each(|operation| apply(&mut after, key, operation));
                let written = table.write(key, batch).await.map_err(|error| error.kind);
                assert_eq!(written.map(drop), expected);
                if let Ok(timestamp) = written {
                    after.values_mut().filter(|(_, old)| *old == 0).for_each(|(_, old)| *old = timestamp);
                    model = after;
                }
                if rng.random_bool(0.2) {
                    let (operator, top) = (*["eq", "ge"].choose(&mut rng).unwrap(), rng.random_range(1..12));
                    let filter =
                        format!("PartitionKey {operator} '{}' and (A lt 5 or RowKey gt '1')", key.replace('\'', "''"));
                    let query =
                        Query { filter, top: Some(top), snapshot: Duration::from_secs(600), ..Query::default() };
                    let matching = model.clone().into_iter().filter(|((partition, row), (own, _))| {
                        (partition == key || operator == "ge" && partition.as_str() > key)
                            && (own.get("A").is_some_and(|a| *a < 5) || row.as_str() > "1")
                    });
                    assert_eq!(
                        modelled(table.query(query).try_collect().await.unwrap()),
                        matching.take(top as usize).collect()
                    );
                }
                if rng.random_bool(0.04) {
                    disturb(&stamp, &mut rng, "entity").await;
                }
            }
            assert_eq!(modelled(table.query(Query::default()).try_collect().await.unwrap()), model);
        });
    }
}

#[test]
fn the_pages_of_a_query_show_one_moment_across_splits_and_writes() {
    simulate(1, async |stamp| {
        let (_, table) = new_table(&stamp).await;
        let write_all = async |value, rows: [&str; 2]| {
            for key in 0..10 {
                let put = |row| operation(EntityAction::InsertOrReplace, row, vec![property("A", Value::Int32(value))]);
                table.write(&key.to_string(), rows.map(put).into()).await.unwrap();
            }
        };
        write_all(1, ["a", "b"]).await;
        let query = Query { top: Some(3), snapshot: Duration::from_secs(600), ..Query::default() };
        let (mut page, mut rng) = (table.page(&query, None).await.unwrap(), StdRng::seed_from_u64(1));
        let mut seen = page.entities;
        while let Some(next) = page.next {
            write_all(2, ["b", "c"]).await;
            disturb(&stamp, &mut rng, "entity").await;
            page = table.page(&query, Some(next)).await.unwrap();
            seen.append(&mut page.entities);
        }
        assert_eq!(modelled(seen).into_values().map(|(own, _)| own["A"]).collect::<Vec<_>>(), [1; 20]);
    });
}

#[test]
fn of_writers_with_one_etag_exactly_one_wins() {
    simulate(2, async |stamp| {
        let (_, table) = new_table(&stamp).await;
        let put = operation(EntityAction::InsertOrReplace, "r", Vec::new());
        let if_match = Some(table.write("p", vec![put.clone()]).await.unwrap());
        let racers = (0..8).map(async |_| {
            Table::new(&stamp.client("home").await, "people")
                .write("p", vec![EntityOperation { if_match, ..put.clone() }])
                .await
        });
        let losers: Vec<_> =
            join_all(racers).await.into_iter().filter_map(|outcome| Some(outcome.err()?.kind)).collect();
        assert_eq!(losers, [ErrorKind::Conflict; 7]);
    });
}

#[test]
fn a_new_table_has_no_entity_of_a_deleted_namesake_or_of_another_account() {
    simulate(3, async |stamp| {
        let (tables, table) = new_table(&stamp).await;
        for key in 0..30 {
            let batch = (0..100).map(|row| operation(EntityAction::Insert, row.to_string(), Vec::new()));
            table.write(&key.to_string(), batch.collect()).await.unwrap();
        }
        stamp.admin().create_account("other").await.unwrap();
        assert_eq!(
            Table::new(&stamp.client("other").await, "people").get("0", "0").await.unwrap_err().kind,
            ErrorKind::NotFound
        );
        assert_eq!(tables.delete("people", false).await.unwrap_err().kind, ErrorKind::NotEmpty);
        tables.delete("people", true).await.unwrap();
        stamp.crash_all();
        stamp.restart_the_dead().await;
        assert_eq!(table.get("0", "0").await.unwrap_err().kind, ErrorKind::NotFound);
        stamp.until("the name is free", async || tables.create("People", FileStatus::default()).await.is_ok()).await;
        assert_eq!(table.query(Query::default()).try_collect::<Vec<_>>().await.unwrap(), []);
    });
}

#[test]
fn an_open_sees_the_row_that_another_mount_closed_and_keeps_it_whole() {
    simulate(4, async |stamp| {
        let (one, two) = (Machine::mount_tables(&stamp, "one").await, Machine::mount_tables(&stamp, "two").await);
        one.mkdir("people").await.unwrap();
        two.mkdir("people/uk").await.unwrap();
        let row = "people/uk/ada.json";
        one.put(row, b"{\"A\": 1}").await.unwrap();
        let (reader, writer) = (two.open(row, READ).await.unwrap(), one.open(row, TRUNCATE).await.unwrap());
        writer.write(0, b"{\"A\": ").await.unwrap();
        assert_eq!(two.get(row).await.unwrap(), b"{\"A\": 1}");
        writer.write(6, b"2}").await.unwrap();
        writer.close().await.unwrap();
        assert_eq!(two.get(row).await.unwrap(), b"{\"A\": 2}");
        assert_eq!(two.put(row, b"{\"A\": 3").await, Err(Errno::INVAL));
        two.put("people/uk/ada.tmp", b"{}").await.unwrap();
        assert_eq!(one.list("people/uk").await.unwrap(), ["ada.json"]);
        assert_eq!(two.rename("people/uk/ada.tmp", row, Replacement::Refuse).await, Err(Errno::EXIST));
        assert_eq!(one.get(row).await.unwrap(), b"{\"A\": 2}");
        one.remove(row, false).await.unwrap();
        sleep(Duration::from_secs(1)).await;
        assert_eq!(two.tree.read(reader.at(0), 99).await.unwrap(), b"{\"A\": 1}"[..]);
        assert_eq!(two.get(row).await, Err(Errno::NOENT));
    });
}

#[test]
fn a_listing_gives_each_row_once_while_others_come_and_go() {
    simulate(5, async |stamp| {
        let (_, table) = new_table(&stamp).await;
        let change = async |action, rows: Vec<String>| {
            table.write("p", rows.into_iter().map(|row| operation(action, row, Vec::new())).collect()).await.unwrap()
        };
        change(EntityAction::Insert, (100..200).map(|row| row.to_string()).collect()).await;
        let machine = Machine::mount_tables(&stamp, "one").await;
        let (mut at, mut names) = (machine.open_directory("people/p").await.unwrap(), Vec::new());
        for round in 0..20 {
            names.extend(machine.read_directory(&mut at, 7, round % 2 == 0).await.unwrap());
            change(EntityAction::Delete, vec![(100 + round).to_string()]).await;
            change(EntityAction::Insert, vec![format!("0{round}a"), format!("0{round}b")]).await;
        }
        assert_eq!(names[2..], (100..200).map(|row| format!("{row}.json")).collect::<Vec<_>>());
    });
}
