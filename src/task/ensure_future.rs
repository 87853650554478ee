//! Takes a future or a task, and gives a task.

use std::future::Future;

use crate::{Task, create_task};

/// A future, or a task, with the output `T`. See [`ensure_future`].
pub trait IntoTask<T> {
    /// Starts a future on the running loop, and leaves a task as it is.
    fn into_task(self) -> Task<T>;
}

impl<T> IntoTask<T> for Task<T> {
    fn into_task(self) -> Self {
        self
    }
}

impl<F: Future + 'static> IntoTask<F::Output> for F {
    #[track_caller]
    fn into_task(self) -> Task<F::Output> {
        create_task(self)
    }
}

/// Makes a future a task, and returns a task unchanged.
///
/// A task is a future too, so for a task `T` must be known, as it is in a function that accepts
/// either.
///
/// ```
/// use uvio::{Task, ensure_future};
///
/// uvio::run(async {
///     let task = ensure_future(async { 7 });
///     let id = task.id();
///     let same: Task<i32> = ensure_future(task);
///     assert_eq!(same.id(), id);
/// });
/// ```
///
/// # Panics
///
/// For a future, as [`create_task`] does.
#[track_caller]
pub fn ensure_future<T>(work: impl IntoTask<T>) -> Task<T> {
    work.into_task()
}
