//! What the simulated network and disks do wrong. [`World::reached`](super::World::reached) counts them.

crate::points! {
    reach LOST = "network.lost": "a message vanished";
    reach RESET = "network.reset": "a connection broke under a call";
    reach LATE = "network.late": "a message was held up for seconds";
    reach REPEATED = "network.repeated": "a request arrived twice";
    reach CUT = "network.cut": "a message met a partition of the network";
    reach STALLED = "network.stalled": "a message arrived only after a partition had healed";
    reach WRITE_LOST = "disk.write-lost": "a power cut undid a write";
    reach WRITE_TORN = "disk.write-torn": "a power cut left part of a write";
    reach NAME_LOST = "disk.name-lost": "a power cut undid the making or deletion of a file";
    reach SYNC_FAILED = "disk.sync-failed": "a sync failed, and dropped the bytes that it was to store";
    reach NO_SPACE = "disk.no-space": "a write found the disk full";
}
