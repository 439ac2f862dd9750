//! openraft's own checks of a log and a state machine, on RocksDB.

use openraft::StorageError;
use openraft::testing::log::{StoreBuilder, Suite};
use tempfile::TempDir;
use wasctl_host::sim;
use wasctl_proto::Address;

use crate::log::Log;
use crate::state::{Sections, State};
use crate::{Runtime, Store, Types};

struct OnRocksDb(wasctl_host::Host);

impl StoreBuilder<Types, Log, State, TempDir> for OnRocksDb {
    async fn build(&self) -> Result<(TempDir, Log, State), StorageError<Types>> {
        let directory = TempDir::new().unwrap();
        let (writer, mut stored) = Store::rocksdb(directory.path()).unwrap().open(&self.0).await.unwrap();
        Ok((
            directory,
            Log::load(writer.clone(), &stored).unwrap(),
            State::load(Sections::new(), writer, &mut stored).unwrap(),
        ))
    }
}

#[test]
fn the_store_passes_the_suite() {
    sim::run(0, async |world| {
        Runtime::scope(0, Suite::test_all(OnRocksDb(world.boot(&Address::new("node"))))).await.unwrap();
    });
}
