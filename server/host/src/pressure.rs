//! Named places in the code, at which a test counts visits and makes things go wrong.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;

/// A place in the code. Each layer declares its own with [`points!`](crate::points).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub name: &'static str,
    pub about: &'static str,
    /// Whether the code can be delayed or made to fail here, at [`Host::press`](crate::Host::press).
    /// The others are at [`Host::reach`](crate::Host::reach), and take only a crash.
    pub waits: bool,
}

/// Declares a constant for each point, and `ALL`, which lists them.
///
/// ```
/// wasctl_host::points! {
///     press BEFORE_SYNC = "log.before-sync": "a record is written and not yet synced";
///     reach TORN_TAIL = "log.torn-tail": "recovery found half a record";
/// }
/// assert!(ALL.len() == 2 && BEFORE_SYNC.waits && !TORN_TAIL.waits);
/// ```
#[macro_export]
macro_rules! points {
    (@waits press) => { true };
    (@waits reach) => { false };
    ($($kind:ident $constant:ident = $name:literal: $about:literal;)*) => {
        $(
            #[doc = $about]
            pub const $constant: $crate::Point =
                $crate::Point { name: $name, about: $about, waits: $crate::points!(@waits $kind) };
        )*
        pub const ALL: &[$crate::Point] = &[$($constant),*];
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Crash,
    Delay(Duration),
    /// The step returns `Unavailable`.
    Fail,
}

/// What is to happen at a point: nothing on the next `after` visits, then `action` on `times` visits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trigger {
    pub action: Action,
    pub after: u32,
    pub times: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PointState {
    pub reached: u64,
    pub fired: u64,
    pub trigger: Option<Trigger>,
}

/// The counts and triggers of one machine's points.
pub struct Pressure {
    points: Mutex<BTreeMap<&'static str, PointState>>,
    crash: Box<dyn Fn() + Send + Sync>,
}

impl Pressure {
    /// `crash` has to end the node at once.
    pub fn new(crash: impl Fn() + Send + Sync + 'static) -> Self {
        Self { points: Mutex::default(), crash: Box::new(crash) }
    }

    /// Replaces the point's trigger.
    pub fn arm(&self, point: Point, trigger: Trigger) {
        self.points.lock().entry(point.name).or_default().trigger = Some(trigger).filter(|it| it.times > 0);
    }

    pub fn disarm(&self, point: Point) {
        self.points.lock().entry(point.name).or_default().trigger = None;
    }

    pub fn state(&self, point: Point) -> PointState {
        self.points.lock().get(point.name).copied().unwrap_or_default()
    }

    /// Counts a visit, and returns the action that is due. A crash has by then been carried out.
    pub(crate) fn visit(&self, point: Point) -> Option<Action> {
        let action = self.points.lock().entry(point.name).or_default().visit()?;
        if action == Action::Crash {
            tracing::warn!("crashing at {}", point.name);
            (self.crash)();
        }
        Some(action)
    }
}

impl PointState {
    fn visit(&mut self) -> Option<Action> {
        self.reached += 1;
        let trigger = self.trigger.as_mut()?;
        if trigger.after > 0 {
            trigger.after -= 1;
            return None;
        }
        let action = trigger.action;
        trigger.times -= 1;
        self.trigger.take_if(|trigger| trigger.times == 0);
        self.fired += 1;
        Some(action)
    }
}
