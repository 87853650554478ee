//! loom models of the paths between threads. `./dev loom` runs them.
//!
//! They run the real scheduler, with loom's locks, atomics and thread-locals and a clock that stands
//! still. A lost wake shows as a deadlock.

#[macro_use]
pub(super) mod local;

mod event_loop;
mod races;
pub(super) mod sync;

use std::pin::pin;
use std::task::{Context, Poll};

use loom::thread::{Builder, JoinHandle};

use crate::lock::Mutex;
use event_loop::Bell;

/// A model runs in every order of its threads that has up to this many preemptions.
/// `LOOM_MAX_PREEMPTIONS` sets another bound.
const PREEMPTIONS: usize = 3;

fn check(model: fn()) {
    // The inboxes belong to the whole process.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(PREEMPTIONS);
    builder.check(move || {
        sync::begin_execution();
        spawn(model).join().unwrap();
    });
}

/// loom's own stacks are too small for a scheduler.
fn spawn<T: Send + 'static>(run: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().stack_size(1 << 16).spawn(run).unwrap()
}

/// Waits on a thread that has no loop.
fn block_on<F: Future>(future: F) -> F::Output {
    let (mut future, bell) = (pin!(future), Bell::new());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&bell.clone().into())) {
            Poll::Ready(output) => return output,
            Poll::Pending => bell.wait(),
        }
    }
}
