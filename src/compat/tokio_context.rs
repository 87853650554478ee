//! A real tokio runtime beside the loop, for dependencies that call tokio themselves.
//!
//! It works both ways. tokio's calls find a runtime on the loop's thread, and uvio's timers and
//! sockets find a loop on tokio's threads.

use std::sync::mpsc;
use std::task::{Context, Poll};
use std::{io, thread};

use once_cell::sync::OnceCell;
use tokio::runtime::{Builder, EnterGuard, Handle, Runtime};
use tokio::task::coop;

#[cfg(not(uv_loop))]
use crate::DefaultPolicy as PreferredPolicy;
#[cfg(uv_loop)]
use crate::UvPolicy as PreferredPolicy;
use crate::scheduler::LoopId;
use crate::{Error, Exception, new_event_loop_or};

/// The runtime beside one `run`. It has one thread, as the program has, and ends with the run.
pub(crate) struct TokioRuntime(Option<Runtime>);

impl TokioRuntime {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self(Some(Builder::new_multi_thread().worker_threads(1).enable_all().build()?)))
    }

    pub(crate) fn enter(&self) -> Option<EnterGuard<'_>> {
        self.0.as_ref().map(Runtime::enter)
    }
}

impl Drop for TokioRuntime {
    fn drop(&mut self) {
        // Inside another runtime, tokio may refuse to wait for its threads.
        if let Some(runtime) = self.0.take_if(|_| Handle::try_current().is_ok()) {
            runtime.shutdown_background();
        }
    }
}

/// The loop that serves tokio's threads. It gets a thread of its own when one first needs it, and
/// lasts as long as the process.
pub(crate) fn standby_loop() -> Option<LoopId> {
    static STANDBY: OnceCell<LoopId> = OnceCell::new();
    Handle::try_current().ok()?;
    STANDBY.get_or_try_init(start_standby).map_err(report).ok().copied()
}

fn start_standby() -> Result<LoopId, Error> {
    let (sender, started) = mpsc::channel();
    thread::Builder::new().name("uvio-standby".into()).spawn(move || {
        match new_event_loop_or(&PreferredPolicy) {
            Ok(event_loop) => {
                _ = sender.send(Ok(event_loop.0.id()));
                _ = event_loop.run_forever().map_err(report);
            }
            Err(error) => _ = sender.send(Err(error)),
        }
    })?;
    started.recv().unwrap_or(Err(Error::Closed))
}

fn report(error: Error) {
    let exception = Exception::new("the loop for tokio's threads failed").with_error(error);
    crate::default_exception_handler(&exception);
}

/// Spends tokio's budget, so that a task of tokio's that is busy with our resources yields too.
pub(crate) fn spend_budget(cx: &Context<'_>) -> Poll<()> {
    coop::poll_proceed(&mut Context::from_waker(cx.waker())).map(|budget| budget.made_progress())
}
