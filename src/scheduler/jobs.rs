//! The blocking jobs that other threads do for a loop.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::{LoopId, Scheduler, on_loop};

type Execute = Rc<dyn Fn(Box<dyn FnOnce() + Send>)>;

#[derive(Default)]
pub(crate) struct Jobs {
    /// Replaces the default pool.
    pub(crate) executor: RefCell<Option<Execute>>,
    /// Jobs share one hold until the loop starts to wait for them, so that each need not post its end.
    pub(super) shared_hold: Cell<Option<Arc<RunHold>>>,
    pub(super) holds: Cell<usize>,
}

/// Makes the end of `run` wait until this is dropped.
pub(crate) struct RunHold(LoopId);

impl Scheduler {
    pub(crate) fn hold_for_job(&self) -> Arc<RunHold> {
        let hold = self.jobs.shared_hold.take().unwrap_or_else(|| {
            self.jobs.holds.update(|count| count + 1);
            Arc::new(RunHold(self.id()))
        });
        if !self.life.is_draining() {
            self.jobs.shared_hold.set(Some(hold.clone()));
        }
        hold
    }
}

impl Drop for RunHold {
    fn drop(&mut self) {
        on_loop(self.0.into(), |scheduler| {
            scheduler.jobs.holds.update(|count| count - 1);
            scheduler.stop_if_drained();
        });
    }
}
