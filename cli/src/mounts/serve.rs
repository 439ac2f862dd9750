//! The process behind one mount.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use wasctl_fuse::Root;
use wasctl_node::{ProcessLock, at_path, create_private_directory, write_toml};
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Result, Secret};

use super::rotation::Following;
use super::{Files, Mount, Options, Source, check_usable, clear_if_dead};
use crate::daemon;
use crate::session::Session;

const ENDPOINTS_PERIOD: Duration = Duration::from_secs(2);

/// Serves the mount until it is unmounted or this process is told to stop. `point` is resolved.
pub(crate) async fn serve(session: &Session, source: &Source, point: &Path, options: &Options) -> Result<()> {
    let files = Files::of(&session.home, point);
    clear_if_dead(&files, point).await?;
    check_usable(point, options)?;
    let record = Mount::of(session, source, point, options)?;
    let root = check_source(session, source).await?;
    create_private_directory(&session.home.mounts())?;
    let _lock = ProcessLock::try_take(&files.lock)?.ok_or_else(|| {
        let holder = ProcessLock::holder(&files.lock).ok().flatten().unwrap_or_default();
        ErrorKind::Conflict.because(format_args!(
            "process {holder} still serves files that were open at {}; close them, or end that process",
            point.display()
        ))
    })?;
    write_toml(&files.record, &record)?;

    daemon::settle_in();
    let stop = daemon::told_to_stop()?;
    let keyring = Arc::new(Keyring { session: session.clone(), patience: options.timeout(), held: Mutex::default() });
    let Options { read_only, allow_other, suid, dev, no_exec, .. } = *options;
    let options = wasctl_fuse::Options { source: record.source, read_only, allow_other, suid, dev, exec: !no_exec };
    let asked = keyring.clone();
    let mount = wasctl_fuse::mount(Arc::new(move || asked.clients()), root, point, options).await?;
    tracing::info!(point = %point.display(), %source, "mounted");
    if session.detached {
        daemon::report(&Ok(()));
    }
    tokio::spawn(keyring.share_endpoints());
    mount.serve_until(stop).await?;
    tracing::info!("unmounted, with everything committed");
    fs::remove_file(&files.record).map_err(at_path(&files.record))
}

/// Finds out now, while there is someone to tell, whether the stamp answers and takes the keys.
async fn check_source(session: &Session, source: &Source) -> Result<Root> {
    session.stamps()?.iter().filter(|_| *source == Source::All).try_for_each(|stamp| stamp.check_running())?;
    let clients = session.accounts(source.account().map(Into::into)).await?;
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

/// The accounts whose keys are held, as the profiles say at each moment.
struct Keyring {
    session: Session,
    patience: Duration,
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
                let fresh = || Held {
                    stamp: stamp.name.clone(),
                    key: key.clone(),
                    client: Client::new(
                        Following::new(&stamp, account, key),
                        stamp.profile.endpoints.clone(),
                        self.patience,
                    ),
                };
                let kept =
                    || before.remove(account).filter(|kept| kept.key.is_for_account_of(key)).unwrap_or_else(fresh);
                held.entry(account.clone()).or_insert_with(kept);
            }
        }
        Ok(held.iter().map(|(account, held)| (account.clone(), held.client.clone())).collect())
    }

    /// Passes on what either the client or the profile has learnt, since each may be left with nodes that
    /// are all gone. Only a change counts: the client of an account that is not in use learns nothing.
    async fn share_endpoints(self: Arc<Self>) {
        let mut known = BTreeMap::new();
        loop {
            for (account, held) in self.held.lock().iter() {
                let Ok(stamp) = self.session.about(&held.stamp).stamp() else { continue };
                let (learnt, recorded) = (held.client.endpoints(), stamp.profile.endpoints.clone());
                match known.insert(account.clone(), (learnt.clone(), recorded.clone())) {
                    Some((before, _)) if before != learnt => stamp.learn_endpoints(learnt),
                    Some((_, before)) if before == recorded => {}
                    _ => held.client.also_try(recorded),
                }
            }
            tokio::time::sleep(ENDPOINTS_PERIOD).await;
        }
    }
}
