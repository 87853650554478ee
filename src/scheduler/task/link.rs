//! The one allocation that joins work on any thread to its handle and its cancellers.
//!
//! The output leaves it through the [`Completer`] or the [`Joiner`], whichever ends last, so a
//! [`Canceller`] never reads or drops one.

use std::any::Any;
use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Poll, Waker};
use std::{fmt, mem};

use super::{JoinError, Spawn, TaskId, TaskInfo, TaskKey, TaskState, with_current};
use crate::lock::Mutex;
use crate::scheduler::{LoopId, Scheduler, Wait};
use crate::unwind::discard;

struct Link<T> {
    spawn: Spawn,
    /// Written under the lock.
    done: AtomicBool,
    cancelled: AtomicBool,
    /// Whether a panic that nobody awaits is kept from the exception handler.
    is_quiet: AtomicBool,
    state: Mutex<State<T>>,
}

impl<T> Link<T> {
    fn report_unawaited(&self, error: JoinError) {
        if self.is_quiet.load(Ordering::Relaxed) {
            error.try_into_panic().into_iter().for_each(discard);
        } else {
            error.report_unawaited();
        }
    }
}

/// Wakers and outputs can run any code, so none is woken or dropped under the lock.
struct State<T> {
    stage: Stage<T>,
    worker: Option<Waker>,
}

enum Stage<T> {
    Unfinished {
        joiner: Option<Waker>,
    },
    Finished(Result<T, JoinError>),
    /// The joiner has taken the result, or is gone.
    Released,
}

/// Makes both ends. `home` hears of a panic that happens outside a loop and that nobody awaits.
pub(crate) fn link<T>(spawn: Spawn, home: Option<&Scheduler>) -> (Completer<T>, Joiner<T>) {
    let link = Arc::new(Link {
        spawn,
        done: AtomicBool::new(false),
        cancelled: AtomicBool::new(false),
        is_quiet: AtomicBool::new(false),
        state: Mutex::new(State { stage: Stage::Unfinished { joiner: None }, worker: None }),
    });
    let home = home.map_or(LoopId::NONE, Scheduler::id);
    (Completer { link: Arc::clone(&link), home, waker: None }, Joiner { link, taken: false })
}

/// The end that does the work. Dropped early, it reports a cancel.
pub(crate) struct Completer<T> {
    link: Arc<Link<T>>,
    home: LoopId,
    /// A copy of the worker's waker, so that most polls need no lock.
    waker: Option<Waker>,
}

impl<T> Completer<T> {
    pub(crate) fn spawn(&self) -> Spawn {
        self.link.spawn
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.link.done()
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.link.cancelled.load(Ordering::Acquire)
    }

    /// Has a cancel wake `waker`, even one that came since the last look.
    pub(crate) fn wake_on_cancel(&mut self, waker: &Waker) {
        if self.waker.as_ref().is_some_and(|known| known.will_wake(waker)) {
            return;
        }
        let worker = self.waker.insert(waker.clone()).clone();
        let _displaced = self.link.state.lock().worker.replace(worker);
        if self.is_cancelled() {
            waker.wake_by_ref();
        }
    }

    /// The error for a panic of this work.
    #[cold]
    pub(crate) fn panicked(&self, payload: Box<dyn Any + Send>) -> JoinError {
        let Spawn { id, site } = self.link.spawn;
        let running = with_current(|current| {
            Some((current?.tasks.running().filter(|task| task.id() == id)?, current?.id()))
        });
        let (task, home) = running.unwrap_or_else(|| {
            let key = TaskKey { id, slot: u32::MAX, home: self.home.index() };
            let (state, wait) = (TaskState::Running, Wait::empty());
            (TaskInfo { key, name: None, site, state, wait, is_callback: false }, self.home)
        });
        JoinError::task_panicked(task, home, payload)
    }

    /// Hands over the result. Call it once.
    pub(crate) fn finish(&mut self, result: Result<T, JoinError>) {
        let mut state = self.link.state.lock();
        self.link.done.store(true, Ordering::Release);
        let _worker = state.worker.take();
        if let Stage::Unfinished { joiner } = &mut state.stage {
            let joiner = joiner.take();
            state.stage = Stage::Finished(result);
            drop(state);
            joiner.into_iter().for_each(Waker::wake);
            return;
        }
        drop(state);
        let dropped = catch_unwind(AssertUnwindSafe(|| result.map(drop)));
        if let Err(error) = dropped.unwrap_or_else(|payload| Err(self.panicked(payload))) {
            self.report_unawaited(error);
        }
    }

    pub(crate) fn report_unawaited(&self, error: JoinError) {
        self.link.report_unawaited(error);
    }
}

impl<T> Drop for Completer<T> {
    fn drop(&mut self) {
        if !self.is_finished() {
            self.finish(Err(JoinError::cancelled(self.link.spawn.id)));
        }
    }
}

/// The end that takes the result.
pub(crate) struct Joiner<T> {
    link: Arc<Link<T>>,
    taken: bool,
}

impl<T> Joiner<T> {
    pub(crate) fn control(&self) -> &impl Control {
        &*self.link
    }

    pub(crate) fn set_quiet(&self) {
        self.link.is_quiet.store(true, Ordering::Relaxed);
    }

    pub(crate) fn canceller(&self) -> Canceller
    where
        T: 'static,
    {
        Canceller(self.link.clone())
    }

    pub(crate) fn poll_done(&mut self, waker: &Waker) -> Poll<()> {
        if self.link.done() {
            return Poll::Ready(());
        }
        let waker = waker.clone();
        let _displaced = match &mut self.link.state.lock().stage {
            Stage::Unfinished { joiner } => joiner.replace(waker),
            _ => return Poll::Ready(()),
        };
        Poll::Pending
    }

    pub(crate) fn try_take(&mut self) -> Option<Result<T, JoinError>> {
        if self.link.done() { self.release() } else { None }
    }

    fn release(&mut self) -> Option<Result<T, JoinError>> {
        if mem::replace(&mut self.taken, true) {
            return None;
        }
        let stage = mem::replace(&mut self.link.state.lock().stage, Stage::Released);
        if let Stage::Finished(result) = stage { Some(result) } else { None }
    }
}

impl<T> Drop for Joiner<T> {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.release() {
            self.link.report_unawaited(error);
        }
    }
}

/// What can be done to a link without touching its output.
pub(crate) trait Control {
    fn id(&self) -> TaskId;
    fn done(&self) -> bool;
    fn cancel(&self) -> bool;
}

impl<T> Control for Link<T> {
    fn id(&self) -> TaskId {
        self.spawn.id
    }

    fn done(&self) -> bool {
        self.done.load(Ordering::Acquire)
    }

    fn cancel(&self) -> bool {
        if self.done() {
            return false;
        }
        self.cancelled.store(true, Ordering::Release);
        let worker = self.state.lock().worker.take();
        worker.into_iter().for_each(Waker::wake);
        true
    }
}

/// Cancels a [`RemoteTask`](crate::RemoteTask) without owning its result. It is `Send` and `Sync`
/// whatever the result's type, and dropping it does nothing.
///
/// ```
/// uvio::run(async {
///     let task = uvio::RemoteTask::spawn(std::future::pending::<()>());
///     let canceller = task.canceller();
///     std::thread::spawn(move || canceller.cancel());
///     assert!(task.await.unwrap_err().is_cancelled());
/// });
/// ```
#[derive(Clone)]
pub struct Canceller(Arc<dyn Control>);

// SAFETY: the output is the only part of a link that may be tied to a thread, and `Control` does
// not touch it. A canceller frees the link only after both ends, which leave no output in it.
unsafe impl Send for Canceller {}
// SAFETY: as for `Send`.
unsafe impl Sync for Canceller {}
impl UnwindSafe for Canceller {}
impl RefUnwindSafe for Canceller {}

impl Canceller {
    /// The task's id.
    pub fn id(&self) -> TaskId {
        self.0.id()
    }

    /// As [`RemoteTask::done`](crate::RemoteTask::done).
    pub fn done(&self) -> bool {
        self.0.done()
    }

    /// As [`RemoteTask::cancel`](crate::RemoteTask::cancel).
    pub fn cancel(&self) -> bool {
        self.0.cancel()
    }
}

impl fmt::Debug for Canceller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Canceller").field("id", &self.id()).field("done", &self.done()).finish()
    }
}
