//! Policies, and the stamp's settings.

use std::time::Duration;

use wasctl_partition::Balancing;
use wasctl_proto::api::{PlannedStep, PolicyInfo, PolicyList, StampSettings, WorkPlan};
use wasctl_proto::{ErrorKind, Result};
use wasctl_stream::{Chore, Coding, Copies, Policy, Strategy, WriteLevel};

use super::jobs;
use crate::Node;

const LEVELS: [(&str, WriteLevel); 3] =
    [("one", WriteLevel::One), ("quorum", WriteLevel::Quorum), ("all", WriteLevel::All)];
const STRATEGIES: [(&str, Strategy); 2] = [("balanced", Strategy::Balanced), ("ring", Strategy::Ring)];

fn word_for<T: PartialEq>(words: &[(&str, T)], value: &T) -> String {
    words.iter().filter(|(_, meaning)| meaning == value).map(|(word, _)| *word).collect()
}

fn meaning<T: Copy>(words: &[(&str, T)], word: &str) -> Result<T> {
    words.iter().find(|(known, _)| *known == word).map(|(_, meaning)| *meaning).ok_or_else(|| {
        let known: Vec<_> = words.iter().map(|(word, _)| *word).collect();
        ErrorKind::Invalid.because(format_args!("{word:?} is none of {}", known.join(", ")))
    })
}

pub(super) async fn list(node: &Node) -> Result<PolicyList> {
    let info = |(name, policy): (String, Policy)| {
        let (copies, by_data_centre) = match policy.copies {
            Copies::Standard => Default::default(),
            Copies::Total(copies) => (Some(copies as u64), Default::default()),
            Copies::PerDataCentre(copies) => {
                (None, copies.into_iter().map(|(name, copies)| (name, copies as u64)).collect())
            }
        };
        let code = match policy.coding {
            Coding::Never => "none".into(),
            Coding::Auto => "auto".into(),
            Coding::Fixed(code) => code.to_string(),
        };
        let (write_level, placement) = (word_for(&LEVELS, &policy.level), word_for(&STRATEGIES, &policy.placement));
        PolicyInfo { name, copies, copies_by_data_centre: by_data_centre, write_level, placement, code }
    };
    Ok(PolicyList { policies: node.streams.policies().await?.into_iter().map(info).collect() })
}

pub(super) async fn put(node: &Node, info: PolicyInfo) -> Result<()> {
    node.streams.set_policy(&info.name.clone(), understand(info)?).await
}

pub(super) async fn plan(node: &Node, info: PolicyInfo) -> Result<WorkPlan> {
    let chore = Chore::Conform { name: info.name.clone(), policy: understand(info)? };
    let steps = jobs::planned(node, chore).await?.into_iter();
    Ok(jobs::bounded(steps.map(|step| PlannedStep { action: "convert".into(), ..step }).collect()))
}

fn understand(info: PolicyInfo) -> Result<Policy> {
    let copies = match (info.copies, info.copies_by_data_centre) {
        (None, each) if each.is_empty() => Copies::Standard,
        (None, each) => Copies::PerDataCentre(each.into_iter().map(|(name, copies)| (name, copies as usize)).collect()),
        (Some(total), each) if each.is_empty() => Copies::Total(total as usize),
        _ => {
            return Err(
                ErrorKind::Invalid.because("give a number of copies in all, or one for each data centre, not both")
            );
        }
    };
    let coding = match info.code.as_str() {
        "none" => Coding::Never,
        "auto" => Coding::Auto,
        code => Coding::Fixed(code.parse()?),
    };
    let (level, placement) = (meaning(&LEVELS, &info.write_level)?, meaning(&STRATEGIES, &info.placement)?);
    Ok(Policy { copies, level, placement, coding })
}

pub(super) async fn settings(node: &Node) -> Result<StampSettings> {
    let (extents, balancing) = (node.streams.settings().await?, node.partitions.balancing().await?);
    let millis = |time: Duration| time.as_millis().try_into().ok();
    Ok(StampSettings {
        repair_delay_millis: millis(extents.repair_delay),
        cold_after_millis: millis(extents.cold_after),
        scrub_period_millis: millis(extents.scrub_period),
        balance: Some(balancing.enabled),
        balance_period_millis: millis(balancing.period),
        split_requests: Some(balancing.split_requests),
        merge_requests: Some(balancing.merge_requests),
        split_bytes: Some(balancing.split_bytes),
        throttle: Some(balancing.throttle),
    })
}

pub(super) async fn set_settings(node: &Node, changes: StampSettings) -> Result<StampSettings> {
    let (mut extents, before) = (node.streams.settings().await?, node.partitions.balancing().await?);
    let set = |time: &mut Duration, millis: Option<u64>| *time = millis.map_or(*time, Duration::from_millis);
    set(&mut extents.repair_delay, changes.repair_delay_millis);
    set(&mut extents.cold_after, changes.cold_after_millis);
    set(&mut extents.scrub_period, changes.scrub_period_millis);
    if extents.scrub_period < Duration::from_secs(1) {
        return Err(ErrorKind::Invalid.because("the scrub's period has to be a second or more"));
    }
    let balancing = Balancing {
        enabled: changes.balance.unwrap_or(before.enabled),
        period: changes.balance_period_millis.map_or(before.period, Duration::from_millis),
        split_requests: changes.split_requests.unwrap_or(before.split_requests),
        merge_requests: changes.merge_requests.unwrap_or(before.merge_requests),
        split_bytes: changes.split_bytes.unwrap_or(before.split_bytes),
        throttle: changes.throttle.unwrap_or(before.throttle),
    };
    node.partitions.set_balancing(balancing).await?;
    if let Err(refusal) = node.streams.set_settings(extents).await {
        return node.partitions.set_balancing(before).await.and(Err(refusal));
    }
    settings(node).await
}
