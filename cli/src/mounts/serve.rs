//! The process behind one mount.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use wasctl_fuse::Root;
use wasctl_node::{ProcessLock, at_path, create_private_directory, write_toml};
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Result, Secret};

use super::rotation::Following;
use super::{Files, Mount, Options, Source, check_usable, clear_if_dead, forget_old_logs, is_ours, revocation};
use crate::daemon;
use crate::directory::GLANCE;
use crate::session::{PATIENCE, Session};

const LOG_BYTES: u64 = 16 << 20;
const CHECKS_AT_ONCE: usize = 64;
const ENDPOINTS_PERIOD: Duration = Duration::from_secs(2);
/// A mount with no file open has no session, which would keep it told of other stamps. It asks after this many periods.
const PERIODS_A_QUESTION: u64 = 8;

/// Serves the mount until it is unmounted or this process is told to stop. `point` is resolved.
pub(crate) async fn serve(session: &Session, source: &Source, point: &Path, options: &Options) -> Result<()> {
    let files = Files::of(&session.home, point);
    clear_if_dead(&files, point).await?;
    check_usable(point, options)?;
    let record = Mount::of(session, source, point, options)?;
    let root = check_source(session, source, options).await?;
    create_private_directory(&session.home.mounts())?;
    let _lock = ProcessLock::try_take(&files.lock)?.ok_or_else(|| {
        let holder = ProcessLock::holder(&files.lock).ok().flatten().unwrap_or_default();
        ErrorKind::Conflict.because(format_args!(
            "process {holder} still serves files that were open at {}; close them, or end that process",
            point.display()
        ))
    })?;
    write_toml(&files.record, &record)?;

    daemon::settle_in(wasctl_logs::Setup { events: files.log.clone(), apart: None, total_bytes: LOG_BYTES })?;
    forget_old_logs(&session.home, &files);
    let stop = daemon::told_to_stop()?;
    let keyring = Arc::new(Keyring { session: session.clone(), options: options.clone(), held: Mutex::default() });
    let Options { read_only, allow_other, suid, dev, no_exec, .. } = *options;
    // So that a write fails in `write`, and not only in `close`.
    let read_only = read_only || source.account().is_some_and(|account| keyring.can_only_read(account));
    let options = wasctl_fuse::Options { source: record.source, read_only, allow_other, suid, dev, exec: !no_exec };
    let asked = keyring.clone();
    let mount = wasctl_fuse::mount(Arc::new(move || asked.clients()), root, point, options).await?;
    tracing::info!(point = %point.display(), %source, "mounted");
    if session.detached {
        daemon::report(&Ok(()));
    }
    tokio::spawn(keyring.clone().share_endpoints(source.account().map(Into::into)));
    let mut revoked = None;
    let stop = async {
        tokio::select! {
            () = stop => {}
            refusal = revocation::of_all(|| keyring.shown(source.account())) => revoked = Some(refusal),
        }
    };
    let served = mount.serve_until(stop).await;
    if let Some(refusal) = revoked {
        let lost = served.err().map(|error| format!(" ({error})")).unwrap_or_default();
        let ending = refusal.context(format_args!("the mount at {} has ended{lost}", point.display()));
        tracing::error!(error = %ending, "unmounted");
        if is_ours(point)? {
            super::point::unmount(point, true)?;
        }
        return fs::remove_file(&files.record).map_err(at_path(&files.record)).and(Err(ending));
    }
    served?;
    tracing::info!("unmounted, with everything committed");
    fs::remove_file(&files.record).map_err(at_path(&files.record))
}

/// Finds out now, while there is someone to tell, whether the stamp answers and takes the keys.
async fn check_source(session: &Session, source: &Source, options: &Options) -> Result<Root> {
    let clients = match (&options.secondary, source.account()) {
        (None, None) => return check_accounts(session).await.map(|()| Root::Accounts),
        (None, Some(account)) => session.accounts(Some(account.into())).await?,
        (Some(wanted), Some(account)) => {
            let stamp = session.stamp_of(account)?;
            let client = stamp.secondary(account, &stamp.key_of(account).await?, wanted.as_deref(), PATIENCE).await?;
            vec![(account.into(), client)]
        }
        (Some(_), None) => {
            return Err(ErrorKind::Invalid.because("name the account whose secondary is to be mounted"));
        }
    };
    Ok(match source {
        Source::All => Root::Accounts,
        Source::Account(account) => Root::Account(account.clone()),
        Source::Container(container) => {
            for (_, client) in clients {
                client.container(&container.name).await?;
            }
            Root::Container(container.account.clone(), container.name.clone())
        }
    })
}

/// Among joined stamps one account that answers is enough, so that a lost stamp does not keep the others unmounted.
async fn check_accounts(session: &Session) -> Result<()> {
    let (held, mut spread) = (session.held_accounts()?, Vec::new());
    held.iter().try_for_each(|(stamp, _)| stamp.check_reachable())?;
    for (stamp, accounts) in &held {
        for account in accounts {
            match stamp.is_alone() {
                true => drop(stamp.account(account).await?),
                false => spread.push(stamp.account(account)),
            }
        }
    }
    let (mut answers, mut outcome) = (futures::stream::iter(spread).buffer_unordered(CHECKS_AT_ONCE), None);
    loop {
        let has_answer = matches!(outcome, Some(Ok(())));
        match timeout(if has_answer { GLANCE } else { Duration::MAX }, answers.next()).await {
            Ok(Some(Err(error))) if !error.is_transient() => return Err(error),
            Ok(Some(_)) if has_answer => {}
            Ok(Some(answer)) => outcome = Some(answer.map(drop)),
            Ok(None) | Err(_) => return outcome.unwrap_or(Ok(())),
        }
    }
}

/// The accounts whose keys are held, as the profiles say at each moment.
struct Keyring {
    session: Session,
    options: Options,
    held: Mutex<BTreeMap<String, Held>>,
}

struct Held {
    stamp: String,
    key: Secret,
    client: Client,
}

impl Keyring {
    /// An account keeps its client until another account takes its name.
    fn clients(&self) -> Result<BTreeMap<String, Client>> {
        let (stamps, mut held) = (self.session.known_stamps()?, self.held.lock());
        let mut before = std::mem::take(&mut *held);
        for stamp in stamps {
            for (account, key) in &stamp.profile.accounts {
                let fresh = || {
                    let (network, endpoints) = (Following::new(&stamp, account, key), stamp.profile.endpoints.clone());
                    let client = self.options.reading(Client::new(network, endpoints, self.options.timeout()));
                    client.also_try(stamp.others());
                    Held { stamp: stamp.name.clone(), key: key.clone(), client }
                };
                let kept =
                    || before.remove(account).filter(|kept| kept.key.is_for_account_of(key)).unwrap_or_else(fresh);
                held.entry(account.clone()).or_insert_with(kept).stamp.clone_from(&stamp.name);
            }
        }
        Ok(held.iter().map(|(account, held)| (account.clone(), held.client.clone())).collect())
    }

    fn can_only_read(&self, account: &str) -> bool {
        self.clients().is_ok() && self.held.lock().get(account).is_some_and(|held| held.key.is_read_only())
    }

    /// As [`revocation::of_all`] wants them.
    fn shown(&self, only: Option<&str>) -> Vec<(String, Option<Client>)> {
        let held = self.held.lock();
        let shown = held.iter().filter(|(account, _)| only.is_none_or(|only| only == *account));
        shown.map(|(account, held)| (account.clone(), held.key.is_named().then(|| held.client.clone()))).collect()
    }

    /// Passes on what either the client or the profile has learnt, since each may be left with nodes that
    /// are all gone. Only a change counts: the client of an account that is not in use learns nothing.
    async fn share_endpoints(self: Arc<Self>, only: Option<String>) {
        let mut known = BTreeMap::new();
        for period in 0_u64.. {
            let mut held: Vec<_> = self
                .held
                .lock()
                .iter()
                .map(|(account, held)| (account.clone(), held.stamp.clone(), held.client.clone()))
                .collect();
            held.retain(|(account, ..)| only.as_ref().is_none_or(|only| only == account));
            // One account at a time, so that the cost does not grow with their number.
            if period % PERIODS_A_QUESTION == 0
                && let Some(turn) = (period / PERIODS_A_QUESTION).checked_rem(held.len() as u64)
            {
                timeout(ENDPOINTS_PERIOD, held[turn as usize].2.learn_endpoints()).await.ok();
            }
            let mut stamps = BTreeMap::new();
            for (account, name, client) in held {
                let open = || self.session.about(&name).stamp().ok().map(|stamp| (stamp.others(), stamp));
                let Some((others, stamp)) = stamps.entry(name.clone()).or_insert_with(open) else { continue };
                let (learnt, recorded) = (client.learnt(), [&stamp.profile.endpoints[..], others].concat());
                let (learnt_before, recorded_before) =
                    known.insert(account, (learnt.clone(), recorded.clone())).unzip();
                if let Some(learnt) = learnt.as_ref().filter(|_| learnt_before.as_ref() != Some(&learnt)) {
                    if stamp.profile.is_of(learnt) {
                        stamp.learn_endpoints(learnt.endpoints.clone());
                    }
                    stamp.note_stamps(learnt);
                }
                if recorded_before.as_ref() != Some(&recorded) {
                    client.also_try(recorded);
                }
            }
            sleep(ENDPOINTS_PERIOD).await;
        }
    }
}
