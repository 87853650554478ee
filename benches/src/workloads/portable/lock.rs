//! Tasks that share a lock.

use std::io;

use uvio_compare::job::{Job, Tally, check};
use uvio_compare::tasks::wake_self;

use super::api::{self, spawn};

const BATCH: usize = 10_000;

/// `job.size` tasks take turns to hold a lock. If there are several, each yields while it holds it.
pub async fn lock(job: Job) -> io::Result<Tally> {
    let turns = BATCH.div_ceil(job.size);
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
