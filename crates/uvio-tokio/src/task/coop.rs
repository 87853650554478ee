//! Yielding when a task has done much in one poll.
//!
//! tokio's channels and locks spend tokio's budget, which these functions read and spend too.
//! Sockets and timers spend uvio's, which is as large.

use std::pin::Pin;
use std::task::{Context, Poll};

pub use real::task::coop::{
    Coop, RestoreOnPending, consume_budget, cooperative, has_budget_remaining, poll_proceed,
};

/// Runs `future` outside both budgets, so it can starve the worker's other tasks.
pub fn unconstrained<F>(future: F) -> Unconstrained<F> {
    Unconstrained { future: real::task::coop::unconstrained(uvio::task::unconstrained(future)) }
}

pin_project_lite::pin_project! {
    /// The future of [`unconstrained`].
    #[must_use = "futures do nothing unless awaited"]
    pub struct Unconstrained<F> {
        #[pin]
        future: real::task::coop::Unconstrained<uvio::task::Unconstrained<F>>,
    }
}

impl<F: Future> Future for Unconstrained<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().future.poll(cx)
    }
}

impl<F> std::fmt::Debug for Unconstrained<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Unconstrained").finish_non_exhaustive()
    }
}
