//! What a node does while it leads the stamp's Raft group.

pub(crate) mod alarms;
pub(crate) mod voters;

use crate::{Node, jobs};

/// A change of term drops whatever was under way. It is all safe to start again, here or elsewhere.
pub(crate) async fn work_while_leading(node: Node) {
    let mut leadership = node.group.leadership();
    loop {
        let leading = leadership.borrow_and_update().is_some();
        let work = async { tokio::join!(jobs::run_all(&node), voters::keep_in_step(&node), alarms::keep_watch(&node)) };
        tokio::select! {
            biased;
            changed = leadership.changed() => if changed.is_err() { return },
            _ = work, if leading => {}
        }
    }
}
