//! What sets accounts apart: keys, groups, limits, throttling and bills.

mod access;
mod billing;
mod groups;
mod isolation;
mod quotas;
mod rates;
mod throttling;

use wasctl_proto::api::{LimitKind, SetLevel, SetTerms, TermsEdit};

use crate::harness::stamp::Stamp;

async fn set_terms(stamp: &Stamp, account: &str, edit: TermsEdit) {
    let nonce = stamp.world.random(rand::RngExt::random);
    stamp.operator().call(SetTerms { nonce, name: account.into(), edit }).await.unwrap();
}

/// `None` lifts the limit.
fn hard(kind: LimitKind, level: impl Into<Option<usize>>) -> Vec<SetLevel> {
    vec![SetLevel { kind: kind.into(), is_hard: true, level: level.into().map(|level| level as u64) }]
}

/// Sets a hard level of the account `home`.
async fn limit(stamp: &Stamp, kind: LimitKind, level: impl Into<Option<usize>>) {
    set_terms(stamp, "home", TermsEdit { levels: hard(kind, level), ..TermsEdit::default() }).await;
}
