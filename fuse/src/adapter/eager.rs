//! Starts work on the calling thread, and troubles the runtime only when the work can go on.
//!
//! Spawning it as soon as it has to wait would wake a worker for nothing: a call that has sent its request
//! has no more to do until the reply comes, and that wakes a worker anyway.

use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;

struct Start {
    runtime: Handle,
    state: Mutex<State>,
}

enum State {
    Running,
    Waiting(BoxFuture<'static, ()>),
    Woken,
}

pub(super) fn start(runtime: &Handle, mut work: BoxFuture<'static, ()>) {
    let _entered = runtime.enter();
    let start = Arc::new(Start { runtime: runtime.clone(), state: Mutex::new(State::Running) });
    if work.as_mut().poll(&mut Context::from_waker(&Waker::from(start.clone()))).is_pending() {
        let before = std::mem::replace(&mut *start.state.lock(), State::Waiting(work));
        if let State::Woken = before {
            start.wake();
        }
    }
}

impl Wake for Start {
    fn wake(self: Arc<Self>) {
        let state = std::mem::replace(&mut *self.state.lock(), State::Woken);
        if let State::Waiting(work) = state {
            self.runtime.spawn(work);
        }
    }
}
