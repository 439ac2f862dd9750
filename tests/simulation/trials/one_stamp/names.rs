//! Files that never change, under a few names that all users fight over.

use futures::TryStreamExt;
use tokio::time::Instant;
use wasctl_fuse::tree::Errno;
use wasctl_proto::ErrorKind;
use wasctl_proto::api::Replacement;

use super::Trial;
use super::history::{Model, Outcome};
use super::users::{CONTAINERS, User};
use crate::harness::machine::Machine;
use crate::harness::stamp::content;
use crate::trials::Chance;

/// Each directory can be in a partition of its own.
const NAMES: [&str; 6] = ["x/a", "x/b", "y/a", "y/b", "z/a", "z/b"];

pub(super) fn directories() -> impl Iterator<Item = String> {
    CONTAINERS.into_iter().flat_map(|container| ["x", "y", "z"].map(|directory| format!("{container}/{directory}")))
}

/// For each name of a container, the number of the file that it stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Directories([Option<u32>; NAMES.len()]);

#[derive(Clone, Copy, Debug)]
pub(super) enum Call {
    Put(usize, u32),
    Link(usize, u32),
    Get(usize),
    Remove(usize),
    Rename(usize, usize, Replacement),
}

#[derive(Debug, PartialEq)]
pub(super) enum Answer {
    Done,
    Found(u32),
    Absent,
    Exists,
}

impl Model for Directories {
    type Call = Call;
    type Answer = Answer;

    fn apply(&mut self, call: &Call) -> Answer {
        let files = &mut self.0;
        match *call {
            Call::Get(name) => return files[name].map_or(Answer::Absent, Answer::Found),
            Call::Remove(name) | Call::Rename(name, ..) if files[name].is_none() => return Answer::Absent,
            Call::Rename(_, to, Replacement::Exchange) if files[to].is_none() => return Answer::Absent,
            Call::Link(to, _) | Call::Rename(_, to, Replacement::Refuse) if files[to].is_some() => {
                return Answer::Exists;
            }
            Call::Put(name, file) | Call::Link(name, file) => files[name] = Some(file),
            Call::Remove(name) => files[name] = None,
            Call::Rename(from, to, Replacement::Exchange) => files.swap(from, to),
            Call::Rename(from, to, _) => files[to] = files[from].take(),
        }
        Answer::Done
    }
}

/// A few are too long to ride in a log, and fewer long enough to be sent ahead of their commit.
fn body(file: u32) -> Vec<u8> {
    let length = match file % 151 {
        0 => 1 << 20,
        50 | 100 => 270_000,
        other if other % 8 == 0 => 100 * other,
        other => 9 * other,
    };
    [&file.to_be_bytes()[..], &content(file.into(), length as usize)].concat()
}

fn found(bytes: &[u8]) -> Answer {
    let file = bytes.first_chunk().copied().map(u32::from_be_bytes).filter(|file| body(*file) == bytes);
    Answer::Found(file.unwrap_or_else(|| panic!("a file holds {} bytes that nobody wrote", bytes.len())))
}

impl Trial {
    pub(super) async fn use_names(&self, user: &User, mount: &Machine) {
        let (container, name) = (self.below(CONTAINERS.len()), self.below(NAMES.len()));
        let other = (name + 1 + self.below(NAMES.len() - 1)) % NAMES.len();
        let call = match self.below(12) {
            0..3 => Call::Put(name, self.fresh()),
            3 => Call::Link(name, self.fresh()),
            4 => Call::Remove(name),
            5..8 => {
                Call::Rename(name, other, self.pick(&[Replacement::Allow, Replacement::Refuse, Replacement::Exchange]))
            }
            _ => Call::Get(name),
        };
        match call {
            Call::Put(..) | Call::Get(_) | Call::Remove(_) if self.one_in(3) => {
                self.as_blob(user, container, call).await
            }
            _ => self.in_mount(user, mount, container, call).await,
        }
    }

    async fn in_mount(&self, user: &User, mount: &Machine, container: usize, call: Call) {
        let path = |name: usize| format!("{}/{}", CONTAINERS[container], NAMES[name]);
        let (draft, began) = (format!("{}.{}", path(self.below(NAMES.len())), self.fresh()), Instant::now());
        if let Call::Put(_, file) | Call::Link(_, file) = call
            && let Err(errno) = mount.put(&draft, &body(file)).await
        {
            self.excuse_mount::<()>(mount, began, errno);
            return;
        }
        let work = async {
            let (began, done) = (Instant::now(), |()| Answer::Done);
            let outcome = match call {
                Call::Put(name, _) => mount.rename(&draft, &path(name), Replacement::Allow).await.map(done),
                Call::Link(name, _) => mount.link(&draft, &path(name)).await.map(done),
                Call::Get(name) => mount.get(&path(name)).await.map(|bytes| found(&bytes)),
                Call::Remove(name) => mount.remove(&path(name), false).await.map(done),
                Call::Rename(from, to, how) => mount.rename(&path(from), &path(to), how).await.map(done),
            };
            match outcome {
                Ok(answer) => Outcome::Answered(answer),
                Err(Errno::NOENT) => Outcome::Answered(Answer::Absent),
                Err(Errno::EXIST) => Outcome::Answered(Answer::Exists),
                Err(errno) => self.excuse_mount(mount, began, errno),
            }
        };
        self.records.names[container].record(&user.name, call, work).await;
        if matches!(call, Call::Link(..))
            && let Err(errno) = mount.remove(&draft, false).await
        {
            self.excuse_mount::<()>(mount, began, errno);
        }
    }

    async fn as_blob(&self, User { name: user, client, .. }: &User, container: usize, call: Call) {
        let (history, container) = (&self.records.names[container], CONTAINERS[container]);
        let get =
            async |name: &[u8]| client.read_blob(&client.blob(container, name).await?).try_collect::<Vec<_>>().await;
        let work = async {
            let outcome = match call {
                Call::Put(name, file) => {
                    client.put_blob(container, NAMES[name].as_bytes(), &body(file)[..]).await.map(|_| Answer::Done)
                }
                Call::Remove(name) => {
                    client.delete_blob(container, NAMES[name].as_bytes()).await.map(|()| Answer::Done)
                }
                Call::Get(name) => get(NAMES[name].as_bytes()).await.map(|parts| found(&parts.concat())),
                Call::Link(..) | Call::Rename(..) => unreachable!("only a mount makes these calls"),
            };
            match outcome {
                Ok(answer) => Outcome::Answered(answer),
                Err(error) if error.kind == ErrorKind::NotFound => Outcome::Answered(Answer::Absent),
                Err(error) if error.kind == ErrorKind::Conflict && matches!(call, Call::Get(_)) => Outcome::Void,
                Err(error) => self.excuse(&error),
            }
        };
        history.record(&format!("{user}'s client"), call, work).await;
    }

    pub(super) async fn check_names(&self, user: &User) {
        for (container, history) in self.records.names.iter().enumerate() {
            for name in 0..NAMES.len() {
                self.in_mount(user, &user.mount, container, Call::Get(name)).await;
            }
            history.check(&format!("the names in {}", CONTAINERS[container]));
        }
    }
}
