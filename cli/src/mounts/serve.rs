//! The process behind one mount.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::time::timeout;
use wasctl_fuse::Root;
use wasctl_node::{ProcessLock, at_path, create_private_directory, write_toml};
use wasctl_proto::{ErrorKind, Result};

use super::keyring::Keyring;
use super::{Files, Mount, Options, Source, check_usable, clear_if_dead, forget_old_logs, is_dead_mount, revocation};
use crate::daemon;
use crate::session::{GLANCE, PATIENCE, Session};

const LOG_BYTES: u64 = 16 << 20;
const CHECKS_AT_ONCE: usize = 64;

/// Serves the mount until it is unmounted or this process is told to stop. `point` is resolved.
///
/// It never leaves `point` a plain directory unless it is asked to, since a backup would go on writing there, to the
/// local disk. A mount that cannot go on stays in the tree, dead, and fails every call.
pub(crate) async fn serve(session: &Session, source: &Source, point: &Path, options: &Options) -> Result<()> {
    let files = Files::of(&session.home, point);
    check_usable(point, options).await?;
    let record = Mount::of(session, source, point, options)?;
    let root = check_source(session, source, options).await?;
    create_private_directory(&session.home.mounts())?;
    clear_if_dead(&files, point).await?;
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
    let keyring = Keyring::new(session, options);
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
    let cause = tokio::select! {
        served = mount.serve_until(stop) => {
            served?;
            if !is_dead_mount(point).await? {
                tracing::info!("unmounted, with everything committed");
                return fs::remove_file(&files.record).map_err(at_path(&files.record));
            }
            ErrorKind::Io.because("its connection to the kernel was aborted")
        }
        refusal = revocation::of_all(|| keyring.shown(source.account())) => refusal,
    };
    let point = point.display();
    let ending =
        cause.context(format_args!("the mount at {point} has ended, and fails every call until it is unmounted"));
    tracing::error!("{ending}");
    Err(ending)
}

/// Finds out now, while there is someone to tell, whether the stamp answers and takes the keys.
async fn check_source(session: &Session, source: &Source, options: &Options) -> Result<Root> {
    let client = match (&options.secondary, source.account()) {
        (None, None) => return check_accounts(session).await.map(|()| Root::Accounts),
        (None, Some(account)) => session.account(account).await?,
        (Some(wanted), Some(account)) => {
            let stamp = session.stamp_of(account)?;
            stamp.secondary(account, &stamp.key_of(account).await?, wanted.as_deref(), PATIENCE).await?
        }
        (Some(_), None) => {
            return Err(ErrorKind::Invalid.because("name the account whose secondary is to be mounted"));
        }
    };
    Ok(match source {
        Source::All => Root::Accounts,
        Source::Account(account) => Root::Account(account.clone()),
        Source::Container(container) => {
            client.container(&container.name).await?;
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
