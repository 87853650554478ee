//! A result that is set once, by hand.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use crate::scheduler::{Wait, budget, with_current};
use crate::sync::{Place, Waiters};

/// A [`Promise`] was cancelled, or every handle that could have set it was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the promise was cancelled, or dropped without a result")]
pub struct Cancelled;

/// A result that someone will set: asyncio's `Future`. It joins callbacks to `async` code.
///
/// Clones share the result and stay on one thread. Awaiting one gives a clone of the value, or
/// [`Cancelled`]; a waiter that is dropped or times out leaves the promise as it is.
///
/// ```
/// uvio::run(async {
///     let promise = uvio::Promise::new();
///     let setter = promise.clone();
///     uvio::get_running_loop().unwrap().call_soon(move || setter.set_result(42).unwrap());
///     assert_eq!(promise.await, Ok(42));
/// });
/// ```
pub struct Promise<T>(Rc<Shared<T>>);

type DoneCallback<T> = Box<dyn FnOnce(Result<&T, Cancelled>)>;

struct Shared<T> {
    /// Holds `None` after a cancel.
    value: OnceCell<Option<T>>,
    callbacks: RefCell<Vec<DoneCallback<T>>>,
    waiters: Waiters,
    /// The handles that can still set a result.
    setters: Cell<usize>,
}

impl<T> Shared<T> {
    fn result(&self) -> Option<Result<&T, Cancelled>> {
        self.value.get().map(|value| value.as_ref().ok_or(Cancelled))
    }
}

impl<T> Promise<T> {
    /// A promise without a result.
    pub fn new() -> Self {
        Self(Rc::new(Shared {
            value: OnceCell::new(),
            callbacks: RefCell::default(),
            waiters: Waiters::default(),
            setters: Cell::new(1),
        }))
    }

    /// Sets the result, wakes the waiters and calls the done callbacks. For asyncio's
    /// `set_exception`, make `T` a `Result`.
    ///
    /// # Errors
    ///
    /// Gives `value` back if the promise is already done.
    pub fn set_result(&self, value: T) -> Result<(), T> {
        if self.done() {
            return Err(value);
        }
        self.settle(Some(value));
        Ok(())
    }

    /// Ends the promise without a value. Returns false if it was already done.
    pub fn cancel(&self) -> bool {
        let was_pending = !self.done();
        if was_pending {
            self.settle(None);
        }
        was_pending
    }

    fn settle(&self, value: Option<T>) {
        let result = self.0.value.get_or_init(|| value).as_ref().ok_or(Cancelled);
        self.0.waiters.wake_all();
        for callback in self.0.callbacks.take() {
            with_current(|current| match current {
                Some(scheduler) => scheduler.contain("a done callback", || callback(result)),
                None => callback(result),
            });
        }
    }

    /// Whether it has a result or was cancelled.
    pub fn done(&self) -> bool {
        self.0.value.get().is_some()
    }

    /// The outcome, if it is done.
    pub fn result(&self) -> Option<Result<&T, Cancelled>> {
        self.0.result()
    }

    /// Calls `callback` with the outcome as that is set, or at once if it is done. Callbacks run in
    /// the order that they were added, and a panic in one goes to the exception handler.
    pub fn add_done_callback(&self, callback: impl FnOnce(Result<&T, Cancelled>) + 'static) {
        match self.result() {
            Some(result) => callback(result),
            None => self.0.callbacks.borrow_mut().push(Box::new(callback)),
        }
    }
}

impl<T> Default for Promise<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Promise<T> {
    fn clone(&self) -> Self {
        self.0.setters.update(|count| count + 1);
        Self(Rc::clone(&self.0))
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        self.0.setters.update(|count| count - 1);
        if self.0.setters.get() == 0 {
            self.cancel();
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Promise<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Promise").field(&self.result()).finish()
    }
}

impl<T: Clone> IntoFuture for Promise<T> {
    type Output = Result<T, Cancelled>;
    type IntoFuture = Promised<T>;

    fn into_future(self) -> Promised<T> {
        Promised { shared: Rc::clone(&self.0), place: Place::default() }
    }
}

/// The future of a [`Promise`].
#[must_use = "futures do nothing unless awaited"]
pub struct Promised<T> {
    shared: Rc<Shared<T>>,
    place: Place,
}

impl<T: Clone> Future for Promised<T> {
    type Output = Result<T, Cancelled>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { shared, place } = self.get_mut();
        loop {
            if let Some(result) = shared.result() {
                return budget::spend(cx).map(|()| result.cloned());
            }
            ready!(shared.waiters.poll(place, cx, Wait::SYNC));
        }
    }
}

impl<T> Drop for Promised<T> {
    fn drop(&mut self) {
        self.shared.waiters.leave(&mut self.place);
    }
}

impl<T> fmt::Debug for Promised<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Promised").field("done", &self.shared.result().is_some()).finish()
    }
}
