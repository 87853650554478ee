//! A bounded queue between two tasks.

use std::io;

use uvio_compare::job::{Job, Tally, check};

use super::api::{self, detach, spawn};

const BATCH: usize = 1000;

/// One task passes numbers to another, through a queue with room for `job.size`.
pub async fn queue(job: Job) -> io::Result<Tally> {
    #[allow(unused_mut, reason = "smol's receiver needs no `mut`")]
    let (sender, mut receiver): (api::Sender, api::Receiver) = api::queue(job.size);
    detach(async move {
        let mut number = 0;
        while sender.send(number).await.is_ok() {
            number += 1;
        }
    });
    let mut numbers = 0..;
    let batch = async || {
        for number in numbers.by_ref().take(BATCH) {
            let received = receiver.recv().await.into_iter().next();
            check(received == Some(number), "the queue lost its order")?;
        }
        Ok(BATCH)
    };
    let tally = job.repeat(batch).await?;
    // Lets the sender fill the queue: local-sync panics if a send that was given room is dropped.
    spawn(async {}).await?;
    Ok(tally)
}
