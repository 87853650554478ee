//! What identifies and describes a task.

use std::cell::Cell;
use std::fmt;
use std::num::NonZeroU64;
use std::panic::Location;
use std::sync::Arc;

use crate::lock::Mutex;
use crate::scheduler::{Address, Wait, on_loop, with_local};

/// A number that no other task of this process has. The ids that one thread makes rise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(NonZeroU64);

impl TaskId {
    /// Threads take ids in blocks, so that a spawn touches nothing shared.
    const BLOCK: u64 = 1 << 16;

    #[inline]
    pub(crate) fn next() -> Self {
        thread_local! {
            static NEXT: Cell<u64> = const { Cell::new(0) };
        }
        let id = NonZeroU64::new(NEXT.get()).filter(|id| !id.get().is_multiple_of(Self::BLOCK));
        let id = id.unwrap_or_else(Self::next_block);
        NEXT.set(id.get() + 1);
        Self(id)
    }

    #[cold]
    fn next_block() -> NonZeroU64 {
        static BLOCKS: Mutex<u64> = Mutex::new(0);
        let mut blocks = BLOCKS.lock();
        *blocks += 1;
        NonZeroU64::MIN.saturating_add((*blocks - 1) * Self::BLOCK)
    }

    /// The id as a number.
    #[inline]
    pub fn get(self) -> u64 {
        self.0.get()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The identity of a task that is about to be spawned, perhaps on another thread. Use it once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spawn {
    pub(crate) id: TaskId,
    pub(crate) site: &'static Location<'static>,
}

impl Spawn {
    #[inline]
    #[track_caller]
    pub(crate) fn here() -> Self {
        Self { id: TaskId::next(), site: Location::caller() }
    }
}

/// Finds a task from any thread. It goes stale, harmlessly, when the task finishes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TaskKey {
    pub(super) id: TaskId,
    pub(super) slot: u32,
    /// The index of the loop's inbox.
    pub(super) home: u16,
}

impl TaskKey {
    #[inline]
    pub(super) fn address(self) -> Address {
        Address::from_index(self.home)
    }

    /// Returns false if the task is known to have finished.
    pub(crate) fn cancel(self) -> bool {
        with_local(self.address(), |local| match local {
            Some(scheduler) => scheduler.tasks.cancel(self),
            None => on_loop(self.address(), move |scheduler| _ = scheduler.tasks.cancel(self)),
        })
    }

    /// Like [`Self::cancel`], but drops the future before returning if this thread may.
    pub(crate) fn cancel_now(self) {
        with_local(self.address(), |local| {
            let Some(scheduler) = local else {
                self.cancel();
                return;
            };
            // A timeout that is under way has no claim on what this task was awaiting.
            let timed_out = &scheduler.tasks.timed_out;
            let _restore = scopeguard::guard(timed_out.take(), |keys| _ = timed_out.replace(keys));
            scheduler.enter(|| scheduler.cancel_now(self));
        });
    }
}

/// What an unfinished task is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskState {
    /// It is being polled.
    Running,
    /// It waits only for its turn.
    Ready,
    /// It waits to be woken.
    Waiting,
    /// It was cancelled, and will be dropped at its turn.
    Cancelling,
}

/// A description of a task at one moment, with which any thread can cancel it.
///
/// Two are equal when they describe the same task.
///
/// ```
/// uvio::run(async {
///     let task = uvio::create_task(std::future::pending::<()>());
///     for other in uvio::all_tasks() {
///         if Some(&other) != uvio::current_task().as_ref() {
///             other.cancel();
///         }
///     }
///     assert!(task.await.unwrap_err().is_cancelled());
/// });
/// ```
#[derive(Clone, Debug)]
pub struct TaskInfo {
    pub(super) key: TaskKey,
    pub(super) name: Option<Arc<str>>,
    pub(super) site: &'static Location<'static>,
    pub(super) state: TaskState,
    pub(super) wait: Wait,
    pub(super) is_callback: bool,
}

impl TaskInfo {
    /// The task's id.
    pub fn id(&self) -> TaskId {
        self.key.id
    }

    /// The name that a [`Builder`](crate::task::Builder) gave it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Where in the source it was created.
    pub fn spawn_site(&self) -> &'static Location<'static> {
        self.site
    }

    /// What it was doing.
    pub fn state(&self) -> TaskState {
        self.state
    }

    /// The kinds of uvio resource that it was waiting for, in words, such as `"a timer"`. A wait
    /// on anything else, such as another crate's channel, is not listed.
    pub fn waits_for(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.wait.names()
    }

    /// Cancels the task, as [`Task::cancel`](crate::Task::cancel) does. Returns false if it has
    /// finished; another thread learns that only once the loop has closed.
    pub fn cancel(&self) -> bool {
        self.key.cancel()
    }
}

impl PartialEq for TaskInfo {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for TaskInfo {}

impl fmt::Display for TaskInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.is_callback { "callback" } else { "task" }, self.id())?;
        if let Some(name) = &self.name {
            write!(f, " {name:?}")?;
        }
        write!(f, " (spawned at {})", self.site)
    }
}
