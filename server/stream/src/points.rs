//! The pressure points of the stream layer: steps between which a fault matters, and rare paths.

wasctl_host::points! {
    press APPEND_BEFORE_WRITE = "append.before-write": "a replica has accepted an append and not yet written it";
    press APPEND_AFTER_SYNC = "append.after-sync": "a replica has synced an append and not yet answered";
    reach APPEND_FAILED_OVER = "append.failed-over": "a writer gives up its extent after a failure";
    press EXTEND_AFTER_COMMIT = "extend.after-commit": "a new extent is recorded, and its writer does not know yet";
    reach JOURNAL_TURNED = "journal.turned": "a journal begins to overwrite its other half";
    reach JOURNAL_REPLAYED = "journal.replayed": "a starting node has written its journal's appends again";
    reach SEAL_BY_VOTES = "seal.by-votes": "replicas that stayed up have set the length of a writer's last extent";
    reach SEAL_BY_LONGEST = "seal.by-longest": "no replica had stayed up, so the longest has set the length";
    reach SEAL_VOTE_WITHHELD = "seal.vote-withheld": "a replica found its own tail damaged, and did not vote";
    reach SEAL_TAIL_COPIED = "seal.tail-copied": "a tail was on too few disks to be shown, and has been copied";
    press SEAL_BEFORE_COMMIT = "seal.before-commit": "a seal's length is chosen and not yet recorded";
    reach PIECE_DAMAGED = "piece.damaged": "a node has found a replica or a fragment damaged or missing";
    reach READ_ELSEWHERE = "read.elsewhere": "a read was answered by another replica than its first choice";
    reach READ_RECONSTRUCTED = "read.reconstructed": "a range of a fragment was computed from the others";
    reach MEND_COPIED = "mend.copied": "blocks that a piece lacked were fetched";
    reach MEND_REWRITES = "mend.rewrites": "a piece is written again whole, because a sync of it had failed";
    press MEND_BEFORE_SYNC = "mend.before-sync": "a piece is mended and not yet synced";
    press MEND_BEFORE_COMMIT = "mend.before-commit": "pieces are mended, and that is not yet recorded";
    press TRIM_BEFORE_DROP = "trim.before-drop": "the pieces to keep are checked, and the others not yet dropped";
    press CODE_BEFORE_DROP = "code.before-drop": "fragments are proved, and the replicas not yet dropped";
    reach CODE_DISPROVED = "code.disproved": "new fragments failed their proof, and are given up";
    press AUDIT_BEFORE_DELETE = "audit.before-delete": "a disk is about to delete a file that is no longer listed";
}
