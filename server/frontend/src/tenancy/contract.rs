//! The contract's calls about terms and groups.

use wasctl_objects::AccountId;
use wasctl_objects::terms::{Amounts, Edit, Group, LevelChange, Limit, Limits, Measure, State, Terms, TermsChange};
use wasctl_proto::api::{
    AccountState, AccountTerms, DeleteGroup, GroupInfo, GroupList, LimitInfo, LimitKind, PutGroup, SetLevel, SetTerms,
    TermsEdit, TermsPage,
};
use wasctl_proto::{Error, ErrorKind, Result};

use super::{Reading, no_account};
use crate::FrontEnd;

const KINDS: [(Measure, LimitKind); 5] = [
    (Measure::StoredBytes, LimitKind::StoredBytes),
    (Measure::Objects, LimitKind::Objects),
    (Measure::Requests, LimitKind::Requests),
    (Measure::BytesIn, LimitKind::BytesIn),
    (Measure::BytesOut, LimitKind::BytesOut),
];

/// All but the first are for the admin alone.
impl FrontEnd {
    pub(crate) async fn own_terms(&self, account: AccountId) -> Result<AccountTerms> {
        let record = self.objects.account_by_id(account).await?;
        let record = record.ok_or_else(|| ErrorKind::Denied.because("the account has been deleted"))?;
        Ok(described(record.name, record.terms, self.used_if_known(account).await))
    }

    pub async fn terms(&self, name: String) -> Result<AccountTerms> {
        let (terms, used) = self.terms_at_primary(&name, None, None).await?.ok_or_else(|| no_account(&name))?;
        Ok(described(name, terms, used))
    }

    pub async fn list_terms(&self, after: String) -> Result<TermsPage> {
        let accounts = self.own_accounts(after).await?.into_iter();
        Ok(TermsPage { accounts: accounts.map(|account| described(account.name, account.terms, None)).collect() })
    }

    pub async fn set_terms(&self, SetTerms { nonce, name, edit }: SetTerms) -> Result<()> {
        self.terms_at_primary(&name, Some((nonce, change(edit)?.into())), None).await.map(drop)
    }

    pub async fn check_terms(&self, edit: TermsEdit) -> Result<()> {
        let change = change(edit)?;
        self.with_catalogue(|| self.objects.check_terms(change.clone())).await
    }

    pub async fn put_group(&self, call: PutGroup) -> Result<()> {
        let (name, levels) = (call.name, levels(&call.levels)?);
        let edit = if call.is_new { Edit::CreateGroup { name, levels } } else { Edit::SetGroup { name, levels } };
        self.edit_catalogue(call.nonce, edit).await
    }

    pub async fn delete_group(&self, DeleteGroup { nonce, name }: DeleteGroup) -> Result<()> {
        self.edit_catalogue(nonce, Edit::DeleteGroup { name }).await
    }

    pub async fn list_groups(&self) -> Result<GroupList> {
        let brief = |Group { name, limits }| GroupInfo { name, limits: listed(limits, None), ..GroupInfo::default() };
        Ok(GroupList { groups: self.objects.groups().await?.into_iter().map(brief).collect() })
    }

    pub async fn group(&self, name: String) -> Result<GroupInfo> {
        let limits = self.objects.group(&name).await?.limits;
        let (here, elsewhere) = tokio::join!(self.share(&name), self.partitions.ask_elsewhere(&name));
        let (here, mut used) = (here?, elsewhere.total);
        used += here.total();
        let all = elsewhere.shares.values().flat_map(|share| &share.members).chain(&here.members);
        let mut members: Vec<_> = all.map(|(name, _)| name.clone()).collect();
        members.sort();
        members.dedup();
        Ok(GroupInfo {
            limits: listed(limits, Some(used)),
            members,
            warnings: warnings(true, &name, limits, Some(used)),
            silent_stamps: elsewhere.silent,
            name,
        })
    }
}

fn described(name: String, terms: Terms, used: Option<Amounts>) -> AccountTerms {
    let Terms { state, limits, groups, payer, plan } = terms;
    let state = match state {
        State::Active => AccountState::Active,
        State::ReadOnly => AccountState::ReadOnly,
        State::Suspended => AccountState::Suspended,
    };
    let (warnings, groups) = (warnings(false, &name, limits, used), groups.into_iter().collect());
    AccountTerms { name, state: state.into(), limits: listed(limits, used), groups, payer, plan, warnings }
}

/// Rates are counted only where one of them has a level.
fn listed(limits: Limits, used: Option<Amounts>) -> Vec<LimitInfo> {
    let counts_rates = Measure::RATES.iter().any(|rate| limits[*rate] != Limit::default());
    let info = |(measure, kind): (Measure, LimitKind)| LimitInfo {
        kind: kind.into(),
        warning: limits[measure].warning,
        hard: limits[measure].hard,
        used: used.filter(|_| counts_rates || Measure::STORED.contains(&measure)).map(|used| used[measure]),
    };
    KINDS.map(info).into()
}

fn warnings(is_group: bool, name: &str, limits: Limits, used: Option<Amounts>) -> Vec<String> {
    let readings = used.into_iter().flat_map(|used| Reading::all(is_group, name, limits, used));
    readings.filter(|reading| reading.reached().is_some()).map(|reading| reading.to_string()).collect()
}

fn change(edit: TermsEdit) -> Result<TermsChange> {
    let state = |state| match AccountState::try_from(state).map_err(|_| unknown("state"))? {
        AccountState::Active => Ok::<_, Error>(State::Active),
        AccountState::ReadOnly => Ok(State::ReadOnly),
        AccountState::Suspended => Ok(State::Suspended),
    };
    let unless_empty = |name: String| Some(name).filter(|name| !name.is_empty());
    Ok(TermsChange {
        state: edit.state.map(state).transpose()?,
        levels: levels(&edit.levels)?,
        leave_others: edit.leave_others,
        leave: edit.leave,
        join: edit.join,
        payer: edit.payer.map(unless_empty),
        plan: edit.plan.map(unless_empty),
    })
}

fn levels(levels: &[SetLevel]) -> Result<Vec<LevelChange>> {
    let change = |set: &SetLevel| {
        let (measure, _) = KINDS.into_iter().find(|(_, kind)| *kind as i32 == set.kind)?;
        Some(LevelChange { measure, is_hard: set.is_hard, level: set.level })
    };
    levels.iter().map(|set| change(set).ok_or_else(|| unknown("limit"))).collect()
}

fn unknown(thing: &str) -> Error {
    ErrorKind::Unsupported.because(format_args!("the stamp does not know this {thing}; upgrade its nodes"))
}
