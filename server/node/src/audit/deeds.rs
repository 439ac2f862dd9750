//! Which calls change something, and the words for each. Fields are named one by one, so no key gets into a record.

use bytesize::ByteSize;
use wasctl_proto::api::admin_request::Call as Admin;
use wasctl_proto::api::front_request::Call as Front;
use wasctl_proto::api::work_order::{Coding, Plain, Work};
use wasctl_proto::api::{
    AccountState, AdminRequest, Effect, FrontRequest, LimitKind, Part, PolicyInfo, Prices, SetLevel, StampSettings,
    TermsEdit, cause_fault, change_plan, effect, move_account,
};
use wasctl_proto::{Message, Service};

pub(super) struct Deed {
    pub(super) action: &'static str,
    pub(super) subject: String,
}

type Words = (&'static str, Vec<Option<String>>);

pub(super) fn of(service: Service, request: &Message) -> Option<Deed> {
    let (action, words) = match service {
        Service::Admin => of_admin(request.to_proto::<AdminRequest>().ok()?.call?),
        _ => of_front_end(request.to_proto::<FrontRequest>().ok()?.call?),
    }?;
    Some(Deed { action, subject: Vec::from_iter(words.into_iter().flatten()).join(" ") })
}

fn word(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

fn field(name: &str, value: impl ToString) -> Option<String> {
    Some(format!("{name}={}", value.to_string()))
}

fn optional(name: &str, value: Option<impl ToString>) -> Option<String> {
    field(name, value?)
}

fn flag(name: &str, is_set: bool) -> Option<String> {
    is_set.then(|| name.into())
}

fn of_front_end(call: Front) -> Option<Words> {
    Some(match call {
        Front::CreateAccount(call) => ("account create", vec![word(call.name)]),
        Front::DeleteAccount(call) => ("account delete", vec![word(call.name)]),
        Front::RotateAccountKey(call) => ("key rotate", vec![word(call.name)]),
        Front::CreateAccountKey(call) => (
            "key create",
            vec![
                word(call.account),
                field("name", call.name),
                flag("read-only", call.read_only),
                optional("container", call.container),
            ],
        ),
        Front::RevokeAccountKey(call) => ("key revoke", vec![word(call.account), field("name", call.name)]),
        Front::ChangePlan(call) => match call.change? {
            change_plan::Change::Create(prices) => ("plan create", priced(call.name, prices)),
            change_plan::Change::Set(prices) => ("plan set", priced(call.name, prices)),
            change_plan::Change::Delete(_) => ("plan delete", vec![word(call.name)]),
        },
        _ => return None,
    })
}

fn of_admin(call: Admin) -> Option<Words> {
    Some(match call {
        Admin::SetSettings(call) => ("stamp set", settings(call.settings)),
        Admin::InviteNode(call) => ("token create", vec![field("valid-seconds", call.valid_millis / 1000)]),
        Admin::JoinStamp(call) => ("node join", vec![word(call.name), field("address", call.address)]),
        Admin::RemoveNode(call) => ("node remove", vec![word(call.name)]),
        Admin::AddDisk(call) => ("disk add", vec![word(call.node), word(call.path)]),
        Admin::RemoveDisk(call) => ("disk remove", vec![word(call.node), word(call.disk)]),
        Admin::UndoDrain(call) => drained(call.part, flag("undo", true)),

        Admin::SealStream(call) => ("stream seal", vec![word(call.name)]),
        Admin::SealExtent(call) => ("extent seal", vec![word(call.id)]),
        Admin::PutPolicy(call) => ("policy set", policy(call.policy)),
        Admin::DeletePolicy(call) => ("policy delete", vec![word(call.name)]),

        Admin::CheckpointPartition(call) => ("partition checkpoint", vec![word(call.id)]),
        Admin::SplitPartition(call) => {
            ("partition split", vec![word(call.id), optional("at", call.at.as_ref().map(|at| at.escape_ascii()))])
        }
        Admin::MergePartitions(call) => ("partition merge", vec![word(call.first), word(call.second)]),
        Admin::MovePartition(call) => ("partition move", vec![word(call.id), field("to", call.node)]),

        Admin::StartJob(call) => job(call.order.work?, optional("rate", call.bytes_a_second.map(ByteSize)))?,
        Admin::CancelJob(call) => ("job cancel", vec![word(call.id)]),
        Admin::CauseFault(call) => fault(call.node, call.fault?),

        Admin::EnrolStamp(call) => ("stamp create", vec![word(call.name), optional("region", call.region)]),
        Admin::SetStampLimit(call) => {
            ("stamp set", vec![word(call.name), field("migrate-above", call.migrate_above_percent)])
        }
        Admin::RemoveStamp(call) => ("stamp remove", vec![word(call.name), flag("lost", call.lost)]),
        Admin::TakeOver(_) => ("stamp takeover", Vec::new()),
        Admin::BalanceStamps(call) if !call.dry_run => ("stamp balance", Vec::new()),
        Admin::OpenAccount(call) => {
            ("account create", vec![word(call.name), optional("stamp", call.stamp), optional("region", call.region)])
        }
        Admin::CloseAccount(call) => ("account delete", vec![word(call.name)]),
        Admin::MoveAccount(call) => {
            use move_account::Kind;
            let (action, way) = match call.kind() {
                Kind::Replicate => ("account replicate", "to"),
                Kind::StopReplicating => ("account replicate", "stop"),
                Kind::Migrate => ("account migrate", "to"),
                Kind::FailOver | Kind::ForceFailOver => ("account failover", "to"),
            };
            let forced = flag("forced", call.kind() == Kind::ForceFailOver);
            (action, vec![word(call.name), optional(way, call.stamp), forced])
        }

        Admin::SetTerms(call) => ("account set", terms(call.name, call.edit)),
        Admin::PutGroup(call) => {
            let action = if call.is_new { "group create" } else { "group set" };
            (action, [word(call.name)].into_iter().chain(call.levels.iter().map(level)).collect())
        }
        Admin::DeleteGroup(call) => ("group delete", vec![word(call.name)]),

        Admin::Ping(_)
        | Admin::GetStatus(_)
        | Admin::GetSettings(_)
        | Admin::ListNodes(_)
        | Admin::CheckStop(_)
        | Admin::ListStreams(_)
        | Admin::ShowStream(_)
        | Admin::ListExtents(_)
        | Admin::ShowExtent(_)
        | Admin::ListPolicies(_)
        | Admin::PlanPolicy(_)
        | Admin::ListPartitions(_)
        | Admin::ShowPartition(_)
        | Admin::PlanWork(_)
        | Admin::ListJobs(_)
        | Admin::ShowJob(_)
        | Admin::ListFaults(_)
        | Admin::ListStamps(_)
        | Admin::LocateAccount(_)
        | Admin::ListPlaces(_)
        | Admin::PlanMigration(_)
        | Admin::BalanceStamps(_)
        | Admin::GetTerms(_)
        | Admin::ListTerms(_)
        | Admin::CheckTerms(_)
        | Admin::GetGroup(_)
        | Admin::ListGroups(_)
        | Admin::ReadAudit(_)
        | Admin::GetTop(_)
        | Admin::GetMetrics(_)
        | Admin::GetTraffic(_) => return None,
    })
}

fn settings(settings: StampSettings) -> Vec<Option<String>> {
    let time = |name, millis: Option<u64>| optional(name, millis.map(|millis| format!("{}s", millis as f64 / 1000.0)));
    let StampSettings {
        repair_delay_millis,
        cold_after_millis,
        scrub_period_millis,
        balance,
        balance_period_millis,
        split_requests,
        merge_requests,
        split_bytes,
        throttle,
    } = settings;
    vec![
        time("repair-delay", repair_delay_millis),
        time("cold-after", cold_after_millis),
        time("scrub-period", scrub_period_millis),
        optional("balance", balance),
        time("balance-period", balance_period_millis),
        optional("split-requests", split_requests),
        optional("merge-requests", merge_requests),
        optional("split-bytes", split_bytes),
        optional("throttle", throttle),
    ]
}

fn policy(policy: PolicyInfo) -> Vec<Option<String>> {
    let PolicyInfo { name, copies, copies_by_data_centre, write_level, placement, code } = policy;
    let mut words = vec![word(name), optional("copies", copies)];
    words.extend(copies_by_data_centre.iter().map(|(centre, copies)| field("copies", format!("{centre}:{copies}"))));
    words.extend([field("write-level", write_level), field("placement", placement), field("code", code)]);
    words
}

fn drained(Part { node, disk }: Part, how: Option<String>) -> Words {
    (if disk.is_some() { "disk drain" } else { "node drain" }, vec![word(node), disk, how])
}

fn job(work: Work, rate: Option<String>) -> Option<Words> {
    let coded = |Coding { extent, code }| vec![extent.map_or(word("all"), word), optional("code", code)];
    let (action, mut words) = match work {
        Work::Plain(plain) => match Plain::try_from(plain).ok()? {
            Plain::Repair => ("repair", Vec::new()),
            Plain::Scrub => ("scrub", Vec::new()),
            Plain::Rebalance => ("rebalance", Vec::new()),
            Plain::Collect => ("gc", Vec::new()),
            Plain::Upgrade => ("stamp upgrade", Vec::new()),
            Plain::Check => ("fsck", Vec::new()),
            Plain::QuickCheck => ("fsck", vec![word("quick")]),
        },
        Work::Drain(part) => drained(part, None),
        Work::Encode(coding) => ("extent encode", coded(coding)),
        Work::Decode(coding) => ("extent decode", coded(coding)),
        Work::Compact(partition) => ("partition compact", vec![word(partition)]),
        Work::Convert(to) => {
            ("container convert", vec![word(format!("{}/{}", to.account, to.container)), field("policy", to.policy)])
        }
    };
    words.push(rate);
    Some((action, words))
}

fn fault(node: String, fault: cause_fault::Fault) -> Words {
    use cause_fault::Fault;
    let effect = |effect: Effect| match effect.kind() {
        effect::Kind::Crash => word("crash"),
        effect::Kind::Fail => word("fail"),
        effect::Kind::Delay => field("delay", format!("{}ms", effect.delay_millis)),
    };
    match fault {
        Fault::Arm(arm) => {
            let (after, times) = (field("after", arm.trigger.after), field("times", arm.trigger.times));
            ("fault point", vec![word(node), word(arm.point), effect(arm.trigger.effect), after, times])
        }
        Fault::Spoil(spoil) => ("fault disk", vec![word(node), spoil.path, effect(spoil.effect)]),
        Fault::Corrupt(block) => ("fault corrupt", vec![word(node), word(block.path), field("offset", block.offset)]),
        Fault::Clear(clear) => ("fault clear", vec![word(node), clear.point]),
    }
}

fn terms(account: String, edit: TermsEdit) -> Vec<Option<String>> {
    let state = edit.state.map(|_| match edit.state() {
        AccountState::Active => "active",
        AccountState::ReadOnly => "read-only",
        AccountState::Suspended => "suspended",
    });
    let or = |name: String, empty: &str| if name.is_empty() { empty.into() } else { name };
    let names = |name, groups: &[String]| field(name, or(groups.join(","), "none"));
    let mut words = vec![
        word(account),
        optional("state", state),
        names("leave", &edit.leave).filter(|_| !edit.leave.is_empty()),
        names("group", &edit.join).filter(|_| edit.leave_others),
        names("join", &edit.join).filter(|_| !edit.leave_others && !edit.join.is_empty()),
        optional("payer", edit.payer.map(|payer| or(payer, "self"))),
        optional("plan", edit.plan.map(|plan| or(plan, "none"))),
    ];
    words.extend(edit.levels.iter().map(level));
    words
}

fn level(set: &SetLevel) -> Option<String> {
    let (hard, warning) = match set.kind() {
        LimitKind::StoredBytes => ("quota", "warn-quota"),
        LimitKind::Objects => ("max-objects", "warn-objects"),
        LimitKind::Requests => ("max-requests", "warn-requests"),
        LimitKind::BytesIn => ("max-bytes-in", "warn-bytes-in"),
        LimitKind::BytesOut => ("max-bytes-out", "warn-bytes-out"),
    };
    field(if set.is_hard { hard } else { warning }, set.level.map_or("none".into(), |level| level.to_string()))
}

fn priced(plan: String, prices: Prices) -> Vec<Option<String>> {
    let tiers = prices.tiers.iter().map(|tier| {
        let item = tier.item().as_str_name().trim_start_matches("BILL_ITEM_").to_lowercase();
        field(&if tier.above == 0 { item } else { format!("{item}>{}", tier.above) }, &tier.price)
    });
    [word(plan), field("currency", &prices.currency)].into_iter().chain(tiers).collect()
}
