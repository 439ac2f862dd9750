//! What goes wrong, and the upkeep that goes on within each stamp meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::FutureExt;
use rand::RngExt;
use tokio::time::{sleep, timeout};
use wasctl_host::sim::Weather;
use wasctl_proto::{Address, Result};

use super::{STAMPS, Voyage};
use crate::harness::nodes::address;
use crate::harness::stamp::Stamp;
use crate::trials::{Chance, choices, together};

const UPKEEP_LIMIT: Duration = Duration::from_secs(20);

choices!(Fault {
    /// Between two stamps, one way or both.
    LinkCut,
    /// What is sent from one stamp to another arrives only afterwards.
    LinkStall,
    /// From the other stamps. Clients still reach it.
    StampCutOff,
    /// Lost, late and repeated messages.
    Weather,
    NodePowerCut,
    NodePause,
    StampPowerCut,
    Split,
    Merge,
    MovePartition,
    Collection,
});

impl Fault {
    fn is_upkeep(self) -> bool {
        matches!(self, Self::Split | Self::Merge | Self::MovePartition | Self::Collection)
    }
}

/// For each stamp, whether its nodes are to stay down.
pub(super) type Lost = Arc<[AtomicBool; STAMPS]>;

impl Voyage {
    pub(super) fn keep_nodes_running(&self) {
        for (index, stamp) in self.stamps.iter().enumerate() {
            for node in stamp.nodes.numbers() {
                let (Stamp { world, nodes, .. }, lost) = (stamp.clone(), self.lost.clone());
                tokio::spawn(async move {
                    loop {
                        if let Some(host) = world.host(&address(node)) {
                            host.stopped().await;
                        }
                        sleep(Duration::from_millis(world.random(|rng| rng.random_range(1..2000)))).await;
                        if !lost[index].load(Ordering::Relaxed) {
                            nodes.boot(node).await.ok();
                        }
                    }
                });
            }
        }
    }

    pub(super) async fn cause_faults(&self) {
        let faults: Vec<_> = self.faults.iter().copied().filter(|fault| !fault.is_upkeep()).collect();
        let one_after_another = async || {
            while self.goes_on(8000).await {
                self.cause(self.pick(&faults)).await;
            }
        };
        together([one_after_another().boxed_local(), one_after_another().boxed_local()]).await;
    }

    async fn cause(&self, fault: Fault) {
        let one = self.below(STAMPS);
        let (other, is_mutual) = ((one + 1 + self.below(STAMPS - 1)) % STAMPS, self.below(2) == 0);
        let (world, node) = (&self.stamps[one].world, self.pick(&self.stamps[one].nodes.addresses()));
        let set = |on: bool| match fault {
            Fault::LinkCut if is_mutual => [(one, other), (other, one)].into_iter().for_each(|way| self.cut(way, on)),
            Fault::LinkCut => self.cut((one, other), on),
            Fault::LinkStall if on => self.each_way((one, other), |from, to| world.stall(from, to)),
            Fault::LinkStall => self.cut((one, other), false),
            Fault::StampCutOff => self.cut_off(one, on),
            Fault::Weather if on => world.set_weather(Weather { lost: 0.01, late: 0.01, repeated: 0.05 }),
            Fault::Weather => world.set_weather(Weather::default()),
            Fault::NodePowerCut if on => world.crash(&node),
            Fault::NodePause if on => world.pause(&node),
            Fault::NodePause => world.resume(&node),
            Fault::StampPowerCut if on => self.stamps[one].crash_all(),
            _ => {}
        };
        tracing::info!(?fault, one, other, is_mutual, %node);
        set(true);
        self.pause(self.pick(&[500, 3000, 12_000])).await;
        set(false);
        tracing::info!(?fault, "over");
        self.count("fault", fault);
    }

    fn each_way(&self, (from, to): (usize, usize), act: impl Fn(&Address, &Address)) {
        for from in self.stamps[from].nodes.addresses() {
            self.stamps[to].nodes.addresses().iter().for_each(|to| act(&from, to));
        }
    }

    fn cut(&self, way: (usize, usize), is_cut: bool) {
        let world = &self.stamps[0].world;
        self.each_way(way, |from, to| if is_cut { world.cut(from, to) } else { world.mend(from, to) });
    }

    pub(super) fn cut_off(&self, stamp: usize, is_cut: bool) {
        for other in (0..STAMPS).filter(|other| *other != stamp) {
            [(stamp, other), (other, stamp)].into_iter().for_each(|way| self.cut(way, is_cut));
        }
    }

    pub(super) fn lose(&self, stamp: usize, is_lost: bool) {
        self.lost[stamp].store(is_lost, Ordering::Relaxed);
        if is_lost {
            self.stamps[stamp].crash_all();
        }
    }

    /// Any of it may fail, under the faults.
    pub(super) async fn do_upkeep(&self) {
        let kinds: Vec<_> =
            self.faults.iter().copied().filter(|fault| fault.is_upkeep() && *fault != Fault::Split).collect();
        let kinds = [&kinds[..], &[Fault::Split; 2]].concat();
        while self.goes_on(1500).await {
            let (kind, stamp) = (self.pick(&kinds), &self.stamps[self.below(STAMPS)]);
            if let Ok(Ok(true)) = timeout(UPKEEP_LIMIT, self.tend(kind, stamp).boxed_local()).await {
                self.count("fault", kind);
            }
        }
    }

    async fn tend(&self, kind: Fault, stamp: &Stamp) -> Result<bool> {
        let partitions = stamp.partitions.list().await?;
        let place = self.below(partitions.len());
        let (one, next) = (&partitions[place], partitions.get(place + 1));
        match kind {
            Fault::Split => stamp.partitions.split(one.id, None).await.map(|_| true),
            Fault::Merge => match next.filter(|next| next.table == one.table) {
                Some(next) => stamp.partitions.merge(one.id, next.id).await.map(|_| true),
                None => Ok(false),
            },
            Fault::MovePartition => {
                stamp.partitions.move_to(one.id, self.pick(&stamp.nodes.ids())).await.map(|()| true)
            }
            _ => {
                let node = stamp.node();
                node.host.clone().run_to_end(async move { node.front_end.release_garbage().await }).await?;
                stamp.partitions.collect_garbage().await.map(|_| true)
            }
        }
    }
}
