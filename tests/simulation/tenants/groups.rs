//! Accounts' terms, the catalogue on joined stamps, warning levels and the audit trail.

use std::time::Duration;

use tokio::time::sleep;
use wasctl_objects::terms::Edit;
use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{
    AuditOutcome, AuditRecord, CloseAccount, CreateAccountKey, DeleteGroup, GetGroup, GetOwnTerms, GetStatus, GetTerms,
    JobState, LimitKind, PutGroup, ReadAudit, RotateAccountKey, SetLevel, SetTerms, TermsEdit,
};
use wasctl_proto::{Address, Credential, ErrorKind, Result, Secret};

use crate::harness::nodes::Shape;
use crate::harness::stamp::{content, simulate, simulate_on};
use crate::harness::stamps::Stamps;

fn stored(is_hard: bool, level: u64) -> Vec<SetLevel> {
    vec![SetLevel { kind: LimitKind::StoredBytes.into(), is_hard, level: Some(level) }]
}

fn moving(leave: &[&str], join: &[&str]) -> TermsEdit {
    let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
    TermsEdit { leave: names(leave), join: names(join), ..TermsEdit::default() }
}

async fn set(admin: &AdminClient, nonce: u64, account: &str, edit: TermsEdit) -> Result<()> {
    admin.call(SetTerms { nonce, name: account.into(), edit }).await.map(drop)
}

async fn put_group(admin: &AdminClient, nonce: u64, name: &str, is_new: bool, levels: Vec<SetLevel>) -> Result<()> {
    admin.call(PutGroup { nonce, name: name.into(), is_new, levels }).await.map(drop)
}

/// The members, and the bytes that they store.
async fn group(admin: &AdminClient, name: &str) -> (String, Option<u64>) {
    let group = admin.call(GetGroup { name: name.into() }).await.unwrap();
    (group.members.join(" "), group.limits[0].used)
}

async fn trail(admin: &AdminClient, text: &str) -> Vec<AuditRecord> {
    admin.call(ReadAudit { text: text.into(), ..ReadAudit::default() }).await.unwrap().records
}

#[test]
fn each_change_of_terms_is_one_period_and_the_history_outlives_the_account() {
    simulate(1, async |stamp| {
        let (admin, front_end) = (stamp.operator(), stamp.front_end());
        assert_eq!(set(&admin, 1, "home", moving(&[], &["trial"])).await.unwrap_err().kind, ErrorKind::NotFound);
        for (nonce, name) in [(2, "trial"), (2, "trial"), (3, "acme")] {
            put_group(&admin, nonce, name, true, Vec::new()).await.unwrap();
        }
        assert_eq!(put_group(&admin, 4, "acme", true, Vec::new()).await.unwrap_err().kind, ErrorKind::Exists);
        set(&admin, 5, "home", moving(&[], &["trial"])).await.unwrap();
        let delete = DeleteGroup { nonce: 6, name: "trial".into() };
        assert_eq!(admin.call(delete.clone()).await.unwrap_err().kind, ErrorKind::Conflict);
        for _repeat in 0..2 {
            set(&admin, 7, "home", moving(&["trial"], &["acme"])).await.unwrap();
        }
        admin.call(delete).await.unwrap();
        let own = stamp.client("home").await.call(GetOwnTerms {}).await.unwrap();
        assert_eq!((own.groups, own.payer), (vec!["acme".into()], Some("acme".into())));

        let id = front_end.objects().account("home".into()).await.unwrap().id;
        stamp.admin().delete_account("home", true).await.unwrap();
        let history = front_end.objects().terms_history(id).await.unwrap();
        let payers = history.iter().map(|period| period.terms.as_ref().map(|terms| terms.payer.as_deref()));
        assert_eq!(Vec::from_iter(payers), [Some(None), Some(Some("trial")), Some(Some("acme")), None]);
        assert!(history.is_sorted_by(|one, other| one.since < other.since));
        assert_eq!(front_end.objects().billed_to("trial", None).await.unwrap()[0].id, id);
        assert_eq!(group(&admin, "acme").await, (String::new(), Some(0)));
    });
}

#[test]
fn status_shows_a_warning_level_while_it_is_reached() {
    simulate(2, async |stamp| {
        let (admin, client) = (stamp.operator(), stamp.client("home").await);
        let warnings = async || {
            let notes = admin.call(GetStatus {}).await.unwrap().cautions;
            notes.iter().filter(|note| note.contains("warning level for stored bytes")).count()
        };
        // The watch has nothing to do by now, and has to be woken.
        sleep(Duration::from_secs(10)).await;
        put_group(&admin, 1, "acme", true, stored(false, 3000)).await.unwrap();
        set(&admin, 2, "home", TermsEdit { levels: stored(false, 1000), ..moving(&[], &["acme"]) }).await.unwrap();
        assert_eq!(warnings().await, 0);
        for (name, count) in [(b"a", 1), (b"b", 2)] {
            client.put_blob("files", name, &content(1, 2000)[..]).await.unwrap();
            stamp.until("another level is reached", async || warnings().await == count).await;
        }
        assert_eq!(client.call(GetOwnTerms {}).await.unwrap().warnings.len(), 1);
        client.delete_blob("files", b"a").await.unwrap();
        stamp.until("the group is under its level", async || warnings().await == 1).await;
    });
}

#[test]
fn groups_count_their_members_on_every_stamp_through_moves_and_outages() {
    simulate_on(3, Shape { nodes: 1, racks: 1, ..Shape::default() }, async |first| {
        put_group(&first.operator(), 1, "acme", true, stored(true, 1 << 20)).await.unwrap();
        set(&first.operator(), 2, "home", moving(&[], &["acme"])).await.unwrap();
        first.client("home").await.put_blob("files", b"a", &content(1, 1000)[..]).await.unwrap();
        let stamps = Stamps::around(&first.world, first.nodes.clone(), 3).await;
        let [s0, s1, s2] = [0, 1, 2].map(|stamp| stamps.admin_of(stamp));
        let node = |stamp: usize| stamps.nodes[stamp].latest_runs().remove(0);

        let other = stamps.connect("client", stamps.create("other", 1).await, 1);
        set(&s2, 3, "other", moving(&[], &["acme"])).await.unwrap();
        other.create_container("files").await.unwrap();
        other.put_blob("files", b"b", &content(2, 200)[..]).await.unwrap();
        let both = ("home other".to_owned(), Some(1200));
        for admin in [&s0, &s1, &s2] {
            assert_eq!(group(admin, "acme").await, both);
        }
        assert_eq!(s2.call(DeleteGroup { nonce: 4, name: "acme".into() }).await.unwrap_err().kind, ErrorKind::Conflict);

        // Each would fit alone. The second is refused however the watches' rounds fall.
        let large = content(3, 600 << 10);
        other.put_blob("files", b"large", &large[..]).await.unwrap();
        sleep(Duration::from_secs(4)).await;
        let refused = first.client("home").await.put_blob("files", b"large", &large[..]).await;
        assert_eq!(refused.unwrap_err().kind, ErrorKind::OverQuota);
        other.delete_blob("files", b"large").await.unwrap();
        stamps.until("it is freed", async || group(&s0, "acme").await == both).await;

        assert_eq!(stamps.order("home", Kind::Migrate, Some(2)).await.state(), JobState::Done);
        assert_eq!(group(&s0, "acme").await, both);
        assert_eq!(stamps.order("other", Kind::Replicate, Some(0)).await.state(), JobState::Done);
        // Each stamp's watch has then heard what the others store.
        sleep(Duration::from_secs(10)).await;
        assert_eq!(group(&s0, "acme").await, both);

        stamps.crash(1);
        assert_eq!(group(&s2, "acme").await, both);
        put_group(&s0, 5, "acme", false, stored(true, 2 << 20)).await.unwrap();
        let plan = Edit::CreatePlan { name: "basic".into(), prices: Default::default() };
        assert_eq!(node(0).front_end.edit_catalogue(6, plan).await.unwrap_err().kind, ErrorKind::Unavailable);
        assert_eq!(stamps.order("other", Kind::ForceFailOver, Some(0)).await.state(), JobState::Done);
        assert_eq!(group(&s2, "acme").await, both);
        assert_eq!(s2.call(GetTerms { name: "other".into() }).await.unwrap().payer.as_deref(), Some("acme"));

        stamps.restart_the_dead().await;
        let digest = async |stamp| node(stamp).front_end.objects().catalogue_digest().await.ok();
        stamps.until("the stamp has caught up", async || digest(1).await == digest(0).await).await;
        assert_eq!(s1.call(GetGroup { name: "acme".into() }).await.unwrap().limits[0].hard, Some(2 << 20));

        let id = node(2).front_end.objects().account("home".into()).await.unwrap().id;
        s0.call(CloseAccount { nonce: stamps.nonce(), name: "home".into() }).await.unwrap();
        sleep(Duration::from_secs(10)).await;
        assert_eq!(group(&s0, "acme").await, ("other".into(), Some(200)));
        assert_eq!(node(2).front_end.objects().terms_history(id).await.unwrap().len(), 3);
    });
}

#[test]
fn the_audit_trail_has_what_was_done_refused_and_denied_after_a_power_cut() {
    simulate(4, async |stamp| {
        let admin = stamp.operator();
        put_group(&admin, 1, "acme", true, stored(true, 4096)).await.unwrap();
        put_group(&admin, 2, "acme", true, Vec::new()).await.unwrap_err();
        let create = CreateAccountKey { account: "home".into(), name: "ci".into(), read_only: true, container: None };
        let keys = stamp.admin().call(create).await.unwrap();
        stamp.client("home").await.call(RotateAccountKey { name: "home".into() }).await.unwrap_err();
        let stranger = stamp.world.client(&Address::new("stranger"), Credential::Admin(Secret::new("mistyped")));
        let stranger = AdminClient::new(stranger, stamp.nodes.addresses(), Duration::from_secs(5));
        assert_eq!(set(&stranger, 3, "home", moving(&[], &["acme"])).await.unwrap_err().kind, ErrorKind::Denied);
        stamp.until("the denial is kept", async || !trail(&admin, "wrong admin key").await.is_empty()).await;

        stamp.crash_all();
        stamp.restart_the_dead().await;
        let records = trail(&admin, "").await;
        let line = |it: &AuditRecord| (format!("{}: {} {}", it.credential, it.action, it.subject), it.outcome());
        let expected = [
            ("admin: account create home", AuditOutcome::Done),
            ("admin: group create acme quota=4096", AuditOutcome::Done),
            ("admin: group create acme", AuditOutcome::Refused),
            ("admin: key create home name=ci read-only", AuditOutcome::Done),
            ("account home: key rotate home", AuditOutcome::Denied),
        ];
        let mut lines: Vec<_> = records.iter().map(line).filter(|(line, _)| !line.starts_with("wrong")).collect();
        lines.sort();
        let mut expected = expected.map(|(line, outcome)| (line.to_owned(), outcome));
        expected.sort();
        assert_eq!(lines, expected);
        for secret in [&keys.key, &keys.named_keys[0].key, "mistyped"] {
            assert!(!format!("{records:?}").contains(secret));
        }
        let second = ReadAudit { since: records[1].time, until: Some(records[2].time), ..ReadAudit::default() };
        assert_eq!(admin.call(second).await.unwrap().records, records[1..2]);
    });
}
