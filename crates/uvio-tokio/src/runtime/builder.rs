//! A runtime's settings.

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, io, thread};

use super::handle::Shared;
use super::worker::Worker;
use super::{Handle, LocalOptions, LocalRuntime, Runtime, context};

pub(super) type Hook = Arc<dyn Fn() + Send + Sync>;

/// Makes a [`Runtime`].
///
/// The settings for threads hold for all of the runtime's: the workers, the blocking pool, and
/// those on which real tokio runs the tasks of dependencies.
///
/// ```
/// # use uvio_tokio as tokio;
/// let runtime = tokio::runtime::Builder::new_multi_thread()
///     .worker_threads(2)
///     .thread_name("server")
///     .enable_all()
///     .build()?;
/// let name = runtime.spawn(async { std::thread::current().name().map(String::from) });
/// assert_eq!(runtime.block_on(name)?.as_deref(), Some("server"));
/// # std::io::Result::Ok(())
/// ```
pub struct Builder {
    real: real::runtime::Builder,
    is_multi_thread: bool,
    workers: Option<usize>,
    max_blocking_threads: usize,
    starts_paused: bool,
    on_start: Option<Hook>,
    on_park: Option<Hook>,
    on_unpark: Option<Hook>,
}

impl Builder {
    /// For a runtime that runs its tasks on the thread that calls `block_on`.
    pub fn new_current_thread() -> Self {
        Self { is_multi_thread: false, ..Self::new_multi_thread() }
    }

    /// For a runtime with a thread and a loop for each worker.
    pub fn new_multi_thread() -> Self {
        Self {
            real: real::runtime::Builder::new_multi_thread(),
            is_multi_thread: true,
            workers: None,
            max_blocking_threads: 512,
            starts_paused: false,
            on_start: None,
            on_park: None,
            on_unpark: None,
        }
    }

    /// Changes nothing: a loop always serves I/O and timers.
    pub fn enable_all(&mut self) -> &mut Self {
        self
    }

    /// Changes nothing: a loop always serves I/O.
    pub fn enable_io(&mut self) -> &mut Self {
        self
    }

    /// Changes nothing: a loop always serves timers.
    pub fn enable_time(&mut self) -> &mut Self {
        self
    }

    /// Sets the number of a multi-thread runtime's workers. The default is `TOKIO_WORKER_THREADS`,
    /// or else one for each core.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn worker_threads(&mut self, count: usize) -> &mut Self {
        self.real.worker_threads(count);
        self.workers = Some(count);
        self
    }

    /// Limits the threads of [`spawn_blocking`](crate::task::spawn_blocking). The default is 512.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn max_blocking_threads(&mut self, count: usize) -> &mut Self {
        self.real.max_blocking_threads(count);
        self.max_blocking_threads = count;
        self
    }

    /// Names the runtime.
    ///
    /// # Panics
    ///
    /// If the name is blank.
    #[track_caller]
    pub fn name(&mut self, name: impl Into<String>) -> &mut Self {
        self.real.name(name);
        self
    }

    /// Names the threads.
    pub fn thread_name(&mut self, name: impl Into<String>) -> &mut Self {
        self.real.thread_name(name);
        self
    }

    /// Names each thread by a call of `name`.
    pub fn thread_name_fn<F>(&mut self, name: F) -> &mut Self
    where
        F: Fn() -> String + Send + Sync + 'static,
    {
        self.real.thread_name_fn(name);
        self
    }

    /// Sets the size of each thread's stack.
    pub fn thread_stack_size(&mut self, bytes: usize) -> &mut Self {
        self.real.thread_stack_size(bytes);
        self
    }

    /// Sets how long an idle thread of the blocking pool lives. The default is ten seconds.
    pub fn thread_keep_alive(&mut self, duration: Duration) -> &mut Self {
        self.real.thread_keep_alive(duration);
        self
    }

    /// Calls `hook` on each thread before it does any work.
    pub fn on_thread_start<F: Fn() + Send + Sync + 'static>(&mut self, hook: F) -> &mut Self {
        self.on_start = Some(Arc::new(hook));
        self
    }

    /// Calls `hook` on each thread before it ends.
    pub fn on_thread_stop<F: Fn() + Send + Sync + 'static>(&mut self, hook: F) -> &mut Self {
        self.real.on_thread_stop(hook);
        self
    }

    /// Calls `hook` when a worker has run out of work. A task that it spawns there runs at once.
    pub fn on_thread_park<F: Fn() + Send + Sync + 'static>(&mut self, hook: F) -> &mut Self {
        self.on_park = Some(Arc::new(hook));
        self
    }

    /// Calls `hook` when a worker wakes.
    pub fn on_thread_unpark<F: Fn() + Send + Sync + 'static>(&mut self, hook: F) -> &mut Self {
        self.on_unpark = Some(Arc::new(hook));
        self
    }

    /// Starts a current-thread runtime with its clock [paused](crate::time::pause).
    pub fn start_paused(&mut self, starts_paused: bool) -> &mut Self {
        self.starts_paused = starts_paused;
        self
    }

    /// Tunes real tokio only. A loop takes work from other threads before every batch of tasks.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn global_queue_interval(&mut self, ticks: u32) -> &mut Self {
        self.real.global_queue_interval(ticks);
        self
    }

    /// Tunes real tokio only. A busy loop polls for I/O by the clock, not by a count of tasks.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn event_interval(&mut self, ticks: u32) -> &mut Self {
        self.real.event_interval(ticks);
        self
    }

    /// Tunes real tokio only. A loop sizes its own batches of events.
    pub fn max_io_events_per_tick(&mut self, capacity: usize) -> &mut Self {
        self.real.max_io_events_per_tick(capacity);
        self
    }

    /// Tunes real tokio only. A loop sizes its own batches of events.
    #[track_caller]
    pub fn max_io_events_per_busy_tick(&mut self, capacity: usize) -> &mut Self {
        self.real.max_io_events_per_busy_tick(capacity);
        self
    }

    /// Makes the runtime.
    ///
    /// # Errors
    ///
    /// `UVIO_LOOP` names no loop, or the system refused to make one.
    ///
    /// # Panics
    ///
    /// If a multi-thread runtime is to start paused, or `TOKIO_WORKER_THREADS` is no number above
    /// zero.
    pub fn build(&mut self) -> io::Result<Runtime> {
        self.build_on(None)
    }

    /// Makes a runtime that stays on this thread.
    ///
    /// # Errors
    ///
    /// Those of [`build`](Self::build).
    ///
    /// # Panics
    ///
    /// If this is a builder for a multi-thread runtime.
    pub fn build_local(&mut self, _: LocalOptions) -> io::Result<LocalRuntime> {
        assert!(!self.is_multi_thread, "multi_thread is not supported for LocalRuntime");
        Ok(LocalRuntime(self.build_on(Some(thread::current().id()))?, PhantomData))
    }

    fn build_on(&mut self, local_thread: Option<thread::ThreadId>) -> io::Result<Runtime> {
        let is_multi_thread = self.is_multi_thread;
        assert!(
            !(is_multi_thread && self.starts_paused),
            "`start_paused` requires the `current_thread` runtime"
        );
        uvio::signal::keep_handlers();
        let own_threads =
            if is_multi_thread { self.workers.unwrap_or_else(default_workers) } else { 0 };
        let workers = own_threads.max(1);
        let shared = Arc::new(Shared {
            workers: (0..workers).map(|_| Worker::default()).collect(),
            is_multi_thread,
            local_thread,
            starts_paused: self.starts_paused,
            on_park: self.on_park.clone(),
            on_unpark: self.on_unpark.clone(),
            ..Shared::default()
        });
        // Weak, because the runtime will own this hook.
        let (runtime, on_start) = (Arc::downgrade(&shared), self.on_start.clone());
        let real = self
            .real
            .enable_all()
            .worker_threads(workers)
            .max_blocking_threads(self.max_blocking_threads.saturating_add(own_threads))
            .on_thread_start(move || {
                context::replace(runtime.upgrade().map(|shared| Handle { shared }));
                on_start.iter().for_each(|hook| hook());
            })
            .build()?;
        shared.real.get_or_init(|| real.handle().clone());
        Runtime::start(Handle { shared }, real)
    }
}

fn default_workers() -> usize {
    let count = match env::var_os("TOKIO_WORKER_THREADS") {
        Some(value) => value.to_str().and_then(|value| value.parse().ok()).unwrap_or_else(|| {
            panic!("TOKIO_WORKER_THREADS must be a number above 0, not {value:?}")
        }),
        None => thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
    };
    count.get()
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("is_multi_thread", &self.is_multi_thread)
            .field("worker_threads", &self.workers)
            .field("start_paused", &self.starts_paused)
            .finish_non_exhaustive()
    }
}
