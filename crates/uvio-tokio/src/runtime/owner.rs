//! The value that owns a runtime, and shuts it down.

use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::station::{self, Station};
use super::{Builder, EnterGuard, Handle, RuntimeMetrics, threads};
use crate::lock;
use crate::task::JoinHandle;

/// How long the workers may take to stop before tokio's runtime is shut down under them. A task
/// that blocks for longer may be waiting for that very thing.
const WORKERS_FIRST: Duration = Duration::from_secs(1);

/// Runs tasks on one loop or on several.
///
/// Dropping it drops its tasks and waits for the blocking jobs that have started. That panics in an
/// async context; use [`shutdown_background`](Self::shutdown_background) there.
///
/// ```
/// # use uvio_tokio as tokio;
/// let runtime = tokio::runtime::Runtime::new()?;
/// let task = runtime.spawn(async { 1 + 1 });
/// assert_eq!(runtime.block_on(task)?, 2);
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Runtime {
    handle: Handle,
    /// Absent once it has shut down.
    real: Option<real::runtime::Runtime>,
    /// The mutex only makes the runtime `Sync`.
    reports: Mutex<Receiver<Result<(), uvio::Error>>>,
}

impl Runtime {
    /// A multi-thread runtime with a worker for each core.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Builder::new_multi_thread().build()
    }

    /// Makes the first loops now, so that a failure is an error and not a later panic.
    pub(super) fn start(handle: Handle, real: real::runtime::Runtime) -> io::Result<Self> {
        let (report, reports) = mpsc::channel();
        let count = if handle.is_multi_thread() { handle.shared.workers.len() } else { 0 };
        (0..count).for_each(|index| threads::start(&handle, index, report.clone()));
        drop(report);
        let started = match count {
            0 => Station::kept(&handle, |_| true).map(drop),
            _ => reports.iter().take(count).collect(),
        };
        let runtime = Self { handle, real: Some(real), reports: Mutex::new(reports) };
        match started {
            Ok(()) => Ok(runtime),
            Err(error) => {
                runtime.shutdown_background();
                Err(error.into())
            }
        }
    }

    /// A handle for other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// See [`Handle::spawn`].
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        self.handle.spawn(future)
    }

    /// See [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, function: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle.spawn_blocking(function)
    }

    /// Runs `future` on a loop of this thread, which is kept for the next call.
    ///
    /// A current-thread runtime's tasks run only during such a call. Of several calls at once, one
    /// runs them, and hands them on when it returns.
    ///
    /// # Panics
    ///
    /// Inside an async context, and with any panic of `future`.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.handle.run(pin!(future), !self.handle.is_multi_thread())
    }

    /// See [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// Shuts down, waiting at most `limit` for blocking work. What is left runs on unwatched.
    pub fn shutdown_timeout(mut self, limit: Duration) {
        self.shut_down(Some(limit));
    }

    /// Shuts down without waiting.
    pub fn shutdown_background(self) {
        self.shutdown_timeout(Duration::ZERO);
    }

    /// See [`Handle::metrics`].
    pub fn metrics(&self) -> RuntimeMetrics {
        self.handle.metrics()
    }

    fn shut_down(&mut self, limit: Option<Duration>) {
        let Some(real) = self.real.take() else { return };
        let start = Instant::now();
        self.close(limit.is_none());
        // On a loop this may be a worker, which would wait for itself.
        if uvio::get_running_loop().is_err() {
            _ = lock(&self.reports).recv_timeout(WORKERS_FIRST.min(limit.unwrap_or(Duration::MAX)));
        }
        match limit {
            Some(limit) => real.shutdown_timeout(limit.saturating_sub(start.elapsed())),
            None => drop(real),
        }
    }

    /// Stops the workers and closes this thread's loops, which wait for file writes if `may_wait`.
    fn close(&self, may_wait: bool) {
        let shared = &self.handle.shared;
        shared.is_closed.store(true, Ordering::Release);
        for worker in &shared.workers {
            let mut state = worker.lock();
            state.is_closed = true;
            let host = state.host.clone().filter(|_| shared.is_multi_thread);
            drop(state);
            host.inspect(|host| drop(host.stop()));
        }
        // tokio cannot be entered from a thread-local's destructor once its own has run.
        let can_enter = !real::runtime::Handle::try_current()
            .is_err_and(|error| error.is_thread_local_destroyed());
        let _context = can_enter.then(|| self.enter());
        for station in station::take_finished() {
            if !may_wait {
                _ = station.event_loop.close();
            }
            station.close();
        }
        if !shared.is_multi_thread {
            drop(shared.workers[0].take_all());
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.shut_down(None);
    }
}

impl UnwindSafe for Runtime {}
impl RefUnwindSafe for Runtime {}
