//! Seeing what a loop does: exceptions, debug mode, the task dump and metrics.

use std::fmt::Write;
use std::rc::Rc;
use std::time::Duration;

use crate::{Exception, ExceptionHandler, Loop, Metrics, TaskInfo, TaskState};

impl Loop {
    /// Sets the function that hears of failures with no caller to return to, such as a panic in a
    /// task that nobody awaits. If it panics itself, both are printed.
    ///
    /// ```
    /// let event_loop = uvio::new_event_loop()?;
    /// event_loop.set_exception_handler(|exception| eprintln!("[my app] {exception}"));
    /// event_loop.create_task(async { panic!("lost") });
    /// event_loop.run_until_complete(uvio::yield_now())?;
    /// # Ok::<(), uvio::Error>(())
    /// ```
    pub fn set_exception_handler(&self, handler: impl Fn(&Exception) + 'static) {
        self.0.exceptions.handler.replace(Some(Rc::new(handler)));
    }

    /// The handler that was set, or `None` while the
    /// [default one](crate::default_exception_handler) serves.
    pub fn get_exception_handler(&self) -> Option<ExceptionHandler> {
        self.0.exceptions.handler.borrow().clone()
    }

    /// Goes back to the [default handler](crate::default_exception_handler).
    pub fn reset_exception_handler(&self) {
        self.0.exceptions.handler.take();
    }

    /// Reports a failure of your own to the handler.
    pub fn call_exception_handler(&self, exception: Exception) {
        self.0.raise(exception);
    }

    /// With fail-fast on, the first exception also stops the loop, and the run returns
    /// [`Error::Unhandled`](crate::Error::Unhandled). A slow poll does not count.
    pub fn set_fail_fast(&self, fail_fast: bool) {
        self.0.exceptions.fail_fast.set(fail_fast);
    }

    /// In debug mode each poll is timed, and a [slow one](Self::set_slow_callback_duration) is
    /// reported to the exception handler. `UVIO_DEBUG=1` turns it on for every new loop.
    pub fn set_debug(&self, debug: bool) {
        self.0.inspector.debug.set(debug);
    }

    /// Whether debug mode is on.
    pub fn get_debug(&self) -> bool {
        self.0.inspector.debug.get()
    }

    /// Sets how long one poll may take before debug mode reports it. The default is 100 ms.
    pub fn set_slow_callback_duration(&self, duration: Duration) {
        self.0.inspector.slow_poll.set(duration);
    }

    /// How long one poll may take before debug mode reports it.
    pub fn slow_callback_duration(&self) -> Duration {
        self.0.inspector.slow_poll.get()
    }

    /// Calls `hook` as each task is created, except for those that the hook creates itself.
    pub fn set_task_hook(&self, hook: impl Fn(&TaskInfo) + 'static) {
        self.0.inspector.set_hook(Some(Rc::new(hook)));
    }

    /// Removes the [hook](Self::set_task_hook).
    pub fn reset_task_hook(&self) {
        self.0.inspector.set_hook(None);
    }

    /// Calls `hook` with `true` when the loop runs out of ready tasks and may sleep, and with `false`
    /// when it next looks for some. A task that the hook wakes keeps the loop awake.
    pub fn set_idle_hook(&self, hook: impl Fn(bool) + 'static) {
        self.0.inspector.idle_hook.replace(Some(Rc::new(hook)));
    }

    /// The unfinished tasks, oldest first.
    pub fn all_tasks(&self) -> Vec<TaskInfo> {
        self.0.tasks.all()
    }

    /// A line for each unfinished task: its id, name, spawn site, state and what it waits for.
    ///
    /// ```
    /// uvio::run(async {
    ///     uvio::create_task(uvio::sleep(std::time::Duration::from_secs(60)));
    ///     uvio::yield_now().await;
    ///     let dump = uvio::get_running_loop().unwrap().dump_tasks();
    ///     assert!(dump.ends_with("waiting for a timer\n"));
    /// });
    /// ```
    pub fn dump_tasks(&self) -> String {
        self.all_tasks().iter().fold(String::new(), |mut dump, task| {
            let waits = task.waits_for().collect::<Vec<_>>().join(" or ");
            let _ = match task.state() {
                TaskState::Running => writeln!(dump, "{task}: running"),
                TaskState::Ready => writeln!(dump, "{task}: ready"),
                TaskState::Cancelling => writeln!(dump, "{task}: being cancelled"),
                TaskState::Waiting if waits.is_empty() => {
                    writeln!(dump, "{task}: waiting for a wake from outside uvio")
                }
                TaskState::Waiting => writeln!(dump, "{task}: waiting for {waits}"),
            };
            dump
        })
    }

    /// The loop's counters. They are kept in every mode.
    pub fn metrics(&self) -> Metrics {
        self.0.metrics()
    }
}
