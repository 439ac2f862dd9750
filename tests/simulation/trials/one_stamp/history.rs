//! Calls with their answers, and whether a model can explain them: each call has to take effect at one
//! moment between its start and its return. The search is that of Wing and Gong.

use std::cell::{Cell, RefCell};
use std::collections::{BinaryHeap, HashSet};
use std::fmt::Debug;
use std::hash::Hash;

use tokio::time::Instant;

/// How many calls before the one that cannot be explained are shown with it.
const SHOWN: usize = 12;
/// The search would rather go back this many calls than suppose that one more failed call was carried out.
const SUPPOSITION_COST: i64 = 10;
/// Calls that failed can make a search that finds no order as good as endless.
const MOST_STATES: usize = 500_000;

pub(super) trait Model: Clone + Debug + Default + Eq + Hash {
    type Call: Debug;
    type Answer: Debug + PartialEq;

    fn apply(&mut self, call: &Self::Call) -> Self::Answer;

    /// Whether the answer could be owed to the call. A failed call to which none is owed is left out of the search.
    fn may_show(_: &Self::Answer, _: &Self::Call) -> bool {
        true
    }
}

pub(super) enum Outcome<A> {
    Answered(A),
    /// It failed, and surely changed nothing.
    Void,
    /// It may have been carried out, and may yet be.
    Unknown,
}

struct Event<M: Model> {
    user: String,
    call: M::Call,
    outcome: Outcome<M::Answer>,
    /// Each is a place in the order of starts and returns, and the time.
    began: (u32, Instant),
    ended: Option<(u32, Instant)>,
}

pub(super) struct History<M: Model> {
    events: RefCell<Vec<Event<M>>>,
    ticks: Cell<u32>,
    started: Instant,
}

impl<M: Model> Default for History<M> {
    fn default() -> Self {
        Self { events: RefCell::default(), ticks: Cell::default(), started: Instant::now() }
    }
}

impl<M: Model> History<M> {
    fn tick(&self) -> (u32, Instant) {
        self.ticks.update(|ticks| ticks + 1);
        (self.ticks.get(), Instant::now())
    }

    /// If the user dies before `work` is over, the outcome stays unknown.
    pub(super) async fn record(&self, user: &str, call: M::Call, work: impl Future<Output = Outcome<M::Answer>>) {
        let number = self.begin(user, call);
        self.end(number, work.await);
    }

    pub(super) fn begin(&self, user: &str, call: M::Call) -> usize {
        tracing::debug!(user, ?call);
        let mut events = self.events.borrow_mut();
        events.push(Event { user: user.into(), call, outcome: Outcome::Unknown, began: self.tick(), ended: None });
        events.len() - 1
    }

    pub(super) fn end(&self, number: usize, outcome: Outcome<M::Answer>) {
        let event = &mut self.events.borrow_mut()[number];
        if let Outcome::Answered(answer) = &outcome {
            tracing::debug!(user = event.user, ?event.call, ?answer);
            event.ended = Some(self.tick());
        }
        event.outcome = outcome;
    }

    #[track_caller]
    pub(super) fn check(&self, of: &str) {
        if let Err(explanation) = self.explain() {
            panic!("the history of {of} is not linearizable\n{explanation}");
        }
    }

    fn explain(&self) -> Result<(), String> {
        let all = self.events.borrow();
        let shows =
            |event: &Event<M>, call| matches!(&event.outcome, Outcome::Answered(answer) if M::may_show(answer, call));
        let mut events: Vec<&Event<M>> = Vec::new();
        for event in all.iter() {
            match event.outcome {
                Outcome::Void => {}
                Outcome::Unknown if !all.iter().any(|other| shows(other, &event.call)) => {}
                _ => events.push(event),
            }
        }
        let (mut states, mut seen) = (vec![(vec![false; events.len()], M::default())], HashSet::new());
        let (mut promising, mut furthest) = (BinaryHeap::from([(0, 0)]), (0, 0, M::default()));
        while let Some((score, state)) = promising.pop().filter(|_| states.len() < MOST_STATES) {
            let (taken, model) = std::mem::take(&mut states[state]);
            let left = || (0..events.len()).filter(|&number| !taken[number]);
            let Some((deadline, due)) = left().filter_map(|number| Some((events[number].ended?.0, number))).min()
            else {
                return Ok(());
            };
            if deadline > furthest.0 {
                furthest = (deadline, due, model.clone());
            }
            let mut next: Vec<usize> = left().take_while(|&number| events[number].began.0 < deadline).collect();
            // The one that returned first is tried first.
            next.sort_by_key(|&number| std::cmp::Reverse(events[number].ended.map_or(u32::MAX, |ended| ended.0)));
            for number in next {
                let (mut taken, mut after) = (taken.clone(), model.clone());
                let expected = after.apply(&events[number].call);
                let fits = match &events[number].outcome {
                    Outcome::Answered(answer) => *answer == expected,
                    _ => after != model,
                };
                taken[number] = true;
                if fits && seen.insert((taken.clone(), after.clone())) {
                    let gain = if events[number].ended.is_some() { 1 } else { -SUPPOSITION_COST };
                    promising.push((score + gain, states.len()));
                    states.push((taken, after));
                }
            }
        }
        let (deadline, due, model) = furthest;
        let is_near = |number: usize| number + SHOWN >= due || events[number].ended.is_none_or(|end| end.0 > deadline);
        let near = (0..events.len()).filter(|&number| is_near(number) && events[number].began.0 < deadline);
        let lines: Vec<_> = near.map(|number| self.line(events[number], number == due)).collect();
        Err(format!("no order explains the marked call; one gets as far as {model:?}\n{}", lines.join("\n")))
    }

    fn line(&self, event: &Event<M>, is_marked: bool) -> String {
        let seconds = |(_, at): (u32, Instant)| format!("{:.3}", (at - self.started).as_secs_f64());
        let answer = if let Outcome::Answered(answer) = &event.outcome { format!("{answer:?}") } else { "?".into() };
        let (mark, ended) = (if is_marked { '*' } else { ' ' }, event.ended.map(seconds).unwrap_or_default());
        format!("{mark} {}..{ended} {}: {:?} -> {answer}", seconds(event.began), event.user, event.call)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
    struct Sum(u32);

    impl Model for Sum {
        type Call = u32;
        type Answer = u32;

        fn apply(&mut self, more: &u32) -> u32 {
            self.0 += more;
            self.0
        }
    }

    /// An addition of one that returns before the reads begin, after them, or never.
    fn explains(returns_first: Option<bool>, reads: &[u32]) -> bool {
        let history = History::<Sum>::default();
        let addition = history.begin("writer", 1);
        let end_if = |now| (returns_first == Some(now)).then(|| history.end(addition, Outcome::Answered(1)));
        end_if(true);
        reads.iter().for_each(|&sum| history.end(history.begin("reader", 0), Outcome::Answered(sum)));
        end_if(false);
        history.explain().is_ok()
    }

    #[test]
    fn the_check_refuses_a_stale_read_an_undone_write_and_one_applied_twice() {
        assert!(explains(Some(true), &[1, 1]) && explains(Some(false), &[0, 1]));
        assert!(explains(None, &[0, 0]) && explains(None, &[0, 1]));
        assert!(!explains(Some(true), &[0, 1]));
        assert!(!explains(Some(false), &[1, 0]) && !explains(None, &[1, 0]));
        assert!(!explains(None, &[1, 2]));
    }
}
