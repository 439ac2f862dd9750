//! Counts what clients use, takes that to each account's ledger, and answers for usage, plans and bills.
//!
//! Requests gather in `counts`, and `rounds` enters them each second, at the stamp that `errands` finds. `statements`
//! and `plans` answer calls, and `bequest` hands ledgers on when a stamp is removed.

mod bequest;
mod counts;
mod errands;
mod plans;
mod rounds;
mod statements;

use std::sync::Arc;

pub(crate) use counts::Counts;
use wasctl_proto::Service;

use crate::FrontEnd;

pub(crate) fn start(front_end: &Arc<FrontEnd>) {
    let host = &front_end.host;
    host.serve(Service::Meter, errands::Errands(front_end.clone()));
    host.spawn(front_end.clone().keep_entering());
    host.spawn(front_end.clone().keep_sampling());
    host.spawn(front_end.clone().check_levels());
}
