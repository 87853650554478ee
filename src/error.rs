use std::io;

/// Why a loop could not be made, run or closed.
///
/// ```
/// let event_loop = uvio::new_event_loop()?;
/// event_loop.close()?;
/// assert!(matches!(event_loop.run_forever(), Err(uvio::Error::Closed)));
/// # Ok::<(), uvio::Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call needs a running loop, and this thread has none.
    #[error("no running loop on this thread: call this inside `uvio::run` or a task")]
    NoRunningLoop,
    /// The loop was asked to run from one of its own tasks or callbacks.
    #[error("this loop is already running: await the future instead of running the loop again")]
    AlreadyRunning,
    /// A thread runs one loop at a time.
    #[error(
        "another loop is running on this thread: await the future, or run this loop on a thread \
         of its own"
    )]
    AnotherLoopRunning,
    /// The loop was asked to close from one of its own tasks or callbacks.
    #[error("cannot close a running loop: call `stop`, and close it once the run has returned")]
    CloseWhileRunning,
    /// The loop has been closed.
    #[error("the loop is closed: make a new one with `new_event_loop`")]
    Closed,
    /// [`Loop::stop`](crate::Loop::stop) ended the run early.
    #[error(
        "the loop stopped before the future finished: to resume work after `stop`, put it in a \
         task and run the loop again"
    )]
    Stopped,
    /// The task that ran the future was cancelled.
    #[error("the main task was cancelled: leave out `current_task` when cancelling `all_tasks`")]
    Cancelled,
    /// Ctrl-C ended a run that [handles it](crate::Runner::handle_ctrl_c).
    #[error("interrupted by Ctrl-C")]
    Interrupted,
    /// [Fail-fast](crate::Loop::set_fail_fast) stopped the loop. Holds the exception's text.
    #[error("the loop stopped at an unhandled exception: {0}")]
    Unhandled(String),
    /// `UVIO_LOOP` holds this value, which names no loop.
    #[error("unknown UVIO_LOOP value {0:?}: use \"uv\" or \"default\"")]
    UnknownLoop(String),
    /// `UVIO_LOOP` asks for the uv loop, which this build lacks.
    #[error(
        "UVIO_LOOP is \"uv\", but this program has no uv loop: build it on Unix with uvio's `uv` \
         feature, or use \"default\""
    )]
    UvUnavailable,
    /// The process has this many open loops, which is the limit.
    #[error("{0} loops are open, which is the limit: close the ones that are finished")]
    TooManyLoops(usize),
    /// The system refused to make the loop, or to wait.
    #[error("the event loop failed: {0}")]
    Io(#[from] io::Error),
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(error) => error,
            other => Self::other(other),
        }
    }
}
