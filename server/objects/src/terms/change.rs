//! How an account's terms are changed, and what is refused.

use serde::{Deserialize, Serialize};
use wasctl_partition::Transaction;
use wasctl_proto::{ErrorKind, Result};

use super::{LevelChange, State, Terms, catalogue};

/// Each is read with the account, and counted at each request.
const MOST_GROUPS: usize = 16;

/// All of it takes effect at one moment, or none of it does. What is absent stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TermsChange {
    pub state: Option<State>,
    pub levels: Vec<LevelChange>,
    /// Leaves every group that `join` does not name.
    pub leave_others: bool,
    pub leave: Vec<String>,
    pub join: Vec<String>,
    /// If absent, the first of `join` pays for an account that had no group, or that leaves its payer.
    pub payer: Option<Option<String>>,
    pub plan: Option<Option<String>>,
}

impl TermsChange {
    /// The terms that follow `old`. Whatever they newly name is in the catalogue.
    pub(super) async fn check(&self, tx: &mut Transaction, old: &Terms) -> Result<Terms> {
        let new = self.apply(old)?;
        for group in new.groups.difference(&old.groups) {
            catalogue::group(tx, group).await?.ok_or_else(|| catalogue::no_group(group))?;
        }
        if let Some(name) = new.plan.as_ref().filter(|_| new.plan != old.plan) {
            let plan = catalogue::plan(tx, name).await?;
            plan.filter(|plan| plan.prices().is_some()).ok_or_else(|| catalogue::no_plan(name))?;
        }
        Ok(new)
    }

    fn apply(&self, old: &Terms) -> Result<Terms> {
        let invalid = |refusal: String| Err(ErrorKind::Invalid.because(refusal));
        let mut groups = old.groups.clone();
        for group in &self.leave {
            if self.join.contains(group) {
                return invalid(format!("the account cannot both join and leave group {group:?}"));
            }
            if !old.groups.contains(group) {
                return Err(ErrorKind::NotFound
                    .because(format_args!("the account is not in group {group:?}; see `wasctl account show`")));
            }
        }
        groups.retain(|group| !self.leave_others && !self.leave.contains(group));
        groups.extend(self.join.iter().cloned());
        if groups.len() > MOST_GROUPS {
            return invalid(format!("an account can be in {MOST_GROUPS} groups at most"));
        }
        let payer = match (&self.payer, &old.payer) {
            (Some(Some(payer)), _) if !groups.contains(payer) => {
                return invalid(format!("group {payer:?} can pay only for its members; add --join {payer}"));
            }
            (Some(payer), _) => payer.clone(),
            (None, Some(payer)) if groups.contains(payer) => Some(payer.clone()),
            (None, Some(payer)) if self.join.is_empty() && !groups.is_empty() => {
                return invalid(format!("group {payer} pays for the account; say with --payer who is to pay now"));
            }
            (None, None) if !old.groups.is_empty() => None,
            (None, _) => self.join.first().cloned(),
        };
        Ok(Terms {
            state: self.state.unwrap_or(old.state),
            limits: old.limits.changed(&self.levels, &Terms::default().limits)?,
            groups,
            payer,
            plan: self.plan.clone().unwrap_or_else(|| old.plan.clone()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::{Measure, USUAL_QUOTA};

    fn moving(leave: &[&str], join: &[&str]) -> TermsChange {
        let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        TermsChange { leave: names(leave), join: names(join), ..TermsChange::default() }
    }

    #[test]
    fn exactly_one_pays_whatever_is_joined_or_left() {
        let payer = |change: TermsChange, old| change.apply(old).map(|new| new.payer).map_err(|error| error.kind);
        let first = moving(&[], &["b", "a"]).apply(&Terms::default()).unwrap();
        assert_eq!(first.payer.as_deref(), Some("b"));
        assert_eq!(payer(moving(&["a"], &["c"]), &first), Ok(Some("b".into())));
        assert_eq!(payer(moving(&["b"], &["c"]), &first), Ok(Some("c".into())));
        assert_eq!(payer(moving(&["a", "b"], &[]), &first), Ok(None));
        assert_eq!(payer(moving(&["b"], &[]), &first), Err(ErrorKind::Invalid));
        assert_eq!(payer(moving(&["c"], &[]), &first), Err(ErrorKind::NotFound));
        let stranger = TermsChange { payer: Some(Some("c".into())), ..TermsChange::default() };
        assert_eq!(payer(stranger, &first), Err(ErrorKind::Invalid));
        let own = Terms { payer: None, ..first.clone() };
        assert_eq!(payer(moving(&[], &["c"]), &own), Ok(None));
    }

    #[test]
    fn an_account_always_has_a_quota_and_its_warning_comes_first() {
        let level = |is_hard, level| TermsChange {
            levels: vec![LevelChange { measure: Measure::StoredBytes, is_hard, level }],
            ..TermsChange::default()
        };
        let capped = level(true, Some(100)).apply(&Terms::default()).unwrap();
        assert!(level(false, Some(100)).apply(&capped).is_ok());
        assert!(level(false, Some(101)).apply(&capped).is_err());
        assert_eq!(level(true, None).apply(&capped).unwrap().limits[Measure::StoredBytes].hard, Some(USUAL_QUOTA));
    }
}
