//! A spawned future, and the id that it runs under.

use std::cell::Cell;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use scopeguard::ScopeGuard;
use uvio::thread::RemoteFuture;
use uvio::{RemoteTask, TaskId};

use super::JoinHandle;

/// A larger future is boxed at once, since each move of it takes that much stack.
const LARGE_FUTURE: usize = if cfg!(debug_assertions) { 2048 } else { 16384 };

thread_local! {
    static RUNNING: Cell<Option<Id>> = const { Cell::new(None) };
}

/// A number that no other task has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u64);

impl Id {
    /// Sets real tokio's numbers apart from uvio's.
    const REAL: u64 = 1 << 63;

    #[inline]
    pub(super) fn new(id: TaskId) -> Self {
        Self(id.get())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The id of the running task.
///
/// # Panics
///
/// Outside a task, as in the future of `block_on`.
#[track_caller]
pub fn id() -> Id {
    try_id().expect("Can't get a task id when not inside a task")
}

/// The id of the running task, if any. That may be one that a dependency spawned on real tokio.
pub fn try_id() -> Option<Id> {
    running().or_else(|| {
        let number: u64 = real::task::try_id()?.to_string().parse().ok()?;
        Some(Id(number | Id::REAL))
    })
}

#[inline]
pub(crate) fn running() -> Option<Id> {
    RUNNING.get()
}

#[inline]
pub(crate) fn running_as<T>(id: Option<Id>, act: impl FnOnce() -> T) -> T {
    let _restore = scopeguard::guard(RUNNING.replace(id), |outer| RUNNING.set(outer));
    act()
}

/// A future that is tied to its [`JoinHandle`]. Dropping it cancels the task.
///
/// It is only a pointer, since it moves twice a poll. That is absent once it has finished.
pub(crate) struct Job<F: ?Sized>(Option<Pin<Box<Body<F>>>>);

pin_project_lite::pin_project! {
    struct Body<F: ?Sized> {
        id: Id,
        home: Option<usize>,
        #[pin]
        future: F,
    }
}

pub(crate) type SendJob = Job<dyn Future<Output = ()> + Send>;

pin_project_lite::pin_project! {
    /// Drops a future that panics during the unwinding, so that its destructors can tell.
    pub(crate) struct Unwinding<F> {
        #[pin]
        future: Option<F>,
    }
}

impl<F: Future> Future for Unwinding<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut future = scopeguard::guard(self.project().future, |mut future| future.set(None));
        let poll = future.as_mut().as_pin_mut().map_or(Poll::Pending, |future| future.poll(cx));
        ScopeGuard::into_inner(future);
        poll
    }
}

impl<F: Future> Job<RemoteFuture<Unwinding<F>>> {
    #[inline]
    #[track_caller]
    pub(crate) fn new(future: F) -> (Self, JoinHandle<F::Output>) {
        let (future, task) = RemoteTask::pair(Unwinding { future: Some(future) });
        let id = Id::new(future.id());
        (Self(Some(Box::pin(Body { id, home: None, future }))), JoinHandle(task.quiet()))
    }
}

impl SendJob {
    #[inline]
    #[track_caller]
    pub(crate) fn sendable<F>(future: F) -> (Self, JoinHandle<F::Output>)
    where
        F: Future<Output: Send> + Send + 'static,
    {
        if size_of::<F>() > LARGE_FUTURE {
            Self::erased(Box::pin(future))
        } else {
            Self::erased(future)
        }
    }

    #[track_caller]
    fn erased<F>(future: F) -> (Self, JoinHandle<F::Output>)
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (mut job, handle) = Job::new(future);
        (Self(job.0.take().map(|body| body as Pin<Box<Body<_>>>)), handle)
    }
}

impl<F: Future<Output = ()> + ?Sized> Job<F> {
    #[inline]
    pub(crate) fn id(&self) -> Option<Id> {
        self.0.as_ref().map(|body| body.id)
    }

    /// Its own worker, while it is unfinished and on another.
    #[inline]
    pub(crate) fn home(&self) -> Option<usize> {
        self.0.as_ref()?.home
    }

    #[inline]
    pub(crate) fn set_home(&mut self, home: Option<usize>) {
        if let Some(body) = &mut self.0 {
            *body.as_mut().project().home = home;
        }
    }

    /// Notes that it is moved from `worker`. A job that is away already keeps its first home.
    pub(crate) fn leave(&mut self, worker: usize) {
        self.set_home(self.home().or(Some(worker)));
    }

    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(body) = &mut self.0 else { return Poll::Ready(()) };
        let body = body.as_mut().project();
        running_as(Some(*body.id), || body.future.poll(cx)).map(|()| self.0 = None)
    }
}

impl<F: ?Sized> Drop for Job<F> {
    #[inline]
    fn drop(&mut self) {
        if let Some(body) = self.0.take() {
            running_as(Some(body.id), || drop(body));
        }
    }
}
