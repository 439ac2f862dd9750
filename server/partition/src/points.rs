//! The pressure points of the partition layer: steps between which a fault matters, and rare paths.

wasctl_host::points! {
    press COMMIT_BEFORE_LINK = "commit.before-link": "uploaded bytes are about to be listed for their commit";
    press COMMIT_AFTER_SYNC = "commit.after-sync": "a record of the commit log is synced, and nobody told yet";
    reach REQUEST_REPEATED = "request.repeated": "a retry has found the outcome of an earlier try";
    reach TRANSACTION_CONFLICT = "transaction.conflict": "a transaction lost a race, and runs again";
    reach LEASE_LAPSED = "lease.lapsed": "an answer waits because its server's lease has run out";
    press EVICT_BEFORE_COMMIT = "evict.before-commit": "a server's lease is waited out, and its partitions not yet moved";
    press MOVE_AFTER_RELEASE = "move.after-release": "a partition is closed, and not yet given to its next server";
    press LOAD_AFTER_FENCE = "load.after-fence": "a partition's earlier owner is fenced, and nothing read yet";
    reach LOAD_SKIPPED_COMMIT = "load.skipped-commit": "a log holds a commit twice, or one that a checkpoint has";
    reach LOAD_FOUND_INTENT = "load.found-intent": "a partition loads with a prepared transaction";
    reach LOAD_FOUND_DECISION = "load.found-decision": "a partition loads with a decision that is yet to be told";
    press SPLIT_BEFORE_MANIFEST = "split.before-manifest": "half of a split lists its parent's extents, and has no manifest";
    press MERGE_BEFORE_MANIFEST = "merge.before-manifest": "a merge lists its parents' extents, and has no manifest";
    press CHECKPOINT_BEFORE_MANIFEST = "checkpoint.before-manifest": "a checkpoint is written, and in no manifest yet";
    press CHECKPOINT_BEFORE_TRIM = "checkpoint.before-trim": "a checkpoint is in force, and the log not yet cut";
    press COMPACT_BEFORE_MANIFEST = "compact.before-manifest": "checkpoints are merged, and in no manifest yet";
    press COMPACT_BEFORE_TRIM = "compact.before-trim": "a merged checkpoint is in force, and the old ones still listed";
    press TWO_PHASE_AFTER_PREPARE = "two-phase.after-prepare": "all intents are synced, and nothing is decided";
    press TWO_PHASE_AFTER_DECISION = "two-phase.after-decision": "a decision is synced, and no participant told";
    press TWO_PHASE_BEFORE_FORGET = "two-phase.before-forget": "all participants are told, and the decision still kept";
    reach TWO_PHASE_ASKED_COMMITTED = "two-phase.asked-committed": "a participant had to ask, and learns of a commit";
    reach TWO_PHASE_ASKED_ABORTED = "two-phase.asked-aborted": "a participant had to ask, and learns of an abort";
    press MOMENT_BEFORE_KEEP = "moment.before-keep": "a moment has its time, and no partition has logged it";
    press COLLECT_BEFORE_SWAP = "collect.before-swap": "live bytes are copied, and no row points to the copy yet";
    press COLLECT_BEFORE_UNLIST = "collect.before-unlist": "the live bytes are summed, and dead extents still listed";
}
