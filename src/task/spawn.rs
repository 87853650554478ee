//! Starting tasks on the running loop, and finding them.

use std::future::Future;
use std::sync::Arc;

use crate::scheduler::task::Spawn;
use crate::scheduler::{Scheduler, with_current, with_running};
use crate::{Loop, Task, TaskInfo};

/// Starts `future` as a task of the running loop. It first runs after the tasks that are ready now.
///
/// The future need not be `Send`. A panic stays in its task: it comes out of the [`Task`] or, if
/// nobody awaits that, goes to the loop's exception handler.
///
/// ```
/// uvio::run(async {
///     let shared = std::rc::Rc::new(1);
///     let task = uvio::create_task(async move { *shared + 1 });
///     assert_eq!(task.await.unwrap(), 2);
/// });
/// ```
///
/// # Panics
///
/// If no loop is running on this thread; use [`Loop::create_task`] there. Also past 2^28 unfinished
/// tasks on one loop (2^22 on 32-bit targets).
#[inline]
#[track_caller]
pub fn create_task<F: Future + 'static>(future: F) -> Task<F::Output> {
    let spawn = Spawn::here();
    with_running(|scheduler| scheduler.spawn(future, spawn))
}

/// The task that is running, or `None` in a callback or outside a loop.
pub fn current_task() -> Option<TaskInfo> {
    with_current(|current| current?.tasks.current())
}

/// The unfinished tasks of the running loop, oldest first. Outside a loop there are none.
pub fn all_tasks() -> Vec<TaskInfo> {
    with_current(|current| current.map(|current| current.tasks.all())).unwrap_or_default()
}

/// Starts a task with a name, which shows in exceptions and in the task dump.
///
/// ```
/// uvio::run(async {
///     let task = uvio::task::Builder::new().name("ticker").spawn(async {});
///     assert_eq!(task.name(), Some("ticker"));
/// });
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a builder does nothing until it spawns"]
pub struct Builder {
    name: Option<Arc<str>>,
}

impl Builder {
    /// A builder that does what [`create_task`] does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the task.
    pub fn name(self, name: impl Into<Arc<str>>) -> Self {
        Self { name: Some(name.into()) }
    }

    /// Starts the task on the running loop.
    ///
    /// # Panics
    ///
    /// As [`create_task`] does.
    #[track_caller]
    pub fn spawn<F: Future + 'static>(self, future: F) -> Task<F::Output> {
        let spawn = Spawn::here();
        with_running(|scheduler| self.start(scheduler, future, spawn))
    }

    /// Starts the task on `event_loop`, as [`Loop::create_task`] does.
    #[track_caller]
    pub fn spawn_on<F: Future + 'static>(self, future: F, event_loop: &Loop) -> Task<F::Output> {
        let spawn = Spawn::here();
        event_loop.0.add_work(|scheduler| self.start(scheduler, future, spawn))
    }

    fn start<F: Future + 'static>(
        self,
        on: &Scheduler,
        future: F,
        spawn: Spawn,
    ) -> Task<F::Output> {
        match self.name {
            Some(name) => on.spawn_named(future, spawn, name),
            None => on.spawn(future, spawn),
        }
    }
}
