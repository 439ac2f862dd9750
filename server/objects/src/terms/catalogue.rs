//! Groups and plans, as one stamp has them.
//!
//! The catalogue is a set of articles, and stamps come to agree by merging theirs, in any order: of two articles under
//! one key the later stays. A deletion is an article too, so nothing is ever taken out.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{PartitionName, RowRange, Transaction};
use wasctl_proto::{Error, ErrorKind, Result, Timestamp};

use super::{LevelChange, Limits, Request, Roll, Terms, rolls};
use crate::Objects;
use crate::accounts::TABLE;
use crate::encoding::{from_row, load, store};

const DIGEST: &str = "d";
const SEALED: &str = "f";
const GROUPS: &str = "g";
const PLANS: &str = "p";
const MOST_ARTICLES: u64 = 50_000;
const MOST_VERSIONS: usize = 1000;
const MOST_PRICE_BYTES: usize = 4096;
const PAGE_ARTICLES: usize = 250;
const LONGEST_NAME: usize = 63;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    /// For its members together.
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    /// Oldest first.
    pub versions: Vec<PlanVersion>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanVersion {
    pub since: Timestamp,
    /// They mean nothing to the catalogue. None if the plan was deleted then.
    pub prices: Option<Bytes>,
}

impl Plan {
    /// The latest, unless the plan has been deleted.
    pub fn prices(&self) -> Option<&Bytes> {
        self.versions.last()?.prices.as_ref()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Edit {
    CreateGroup { name: String, levels: Vec<LevelChange> },
    SetGroup { name: String, levels: Vec<LevelChange> },
    DeleteGroup { name: String },
    CreatePlan { name: String, prices: Bytes },
    SetPlan { name: String, prices: Bytes },
    DeletePlan { name: String },
}

impl Edit {
    /// Fails unless the edit leaves the account that `holder` names with all that its terms name.
    pub fn refuse_for(&self, holder: Option<String>) -> Result<()> {
        let refusal = match (self, holder) {
            (Self::DeleteGroup { name }, Some(account)) => {
                format!(
                    "account {account} is in group {name}; take it out with `wasctl account set {account} --leave {name}`"
                )
            }
            (Self::DeletePlan { name }, Some(account)) => {
                format!("account {account} has plan {name}; give it another with `wasctl account set {account} --plan`")
            }
            _ => return Ok(()),
        };
        Err(ErrorKind::Conflict.because(refusal))
    }

    /// The roll that has to be empty, on every stamp.
    pub fn ends(&self) -> Option<Roll> {
        match self {
            Self::DeleteGroup { name } => Some(Roll::Group(name.clone())),
            Self::DeletePlan { name } => Some(Roll::Plan(name.clone())),
            _ => None,
        }
    }

    pub fn is_of_plan(&self) -> bool {
        matches!(self, Self::CreatePlan { .. } | Self::SetPlan { .. } | Self::DeletePlan { .. })
    }
}

/// What one edit left.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Article {
    name: String,
    since: Timestamp,
    nonce: u64,
    body: Body,
}

/// None is a deletion.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Body {
    Group(Option<Box<Limits>>),
    Prices(Option<Bytes>),
}

impl Article {
    /// Articles are listed in its order.
    pub fn key(&self) -> Bytes {
        let Self { name, since, nonce, body } = self;
        match body {
            Body::Group(_) => format!("{GROUPS}{name}").into(),
            Body::Prices(_) => format!("{PLANS}{name}\0{:016x}{nonce:016x}", since.0).into(),
        }
    }

    fn into_group(self) -> Option<Group> {
        match self.body {
            Body::Group(limits) => Some(Group { name: self.name, limits: *limits? }),
            Body::Prices(_) => None,
        }
    }

    fn mark(&self) -> u64 {
        self.since.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.nonce
    }
}

/// Stamps with the same have the same catalogue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    articles: u64,
    marks: u64,
}

pub(super) fn name() -> PartitionName {
    TABLE.name("c")
}

pub(super) async fn digest(tx: &mut Transaction) -> Result<Digest> {
    load(tx, &name(), DIGEST).await.map(Option::unwrap_or_default)
}

/// No price and no change of terms is dated before this time any more, as bills are closed up to it.
pub(super) async fn sealed(tx: &mut Transaction) -> Result<Timestamp> {
    Ok(load(tx, &name(), SEALED).await?.unwrap_or_default())
}

/// The digest that it yields has every article that this stamp will ever date before `until`.
pub(crate) async fn seal(tx: &mut Transaction, until: Timestamp) -> Result<Digest> {
    if sealed(tx).await? < until {
        store(tx, &name(), SEALED, &until)?;
    }
    digest(tx).await
}

async fn article(tx: &mut Transaction, key: impl Into<Bytes>) -> Result<Option<Article>> {
    load(tx, &name(), key).await
}

/// An empty one is the last.
pub(super) async fn page(tx: &mut Transaction, prefix: Bytes, after: &[u8]) -> Result<Vec<Article>> {
    let rows = RowRange::with_prefix(prefix).starting_at(GROUPS).after(after);
    tx.scan(&name(), rows, PAGE_ARTICLES).await?.rows.iter().map(|(_, row)| from_row(row)).collect()
}

pub(super) async fn group(tx: &mut Transaction, name: &str) -> Result<Option<Group>> {
    Ok(article(tx, format!("{GROUPS}{name}")).await?.and_then(Article::into_group))
}

/// One that this stamp has yet to hear of, or that was deleted while the account joined it, has no limits.
pub(crate) async fn groups_of(tx: &mut Transaction, terms: &Terms) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    for name in &terms.groups {
        groups.push(group(tx, name).await?.unwrap_or_else(|| Group { name: name.clone(), limits: Limits::default() }));
    }
    Ok(groups)
}

async fn versions(tx: &mut Transaction, plan: &str) -> Result<Vec<Article>> {
    let mut versions = Vec::<Article>::new();
    loop {
        let after = versions.last().map(Article::key).unwrap_or_default();
        let page = page(tx, format!("{PLANS}{plan}\0").into(), &after).await?;
        let is_last = page.len() < PAGE_ARTICLES;
        versions.extend(page);
        if is_last {
            return Ok(versions);
        }
    }
}

/// Also one that has been deleted.
pub(crate) async fn plan(tx: &mut Transaction, name: &str) -> Result<Option<Plan>> {
    Ok(into_plans(versions(tx, name).await?).pop())
}

fn into_plans(articles: Vec<Article>) -> Vec<Plan> {
    let mut plans = Vec::<Plan>::new();
    for Article { name, since, body, .. } in articles {
        let Body::Prices(prices) = body else { continue };
        match plans.last_mut().filter(|plan| plan.name == name) {
            Some(plan) => plan.versions.push(PlanVersion { since, prices }),
            None => plans.push(Plan { name, versions: vec![PlanVersion { since, prices }] }),
        }
    }
    plans
}

pub(super) async fn merge(tx: &mut Transaction, articles: Vec<Article>) -> Result<()> {
    let before = digest(tx).await?;
    let mut after = before;
    for new in articles {
        match article(tx, new.key()).await? {
            Some(old) if (old.since, old.nonce) >= (new.since, new.nonce) => continue,
            Some(old) => after.marks = after.marks.wrapping_sub(old.mark()),
            None => after.articles += 1,
        }
        after.marks = after.marks.wrapping_add(new.mark());
        store(tx, &name(), new.key(), &new)?;
    }
    if after != before {
        store(tx, &name(), DIGEST, &after)?;
    }
    Ok(())
}

/// The article counts from `notice` after now.
pub(super) async fn edit(tx: &mut Transaction, nonce: u64, edit: Edit, notice: Duration) -> Result<Article> {
    use Edit::{CreateGroup, CreatePlan, DeleteGroup, DeletePlan, SetGroup, SetPlan};
    let (name, mut earlier) = match &edit {
        CreateGroup { name, .. } | SetGroup { name, .. } | DeleteGroup { name } => {
            (name.clone(), Vec::from_iter(article(tx, format!("{GROUPS}{name}")).await?))
        }
        CreatePlan { name, .. } | SetPlan { name, .. } | DeletePlan { name } => {
            (name.clone(), versions(tx, name).await?)
        }
    };
    if let Some(repeated) = earlier.iter().position(|article| article.nonce == nonce) {
        return Ok(earlier.swap_remove(repeated));
    }
    if let Some(roll) = edit.ends() {
        edit.refuse_for(rolls::any_on(tx, &roll).await?)?;
    } else if earlier.len() >= MOST_VERSIONS {
        return Err(ErrorKind::NoSpace
            .because(format_args!("plan {name} has been changed {MOST_VERSIONS} times; make another plan")));
    } else if (earlier.is_empty() || edit.is_of_plan()) && digest(tx).await?.articles >= MOST_ARTICLES {
        return Err(ErrorKind::NoSpace.because(format_args!(
            "there are {MOST_ARTICLES} groups and versions of plans, with deleted ones; use the name of a deleted group"
        )));
    }
    let last = earlier.pop();
    let earliest = sealed(tx).await?.max(last.as_ref().map_or(Timestamp(0), |last| last.since.next()));
    let since = tx.timestamp().plus(notice).max(earliest);
    let body = body_after(edit, last.map(|last| last.body))?;
    let article = Article { name, since, nonce, body };
    merge(tx, vec![article.clone()]).await.map(|()| article)
}

fn body_after(edit: Edit, old: Option<Body>) -> Result<Body> {
    let limited = |old: Limits, levels: &[LevelChange]| {
        old.changed(levels, &Limits::default()).map(|limits| Body::Group(Some(limits.into())))
    };
    let priced = |prices: Bytes| match prices.len() {
        0..=MOST_PRICE_BYTES => Ok(Body::Prices(Some(prices))),
        _ => Err(ErrorKind::TooLarge.because("the plan has too many prices; give it fewer tiers")),
    };
    let exists = |thing, name| Err(ErrorKind::Exists.because(format_args!("{thing} {name} exists already")));
    match (edit, old) {
        (Edit::CreateGroup { name, .. }, Some(Body::Group(Some(_)))) => exists("group", name),
        (Edit::CreateGroup { name, levels }, _) => check_name(&name).and_then(|()| limited(Limits::default(), &levels)),
        (Edit::SetGroup { levels, .. }, Some(Body::Group(Some(limits)))) => limited(*limits, &levels),
        (Edit::DeleteGroup { .. }, Some(Body::Group(Some(_)))) => Ok(Body::Group(None)),
        (Edit::SetGroup { name, .. } | Edit::DeleteGroup { name }, _) => Err(no_group(&name)),
        (Edit::CreatePlan { name, .. }, Some(Body::Prices(Some(_)))) => exists("plan", name),
        (Edit::CreatePlan { name, prices }, _) => check_name(&name).and_then(|()| priced(prices)),
        (Edit::SetPlan { prices, .. }, Some(Body::Prices(Some(_)))) => priced(prices),
        (Edit::DeletePlan { .. }, Some(Body::Prices(Some(_)))) => Ok(Body::Prices(None)),
        (Edit::SetPlan { name, .. } | Edit::DeletePlan { name }, _) => Err(no_plan(&name)),
    }
}

/// Of a group or a plan. Commands take "none" and "self" in place of one.
pub fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.len() <= LONGEST_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_allowed)
        && !matches!(name, "none" | "self")
    {
        return Ok(());
    }
    Err(ErrorKind::Invalid.because(format_args!(
        "{name:?} cannot name a group or a plan: use up to {LONGEST_NAME} letters, digits, hyphens, dots and \
         underscores, starting with a letter or a digit, and neither \"none\" nor \"self\""
    )))
}

pub(super) fn no_group(name: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no group {name:?}; see `wasctl group list`"))
}

pub(super) fn no_plan(name: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no plan {name:?}; see `wasctl plan list`"))
}

/// All of these are about this stamp's copy.
impl Objects {
    /// Yields what other stamps are to merge. A repeat under the same `nonce` yields the same.
    pub async fn edit_catalogue(&self, nonce: u64, edit: Edit, notice: Duration) -> Result<Article> {
        self.partitions.ask_about_terms(name(), Request::Edit { nonce, edit, notice }).await
    }

    pub async fn merge_catalogue(&self, articles: Vec<Article>) -> Result<()> {
        self.partitions.ask_about_terms(name(), Request::Merge(articles)).await
    }

    pub async fn catalogue_digest(&self) -> Result<Digest> {
        self.partitions.ask_about_terms(name(), Request::Digest).await
    }

    /// A page of those whose keys come after this one. An empty page is the last.
    pub async fn articles(&self, after: Bytes) -> Result<Vec<Article>> {
        self.partitions.ask_about_terms(name(), Request::Articles { prefix: Bytes::new(), after }).await
    }

    pub async fn group(&self, group: &str) -> Result<Group> {
        let found: Option<Group> = self.partitions.ask_about_terms(name(), Request::Group(group.into())).await?;
        found.ok_or_else(|| no_group(group))
    }

    pub async fn groups(&self) -> Result<Vec<Group>> {
        Ok(self.all_articles(GROUPS).await?.into_iter().filter_map(Article::into_group).collect())
    }

    /// Also one that has been deleted.
    pub async fn plan(&self, plan: &str) -> Result<Option<Plan>> {
        self.partitions.ask_about_terms(name(), Request::Plan(plan.into())).await
    }

    /// Also those that have been deleted.
    pub async fn plans(&self) -> Result<Vec<Plan>> {
        self.all_articles(PLANS).await.map(into_plans)
    }

    async fn all_articles(&self, prefix: &'static str) -> Result<Vec<Article>> {
        let mut articles = Vec::<Article>::new();
        loop {
            let after = articles.last().map(Article::key).unwrap_or_default();
            let page: Vec<_> =
                self.partitions.ask_about_terms(name(), Request::Articles { prefix: prefix.into(), after }).await?;
            if page.is_empty() {
                return Ok(articles);
            }
            articles.extend(page);
        }
    }
}
