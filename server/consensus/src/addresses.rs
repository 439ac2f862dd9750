//! Where the nodes of a group are, which the membership can be wrong about.
//!
//! Recording a node's new address takes a majority, and the majority may have moved too. So each message says where its
//! sender is, and that counts before the membership. A voter that hears from no leader asks all the others for their
//! votes, and so is found. A wrong address can only delay: each message also names its receiver, and others refuse it.

use std::collections::BTreeMap;
use std::sync::Arc;

use openraft::BasicNode;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use wasctl_proto::{Address, ErrorKind, NodeId, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope {
    sender: u64,
    sender_address: Address,
    receiver: u64,
}

/// What one node knows. It is a cheap handle: clone it freely.
#[derive(Clone)]
pub(crate) struct Addresses {
    me: u64,
    own: Address,
    heard: Arc<Mutex<BTreeMap<u64, Address>>>,
}

impl Addresses {
    pub(crate) fn new(me: NodeId, own: Address, moved: Vec<(NodeId, Address)>) -> Self {
        let heard = moved.into_iter().chain([(me, own.clone())]).map(|(id, address)| (id.0, address)).collect();
        Self { me: me.0, own, heard: Arc::new(Mutex::new(heard)) }
    }

    pub(crate) fn of(&self, id: u64, recorded: &BasicNode) -> Address {
        self.heard.lock().get(&id).cloned().unwrap_or_else(|| Address::new(&recorded.addr))
    }

    /// What was last heard from a node stays out of date if it has no vote, or does not know where this one is.
    pub(crate) fn correct(&self, id: u64, address: Address) {
        self.heard.lock().insert(id, address);
    }

    pub(crate) fn envelope(&self, receiver: u64) -> Envelope {
        Envelope { sender: self.me, sender_address: self.own.clone(), receiver }
    }

    /// Refuses a message for another node. To answer it would give this node's vote or log a second count.
    pub(crate) fn accept(&self, Envelope { sender, sender_address, receiver }: Envelope) -> Result<()> {
        if receiver != self.me {
            return Err(ErrorKind::Moved.because(format_args!("node {receiver} is no longer at {}", self.own)));
        }
        self.heard.lock().insert(sender, sender_address);
        Ok(())
    }
}
