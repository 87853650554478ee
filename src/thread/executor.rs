//! Blocking jobs, and the pools that run them.

use std::future::Future;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Waker};

use super::{RemoteFuture, RemoteTask};
use crate::Loop;
use crate::scheduler::task::Spawn;
use crate::scheduler::timer::ClockHold;
use crate::scheduler::{Scheduler, with_current};

/// Blocking work for an [`Executor`]. Calling it never panics, and dropping it cancels it.
pub type Job = Box<dyn FnOnce() + Send>;

/// Runs blocking jobs away from the loop. Any `Fn(Job)` is one.
///
/// ```
/// let event_loop = uvio::new_event_loop()?;
/// event_loop.set_default_executor(|job| _ = std::thread::spawn(job));
/// let sum = event_loop.run_until_complete(async { uvio::to_thread(|| 1 + 1).await })?;
/// assert_eq!(sum.unwrap(), 2);
/// # Ok::<(), uvio::Error>(())
/// ```
pub trait Executor {
    /// Has `job` called on another thread, or drops it. [`run`](crate::run) does not return while
    /// the executor keeps it.
    fn execute(&self, job: Job);
}

impl<F: Fn(Job)> Executor for F {
    fn execute(&self, job: Job) {
        self(job);
    }
}

/// The process-wide pool of the `blocking` crate. It grows on demand to 500 threads, or to the
/// number in `BLOCKING_MAX_THREADS`, and idle threads exit.
#[derive(Clone, Copy, Debug, Default)]
pub struct DefaultExecutor;

impl Executor for DefaultExecutor {
    fn execute(&self, job: Job) {
        on_pool(job);
    }
}

fn on_pool(job: impl FnOnce() + Send + 'static) {
    blocking::unblock(job).detach();
}

/// Calls `work` on another thread, starting now, so that it does not block the loop.
///
/// It uses the running loop's [default executor](Loop::set_default_executor), or outside a loop
/// [`DefaultExecutor`]. [`run`](crate::run) waits for the job even if its handle is dropped. A job
/// that is cancelled before it starts never runs.
///
/// ```
/// uvio::run(async {
///     let sum = uvio::to_thread(|| (1..=100).sum::<u32>()).await;
///     assert_eq!(sum.unwrap(), 5050);
/// });
/// ```
#[track_caller]
pub fn to_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> RemoteTask<T> {
    let spawn = Spawn::here();
    with_current(|current| {
        let (job, task) = job(work, spawn, current, current.map(Scheduler::hold_for_job));
        match current.and_then(|current| current.jobs.executor.borrow().clone()) {
            Some(execute) => execute(Box::new(job)),
            None => on_pool(job),
        }
        task
    })
}

/// Like [`to_thread`], for work that may never end and has no effect to lose, so that `run` does
/// not wait for it. It always uses the default pool, since it could stall a small one.
#[track_caller]
pub(crate) fn detached<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> RemoteTask<T> {
    let spawn = Spawn::here();
    let (job, task) = with_current(|current| job(work, spawn, current, ()));
    on_pool(job);
    task
}

/// Ties `work` to a handle. `hold` and the clock are kept until the result has been sent.
fn job<T: Send, W: FnOnce() -> T + Send, H: Send>(
    work: W,
    spawn: Spawn,
    home: Option<&Scheduler>,
    hold: H,
) -> (impl FnOnce() + Send + use<T, W, H>, RemoteTask<T>) {
    let (completer, task) = RemoteTask::linked(spawn, home);
    let parts = (RemoteFuture::new(async { work() }, completer), ClockHold::new(home), hold);
    let job = move || {
        // One tuple, so that a job that is dropped uncalled lets go in the same order.
        let parts = parts;
        let _ready = pin!(parts.0).poll(&mut Context::from_waker(Waker::noop()));
    };
    (job, task)
}

impl Loop {
    /// Like [`to_thread`], on `executor`. On a closed loop the job is cancelled at once.
    ///
    /// ```
    /// use uvio::thread::DefaultExecutor;
    ///
    /// let event_loop = uvio::new_event_loop()?;
    /// let job = event_loop.run_in_executor(&DefaultExecutor, || 1 + 1);
    /// assert_eq!(event_loop.run_until_complete(job)?.unwrap(), 2);
    /// # Ok::<(), uvio::Error>(())
    /// ```
    #[track_caller]
    pub fn run_in_executor<T: Send + 'static>(
        &self,
        executor: &(impl Executor + ?Sized),
        work: impl FnOnce() -> T + Send + 'static,
    ) -> RemoteTask<T> {
        let spawn = Spawn::here();
        if self.is_closed() {
            return RemoteTask::linked(spawn, None).1;
        }
        let (job, task) = job(work, spawn, Some(&self.0), self.0.hold_for_job());
        executor.execute(Box::new(job));
        task
    }

    /// Has [`to_thread`], and so [most file operations](crate::fs), use `executor` on this loop.
    pub fn set_default_executor(&self, executor: impl Executor + 'static) {
        self.0.jobs.executor.replace(Some(Rc::new(move |job| executor.execute(job))));
    }
}
