//! Why a task gave no output.

use std::any::Any;
use std::{error, fmt, io};

use super::{TaskId, TaskInfo};
use crate::lock::Mutex;
use crate::scheduler::{Exception, ExceptionKind, LoopId};
use crate::unwind::discard;

/// Why a task gave no output: it was cancelled, or it panicked.
///
/// ```
/// uvio::run(async {
///     let error = uvio::create_task(async { panic!("no luck") }).await.unwrap_err();
///     assert!(error.is_panic());
///     assert_eq!(error.into_panic().downcast_ref(), Some(&"no luck"));
/// });
/// ```
pub struct JoinError {
    id: TaskId,
    panic: Option<Box<Panic>>,
}

struct Panic {
    /// The mutex only makes the error `Sync`.
    payload: Mutex<Box<dyn Any + Send>>,
    /// The task that panicked, and the loop to tell if nobody awaits it.
    origin: (TaskInfo, LoopId),
}

impl JoinError {
    #[inline]
    pub(crate) fn cancelled(id: TaskId) -> Self {
        Self { id, panic: None }
    }

    pub(super) fn task_panicked(
        task: TaskInfo,
        home: LoopId,
        payload: Box<dyn Any + Send>,
    ) -> Self {
        let id = task.id();
        let panic = Panic { payload: Mutex::new(payload), origin: (task, home) };
        Self { id, panic: Some(Box::new(panic)) }
    }

    /// The id of the task.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// Whether the task was cancelled, or dropped when its loop closed.
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
    }

    /// The panic's message, if the task panicked with text.
    pub fn panic_message(&self) -> Option<String> {
        panic_text(&**self.panic.as_ref()?.payload.lock()).map(str::to_owned)
    }

    /// What the task panicked with, as [`resume_unwind`](std::panic::resume_unwind) takes it.
    ///
    /// # Panics
    ///
    /// If the task was cancelled instead.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.try_into_panic().expect("the task did not panic")
    }

    /// What the task panicked with.
    ///
    /// # Errors
    ///
    /// Returns itself if the task was cancelled instead.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self.panic {
            Some(panic) => Ok(panic.payload.into_inner()),
            None => Err(self),
        }
    }

    /// Disposes of an error that nobody will see: a panic goes to the exception handler.
    pub(crate) fn report_unawaited(self) {
        let Some(panic) = self.panic else { return };
        let payload = panic.payload.into_inner();
        let message = format!("panicked, and nobody awaited it: {:?}", panic_message(&*payload));
        discard(payload);
        let (task, home) = panic.origin;
        Exception::of_kind(ExceptionKind::Panic, message, Some(task)).raise_on(home.into());
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(panic) = &self.panic else { return write!(f, "task {} was cancelled", self.id) };
        panic.origin.0.fmt(f)?;
        write!(f, " panicked with message {:?}", panic_message(&**panic.payload.lock()))
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    panic_text(payload).unwrap_or("(not text)")
}

fn panic_text(payload: &(dyn Any + Send)) -> Option<&str> {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied())
}
