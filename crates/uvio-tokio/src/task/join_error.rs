//! Why a task gave no output, printed as tokio prints it.

use std::any::Any;
use std::{error, fmt, io};

use super::Id;

/// Why a task gave no output: it was cancelled, or it panicked.
pub struct JoinError(uvio::JoinError);

impl JoinError {
    pub(super) fn new(error: uvio::JoinError) -> Self {
        Self(error)
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        Id::new(self.0.id())
    }

    /// Whether the task was aborted, or dropped when its runtime shut down.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.0.is_panic()
    }

    /// What the task panicked with.
    ///
    /// # Panics
    ///
    /// If the task was cancelled instead.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.0.into_panic()
    }

    /// What the task panicked with.
    ///
    /// # Errors
    ///
    /// Returns itself if the task was cancelled instead.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        self.0.try_into_panic().map_err(Self)
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.is_panic() { "panicked" } else { "was cancelled" };
        write!(f, "task {} {what}", self.id())?;
        self.0.panic_message().map_or(Ok(()), |message| write!(f, " with message {message:?}"))
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.panic_message() {
            Some(message) => write!(f, "JoinError::Panic({:?}, {message:?}, ...)", self.id()),
            None if self.is_panic() => write!(f, "JoinError::Panic({:?}, ...)", self.id()),
            None => write!(f, "JoinError::Cancelled({:?})", self.id()),
        }
    }
}

impl error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}
