//! What a loop can tell about itself: debug mode, metrics and what each task waits for.

use std::cell::{Cell, RefCell};
use std::env;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::task::TaskInfo;
use super::{Exception, ExceptionKind, Scheduler, with_current};

bitflags::bitflags! {
    /// The kinds of resource that left a task's last poll pending.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Wait: u8 {
        const TIMER = 1;
        const READ = 1 << 1;
        const WRITE = 1 << 2;
        const TASK = 1 << 3;
        const SYNC = 1 << 4;
        const QUEUE = 1 << 5;
        const THREAD = 1 << 6;
    }
}

impl Wait {
    /// Records for the task dump that the running task waits for this.
    #[inline]
    pub(crate) fn note(self) {
        with_current(|scheduler| scheduler.map(|scheduler| scheduler.tasks.note_wait(self)));
    }

    pub(super) fn names(self) -> impl Iterator<Item = &'static str> {
        const NAMES: [&str; 7] =
            ["a timer", "a read", "a write", "a task", "a lock or event", "a queue", "a thread"];
        self.iter().map(|wait| NAMES[wait.bits().trailing_zeros() as usize])
    }
}

/// A loop's counters at one moment, from [`Loop::metrics`](crate::Loop::metrics).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// Unfinished tasks and callbacks.
    pub tasks: usize,
    /// Those of them that wait only for their turn.
    pub ready_tasks: usize,
    /// Timers that are set.
    pub timers: usize,
    /// Descriptors that the loop watches.
    pub descriptors: usize,
    /// Polls of tasks and callbacks so far.
    pub polls: u64,
    /// Times that the loop has looked for ready tasks.
    pub turns: u64,
    /// Wakes and calls that other threads have sent so far.
    pub messages: u64,
    /// Time spent running tasks, up to the end of the last turn.
    pub busy: Duration,
}

type TaskHook = Rc<dyn Fn(&TaskInfo)>;
type IdleHook = Rc<dyn Fn(bool)>;

pub(crate) struct Inspector {
    pub(crate) debug: Cell<bool>,
    pub(crate) slow_poll: Cell<Duration>,
    pub(super) hook: RefCell<Option<TaskHook>>,
    has_hook: Cell<bool>,
    pub(crate) idle_hook: RefCell<Option<IdleHook>>,
    is_idle: Cell<bool>,
    turns: Cell<u64>,
    pub(super) messages: Cell<u64>,
    busy: Cell<Duration>,
}

impl Default for Inspector {
    fn default() -> Self {
        let setting = env::var("UVIO_DEBUG").unwrap_or_default().trim().to_ascii_lowercase();
        Self {
            debug: Cell::new(!matches!(&*setting, "" | "0" | "false" | "no" | "off")),
            slow_poll: Cell::new(Duration::from_millis(100)),
            hook: RefCell::new(None),
            has_hook: Cell::new(false),
            idle_hook: RefCell::new(None),
            is_idle: Cell::new(false),
            turns: Cell::new(0),
            messages: Cell::new(0),
            busy: Cell::new(Duration::ZERO),
        }
    }
}

impl Inspector {
    pub(crate) fn set_hook(&self, hook: Option<TaskHook>) {
        self.has_hook.set(hook.is_some());
        self.hook.replace(hook);
    }

    pub(super) fn count_turn(&self, busy: Duration) {
        self.turns.set(self.turns.get() + 1);
        self.busy.set(self.busy.get() + busy);
    }

    #[inline]
    pub(super) fn watches_spawns(&self) -> bool {
        self.has_hook.get() || (cfg!(feature = "tracing") && self.debug.get())
    }
}

impl Scheduler {
    pub(crate) fn metrics(&self) -> Metrics {
        Metrics {
            tasks: self.tasks.len(),
            ready_tasks: self.tasks.ready_len(),
            timers: self.timers.borrow().len(),
            descriptors: self.sources.len(),
            polls: self.tasks.polls(),
            turns: self.inspector.turns.get(),
            messages: self.inspector.messages.get(),
            busy: self.inspector.busy.get(),
        }
    }

    #[inline]
    pub(super) fn note_idle(&self, is_idle: bool) {
        let hook = self.inspector.idle_hook.borrow().clone();
        if let Some(hook) = hook.filter(|_| self.inspector.is_idle.replace(is_idle) != is_idle) {
            self.contain("the idle hook", || hook(is_idle));
        }
    }

    #[cold]
    pub(super) fn inspect_spawn(&self, task: &TaskInfo) {
        #[cfg(feature = "tracing")]
        tracing::debug!(id = %task.id(), name = task.name(), site = %task.spawn_site(), "spawned");
        let hook = self.inspector.hook.borrow().clone();
        // The hook does not hear of the tasks that it spawns itself.
        if let Some(hook) = hook.filter(|_| self.inspector.has_hook.replace(false)) {
            self.contain("the task hook", || hook(task));
            self.inspector.has_hook.set(self.inspector.hook.borrow().is_some());
        }
    }

    #[cold]
    pub(super) fn inspect_poll(&self, task: TaskInfo, poll: &dyn Fn()) {
        let start = Instant::now();
        poll();
        let took = start.elapsed();
        #[cfg(feature = "tracing")]
        self.contain("a tracing subscriber", || {
            tracing::trace!(id = %task.id(), name = task.name(), ?took, "polled");
        });
        if took >= self.inspector.slow_poll.get() {
            let message = format!("one poll held the loop for {took:.1?}");
            self.raise(Exception::of_kind(ExceptionKind::SlowPoll, message, Some(task)));
        }
    }
}
