//! Puts tokio's cooperative budget in force, so that a loop on an always-ready channel yields.
//!
//! tokio has no call that sets the budget. But the guard from `poll_proceed`, when dropped, puts
//! back the budget that it was made under. So each thread keeps one that was made under a whole
//! budget, and before each poll trades it for a new one.

use std::cell::Cell;
use std::future::poll_fn;
use std::mem::ManuallyDrop;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use real::task::coop::{RestoreOnPending, poll_proceed, unconstrained};

thread_local! {
    static WHOLE: Cell<Option<ManuallyDrop<RestoreOnPending>>> = const { Cell::new(None) };
}

/// Runs `run` as tokio's own `block_on` would run a future, so that tokio refuses to block in it.
#[track_caller]
pub(super) fn inside<T>(tokio: &real::runtime::Handle, run: impl FnOnce() -> T) -> T {
    tokio.block_on(async {
        keep_current();
        without(run)
    })
}

/// Runs `poll` under a whole budget. What it leaves does not reach the loop's other tasks.
#[inline]
pub(super) fn with_whole<T>(poll: impl FnOnce() -> T) -> T {
    without(|| {
        refill();
        poll()
    })
}

/// Puts the budget back after `run`, which lifts it.
pub(super) fn preserved<T>(run: impl FnOnce() -> T) -> T {
    let earlier = poll_proceed(&mut Context::from_waker(Waker::noop()));
    // A budget that is spent gives no guard.
    let _restore = scopeguard::guard(earlier, |earlier| {
        if earlier.is_pending() {
            refill();
        }
    });
    run()
}

#[inline]
fn refill() {
    drop(WHOLE.take().map(ManuallyDrop::into_inner));
    keep_current();
}

#[inline]
fn keep_current() {
    if let Poll::Ready(guard) = poll_proceed(&mut Context::from_waker(Waker::noop())) {
        WHOLE.set(Some(ManuallyDrop::new(guard)));
    }
}

/// Runs `run` with no budget, and puts the earlier one back.
#[inline]
fn without<T>(run: impl FnOnce() -> T) -> T {
    let mut run = Some(run);
    let once = unconstrained(poll_fn(|_| Poll::Ready(run.take().map(|run| run()))));
    match pin!(once).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Some(output)) => output,
        _ => unreachable!("the first poll runs it"),
    }
}
