//! What sleeping costs in memory, and how punctually it ends.

use std::cell::Cell;
use std::time::{Duration, Instant};
use std::{io, process};

use uvio_compare::job::{Job, check, percentile};
use uvio_compare::runtime::Runtime;

use crate::family::Finding;
use crate::measure::usage::{growth_each, heap_memory};

thread_local! {
    /// Not captured by the tasks, since that would make them larger.
    static ASLEEP: Cell<usize> = const { Cell::new(0) };
}

/// The bytes of each of `job.size` tasks that wait on a timer.
pub async fn memory<R: Runtime>(job: Job) -> io::Result<Finding> {
    let before = heap_memory(process::id())?;
    for _ in 0..job.size {
        R::detach(R::spawn(async {
            ASLEEP.set(ASLEEP.get() + 1);
            R::sleep(Duration::from_secs(3600)).await;
            ASLEEP.set(ASLEEP.get() - 1);
        }));
    }
    while ASLEEP.get() < job.size {
        // Not a yield: on monoio, a task that wakes itself runs again before the others.
        R::sleep(Duration::from_millis(10)).await;
    }
    R::sleep(Duration::from_millis(10)).await;
    check(ASLEEP.get() == job.size, "a task woke early")?;
    Ok(Finding::Bytes(growth_each(process::id(), before, job.size)?))
}

/// The bytes still held for each of `job.size` tasks, shortly after all have slept and ended.
pub async fn memory_after_burst<R: Runtime>(job: Job) -> io::Result<Finding> {
    let before = heap_memory(process::id())?;
    let nap = |number| {
        R::spawn(async move {
            R::sleep(Duration::from_millis(50)).await;
            number
        })
    };
    for (number, task) in Vec::from_iter((0..job.size).map(nap)).into_iter().enumerate() {
        check(R::output(task.await) == Some(number), "a task returned the wrong value")?;
    }
    R::sleep(Duration::from_millis(100)).await;
    Ok(Finding::Bytes(growth_each(process::id(), before, job.size)?))
}

/// How late a sleep of `job.size` microseconds ends.
pub async fn lateness<R: Runtime>(job: Job) -> io::Result<Finding> {
    let (nap, start) = (Duration::from_micros(job.size as u64), Instant::now());
    let mut delays = Vec::new();
    while delays.is_empty() || start.elapsed() < job.duration {
        let asleep = Instant::now();
        R::sleep(nap).await;
        let slept = asleep.elapsed();
        check(slept >= nap, "a sleep ended early")?;
        delays.push(slept - nap);
    }
    Ok(Finding::Delay { median: percentile(&mut delays, 50), p99: percentile(&mut delays, 99) })
}
