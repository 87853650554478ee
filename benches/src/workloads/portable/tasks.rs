//! Tasks that wait for each other.

use std::io;

use uvio_compare::job::{Job, Tally, check};
use uvio_compare::tasks::wake_self;

use super::api::{self, spawn};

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

/// `job.size` tasks take turns to hold a lock. If there are several, each yields while it holds it.
pub async fn lock(job: Job) -> io::Result<Tally> {
    let turns = (10 * BATCH).div_ceil(job.size);
    job.repeat(async || {
        let lock = api::shared_lock(0);
        let count = |_| {
            let lock = lock.clone();
            spawn(async move {
                for _ in 0..turns {
                    let mut total = lock.lock().await;
                    let before = *total;
                    if job.size > 1 {
                        wake_self().await;
                    }
                    *total = before + 1;
                }
            })
        };
        for task in Vec::from_iter((0..job.size).map(count)) {
            task.await?;
        }
        let total = *lock.lock().await;
        check(total == turns * job.size, "two tasks held the lock").map(|()| total)
    })
    .await
}

/// One task passes numbers to another, through a queue with room for `job.size`.
pub async fn queue(job: Job) -> io::Result<Tally> {
    let (sender, mut receiver): (api::Sender, api::Receiver) = api::queue(job.size);
    spawn(async move {
        let mut number = 0;
        while sender.send(number).await.is_ok() {
            number += 1;
        }
    });
    let mut numbers = 0..;
    job.repeat(async || {
        for number in numbers.by_ref().take(BATCH) {
            check(receiver.recv().await == Some(number), "the queue lost its order")?;
        }
        Ok(BATCH)
    })
    .await
}

/// What a short-lived loop is made for: `size` tasks.
pub async fn run_a_few(size: usize) -> io::Result<usize> {
    check_sum(api::gather(numbers(size)).await?, size).map(|()| 1)
}

type Numbers = std::iter::Map<std::ops::Range<usize>, fn(usize) -> std::future::Ready<usize>>;

fn numbers(count: usize) -> Numbers {
    (0..count).map(std::future::ready)
}

fn check_sum(sum: usize, count: usize) -> io::Result<()> {
    check(sum == count * (count - 1) / 2, "the tasks' results add up wrong")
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
