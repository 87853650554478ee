//! The unfinished tasks of one loop, and the queue of those that are ready.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::mem;
use std::ptr::NonNull;

use super::cell::{Flags, Header, RawTask};
use super::pool::Pool;
use super::waker::SLOT_BITS;
use super::{TaskId, TaskInfo, TaskKey, TaskState, WakeKey};
use crate::scheduler::Wait;
use crate::scheduler::slots::Slots;

/// Takes a pointer to the task's output.
pub(super) type DoneCallback = Box<dyn FnOnce(NonNull<()>)>;

#[derive(Default)]
pub(crate) struct Tasks {
    /// Never borrowed while a task's code runs.
    pub(super) table: RefCell<Table>,
    pub(super) pool: Pool,
    /// The task whose `RUNNING` flag was set last. It is always in the table.
    pub(super) running: Cell<Option<RawTask>>,
    pub(super) polls: Cell<u64>,
    /// What `polls` will be when the current batch ends.
    pub(super) batch_end: Cell<u64>,
    pub(super) wait: Cell<Wait>,
    pub(super) done_callbacks: RefCell<HashMap<TaskId, Vec<DoneCallback>>>,
    /// While a timeout drops what it wraps: the tasks that it was awaiting.
    pub(super) timed_out: RefCell<Option<Vec<TaskKey>>>,
}

#[derive(Default)]
pub(super) struct Table {
    slots: Slots<RawTask>,
    /// Each slot is here at most once. One that is vacated meanwhile is freed when it comes out.
    ready: Vec<u32>,
    /// The last batch's list, kept for its memory.
    spare: Vec<u32>,
}

impl Table {
    #[inline]
    fn get(&self, slot: u32) -> Option<RawTask> {
        self.slots.get(slot).copied()
    }

    #[inline]
    pub(super) fn insert(&mut self, make: impl FnOnce(u32) -> RawTask) -> (u32, RawTask) {
        let slot = self.slots.insert(1 << SLOT_BITS, make);
        (slot, self.slots[slot])
    }

    #[inline]
    pub(super) fn vacate(&mut self, slot: u32, is_queued: bool) {
        self.slots.take(slot);
        if !is_queued {
            self.slots.free(slot);
        }
    }

    #[inline]
    pub(super) fn enqueue(&mut self, slot: u32) {
        self.ready.push(slot);
    }

    /// Takes the ready queue, leaving an empty one for the next batch.
    #[inline]
    pub(super) fn take_batch(&mut self) -> Vec<u32> {
        mem::replace(&mut self.ready, mem::take(&mut self.spare))
    }

    #[inline]
    pub(super) fn end_batch(&mut self, mut batch: Vec<u32>) {
        batch.clear();
        self.spare = batch;
    }
}

impl Tasks {
    pub(crate) fn len(&self) -> usize {
        self.table.borrow().slots.len()
    }

    pub(crate) fn ready_len(&self) -> usize {
        let rest_of_batch = self.batch_end.get().saturating_sub(self.polls());
        self.table.borrow().ready.len() + rest_of_batch as usize
    }

    /// The task in a slot that has come out of the ready queue.
    #[inline]
    pub(super) fn dequeued(&self, slot: u32) -> Option<RawTask> {
        let task = self.table.borrow().get(slot);
        if task.is_none() {
            self.table.borrow_mut().slots.free(slot);
            self.batch_end.update(|end| end - 1);
        }
        task
    }

    #[inline]
    pub(crate) fn any_ready(&self) -> bool {
        !self.table.borrow().ready.is_empty()
    }

    #[inline]
    pub(crate) fn polls(&self) -> u64 {
        self.polls.get()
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
        self.table.borrow().get(key.slot).filter(|task| unsafe { task.header() }.id == key.id)
    }

    /// Whether this very cell is in the table (rule 1).
    #[inline]
    pub(super) fn holds(&self, task: RawTask, slot: u32) -> bool {
        self.table.borrow().get(slot) == Some(task)
    }

    #[inline]
    pub(in crate::scheduler) fn wake(&self, key: WakeKey) {
        let Some(task) = self.table.borrow().get(key.slot()) else { return };
        // SAFETY: rule 1.
        let header = unsafe { task.header() };
        if key.is_for(header.id) {
            self.schedule(header);
        }
    }

    /// A running task is queued when its poll returns, and only if it is still unfinished.
    #[inline]
    fn schedule(&self, header: &Header) {
        let flags = header.flags();
        header.set_flags(flags | Flags::WOKEN);
        if !flags.intersects(Flags::WOKEN | Flags::RUNNING) {
            self.enqueue(header.slot);
        }
    }

    /// Out of line, so that a task that wakes itself saves no registers for it.
    #[inline(never)]
    fn enqueue(&self, slot: u32) {
        self.table.borrow_mut().enqueue(slot);
    }

    /// Has the task dropped at its next turn. Returns false if it has finished.
    pub(super) fn cancel(&self, key: TaskKey) -> bool {
        let Some(task) = self.find(key) else { return false };
        // SAFETY: rule 1.
        let header = unsafe { task.header() };
        header.add_flags(Flags::CANCELLED);
        self.schedule(header);
        !header.flags().contains(Flags::FINISHED)
    }

    /// The keys of all tasks and callbacks, oldest first.
    pub(super) fn keys(&self) -> Vec<TaskKey> {
        let table = self.table.borrow();
        // SAFETY: rule 1.
        let keys = table.slots.iter().map(|task| unsafe { task.header() }.key());
        let mut keys: Vec<_> = keys.collect();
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

    /// Gives back the memory of a burst, if one has passed.
    pub(in crate::scheduler) fn trim(&self) {
        let table = &mut *self.table.borrow_mut();
        if table.ready.is_empty() && table.slots.trim() {
            (table.ready, table.spare) = Default::default();
            self.done_callbacks.borrow_mut().shrink_to_fit();
            // Recycled blocks lie scattered over the burst's pages, and would pin them.
            self.pool.clear();
        }
    }

    /// Gives back all memory, if no task is left.
    pub(in crate::scheduler) fn release(&self) {
        if self.len() == 0 {
            self.table.take();
            self.pool.clear();
        }
    }
}
