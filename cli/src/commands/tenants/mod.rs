//! Who uses a stamp: accounts and their groups, what they may use, and what they pay.

pub(super) mod account;
mod bill;
mod group;
mod limits;
mod plan;
mod usage;

use super::Running;
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Accounts and their keys
    #[command(subcommand)]
    Account(account::Command),
    /// Groups of accounts, which share limits and can pay for their members
    #[command(subcommand)]
    Group(group::Command),
    /// Plans: the prices by which accounts are billed
    #[command(subcommand)]
    Plan(plan::Command),
    /// Show what an account stores, and what it has used this month or in another period
    #[command(after_help = "Examples:\n  wasctl usage home\n  wasctl usage home --month 2027-01 --by-container")]
    Usage(usage::Usage),
    /// Show the bill of an account or a group, for this month so far or for another period
    ///
    /// A change of plan, prices or payer counts from its moment. Once a period is over, its bill never changes.
    #[command(after_help = bill::HELP)]
    Bill(bill::Bill),
}

impl Command {
    pub(super) fn run(self, session: &Session) -> Running<'_> {
        match self {
            Self::Account(command) => Box::pin(command.run(session)),
            Self::Group(command) => Box::pin(command.run(session)),
            Self::Plan(command) => Box::pin(command.run(session)),
            Self::Usage(command) => Box::pin(command.run(session)),
            Self::Bill(command) => Box::pin(command.run(session)),
        }
    }
}
