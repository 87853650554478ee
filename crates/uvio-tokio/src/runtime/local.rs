//! A runtime that stays on its thread, and so takes futures that are not `Send`.

use std::io;
use std::marker::PhantomData;
use std::time::Duration;

use super::{Builder, EnterGuard, Handle, Runtime, RuntimeMetrics};
use crate::task::JoinHandle;

pub use real::runtime::LocalOptions;

/// A current-thread [`Runtime`] in which [`spawn_local`](crate::task::spawn_local) needs no
/// [`LocalSet`](crate::task::LocalSet).
///
/// ```
/// # use uvio_tokio as tokio;
/// let runtime = tokio::runtime::LocalRuntime::new()?;
/// let task = runtime.spawn_local(async { std::rc::Rc::new(2) });
/// assert_eq!(*runtime.block_on(task)?, 2);
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct LocalRuntime(pub(super) Runtime, pub(super) PhantomData<*const ()>);

impl LocalRuntime {
    /// A runtime with the default settings.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Builder::new_current_thread().build_local(LocalOptions::default())
    }

    /// A handle for other threads.
    pub fn handle(&self) -> &Handle {
        self.0.handle()
    }

    /// Starts a task, which runs during [`block_on`](Self::block_on).
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.handle().spawn_local(future)
    }

    /// See [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, function: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.0.spawn_blocking(function)
    }

    /// See [`Runtime::block_on`].
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.0.block_on(future)
    }

    /// See [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.0.enter()
    }

    /// See [`Runtime::shutdown_timeout`].
    pub fn shutdown_timeout(self, limit: Duration) {
        self.0.shutdown_timeout(limit);
    }

    /// See [`Runtime::shutdown_background`].
    pub fn shutdown_background(self) {
        self.0.shutdown_background();
    }

    /// See [`Handle::metrics`].
    pub fn metrics(&self) -> RuntimeMetrics {
        self.0.metrics()
    }
}
