//! What stands in for the running loop on a thread that has none. Only tokio's threads have such a
//! thing.

#[cfg(feature = "tokio-context")]
pub(super) use crate::compat::tokio_context::{spend_budget as spend, standby_loop as find};

/// The loop that serves this thread's timers and sockets.
#[cfg(not(feature = "tokio-context"))]
pub(super) fn find() -> Option<super::LoopId> {
    None
}

/// Spends one operation of this thread's budget.
#[cfg(not(feature = "tokio-context"))]
pub(super) fn spend(_: &std::task::Context<'_>) -> std::task::Poll<()> {
    std::task::Poll::Ready(())
}
