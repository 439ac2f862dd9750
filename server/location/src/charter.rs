//! What a stamp keeps in its own Raft group, so that it finds the others without the location service.

use serde::{Deserialize, Serialize};
use wasctl_consensus::Machine;

use crate::{Chart, Roster};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Charter {
    /// Of generation zero on a stamp that was never joined to another.
    pub(crate) roster: Roster,
    /// What a generation that this stamp has founded starts from, until it has started.
    pub(crate) seed: Option<Chart>,
}

impl Machine for Charter {
    const SECTION: &'static str = "charter";
    type Command = Self;
    /// The one that is in force.
    type Reply = Roster;

    fn apply(&mut self, offered: Self) -> Roster {
        if offered.roster.edition() > self.roster.edition() {
            *self = offered;
        }
        self.roster.clone()
    }
}
