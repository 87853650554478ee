//! Callbacks that stay until they are removed, at most one for each signal or descriptor event.

use std::cell::RefCell;
use std::collections::HashMap;
use std::os::fd::RawFd;

use super::task::{Spawn, TaskKey};
use super::{Scheduler, with_running};
use crate::Error;

/// What a handler waits for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Trigger {
    Signal(i32),
    Readable(RawFd),
    Writable(RawFd),
}

#[derive(Default)]
pub(super) struct Handlers(RefCell<HashMap<Trigger, TaskKey>>);

impl Scheduler {
    /// Runs `serve` in place of the earlier handler. Like any callback it is not listed as a task.
    #[track_caller]
    pub(crate) fn add_handler(
        &self,
        trigger: Trigger,
        serve: impl Future<Output = ()> + 'static,
    ) -> Result<(), Error> {
        if self.is_closed() {
            return Err(Error::Closed);
        }
        let (key, waker) = self.call_when_woken(serve, Spawn::here());
        waker.wake();
        let earlier = self.handlers.0.borrow_mut().insert(trigger, key);
        earlier.inspect(|&earlier| self.drop_handler(earlier));
        Ok(())
    }

    /// Returns false if there was none.
    pub(crate) fn remove_handler(&self, trigger: Trigger) -> bool {
        let key = self.handlers.0.borrow_mut().remove(&trigger);
        key.filter(|&key| self.tasks.info(key).is_some())
            .inspect(|&key| self.drop_handler(key))
            .is_some()
    }

    /// Runs `act` as the loop's own code would, even while the loop is stopped.
    pub(crate) fn act_inside<T>(&self, act: impl FnOnce() -> T) -> T {
        self.add_work(|this| this.enter(act))
    }

    fn drop_handler(&self, key: TaskKey) {
        self.act_inside(|| self.cancel_now(key));
    }
}

/// Calls a handler's callback, and turns its panic into an exception.
pub(crate) fn call_contained(what: &str, callback: impl FnOnce()) {
    with_running(|scheduler| scheduler.contain(what, callback));
}
