//! The unfinished tasks of one loop, and the queue of those that are ready.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::collections::HashMap;

use super::cell::{Flags, RawTask};
use super::pool::Pool;
use super::ready::Ready;
use super::waker::SLOT_BITS;
use super::{TaskId, TaskInfo, TaskKey, TaskState, WakeKey};
use crate::scheduler::Wait;
use crate::scheduler::slots::Slots;

/// Reads its task's output, and so may be called only as that task finishes.
pub(super) type DoneCallback = Box<dyn FnOnce()>;

#[derive(Default)]
pub(crate) struct Tasks {
    /// Not a `RefCell`, whose counts would add a tenth to the cost of a spawn.
    table: UnsafeCell<Slots<RawTask>>,
    pub(super) ready: Ready,
    pub(super) polls: Cell<u64>,
    pub(super) pool: Pool,
    /// The task whose `RUNNING` flag was set last. It is always in the table.
    pub(super) running: Cell<Option<RawTask>>,
    pub(super) wait: Cell<Wait>,
    pub(super) done_callbacks: RefCell<HashMap<TaskId, Vec<DoneCallback>>>,
    /// While a timeout drops what it wraps: the tasks that it was awaiting.
    pub(super) timed_out: RefCell<Option<Vec<TaskKey>>>,
}

impl Tasks {
    /// `act` captures nothing with a destructor, and calls only the table's own methods.
    #[inline(always)]
    fn with_table<T>(&self, act: impl FnOnce(&mut Slots<RawTask>) -> T + Copy) -> T {
        // SAFETY: only this function makes a reference to the table, and by its rule no call of it
        // can start inside another.
        act(unsafe { &mut *self.table.get() })
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.with_table(|table| table.len())
    }

    pub(crate) fn ready_len(&self) -> usize {
        self.ready.count()
    }

    #[inline]
    pub(crate) fn any_ready(&self) -> bool {
        self.ready.any()
    }

    #[inline]
    pub(crate) fn polls(&self) -> u64 {
        self.polls.get()
    }

    #[inline]
    fn get(&self, slot: u32) -> Option<RawTask> {
        self.with_table(|table| table.get(slot).copied())
    }

    #[inline]
    pub(super) fn insert(&self, make: impl FnOnce(u32) -> RawTask) -> RawTask {
        let slot = self.with_table(|table| table.reserve(1 << SLOT_BITS));
        let slot = slot.unwrap_or_else(|| panic!("a loop has room for 2^{SLOT_BITS} tasks"));
        let task = make(slot);
        self.with_table(|table| table.fill(slot, task));
        task
    }

    #[inline]
    pub(super) fn vacate(&self, slot: u32) {
        self.with_table(|table| table.remove(slot));
    }

    /// Whether a timeout is dropping what it wraps.
    #[inline]
    pub(crate) fn is_timing_out(&self) -> bool {
        self.timed_out.borrow().is_some()
    }

    /// While a task is being polled, a number that tells this poll from the loop's others.
    #[inline]
    pub(crate) fn current_poll(&self) -> Option<u64> {
        self.running.get().map(|_| self.polls())
    }

    #[inline]
    pub(in crate::scheduler) fn note_wait(&self, wait: Wait) {
        self.wait.set(self.wait.get() | wait);
    }

    /// The unfinished task with this key. Finding it proves that this is its own thread (rule 1).
    #[inline]
    pub(super) fn find(&self, key: TaskKey) -> Option<RawTask> {
        // SAFETY: rule 1.
        self.get(key.slot).filter(|task| unsafe { task.header() }.id == key.id)
    }

    /// Whether this very cell is in the table (rule 1).
    #[inline]
    pub(super) fn holds(&self, task: RawTask, slot: u32) -> bool {
        self.get(slot) == Some(task)
    }

    #[inline(always)]
    pub(in crate::scheduler) fn wake(&self, key: WakeKey) {
        let Some(task) = self.get(key.slot()) else { return };
        // SAFETY: rule 1.
        unsafe {
            if key.is_for(task.header().id) {
                self.schedule(task);
            }
        }
    }

    /// A running task is queued when its poll returns, and only if it is still unfinished.
    ///
    /// # Safety
    ///
    /// `task` is in the table.
    #[inline(always)]
    unsafe fn schedule(&self, task: RawTask) {
        // SAFETY: rule 1.
        let header = unsafe { task.header() };
        let flags = header.flags();
        header.set_flags(flags | Flags::WOKEN);
        if !flags.intersects(Flags::WOKEN | Flags::RUNNING) {
            // SAFETY: rule 7; it was not queued, and now must be.
            unsafe { self.ready.push(task) };
        }
    }

    /// Has the task dropped at its next turn. Returns false if it has finished.
    pub(super) fn cancel(&self, key: TaskKey) -> bool {
        let Some(task) = self.find(key) else { return false };
        // SAFETY: rule 1.
        let header = unsafe { task.header() };
        header.add_flags(Flags::CANCELLED);
        // SAFETY: rule 1.
        unsafe { self.schedule(task) };
        !header.flags().contains(Flags::FINISHED)
    }

    /// The keys of all tasks and callbacks, oldest first.
    pub(super) fn keys(&self) -> Vec<TaskKey> {
        // SAFETY: rule 1.
        let key = |task: &RawTask| unsafe { task.header() }.key();
        let mut keys: Vec<_> = self.with_table(|table| table.iter().map(key).collect());
        keys.sort_unstable_by_key(|key| key.id);
        keys
    }

    pub(crate) fn info(&self, key: TaskKey) -> Option<TaskInfo> {
        let task = self.find(key)?;
        // SAFETY: rule 1.
        let (header, name) = unsafe { (task.header(), task.name()) };
        let flags = header.flags();
        let state = if flags.contains(Flags::RUNNING) {
            TaskState::Running
        } else if flags.contains(Flags::CANCELLED) {
            TaskState::Cancelling
        } else if flags.contains(Flags::WOKEN) {
            TaskState::Ready
        } else {
            TaskState::Waiting
        };
        Some(TaskInfo {
            key,
            name: name.cloned(),
            site: header.site,
            state,
            wait: if state == TaskState::Waiting { header.wait() } else { Wait::empty() },
            is_callback: flags.contains(Flags::CALLBACK),
        })
    }

    /// The running task or callback.
    pub(crate) fn running(&self) -> Option<TaskInfo> {
        // SAFETY: rule 1.
        self.info(unsafe { self.running.get()?.header() }.key())
    }

    /// The running task. A callback is not one.
    pub(crate) fn current(&self) -> Option<TaskInfo> {
        self.running().filter(|task| !task.is_callback)
    }

    /// The unfinished tasks, oldest first.
    pub(crate) fn all(&self) -> Vec<TaskInfo> {
        let all = self.keys().into_iter().filter_map(|key| self.info(key));
        all.filter(|task| !task.is_callback).collect()
    }

    /// Gives back the memory of a burst, if one has passed. Returns how many slots or cells that freed.
    #[inline]
    pub(in crate::scheduler) fn trim(&self) -> usize {
        let freed = self.with_table(Slots::trim);
        if freed > 0 {
            self.done_callbacks.borrow_mut().shrink_to_fit();
            // Recycled blocks lie scattered over the burst's pages, and would pin them.
            return freed.max(self.pool.clear());
        }
        self.pool.trim()
    }

    /// Gives back all memory, if no task is left.
    pub(in crate::scheduler) fn release(&self) {
        if self.len() == 0 {
            self.with_table(|table| *table = Slots::default());
            self.pool.clear();
        }
    }
}
