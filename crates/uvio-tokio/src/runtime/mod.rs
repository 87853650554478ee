//! Runtimes, and handles to them.
//!
//! tokio's runtime may go to any thread while a loop may not, so the two are kept apart. A *worker*
//! holds spawned futures where any thread can reach them. A *station* is a loop on one thread, and
//! the station that *hosts* a worker runs each of its futures as a task of that loop.
//!
//! A multi-thread runtime has a thread and a station for each worker. A current-thread runtime has
//! one worker, hosted by whichever thread is in `block_on`.
//!
//! Each runtime also owns a real tokio runtime. Dependencies that call tokio themselves find that
//! one, and its blocking pool supplies all our threads.

mod affinity;
pub(crate) mod budget;
mod builder;
pub(crate) mod context;
mod handle;
mod local;
mod metrics;
mod owner;
mod seats;
pub(crate) mod station;
pub(crate) mod threads;
mod worker;

pub use builder::Builder;
pub use context::{EnterGuard, TryCurrentError};
pub use handle::Handle;
pub use local::{LocalOptions, LocalRuntime};
pub use metrics::RuntimeMetrics;
pub use owner::Runtime;
pub use real::runtime::{Id, RuntimeFlavor, is_rt_shutdown_err};

/// The index of the worker that this thread is running, if any.
pub fn worker_index() -> Option<usize> {
    station::with_current(|station| station.filter(|it| it.is_open()).map(|it| it.index))
        .or_else(real::runtime::worker_index)
}
