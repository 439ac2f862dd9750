//! Faults on demand: the layers' pressure points, and disks that fail, crawl or rot.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message as _;
use wasctl_host::{Action, Ailment, Disk, Host, Point, Pressure, Saboteur, Trigger};
use wasctl_proto::api::cause_fault::Fault;
use wasctl_proto::api::effect::Kind;
use wasctl_proto::api::{self, ArmPoint, CauseFault, CorruptBlock, Effect, FaultList, PointInfo, SpoilDisk};
use wasctl_proto::{ErrorKind, Result};

use super::Request;
use crate::Node;

const LONGEST_DELAY: Duration = Duration::from_hours(1);
const ROT: &[u8] = b"rotten on demand";

pub(crate) async fn list(node: &Node, name: &str) -> Result<FaultList> {
    Ok(FaultList::decode(node.tell::<Bytes>(&node.member(name).await?, Request::ListFaults).await?)?)
}

pub(crate) async fn cause(node: &Node, call: CauseFault) -> Result<()> {
    node.tell(&node.member(&call.node).await?, Request::CauseFault(call.encode_to_vec().into())).await
}

/// One node's means to cause faults.
pub(crate) struct Faults {
    /// None unless the stamp was made with pressure points.
    pressure: Option<Arc<Pressure>>,
    disks: Mutex<BTreeMap<PathBuf, Saboteur>>,
}

impl Faults {
    pub(crate) fn new(host: &Host, allowed: bool) -> Self {
        Self { pressure: host.pressure().filter(|_| allowed).cloned(), disks: Mutex::default() }
    }

    /// The disk as the node is to use it.
    pub(crate) fn adopt(&self, disk: Disk) -> Disk {
        match self.pressure {
            Some(_) => self.disks.lock().entry(disk.path().into()).insert_entry(Saboteur::of(disk)).get().disk(),
            None => disk,
        }
    }

    fn pressure(&self) -> Result<&Pressure> {
        self.pressure.as_deref().ok_or_else(|| {
            ErrorKind::NotPermitted.because(
                "this stamp has no pressure points; make one to test on with `wasctl up --pressure-points`, in a new home",
            )
        })
    }

    pub(crate) fn list(&self) -> Result<FaultList> {
        let pressure = self.pressure()?;
        let points = points().map(|point| {
            let state = pressure.state(point);
            PointInfo {
                name: point.name.into(),
                about: point.about.into(),
                waits: point.waits,
                reached: state.reached,
                fired: state.fired,
                trigger: state.trigger.map(|Trigger { action, after, times }| api::Trigger {
                    effect: to_effect(action),
                    after: after.into(),
                    times: times.into(),
                }),
            }
        });
        let spoilt = |(path, saboteur): (&PathBuf, &Saboteur)| {
            let action = match saboteur.ailment()? {
                Ailment::Failed => Action::Fail,
                Ailment::Slow(delay) => Action::Delay(delay),
            };
            Some(SpoilDisk { path: Some(path.display().to_string()), effect: to_effect(action) })
        };
        Ok(FaultList { points: points.collect(), disks: self.disks.lock().iter().filter_map(spoilt).collect() })
    }

    pub(crate) async fn cause(&self, call: CauseFault) -> Result<()> {
        let pressure = self.pressure()?;
        let fault = call.fault.ok_or_else(|| ErrorKind::Unsupported.because("it does not know this fault"))?;
        tracing::warn!(?fault, "a fault is ordered");
        match fault {
            Fault::Arm(call) => arm(pressure, &call)?,
            Fault::Spoil(call) => self.spoil(&call)?,
            Fault::Corrupt(call) => self.corrupt(call).await?,
            Fault::Clear(api::ClearFaults { point: Some(name) }) => pressure.disarm(point(&name)?),
            Fault::Clear(_) => {
                points().for_each(|point| pressure.disarm(point));
                self.disks.lock().values().for_each(|saboteur| saboteur.inflict(None));
            }
        }
        Ok(())
    }

    fn disk(&self, path: &Path) -> Result<Saboteur> {
        self.disks.lock().get(path).cloned().ok_or_else(|| {
            ErrorKind::NotFound.because(format_args!("it has no disk {}; see `wasctl disk list`", path.display()))
        })
    }

    fn spoil(&self, call: &SpoilDisk) -> Result<()> {
        let ailment = Some(match to_action(&call.effect)? {
            Action::Fail => Ailment::Failed,
            Action::Delay(delay) => Ailment::Slow(delay),
            Action::Crash => return Err(ErrorKind::Invalid.because("a disk can fail or be slow, but not crash")),
        });
        match &call.path {
            Some(path) => self.disk(path.as_ref())?.inflict(ailment),
            None => self.disks.lock().values().for_each(|saboteur| saboteur.inflict(ailment)),
        }
        Ok(())
    }

    async fn corrupt(&self, CorruptBlock { path, offset }: CorruptBlock) -> Result<()> {
        let (disk, name) = path.rsplit_once('/').unwrap_or_default();
        let (disk, name) = (self.disk(disk.as_ref())?.disk(), name.to_owned());
        let rot = disk.run(move |directory| {
            let file = directory.open(&name)?;
            match file.length()?.saturating_sub(offset).min(ROT.len() as u64) {
                0 => Err(ErrorKind::Invalid.because(format_args!("it has only {} bytes", file.length()?))),
                room => Ok(file.write_at(offset, &ROT[..room as usize]).and_then(|()| file.sync())?),
            }
        });
        rot.await.map_err(|error| error.context(&path))
    }
}

fn points() -> impl Iterator<Item = Point> {
    [wasctl_consensus::points::ALL, wasctl_stream::points::ALL, wasctl_partition::points::ALL]
        .into_iter()
        .flatten()
        .copied()
}

fn point(name: &str) -> Result<Point> {
    points().find(|point| point.name == name).ok_or_else(|| {
        ErrorKind::NotFound.because(format_args!("there is no pressure point {name}; see `wasctl fault list`"))
    })
}

fn arm(pressure: &Pressure, call: &ArmPoint) -> Result<()> {
    let (point, action) = (point(&call.point)?, to_action(&call.trigger.effect)?);
    if !point.waits && action != Action::Crash {
        return Err(ErrorKind::Invalid.because(format_args!("{} can only crash; see `wasctl fault list`", point.name)));
    }
    let count = |count: u64| count.try_into().map_err(|_| ErrorKind::Invalid.because("the count is too large"));
    pressure.arm(point, Trigger { action, after: count(call.trigger.after)?, times: count(call.trigger.times)? });
    Ok(())
}

fn to_action(effect: &Effect) -> Result<Action> {
    match (Kind::try_from(effect.kind), Duration::from_millis(effect.delay_millis)) {
        (Ok(Kind::Crash), _) => Ok(Action::Crash),
        (Ok(Kind::Fail), _) => Ok(Action::Fail),
        (Ok(Kind::Delay), delay) if delay <= LONGEST_DELAY => Ok(Action::Delay(delay)),
        (Ok(Kind::Delay), _) => Err(ErrorKind::Invalid.because("a delay is an hour at most")),
        (Err(_), _) => Err(ErrorKind::Unsupported.because("it does not know this effect")),
    }
}

fn to_effect(action: Action) -> Effect {
    let (kind, delay) = match action {
        Action::Crash => (Kind::Crash, Duration::ZERO),
        Action::Fail => (Kind::Fail, Duration::ZERO),
        Action::Delay(delay) => (Kind::Delay, delay),
    };
    Effect { kind: kind.into(), delay_millis: delay.as_millis() as u64 }
}
