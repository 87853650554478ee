//! How a task that returns a `Result` can fail.

use std::io;

use crate::JoinError;

/// The failure that ended a [`try_gather`](crate::try_gather) or a [`TaskGroup`](crate::TaskGroup).
///
/// ```
/// use uvio::TaskError;
///
/// let outcome = uvio::run(uvio::try_gather([async { Err::<(), _>("no luck") }]));
/// assert!(matches!(outcome, Err(TaskError::Returned("no luck"))));
/// ```
#[derive(Debug, thiserror::Error)]
pub enum TaskError<E> {
    /// The task returned this error.
    #[error(transparent)]
    Returned(E),
    /// The task panicked or was cancelled.
    #[error(transparent)]
    Join(#[from] JoinError),
}

impl From<TaskError<Self>> for io::Error {
    fn from(error: TaskError<Self>) -> Self {
        match error {
            TaskError::Returned(error) => error,
            TaskError::Join(error) => error.into(),
        }
    }
}
