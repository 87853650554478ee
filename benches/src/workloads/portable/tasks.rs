//! Tasks that wait for each other.

use std::io;

use uvio_compare::job::{Job, Tally};

use super::api::{self, spawn};
use super::sums::{Numbers, check_sum, numbers};

const BATCH: usize = 1000;

/// Spawns `job.size` tasks by the API's usual call, and joins them.
pub async fn spawn_and_join(job: Job) -> io::Result<Tally> {
    let mut tasks = Vec::with_capacity(job.size);
    add_up(job, async |numbers| {
        tasks.extend(numbers.map(spawn));
        let mut sum = 0;
        for task in tasks.drain(..) {
            sum += task.await?;
        }
        Ok(sum)
    })
    .await
}

pub async fn gather(job: Job) -> io::Result<Tally> {
    add_up(job, api::gather).await
}

pub async fn wait(job: Job) -> io::Result<Tally> {
    add_up(job, api::wait).await
}

pub async fn as_completed(job: Job) -> io::Result<Tally> {
    add_up(job, api::as_completed).await
}

/// Has `sum` run `job.size` futures at a time. An operation is one future.
async fn add_up(
    job: Job,
    mut sum: impl AsyncFnMut(Numbers) -> io::Result<usize>,
) -> io::Result<Tally> {
    let times = BATCH.div_ceil(job.size);
    job.repeat(async || {
        for _ in 0..times {
            check_sum(sum(numbers(job.size)).await?, job.size)?;
        }
        Ok(times * job.size)
    })
    .await
}
