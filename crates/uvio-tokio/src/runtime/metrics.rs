//! tokio's stable metrics, for the loops' workers.

use std::time::{Duration, Instant};

use super::Handle;
use super::worker::Worker;
use crate::lock;

/// A live view of a runtime's counters. They leave out what dependencies spawn on real tokio.
///
/// A method that takes a worker's index panics if there is no such worker.
///
/// ```
/// # use uvio_tokio as tokio;
/// let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(3).build()?;
/// assert_eq!(runtime.metrics().num_workers(), 3);
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct RuntimeMetrics(pub(super) Handle);

impl RuntimeMetrics {
    /// How many loops run tasks.
    pub fn num_workers(&self) -> usize {
        self.0.shared.workers.len()
    }

    /// How many spawned tasks are unfinished.
    pub fn num_alive_tasks(&self) -> usize {
        self.0.shared.workers.iter().map(Worker::job_count).sum()
    }

    /// How many tasks were spawned from another thread and have not reached a loop yet.
    pub fn global_queue_depth(&self) -> usize {
        self.0.shared.workers.iter().map(|worker| worker.lock().arrivals.len()).sum()
    }

    /// How long the worker has been awake.
    pub fn worker_total_busy_duration(&self, worker: usize) -> Duration {
        lock(&self.0.shared.workers[worker].activity).busy()
    }

    /// How often the worker has run out of work.
    pub fn worker_park_count(&self, worker: usize) -> u64 {
        self.worker_park_unpark_count(worker).div_ceil(2)
    }

    /// How often the worker has run out of work or woken again. It is odd while the worker sleeps.
    pub fn worker_park_unpark_count(&self, worker: usize) -> u64 {
        lock(&self.0.shared.workers[worker].activity).changes
    }
}

#[derive(Default)]
pub(super) struct Activity {
    changes: u64,
    earlier_work: Duration,
    working_since: Option<Instant>,
}

impl Activity {
    pub(super) fn set_parked(&mut self, is_parked: bool) {
        self.changes += u64::from((self.changes % 2 == 1) != is_parked);
        if is_parked {
            self.end_work();
        } else {
            self.working_since.get_or_insert_with(Instant::now);
        }
    }

    pub(super) fn end_work(&mut self) {
        self.earlier_work = self.busy();
        self.working_since = None;
    }

    fn busy(&self) -> Duration {
        self.earlier_work + self.working_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}
