//! The ready queue: a list that runs through the tasks' headers.

use std::cell::Cell;
use std::iter;

use super::cell::RawTask;

/// A task's neighbours while it is queued. `previous` means nothing for the first of a list.
#[derive(Default)]
pub(super) struct Links {
    previous: Cell<Option<RawTask>>,
    next: Cell<Option<RawTask>>,
}

#[derive(Default)]
pub(super) struct Ready {
    /// What is left of the batch that is being run.
    batch: Cell<Option<RawTask>>,
    /// The ends of the next batch.
    first: Cell<Option<RawTask>>,
    last: Cell<Option<RawTask>>,
}

impl Ready {
    /// Whether there is a next batch.
    #[inline]
    pub(super) fn any(&self) -> bool {
        self.last.get().is_some()
    }

    pub(super) fn count(&self) -> usize {
        // SAFETY: rule 7.
        let next = |task: &RawTask| unsafe { task.header() }.links.next.get();
        [&self.batch, &self.first]
            .map(|list| iter::successors(list.get(), next).count())
            .iter()
            .sum()
    }

    /// # Safety
    ///
    /// `task` is in this scheduler's table and is not queued, and the caller keeps rule 7.
    #[inline]
    pub(super) unsafe fn push(&self, task: RawTask) {
        let last = self.last.replace(Some(task));
        // SAFETY: rule 1.
        let links = unsafe { &task.header().links };
        links.previous.set(last);
        links.next.set(None);
        // SAFETY: rule 7.
        last.map_or(&self.first, |last| unsafe { &last.header().links.next }).set(Some(task));
    }

    /// Starts the next batch, once the last one is empty, and takes out its tasks one by one.
    #[inline]
    pub(super) fn batch(&self) -> impl Iterator<Item = RawTask> {
        self.batch.set(self.first.take());
        self.last.set(None);
        iter::from_fn(|| {
            let task = self.batch.get()?;
            // SAFETY: rule 7.
            self.batch.set(unsafe { task.header() }.links.next.get());
            Some(task)
        })
    }

    /// # Safety
    ///
    /// `task` is queued here.
    pub(super) unsafe fn remove(&self, task: RawTask) {
        // SAFETY: rule 7, for the task and for its neighbours.
        let links = |task: RawTask| unsafe { &task.header().links };
        let list = [&self.batch, &self.first].into_iter().find(|list| list.get() == Some(task));
        let previous = links(task).previous.get().filter(|_| list.is_none());
        let next = links(task).next.get();
        list.or(previous.map(|previous| &links(previous).next)).inspect(|link| link.set(next));
        next.inspect(|&next| links(next).previous.set(previous));
        if self.last.get() == Some(task) {
            self.last.set(previous);
        }
    }
}
