//! A task's life: spawned, polled, finished.

use std::any::Any;
use std::future::Future;
use std::sync::Arc;
use std::task::Waker;

use super::cell::{Flags, RawTask};
use super::{JoinError, Spawn, Task, TaskId, TaskKey, Tasks, WakeKey};
use crate::scheduler::{Scheduler, Wait};

impl Scheduler {
    /// On a closed loop the task is cancelled at once.
    #[inline]
    pub(crate) fn spawn<F: Future + 'static>(&self, future: F, spawn: Spawn) -> Task<F::Output> {
        self.add_task(future, [], spawn, Flags::WOKEN)
    }

    pub(crate) fn spawn_named<F: Future + 'static>(
        &self,
        future: F,
        spawn: Spawn,
        name: Arc<str>,
    ) -> Task<F::Output> {
        self.add_task(future, [name], spawn, Flags::WOKEN)
    }

    /// Queues `callback` behind the tasks that are ready.
    pub(crate) fn call_soon(&self, callback: impl FnOnce() + 'static, spawn: Spawn) -> TaskKey {
        self.add_task(async { callback() }, [], spawn, Flags::CALLBACK | Flags::WOKEN).key()
    }

    /// Adds a callback that is first polled when the returned waker is woken.
    pub(in crate::scheduler) fn call_when_woken(
        &self,
        callback: impl Future<Output = ()> + 'static,
        spawn: Spawn,
    ) -> (TaskKey, Waker) {
        let key = self.add_task(callback, [], spawn, Flags::CALLBACK).key();
        (key, WakeKey::new(key).waker())
    }

    #[inline]
    fn add_task<F: Future + 'static, const NAMES: usize>(
        &self,
        future: F,
        name: [Arc<str>; NAMES],
        spawn: Spawn,
        flags: Flags,
    ) -> Task<F::Output> {
        let Tasks { pool, ready, .. } = &self.tasks;
        let task = self.tasks.insert(|slot| {
            let task = RawTask::new(pool, future, name, spawn, (self.id().index(), slot), flags);
            if flags.contains(Flags::WOKEN) {
                // SAFETY: rule 7; the cell is new, and is in the table before anything else runs.
                unsafe { ready.push(task) };
            }
            task
        });
        // SAFETY: the cell is new, so this is its one handle (rule 4), and it holds an `F`.
        let handle = unsafe { Task::new(task) };
        if !self.takes_tasks() || self.inspector.watches_spawns() {
            self.after_unusual_spawn(handle.key());
        }
        handle
    }

    #[cold]
    fn after_unusual_spawn(&self, key: TaskKey) {
        if !self.takes_tasks() {
            self.cancel_now(key);
            self.tasks.release();
        } else if let Some(task) = self.tasks.info(key).filter(|task| !task.is_callback) {
            self.inspect_spawn(&task);
        }
    }

    /// Polls each task that is ready now. Those that become ready meanwhile form the next batch.
    ///
    /// No task may be running (rule 3).
    #[inline(always)]
    pub(in crate::scheduler) fn run_batch(&self) {
        let tasks = &self.tasks;
        let ready = tasks.ready.batch();
        if self.inspector.debug.get() {
            for task in ready {
                // SAFETY: rule 1.
                let info = tasks.info(unsafe { task.header() }.key()).expect("it is in the table");
                // SAFETY: the task is fresh from the queue, and is polled once.
                self.inspect_poll(info, &|| unsafe { self.poll(task) });
            }
        } else {
            // SAFETY: each task is fresh from the queue.
            ready.for_each(|task| unsafe { self.poll(task) });
        }
    }

    /// # Safety
    ///
    /// `task` was just taken from the ready queue, so it is in the table and not running.
    #[inline(always)]
    unsafe fn poll(&self, task: RawTask) {
        let tasks = &self.tasks;
        // SAFETY: rule 1, and by rule 3 it stays in the table until `finish`.
        let header = unsafe { task.header() };
        let flags = header.flags();
        header.set_flags(flags.difference(Flags::WOKEN) | Flags::RUNNING);
        tasks.running.set(Some(task));
        tasks.polls.set(tasks.polls.get() + 1);
        tasks.wait.set(Wait::empty());
        self.budget.refill();

        // SAFETY: rule 3; we set `RUNNING`, and a cell that is not running has its future.
        let finished = unsafe { task.run(flags, self) };
        self.end_poll();
        if finished {
            // SAFETY: we set `RUNNING`, and the output is written.
            return unsafe { self.finish(task, None) };
        }
        tasks.running.set(None);
        let flags = header.flags();
        header.set_flags(flags.difference(Flags::RUNNING));
        if flags.contains(Flags::WOKEN) {
            // SAFETY: rule 7; it was running, and so not queued.
            unsafe { tasks.ready.push(task) };
        } else {
            header.set_wait(tasks.wait.get());
        }
    }

    /// Takes a task out of the table and hands over its output. `outer` runs again afterwards.
    ///
    /// # Safety
    ///
    /// The caller set `RUNNING` (rule 3), and the output is written.
    #[inline(always)]
    unsafe fn finish(&self, task: RawTask, outer: Option<RawTask>) {
        // SAFETY: rule 1. The reference is not used once the cell is handed over.
        let header = unsafe { task.header() };
        if header.flags().contains(Flags::HAS_DONE_CALLBACKS) {
            header.add_flags(Flags::FINISHED);
            self.run_done_callbacks(header.id);
        }
        self.tasks.running.set(outer);
        self.tasks.vacate(header.slot);
        let joiner = header.take_joiner();
        if header.flags().contains(Flags::DETACHED) {
            // SAFETY: rule 4; with the handle gone, the cell and its output are ours.
            self.contain("a destructor", || unsafe { task.destroy(true, Some(&self.tasks.pool)) });
        } else {
            // SAFETY: rule 5; this is our last access.
            unsafe { task.set_done() };
        }
        if let Some(joiner) = joiner {
            self.wake(joiner);
        }
    }

    /// Only [`Self::finish`] calls it: the callbacks read the output.
    #[cold]
    fn run_done_callbacks(&self, id: TaskId) {
        // A callback may add another.
        while let Some(callbacks) = { self.tasks.done_callbacks.borrow_mut().remove(&id) } {
            for callback in callbacks {
                self.contain("a done callback", callback);
            }
        }
        self.end_poll();
    }

    /// Drops a task's future before returning, unless it is running; then it is only cancelled.
    pub(in crate::scheduler) fn cancel_now(&self, key: TaskKey) {
        let Some(task) = self.tasks.find(key) else { return };
        // SAFETY: rule 1, and by rule 3 it stays in the table until `finish`.
        let header = unsafe { task.header() };
        let flags = header.flags();
        if flags.contains(Flags::RUNNING) {
            self.tasks.cancel(key);
            return;
        }
        if flags.contains(Flags::WOKEN) {
            // SAFETY: rule 7.
            unsafe { self.tasks.ready.remove(task) };
        }
        header.add_flags(Flags::RUNNING | Flags::CANCELLED);
        let outer = self.tasks.running.replace(Some(task));
        // SAFETY: rule 3; we set `RUNNING`, and a cancelled run writes the output.
        unsafe {
            task.run(Flags::CANCELLED, self);
            self.end_poll();
            self.finish(task, outer);
        }
    }

    /// Drops all tasks but those to `spare`, oldest first, and any that their destructors spawn.
    /// No task may be running.
    pub(in crate::scheduler) fn cancel_all(&self, spare: impl Fn(TaskId) -> bool) {
        loop {
            let mut keys = self.tasks.keys();
            keys.retain(|key| !spare(key.id));
            if keys.is_empty() {
                return;
            }
            keys.into_iter().for_each(|key| self.cancel_now(key));
        }
    }

    /// Runs `drop`, then drops the tasks whose handles it dropped while they were being awaited.
    pub(crate) fn cancel_awaited_in(&self, drop: impl FnOnce()) {
        let outer = self.tasks.timed_out.replace(Some(Vec::new()));
        let _cancel = scopeguard::guard(outer, |outer| {
            let keys = self.tasks.timed_out.replace(outer);
            keys.into_iter().flatten().for_each(|key| self.cancel_now(key));
        });
        drop();
    }

    /// Sets a task's joiner for another thread. Returns a waker that must be woken instead.
    pub(in crate::scheduler) fn join_from_afar(
        &self,
        key: TaskKey,
        for_output: bool,
        waker: Waker,
    ) -> Option<Waker> {
        let joiner = waker.clone();
        let Some(task) = self.tasks.find(key) else { return Some(waker) };
        // SAFETY: rule 1.
        let displaced = unsafe { task.header() }.set_joiner(joiner, for_output);
        displaced.filter(|displaced| !displaced.will_wake(&waker))
    }

    #[cold]
    pub(crate) fn running_task_panicked(&self, payload: Box<dyn Any + Send>) -> JoinError {
        let task = self.tasks.running().expect("only a running task can panic");
        JoinError::task_panicked(task, self.id(), payload)
    }
}
