//! Why a task gave no output, printed as tokio prints it.

use std::any::Any;
use std::sync::{Mutex, PoisonError};
use std::{error, fmt, io};

use super::Id;
use crate::lock;

/// Why a task gave no output: it was cancelled, or it panicked.
pub struct JoinError {
    id: Id,
    /// The mutex only makes the error `Sync`.
    panic: Option<Mutex<Box<dyn Any + Send>>>,
}

impl JoinError {
    pub(super) fn new(error: uvio::JoinError) -> Self {
        Self { id: Id::new(error.id()), panic: error.try_into_panic().ok().map(Mutex::new) }
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        self.id
    }

    /// Whether the task was aborted, or dropped when its runtime shut down.
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
    }

    /// What the task panicked with.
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
            Some(panic) => Ok(panic.into_inner().unwrap_or_else(PoisonError::into_inner)),
            None => Err(self),
        }
    }

    fn message(&self) -> Option<String> {
        let panic = lock(self.panic.as_ref()?);
        panic.downcast_ref().cloned().or_else(|| panic.downcast_ref::<&str>().map(|&it| it.into()))
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.is_panic() { "panicked" } else { "was cancelled" };
        write!(f, "task {} {what}", self.id)?;
        self.message().map_or(Ok(()), |message| write!(f, " with message {message:?}"))
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            Some(message) => write!(f, "JoinError::Panic({:?}, {message:?}, ...)", self.id),
            None if self.is_panic() => write!(f, "JoinError::Panic({:?}, ...)", self.id),
            None => write!(f, "JoinError::Cancelled({:?})", self.id),
        }
    }
}

impl error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}
