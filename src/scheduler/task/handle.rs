//! The owner's side of a task.

use std::fmt;
use std::future::Future;
use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::cell::{Flags, Header, RawTask};
use super::{JoinError, TaskId, TaskKey};
use crate::scheduler::inbox::Awaited;
use crate::scheduler::{Scheduler, Wait, on_loop, with_current, with_local};

/// A future that runs by itself on a loop, made by [`create_task`](crate::create_task).
///
/// Awaiting it gives the future's output, or a [`JoinError`] if it was cancelled or panicked.
/// Dropping it detaches the task, which keeps running. It is `Send` when `T` is, and works from
/// any thread, even after its loop has closed.
///
/// ```
/// uvio::run(async {
///     let task = uvio::create_task(std::future::pending::<()>());
///     task.cancel();
///     assert!(task.await.unwrap_err().is_cancelled());
/// });
/// ```
///
/// # Cancel safety
///
/// Awaiting `&mut task` loses nothing: the output stays in the task until a poll returns it.
///
/// # Panics
///
/// Polling it again after it has returned its output panics.
pub struct Task<T> {
    raw: RawTask,
    output: PhantomData<T>,
}

// SAFETY: rules 2, 4 and 5 hold on any thread, and the output is all that a handle takes along.
unsafe impl<T: Send> Send for Task<T> {}
// SAFETY: no method that takes `&self` touches the output.
unsafe impl<T: Send> Sync for Task<T> {}
impl<T> Unpin for Task<T> {}
impl<T> UnwindSafe for Task<T> {}
impl<T> RefUnwindSafe for Task<T> {}

impl<T> Task<T> {
    /// # Safety
    ///
    /// This is the cell's one handle, and its output is a `T`.
    #[inline]
    pub(super) unsafe fn new(raw: RawTask) -> Self {
        Self { raw, output: PhantomData }
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: rule 4. Callers touch the `Cell` fields only once `holds` has found the cell.
        unsafe { self.raw.header() }
    }

    #[inline]
    pub(crate) fn key(&self) -> TaskKey {
        self.header().key()
    }

    /// A number that no other task of this process has.
    pub fn id(&self) -> TaskId {
        self.header().id
    }

    /// The name that a [`Builder`](crate::task::Builder) gave it.
    pub fn name(&self) -> Option<&str> {
        // SAFETY: rule 4.
        unsafe { self.raw.name() }.map(|name| &**name)
    }

    /// Where in the source it was created.
    pub fn spawn_site(&self) -> &'static Location<'static> {
        self.header().site
    }

    /// Whether it has returned, panicked or been dropped after a cancel.
    #[inline]
    pub fn done(&self) -> bool {
        self.header().is_done()
    }

    /// Cancels the task: at its next turn its future is dropped instead of polled. Await the task
    /// to know that its destructors have run.
    ///
    /// Returns false if it was already done. A task that finishes before that turn, as when it
    /// cancels itself or the cancel comes from another thread, keeps its result.
    pub fn cancel(&self) -> bool {
        !self.done() && self.key().cancel()
    }

    /// The result, if the task is done and awaiting it has not taken the result yet.
    pub fn result(&mut self) -> Option<Result<&T, &JoinError>> {
        self.header().has_output().then(|| {
            // SAFETY: rule 5, and the borrow of `self` keeps the output in place.
            unsafe { self.raw.output::<T>().as_ref() }.as_ref()
        })
    }

    /// Takes the result, if it is there.
    #[inline]
    pub(crate) fn try_take(&mut self) -> Option<Result<T, JoinError>> {
        // SAFETY: the output is there.
        self.header().has_output().then(|| unsafe { self.take() })
    }

    /// # Safety
    ///
    /// The header has just said that the output is there.
    #[inline]
    unsafe fn take(&mut self) -> Result<T, JoinError> {
        self.header().set_taken();
        // SAFETY: rule 5, and the mark keeps it from being read twice.
        unsafe { self.raw.output::<T>().read() }
    }

    /// The result of a task that is done.
    #[inline]
    pub(crate) fn into_result(mut self) -> Result<T, JoinError> {
        self.try_take().expect("the task's result has already been taken")
    }

    /// Calls `callback` with the result as the task finishes, before anything that awaits it runs,
    /// or at once if it is done. Callbacks run in the order that they were added, even if the
    /// handle is dropped.
    ///
    /// ```
    /// uvio::run(async {
    ///     let mut task = uvio::create_task(async { 6 * 7 });
    ///     task.add_done_callback(|result| println!("{result:?}"));
    ///     task.await.unwrap();
    /// });
    /// ```
    ///
    /// # Panics
    ///
    /// If the task is unfinished and belongs to another thread, which the callback cannot move to,
    /// or if its result has been taken.
    #[track_caller]
    pub fn add_done_callback(&mut self, callback: impl FnOnce(Result<&T, &JoinError>) + 'static)
    where
        T: 'static,
    {
        let unused = self.with_owner(|owner| {
            let Some(scheduler) = owner else { return Some(callback) };
            self.header().add_flags(Flags::HAS_DONE_CALLBACKS);
            let raw = self.raw;
            let callback = Box::new(move || {
                // SAFETY: rule 3; this is called once the output is written, before it is handed over.
                callback(unsafe { raw.output::<T>().as_ref() }.as_ref());
            });
            scheduler
                .tasks
                .done_callbacks
                .borrow_mut()
                .entry(self.id())
                .or_default()
                .push(callback);
            None
        });
        if let Some(callback) = unused {
            assert!(self.done(), "add a done callback on the thread that runs the task");
            callback(self.result().expect("the task's result has already been taken"));
        }
    }

    /// Calls `act` with the task's scheduler if the task is unfinished and this is its own thread.
    #[inline]
    fn with_owner<R>(&self, act: impl FnOnce(Option<&Scheduler>) -> R) -> R {
        let key = self.key();
        with_local(key.address(), |local| {
            act(local.filter(|local| local.tasks.holds(self.raw, key.slot)))
        })
    }

    /// Waits until the task is done, without taking its result. A timeout that drops the handle
    /// afterwards leaves the task running.
    pub(crate) fn poll_done(&mut self, cx: &Context<'_>) -> Poll<()> {
        self.poll_until_done(cx, false)
    }

    /// Undoes the last poll. On another thread its waker stays until the next poll replaces it.
    pub(crate) fn forget_waiter(&self) {
        if !self.done() {
            // Dropped out here, since a foreign waker's destructor could finish the task.
            let _waker = self.with_owner(|owner| {
                owner?;
                self.header().set_flags(self.header().flags().difference(Flags::AWAITED));
                self.header().joiner.take()
            });
        }
    }

    #[inline(never)]
    fn poll_until_done(&mut self, cx: &Context<'_>, for_output: bool) -> Poll<()> {
        if self.done() {
            return Poll::Ready(());
        }
        // Cloned first: a foreign waker's code could finish the task behind our back.
        let waker = cx.waker().clone();
        let waits = self.with_owner(|owner| match owner {
            Some(_) => {
                self.header().set_joiner(waker, for_output);
                true
            }
            None => {
                let (key, address) = (self.key(), self.key().address());
                address.inbox().post_waiter(address, Awaited::Task { key, for_output }, &waker)
            }
        });
        // A loop finishes its tasks before it closes its inbox.
        if !waits || self.done() {
            return Poll::Ready(());
        }
        Wait::TASK.note();
        Poll::Pending
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T, JoinError>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if !self.header().has_output() {
            ready!(self.poll_until_done(cx, true));
            assert!(
                self.header().has_output(),
                "a task was polled after it had returned its result"
            );
        }
        // SAFETY: the output is there.
        Poll::Ready(unsafe { self.take() })
    }
}

impl<T> Drop for Task<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.header().is_taken() {
            // SAFETY: rule 5, and the output is gone.
            with_current(|here| unsafe { self.raw.destroy(false, here.map(|it| &it.tasks.pool)) });
        } else {
            Dropped(self.raw).detach();
        }
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("id", &self.id())
            .field("name", &self.name())
            .field("done", &self.done())
            .finish()
    }
}

/// A handle on its way out. Dropping this frees the cell if the task is done.
struct Dropped(RawTask);

// SAFETY: it is only ever sent to the thread of the task's loop, from where the handle was. Those
// differ only if the handle was `Send`, and only then can a later loop have taken over the inbox.
unsafe impl Send for Dropped {}

impl Dropped {
    #[inline(never)]
    fn detach(self) {
        // SAFETY: rule 4. The reference is not used once the cell is freed.
        let header = unsafe { self.0.header() };
        if header.is_done() {
            return;
        }
        let address = header.key().address();
        let timed_out = with_current(|here| here.is_some_and(|here| here.tasks.is_timing_out()));
        on_loop(address, move |scheduler| self.detach_on(scheduler, timed_out));
    }

    fn detach_on(self, scheduler: &Scheduler, timed_out: bool) {
        // SAFETY: rule 4, then rule 1 once `holds` has found the cell.
        let header = unsafe { self.0.header() };
        if !scheduler.tasks.holds(self.0, header.slot) {
            return;
        }
        std::mem::forget(self);
        header.add_flags(Flags::DETACHED);
        let joiner = header.joiner.take();
        if timed_out && header.flags().contains(Flags::AWAITED) {
            scheduler.tasks.cancel(header.key());
            if let Some(keys) = &mut *scheduler.tasks.timed_out.borrow_mut() {
                keys.push(header.key());
            }
        }
        // Last, since a foreign waker's destructor could finish the task and free the header.
        drop(joiner);
    }
}

impl Drop for Dropped {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: rule 4. The reference is not used once the cell is freed.
        let header = unsafe { self.0.header() };
        if header.is_done() {
            let has_output = header.has_output();
            with_current(|here| {
                // SAFETY: rule 5, and the output may be on this thread because the handle could.
                unsafe { self.0.destroy(has_output, here.map(|here| &here.tasks.pool)) }
            });
        }
    }
}
