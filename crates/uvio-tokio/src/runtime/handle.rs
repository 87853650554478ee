//! The part of a runtime that any thread may hold.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Waker};
use std::thread::{self, ThreadId};

use super::builder::Hook;
use super::station::{self, Station};
use super::worker::Worker;
use super::{EnterGuard, Id, RuntimeFlavor, RuntimeMetrics, TryCurrentError, budget, context};
use crate::task::{self, Job, JoinHandle, SendJob};

/// A cloneable handle to a [`Runtime`](super::Runtime). It does not keep the runtime from shutting
/// down; tasks that are spawned after that are cancelled at once.
///
/// ```
/// # use uvio_tokio as tokio;
/// let runtime = tokio::runtime::Runtime::new()?;
/// let handle = runtime.handle().clone();
/// let thread = std::thread::spawn(move || handle.block_on(handle.spawn(async { 1 + 1 })));
/// assert_eq!(thread.join().unwrap()?, 2);
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct Handle {
    pub(super) shared: Arc<Shared>,
}

#[derive(Default)]
pub(super) struct Shared {
    /// Set once tokio's runtime is built, whose threads need this to exist first.
    pub(super) real: OnceLock<real::runtime::Handle>,
    pub(super) workers: Box<[Worker]>,
    pub(super) is_multi_thread: bool,
    /// The thread of a `LocalRuntime`.
    pub(super) local_thread: Option<ThreadId>,
    pub(super) starts_paused: bool,
    pub(super) on_park: Option<Hook>,
    pub(super) on_unpark: Option<Hook>,
    /// Held by the thread that runs a current-thread runtime's tasks.
    pub(super) turn: real::sync::Mutex<()>,
    pub(super) next_worker: AtomicUsize,
    pub(super) is_closed: AtomicBool,
}

impl Handle {
    /// The runtime that this thread is in.
    ///
    /// # Panics
    ///
    /// Outside a runtime.
    #[track_caller]
    pub fn current() -> Self {
        context::with(Self::clone)
    }

    /// The runtime that this thread is in.
    ///
    /// # Errors
    ///
    /// Outside a runtime.
    pub fn try_current() -> Result<Self, TryCurrentError> {
        context::try_with(Self::clone)
    }

    /// Makes this the thread's runtime until the guard is dropped.
    pub fn enter(&self) -> EnterGuard<'_> {
        EnterGuard::new(self)
    }

    /// Like [`spawn`](crate::spawn), on this runtime.
    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let (job, handle) = Job::sendable(future);
        self.send(job);
        handle
    }

    /// Like [`spawn_blocking`](crate::task::spawn_blocking), on this runtime.
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, function: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        let (mut job, handle) = Job::sendable(async move { function() });
        let hold = uvio::time::hold_clock();
        self.real().spawn_blocking(move || {
            _ = job.poll(&mut Context::from_waker(Waker::noop()));
            drop(hold);
        });
        handle
    }

    /// Runs `future` on a loop of this thread. Unlike
    /// [`Runtime::block_on`](super::Runtime::block_on), it never runs the runtime's tasks.
    ///
    /// # Panics
    ///
    /// Inside an async context, and with any panic of `future`.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.run(pin!(future), false)
    }

    /// Whether it has one thread or several.
    pub fn runtime_flavor(&self) -> RuntimeFlavor {
        if self.is_multi_thread() {
            RuntimeFlavor::MultiThread
        } else {
            RuntimeFlavor::CurrentThread
        }
    }

    /// A number that no other live runtime has.
    pub fn id(&self) -> Id {
        self.real().id()
    }

    /// The name that [`Builder::name`](super::Builder::name) gave it.
    pub fn name(&self) -> Option<&str> {
        self.real().name()
    }

    /// A view of the runtime's counters.
    pub fn metrics(&self) -> RuntimeMetrics {
        RuntimeMetrics(self.clone())
    }

    /// The real tokio runtime that serves this one's dependencies, for those that ask for a handle.
    /// tokio has no such method.
    pub fn real(&self) -> &real::runtime::Handle {
        self.shared.real.wait()
    }

    #[track_caller]
    pub(super) fn run<F: Future>(&self, future: Pin<&mut F>, hosts: bool) -> F::Output {
        let _context = self.enter();
        let result = budget::inside(self.real(), || {
            let station = Station::kept(self, |event_loop| !event_loop.is_running())?;
            task::running_as(None, || station.block_on(future, hosts))
        });
        match result {
            Ok(output) => output,
            Err(error) => panic!("{error}"),
        }
    }

    /// Whether this is a `LocalRuntime`, which takes futures that are not `Send`.
    pub(crate) fn is_local(&self) -> bool {
        self.shared.local_thread.is_some()
    }

    #[track_caller]
    pub(crate) fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        assert!(
            self.shared.local_thread == Some(thread::current().id()),
            "Local tasks can only be spawned on a LocalRuntime from the thread the runtime was \
             created on"
        );
        let (job, handle) = Job::new(future);
        if !self.is_closed() {
            Station::kept(self, |_| true).expect("building it made its loop").spawn_local(job);
        }
        handle
    }

    #[inline]
    pub(crate) fn send(&self, job: SendJob) {
        station::with_current(|station| match station {
            Some(station) if station.runtime.is(self) && station.is_open() => station.spawn(job),
            _ => {
                let next = self.shared.next_worker.fetch_add(1, Ordering::Relaxed);
                self.shared.workers[self.free_worker_from(next)].send(job);
            }
        });
    }

    /// Worker `wanted`, counting round, or if that is stalled the next one that is not.
    #[inline]
    pub(super) fn free_worker_from(&self, wanted: usize) -> usize {
        let workers = &self.shared.workers;
        if workers.len() == 1 {
            return 0;
        }
        let wanted = wanted % workers.len();
        (wanted..workers.len())
            .chain(0..wanted)
            .find(|&i| !workers[i].is_stalled())
            .unwrap_or(wanted)
    }

    #[inline]
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    pub(super) fn is_multi_thread(&self) -> bool {
        self.shared.is_multi_thread
    }

    pub(super) fn is_closed(&self) -> bool {
        self.shared.is_closed.load(Ordering::Acquire)
    }
}

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("flavor", &self.runtime_flavor())
            .field("workers", &self.shared.workers.len())
            .finish_non_exhaustive()
    }
}
