//! The blocking jobs that other threads do for a loop.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{LoopId, Scheduler, on_loop};

type Execute = Rc<dyn Fn(Box<dyn FnOnce() + Send>)>;

#[derive(Default)]
pub(crate) struct Jobs {
    /// Replaces the default pool.
    pub(crate) executor: RefCell<Option<Execute>>,
    pub(super) unfinished: Cell<usize>,
}

/// Makes the end of `run` wait until this is dropped.
pub(crate) struct CountedJob(LoopId);

impl Scheduler {
    pub(crate) fn count_job(&self) -> CountedJob {
        self.jobs.unfinished.update(|count| count + 1);
        CountedJob(self.id())
    }
}

impl Drop for CountedJob {
    fn drop(&mut self) {
        on_loop(self.0.into(), |scheduler| {
            scheduler.jobs.unfinished.update(|count| count - 1);
            scheduler.stop_if_drained();
        });
    }
}
