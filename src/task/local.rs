//! Values that follow one task across its awaits.

use std::cell::RefCell;
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, mem, thread};

/// Declares [task-local values](crate::task::LocalKey).
///
/// ```
/// uvio::task_local! {
///     static REQUEST: u32;
/// }
///
/// uvio::run(REQUEST.scope(7, async {
///     uvio::yield_now().await;
///     assert_eq!(REQUEST.get(), 7);
/// }));
/// assert!(REQUEST.try_get().is_err());
/// ```
#[macro_export]
macro_rules! task_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty);* $(;)?) => {$(
        $(#[$attribute])*
        $visibility static $name: $crate::task::LocalKey<$type> = {
            ::std::thread_local! {
                static __SLOT: ::std::cell::RefCell<::std::option::Option<$type>> =
                    const { ::std::cell::RefCell::new(::std::option::Option::None) };
            }
            $crate::task::LocalKey::__new(__SLOT)
        };
    )*};
}

/// A value that is set for the length of one future, declared by [`task_local!`](crate::task_local).
///
/// Other tasks do not see it, not even those that the future starts: give a new task its own
/// [`scope`](Self::scope).
pub struct LocalKey<T: 'static>(thread::LocalKey<RefCell<Option<T>>>);

/// A task-local value was read outside its scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the task-local value is not set here: wrap the task's future in `scope`")]
pub struct AccessError;

impl<T> LocalKey<T> {
    #[doc(hidden)]
    pub const fn __new(slot: thread::LocalKey<RefCell<Option<T>>>) -> Self {
        Self(slot)
    }

    /// Sets the value while `future` is polled or dropped. Scopes nest.
    pub fn scope<F: IntoFuture>(&'static self, value: T, future: F) -> Scoped<T, F::IntoFuture> {
        Scoped { key: self, value: Some(value), future: Some(future.into_future()) }
    }

    /// Sets the value while `run` runs.
    ///
    /// # Panics
    ///
    /// Inside [`with`](Self::with) on the same key.
    pub fn sync_scope<R>(&'static self, value: T, run: impl FnOnce() -> R) -> R {
        self.enter(&mut Some(value), run)
    }

    fn enter<R>(&'static self, value: &mut Option<T>, run: impl FnOnce() -> R) -> R {
        let swap = |value: &mut Option<T>| {
            // While the thread exits the slot may be gone, and the value then reads as unset.
            let _ = self.0.try_with(|slot| {
                let mut slot = slot.try_borrow_mut().expect("a scope cannot start inside `with`");
                mem::swap(&mut *slot, value);
            });
        };
        swap(value);
        let _restore = scopeguard::guard(value, swap);
        run()
    }

    /// Calls `read` with the value.
    ///
    /// # Errors
    ///
    /// [`AccessError`] outside a scope.
    pub fn try_with<R>(&'static self, read: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        self.0.try_with(|slot| slot.borrow().as_ref().map(read)).ok().flatten().ok_or(AccessError)
    }

    /// Calls `read` with the value.
    ///
    /// # Panics
    ///
    /// Outside a scope.
    #[track_caller]
    pub fn with<R>(&'static self, read: impl FnOnce(&T) -> R) -> R {
        match self.try_with(read) {
            Ok(output) => output,
            Err(error) => panic!("{error}"),
        }
    }
}

impl<T: Clone> LocalKey<T> {
    /// A clone of the value.
    ///
    /// # Errors
    ///
    /// [`AccessError`] outside a scope.
    pub fn try_get(&'static self) -> Result<T, AccessError> {
        self.try_with(T::clone)
    }

    /// A clone of the value.
    ///
    /// # Panics
    ///
    /// Outside a scope.
    #[track_caller]
    pub fn get(&'static self) -> T {
        self.with(T::clone)
    }
}

impl<T> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}

pin_project_lite::pin_project! {
    /// The future of [`LocalKey::scope`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct Scoped<T: 'static, F> {
        key: &'static LocalKey<T>,
        value: Option<T>,
        #[pin]
        future: Option<F>,
    }

    impl<T: 'static, F> PinnedDrop for Scoped<T, F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            // Inside `with` the value cannot be swapped, and the future is dropped without it.
            if this.key.0.try_with(|slot| slot.try_borrow_mut().is_ok()) == Ok(true) {
                this.key.enter(this.value, || this.future.set(None));
            }
        }
    }
}

impl<T, F: Future> Future for Scoped<T, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let future = this.future.as_pin_mut().expect("only the destructor takes the future");
        this.key.enter(this.value, || future.poll(cx))
    }
}
